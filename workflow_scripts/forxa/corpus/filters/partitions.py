"""Grouping of hashes on disk, so that memory holds only one partition at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

PARTITION_BITS = 6  # the highest bits of a hash select its partition
PARTITION_STARTS = np.arange(2**PARTITION_BITS, dtype=np.uint64) << 64 - PARTITION_BITS
RECORD = np.dtype([("hash", np.uint64), ("value", np.int64)])

HashValues = tuple[NDArray[np.uint64], NDArray[np.int64]]


def reduce_by_hash(blocks: Iterable[HashValues], operation: np.ufunc, directory: Path) -> Iterator[HashValues]:
    """Yield the distinct hashes in ascending order, in parts, each with `operation` reduced over all its values."""
    with ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile(dir=directory)) for _ in PARTITION_STARTS]
        for block in blocks:
            # Reducing each block first keeps a frequent hash from filling one partition.
            hashes, values = reduce_block(*block, operation)
            records = np.empty(len(hashes), RECORD)
            records["hash"], records["value"] = hashes, values
            for file, part in zip(files, np.split(records, np.searchsorted(hashes, PARTITION_STARTS[1:])), strict=True):
                file.write(part.tobytes())
        for file in files:
            file.seek(0)
            records = np.frombuffer(file.read(), RECORD)
            yield reduce_block(records["hash"], records["value"], operation)


def reduce_block(hashes: NDArray[np.uint64], values: NDArray[np.int64], operation: np.ufunc) -> HashValues:
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_first = np.ones(len(hashes), bool)
    is_first[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_first], operation.reduceat(values[order], np.flatnonzero(is_first))
