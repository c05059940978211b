"""The base of every torch model: an encoder, a head named `classifier`, and their serialization."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.errors import ForxaError
from forxa.files import write_json
from forxa.models.examples import Example, FloatArray, IntArray, build_position_ids
from forxa.models.head_guards import find_head_weights, write_head_guards
from forxa.models.kernels import apply_dropout
from forxa.models.loading import load_encoder
from forxa.models.packing import Batch, pack_examples, to_numpy
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings
from forxa.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, write_manifest
from forxa.storage.weights import write_weights
from forxa.tasks.losses import compute_cross_entropy
from forxa.tasks.prediction.base import Predictor, TaskModelConfig, WindowGroup
from forxa.tasks.registry import TASK_SPECS

HEAD_PREFIX = "classifier."
# With a single label, transformers builds a `classifier` of another shape than the stored one, and refuses to load it.
UNUSABLE_HEAD_CONFIG = {"id2label": {0: "use forxa.load"}, "label2id": None}


class TrainingSet(NamedTuple):
    items: Sequence[Any]
    labels: Any  # from `TaskModel.extract_labels`
    config: TaskModelConfig


class TaskModel(Predictor, nn.Module):
    """`forward` returns the summed loss of a batch."""

    segmenter_class_name = "forxa.tasks.segmentation.segmenter:Segmenter"
    classifier: nn.Module

    def __init__(self, directory: Path, hardware: Hardware, config: TaskModelConfig) -> None:
        """Load the encoder in `directory`. A subclass adds an untrained head."""
        super().__init__(directory, config)
        self.hardware = hardware
        self.encoder = load_encoder(directory)
        self.dropout_probability = config.get("head_dropout") or self.encoder.config.get("hidden_dropout_prob", 0.1)
        self.micro_batch_tokens = hardware.get_micro_batch_tokens(self.metadata.layer_count, self.metadata.hidden_size)
        self.data_statistics: dict[str, Any] = {}  # about the training set, stored in the manifest

    @classmethod
    def prepare_training_set(
        cls, task: str, train: Sequence[Any], dev: Sequence[Any], settings: FinetuneSettings
    ) -> TrainingSet:
        """Extract the labels once. Needs no encoder, so invalid data fails before one is downloaded."""
        labels = cls.extract_labels(task, train)
        if problem := next(TASK_SPECS[task].find_problems(train, True), None):
            raise ForxaError(problem)
        config = {"task": task, **cls.infer_task_config(task, train, labels, settings), "length": settings.length}
        config |= settings.model_dump(include={"label_smoothing", "head_dropout"}, exclude_defaults=True)
        if dev:
            cls.validate_dev_set(dev, config)
        return TrainingSet(train, labels, config)

    @classmethod
    @abstractmethod
    def extract_labels(cls, task: str, items: Sequence[Any]) -> Any:
        """Return the gold labels of `items`, in any structure that this class's other methods agree on."""

    @classmethod
    @abstractmethod
    def infer_task_config(
        cls, task: str, train: Sequence[Any], labels: Any, settings: FinetuneSettings
    ) -> TaskModelConfig:
        """Return the JSON-serializable values that the constructor needs, such as the label set."""

    @classmethod
    def validate_dev_set(cls, dev: Sequence[Any], config: TaskModelConfig) -> None:
        """Raise now what `compute_dev_score` would raise after the first epoch."""
        cls.extract_labels(config["task"], dev)

    @abstractmethod
    def build_training_examples(self, train: TrainingSet) -> list[Example]: ...

    def build_auxiliary_examples(self, items: Sequence[Any]) -> list[Example]:
        """Return examples of another data set, which add no label to this model's."""
        raise ForxaError(f"--auxiliary needs a task that labels words, but the task is {self.config['task']}")

    def mask_words(self, example: Example, probability: float, mask_id: int, generator: np.random.Generator) -> Example:
        """Replace all the subwords of random words with `mask_id`. Examples with no words are unchanged."""
        if example.subword_counts is None:
            return example
        word_indices = np.flatnonzero(generator.random(len(example.subword_counts)) < probability)
        counts, ids = example.subword_counts[word_indices], example.ids.copy()
        if len(word_indices):
            ids[np.repeat(example.output_positions[word_indices], counts) + build_position_ids(counts.tolist())] = (
                mask_id
            )
        return example._replace(ids=ids, targets=self.mask_targets(example.targets, word_indices))

    def mask_targets(self, targets: IntArray, word_indices: IntArray) -> IntArray:
        """Return `targets` without those that are undefined once the words at `word_indices` are masked."""
        return targets

    @abstractmethod
    def compute_dev_score(self, gold: Sequence[Any]) -> float:
        """Return the score, in percent, that selects the epoch and the grid point."""

    def add_linear_head(self, output_size: int) -> None:
        self.classifier = head = nn.Linear(self.metadata.hidden_size, output_size)
        nn.init.normal_(head.weight, std=0.02)
        nn.init.zeros_(head.bias)
        self.to(self.hardware.device)

    def truncate_layers(self, layer_count: int) -> None:
        self.encoder.truncate_layers(layer_count)

    def build_micro_batches(self, groups: Sequence[WindowGroup]) -> Iterator[Batch]:
        return map(self.pack_groups, self.partition_groups(groups))

    def pack_groups(self, groups: Sequence[WindowGroup]) -> Batch:
        return pack_examples([*chain(*groups)], self.hardware.device)

    def encode_batch(self, batch: Batch) -> Tensor:
        """Return the head's input: the encoder's output after pooling and dropout."""
        return self.pool_states(self.encoder(batch), batch)

    def pool_states(self, hidden_states: Tensor, batch: Batch) -> Tensor:
        if batch.pool_offsets is not None:
            indices = torch.arange(len(hidden_states), device=hidden_states.device)
            hidden_states = functional.embedding_bag(indices, hidden_states, batch.pool_offsets)
        return apply_dropout(hidden_states, self.dropout_probability * self.training)

    def compute_logits(self, batch: Batch) -> Tensor:
        return self.classifier(self.encode_batch(batch))

    def forward(self, batch: Any) -> Tensor:
        return compute_cross_entropy(self.compute_logits(batch), batch.targets, self.label_smoothing)

    def predict_logits(self, examples: Sequence[Example]) -> FloatArray:
        with torch.inference_mode(), self.hardware.autocast():
            return to_numpy(self.compute_logits(pack_examples(examples, self.hardware.device)))

    def get_hf_config(self) -> dict[str, Any]:
        """Return the config.json keys that make the head a transformers token classifier; empty if it is not one."""
        return {}

    def get_pipeline_tag(self) -> str | None:
        """Return the transformers pipeline that gives this model's logits. Every other one fails to load it."""
        is_supported = self.get_hf_config() and find_head_weights(self.encoder).has_linear_token_head
        return "token-classification" if is_supported else None

    def save(self, directory: Path, training_record: dict[str, Any]) -> None:
        encoder_weights = self.encoder.body.state_dict(prefix=f"{self.metadata.weight_prefix}.")
        weights = {name: weight.half() for name, weight in encoder_weights.items()}
        weights |= self.classifier.state_dict(prefix=HEAD_PREFIX)
        write_weights(weights, directory / WEIGHTS_FILENAME)
        hf_config = self.encoder.config | (self.get_hf_config() or UNUSABLE_HEAD_CONFIG)
        hf_config |= write_head_guards(directory, self.encoder, self.metadata.weight_prefix, weights)
        write_json(directory / CONFIG_FILENAME, hf_config | {"architectures": None, "dtype": "float32"})
        self.vocabulary.save(directory)
        metadata = replace(self.metadata, layer_count=self.encoder.shape.layer_count)
        write_manifest(directory, metadata, tagger=self.config, training=training_record | self.data_statistics)
