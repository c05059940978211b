"""Fixed-length sequences sampled from a token array."""

from pathlib import Path

import numpy as np

from forxa.corpus.token_arrays import load_token_array
from forxa.errors import ForxaError
from forxa.models.examples import IntArray


class SequenceSampler:
    """Contiguous slices of a corpus, with a new permutation and a new offset in every epoch."""

    def __init__(self, path: Path, sequence_length: int, seed: int) -> None:
        self.token_ids = load_token_array(path)
        self.content_length, self.seed = sequence_length - 2, seed  # the masker adds [CLS] and [SEP]
        self.sequence_count = len(self.token_ids) // self.content_length
        if not self.sequence_count:
            raise ForxaError(
                f"{path}: its {len(self.token_ids)} subwords do not fill one sequence of {sequence_length}"
            )
        self.epoch = -1

    def get_start_offset(self, sequence_index: int) -> int:
        epoch, index_in_epoch = divmod(sequence_index, self.sequence_count)
        if epoch != self.epoch:
            generator = np.random.default_rng([self.seed, 0, epoch])
            shuffled_starts = generator.permutation(self.sequence_count) * self.content_length
            self.epoch, self.start_offsets = epoch, shuffled_starts + generator.integers(self.content_length)
        return int(self.start_offsets[index_in_epoch])

    def read_sequences(self, first_index: int, count: int) -> IntArray:
        starts = np.array([self.get_start_offset(index) for index in range(first_index, first_index + count)])
        return self.token_ids[(starts[:, None] + np.arange(self.content_length)) % len(self.token_ids)].astype(np.int64)
