"""An encoder's input sequences, and their division into micro-batches. Does not import torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float32]
Item = TypeVar("Item")


class Example(NamedTuple):
    ids: IntArray
    output_positions: IntArray  # the positions whose hidden states the head reads
    targets: IntArray  # one per output position, unless the head's loss defines otherwise
    segment_b_start: int = 0  # the first position of token type 1, in a pair of texts
    pool_sizes: IntArray | None = None  # how many positions, from each output position, are mean-pooled
    subword_counts: IntArray | None = None  # of the word at each output position, if the outputs are words


def build_position_ids(lengths: list[int]) -> IntArray:
    return np.arange(sum(lengths)) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def split_by_sizes(values: Any, sizes: Iterable[int]) -> list[Any]:
    """Split a list or an array into consecutive slices."""
    return [values[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def locate_outputs(examples: Sequence[Example], starts: Iterable[int]) -> tuple[IntArray, IntArray | None]:
    """Return the batch indices that the head reads, and the offset among them of each mean-pooled run, if any.

    `starts` has the batch index of each example's first token.
    """
    positions = np.concatenate(
        [example.output_positions + start for example, start in zip(examples, starts, strict=True)]
    )
    if not (pool_size_arrays := [example.pool_sizes for example in examples if example.pool_sizes is not None]):
        return positions, None
    pool_sizes = np.concatenate(pool_size_arrays)
    pool_offsets = pool_sizes.cumsum() - pool_sizes
    return np.repeat(positions - pool_offsets, pool_sizes) + np.arange(pool_sizes.sum()), pool_offsets


def partition_by_total_size(items: Iterable[Item], get_size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Yield the fewest runs of `items` whose sizes sum to at most `limit`. A larger item is a run of its own."""
    partition: list[Item] = []
    total_size = 0
    for item in items:
        size = get_size(item)
        if partition and total_size + size > limit:
            yield partition
            partition, total_size = [], 0
        partition.append(item)
        total_size += size
    if partition:
        yield partition


def partition_by_padded_size(
    items: Iterable[Item], get_size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Like `partition_by_total_size`, but each item counts as the largest of its run."""
    partition: list[Item] = []
    max_size = 0
    for item in items:
        size = get_size(item)
        if partition and (len(partition) + 1) * max(max_size, size) > limit:
            yield partition
            partition, max_size = [], 0
        partition.append(item)
        max_size = max(max_size, size)
    if partition:
        yield partition
