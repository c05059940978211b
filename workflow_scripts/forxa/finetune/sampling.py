"""The examples of each fine-tuning step, which depend only on the seed and the step."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from forxa.errors import ForxaError
from forxa.models.examples import IntArray
from forxa.settings import FinetuneSettings
from forxa.tasks.base import TaskModel
from forxa.tasks.prediction.base import WindowGroup

AUXILIARY_STEP_FRACTION = 0.8  # later steps have no auxiliary examples, so the main annotation conventions prevail
STEP_STREAM = 1  # separates the random stream of a step from that of the epoch with the same index


def get_mask_id(model: TaskModel) -> int:
    """Return the id of the mask token, or of the unknown token if the vocabulary lacks BERT's special tokens."""
    with suppress(ForxaError):
        return model.vocabulary.special_ids["mask_token"]
    return model.metadata.unknown_id


class StepSampler:
    def __init__(
        self,
        model: TaskModel,
        groups: Sequence[WindowGroup],
        auxiliary_groups: Sequence[WindowGroup],
        settings: FinetuneSettings,
        seed: int,
    ) -> None:
        self.model, self.groups, self.auxiliary_groups = model, groups, auxiliary_groups
        self.settings, self.seed = settings, seed
        self.steps_per_epoch = math.ceil(len(groups) / settings.batch_size)
        self.mask_id = get_mask_id(model) if settings.word_masking else None
        self.get_epoch_batches = lru_cache(maxsize=1)(self.shuffle_epoch)

    def shuffle_epoch(self, epoch: int) -> list[IntArray]:
        permutation = np.random.default_rng([self.seed, epoch]).permutation(len(self.groups))
        return np.array_split(permutation, self.steps_per_epoch)

    def count_auxiliary_groups(self, step: int, total_steps: int) -> int:
        """Decays linearly to 0, from `auxiliary_ratio` times the batch size."""
        decay = max(1 - step / (AUXILIARY_STEP_FRACTION * total_steps), 0)
        return math.ceil(self.settings.auxiliary_ratio * self.settings.batch_size * decay)

    def sample_groups(self, step: int, total_steps: int) -> list[WindowGroup]:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        groups = [self.groups[index] for index in self.get_epoch_batches(epoch)[batch_index]]
        generator = np.random.default_rng([self.seed, step, STEP_STREAM])
        if self.auxiliary_groups:
            indices = generator.integers(
                len(self.auxiliary_groups), size=self.count_auxiliary_groups(step, total_steps)
            )
            groups += [self.auxiliary_groups[index] for index in indices]
        if self.mask_id is None:
            return groups
        return [
            [self.model.mask_words(example, self.settings.word_masking, self.mask_id, generator) for example in group]
            for group in groups
        ]
