"""Near-duplicate detection with MinHash over word trigrams.

Two articles with Jaccard similarity s share a band of two minima with probability s². An article is compared with all
earlier ones together: it counts the bands that any of them has, so no pairs or clusters are stored.

A short stub has a name in most of its trigrams. So each article has a second signature, in which all names and numbers
are equal, and whose bands count only if many earlier articles have them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.filters.word_hashes import mix_bits

SHINGLE_WORDS = 3
TEXT_BAND_COUNT = 64
STUB_BAND_COUNT = 32
BAND_COUNT = TEXT_BAND_COUNT + STUB_BAND_COUNT
MIN_EARLIER_STUBS = 20
STUB_SIMILARITY_RATIO = 0.8  # of the threshold for stubs to that for copies
MAX_REQUIRED_SIMILARITY = 0.9
SHINGLE_SALT = np.uint32(0x9E3779B9)  # three numbers hash to 0, which would be the minimum for every multiplier
NO_SIGNATURE = 0  # the band key of an article without words
KEYS_PER_CHUNK = 2**22
BAND_MULTIPLIERS = (mix_bits(np.arange(1, 2 * BAND_COUNT + 1, dtype=np.uint64)).astype(np.uint32) | 1).reshape(-1, 2)


class Signatures(NamedTuple):
    band_keys: NDArray[np.uint32]  # of shape (BAND_COUNT, articles)
    name_fractions: NDArray[np.float32]  # of each article's shingles


def hash_shingles(word_hashes: NDArray[np.uint64], article_indices: NDArray) -> NDArray[np.uint32]:
    """Return the hash of the shingle that starts at each word, cut at its article's end. All-zero words give 0."""
    shingles = mix_bits(word_hashes)
    for offset in range(1, SHINGLE_WORDS):
        shingles[:-offset] += word_hashes[offset:] * (article_indices[offset:] == article_indices[:-offset])
        shingles = mix_bits(shingles)
    return shingles.astype(np.uint32)


def compute_signatures(
    word_hashes: NDArray[np.uint64], is_name: NDArray[np.bool_], article_indices: NDArray, article_count: int
) -> Signatures:
    """The array arguments have one element per word."""
    is_selected = np.diff(article_indices, prepend=-1) > 0  # so that an article of one or two words has a shingle
    is_selected[: 1 - SHINGLE_WORDS] |= article_indices[: 1 - SHINGLE_WORDS] == article_indices[SHINGLE_WORDS - 1 :]
    text_shingles = hash_shingles(word_hashes, article_indices)[is_selected]
    stub_shingles = hash_shingles(word_hashes * ~is_name, article_indices)[is_selected]
    stub_shingles = np.where(stub_shingles, stub_shingles, text_shingles)  # lists of names are not one pattern
    articles, starts, shingle_counts = np.unique(article_indices[is_selected], return_index=True, return_counts=True)
    name_fractions = np.zeros(article_count, np.float32)
    name_fractions[articles] = np.add.reduceat(stub_shingles != text_shingles, starts, dtype=int) / shingle_counts
    text_shingles += SHINGLE_SALT
    stub_shingles += SHINGLE_SALT
    band_keys = np.full((BAND_COUNT, article_count), NO_SIGNATURE, np.uint32)
    for band, multipliers in enumerate(BAND_MULTIPLIERS):
        shingles = text_shingles if band < TEXT_BAND_COUNT else stub_shingles
        first, second = (np.minimum.reduceat(shingles * factor, starts).astype(np.uint64) for factor in multipliers)
        band_keys[band, articles] = np.maximum(mix_bits(first << 32 | second) >> 32, NO_SIGNATURE + 1)
    return Signatures(band_keys, name_fractions)


def count_band_matches(band: int, key_blocks: Iterable[NDArray[np.uint32]], match_counts: NDArray[np.uint8]) -> None:
    """Count the articles whose key in `band` earlier ones have. `match_counts` has a row for each signature."""
    counts, min_earlier = (match_counts[0], 1) if band < TEXT_BAND_COUNT else (match_counts[1], MIN_EARLIER_STUBS)
    records = np.empty(len(counts), np.uint64)  # the key in the high half, the article index in the low half
    record_count = article_count = 0
    for keys in key_blocks:
        indices = np.flatnonzero(keys != NO_SIGNATURE)
        block_records = keys[indices].astype(np.uint64) << 32 | (indices + article_count).astype(np.uint64)
        records[record_count : record_count + len(indices)] = block_records
        record_count += len(indices)
        article_count += len(keys)
    records = records[:record_count]
    records.sort()
    for start in range(0, record_count, KEYS_PER_CHUNK):
        chunk = records[start : start + KEYS_PER_CHUNK + min_earlier]
        earlier, later = chunk[:-min_earlier], chunk[min_earlier:]
        counts[later[later >> 32 == earlier >> 32].astype(np.uint32)] += 1


def mark_near_duplicates(
    match_counts: NDArray, repeated_fractions: NDArray, name_fractions: NDArray, similarity: float
) -> NDArray[np.bool_]:
    """Return whether each article is a copy of earlier ones, or a stub of their pattern.

    `repeated_fractions` is the fraction of each article's words in frequent paragraphs. A threshold applies to the
    rest, so that pages of one site are not duplicates because of their footers. Masked names are discounted likewise.
    """

    def compute_match_rate(threshold: float, discounted_fractions: NDArray) -> NDArray:
        required = threshold + (1 - threshold) * discounted_fractions
        return np.minimum(required, max(similarity, MAX_REQUIRED_SIMILARITY)) ** 2

    copy_rates = compute_match_rate(similarity, repeated_fractions)
    stub_fractions = 1 - (1 - repeated_fractions) * (1 - name_fractions)
    stub_rates = compute_match_rate(STUB_SIMILARITY_RATIO * similarity, stub_fractions)
    return (match_counts[0] >= TEXT_BAND_COUNT * copy_rates) | (match_counts[1] >= STUB_BAND_COUNT * stub_rates)
