"""Boilerplate: menus, and paragraphs that a corpus repeats up to case, punctuation and numbers."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.filters.partitions import reduce_by_hash
from forxa.corpus.filters.word_hashes import HashedWords, mix_bits

MENU_SEPARATORS = "|\u2022"  # vertical bar and bullet
MIN_MENU_SEPARATORS = 3
MAX_WORDS_PER_MENU_ITEM = 4  # on average, with its separator


def mark_menus(paragraphs: Sequence[str], word_counts: NDArray[np.uint32]) -> NDArray[np.bool_]:
    separator_counts = np.zeros(len(paragraphs), int)
    for separator in MENU_SEPARATORS:
        separator_counts += np.array([paragraph.count(separator) for paragraph in paragraphs], int)
    return (separator_counts >= MIN_MENU_SEPARATORS) & (word_counts < MAX_WORDS_PER_MENU_ITEM * (separator_counts + 1))


def hash_patterns(words: HashedWords, paragraph_count: int) -> NDArray[np.uint64]:
    """Return a hash of each paragraph's sequence of word hashes."""
    boundaries = np.searchsorted(words.paragraph_indices, np.arange(paragraph_count + 1))
    positions = np.arange(1, len(words.hashes) + 1) - boundaries[words.paragraph_indices]
    sums = np.pad(np.cumsum(mix_bits(words.hashes + positions.astype(np.uint64))), (1, 0))
    return np.diff(sums[boundaries])


def find_frequent_patterns(blocks: Iterable[NDArray[np.uint64]], min_count: int, directory: Path) -> NDArray[np.uint64]:
    """Return the pattern hashes that occur at least `min_count` times in `blocks`, in ascending order."""
    counted_blocks = ((hashes, np.ones(len(hashes), np.int64)) for hashes in blocks)
    partitions = reduce_by_hash(counted_blocks, np.add, directory)
    frequent_patterns = bytearray()  # which grows in place, unlike a concatenation
    for hashes, counts in partitions:
        frequent_patterns += hashes[counts >= min_count].tobytes()
    return np.frombuffer(frequent_patterns, np.uint64)


def mark_frequent_patterns(hashes: NDArray[np.uint64], frequent_patterns: NDArray[np.uint64]) -> NDArray[np.bool_]:
    if not len(frequent_patterns):
        return np.zeros(len(hashes), bool)
    return frequent_patterns.take(np.searchsorted(frequent_patterns, hashes), mode="clip") == hashes
