"""Exact deduplication of paragraphs across a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.articles import read_text_chunks
from forxa.corpus.filters.partitions import HashValues, reduce_by_hash

FLAGS_PER_READ = 2**16


def hash_paragraphs(paragraphs: Iterable[str]) -> NDArray[np.uint64]:
    digests = b"".join(blake2b(paragraph.encode(), digest_size=8).digest() for paragraph in paragraphs)
    return np.frombuffer(digests, "<u8")


def mark_first_occurrences(hash_blocks: Iterable[NDArray[np.uint64]], directory: Path) -> NDArray[np.bool_]:
    """Return one flag per hash in `hash_blocks`: whether no earlier hash equals it."""
    hash_count = 0

    def number_hashes() -> Iterator[HashValues]:
        nonlocal hash_count
        for hashes in hash_blocks:
            yield hashes, np.arange(hash_count, hash_count + len(hashes))
            hash_count += len(hashes)

    is_first = np.zeros(0, bool)
    for _, first_indices in reduce_by_hash(number_hashes(), np.minimum, directory):
        is_first.resize(hash_count, refcheck=False)  # `hash_count` is final once the first partition is read
        is_first[first_indices] = True
    return is_first


def read_first_occurrence_flags(source_paths: Sequence[Path], directory: Path) -> Iterator[bool]:
    """Yield one flag per paragraph of each article: whether no earlier paragraph equals it."""
    chunks = (texts for path in source_paths for texts in read_text_chunks(path, "hashing"))
    is_first = mark_first_occurrences((hash_paragraphs("\n".join(texts).split("\n")) for texts in chunks), directory)
    for start in range(0, len(is_first), FLAGS_PER_READ):
        yield from is_first[start : start + FLAGS_PER_READ].tolist()
