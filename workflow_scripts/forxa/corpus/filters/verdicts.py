"""The verdicts that depend on the whole corpus. They are computed from scans alone, in passes over a few columns."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.filters.boilerplate import find_frequent_patterns, mark_frequent_patterns
from forxa.corpus.filters.exact_dedup import mark_first_occurrences
from forxa.corpus.filters.minhash import count_band_matches, mark_near_duplicates
from forxa.corpus.filters.scan_file import (
    BAND_COLUMNS,
    BOILERPLATE,
    DUPLICATE_PARAGRAPH,
    KEPT,
    NEAR_DUPLICATE,
    OTHER_LANGUAGE,
    ScanBlock,
    ScanReader,
    get_article_indices,
)
from forxa.corpus.filters.settings import FilterSettings
from forxa.errors import ForxaError

# Within these limits, the arrays that span the corpus stay under 2 GB.
MAX_ARTICLES = 100_000_000
MAX_PARAGRAPHS = 500_000_000


def mark_remaining(block: ScanBlock) -> NDArray[np.bool_]:
    """Return whether each paragraph has words and is still kept."""
    return (block["verdict"] == KEPT) & (block["word_count"] > 0)


class CorpusVerdicts:
    """Each filter sees only what the preceding ones keep."""

    def __init__(self, scans: ScanReader, settings: FilterSettings, temporary_directory: Path) -> None:
        self.scans, self.settings, self.directory = scans, settings, temporary_directory
        self.is_near_duplicate: NDArray[np.bool_] | None = None  # one flag per article
        self.boilerplate_patterns: NDArray[np.uint64] | None = None
        self.is_first_occurrence: NDArray[np.bool_] | None = None  # one flag per remaining paragraph
        article_count = self.count_articles()
        if settings.near_duplicates:
            self.is_near_duplicate = self.find_near_duplicates(article_count)
        if settings.boilerplate:
            self.boilerplate_patterns = self.find_frequent_patterns()
        if settings.duplicate_paragraphs:
            hash_blocks = (block["exact_hash"][mark_remaining(block)] for block in self.read_blocks("exact_hash"))
            self.is_first_occurrence = mark_first_occurrences(hash_blocks, self.directory)

    def count_articles(self) -> int:
        article_count = paragraph_count = 0
        for block in self.scans.read_blocks("paragraph_count"):
            article_count += len(block["paragraph_count"])
            paragraph_count += int(block["paragraph_count"].sum())
        if article_count > MAX_ARTICLES or paragraph_count > MAX_PARAGRAPHS:
            raise ForxaError(
                f"the limits are {MAX_ARTICLES:,} articles and {MAX_PARAGRAPHS:,} paragraphs, "
                f"got {article_count:,} and {paragraph_count:,}; cap the sources, or filter them separately"
            )
        return article_count

    def read_blocks(self, *column_names: str) -> Iterator[ScanBlock]:
        """Yield the blocks of the scans, with the verdicts that are known so far."""
        article_offset = remaining_offset = 0
        for block in self.scans.read_blocks("paragraph_count", "word_count", "verdict", "pattern", *column_names):
            block["verdict"] = verdicts = block["verdict"].copy()
            if self.is_near_duplicate is not None:
                is_duplicate = self.is_near_duplicate[article_offset + get_article_indices(block)]
                verdicts[is_duplicate & (verdicts != OTHER_LANGUAGE)] = NEAR_DUPLICATE
                article_offset += len(block["paragraph_count"])
            if self.boilerplate_patterns is not None:
                is_frequent = mark_frequent_patterns(block["pattern"], self.boilerplate_patterns)
                verdicts[is_frequent & mark_remaining(block)] = BOILERPLATE
            if self.is_first_occurrence is not None:
                remaining = np.flatnonzero(mark_remaining(block))
                is_first = self.is_first_occurrence[remaining_offset : remaining_offset + len(remaining)]
                verdicts[remaining[~is_first]] = DUPLICATE_PARAGRAPH
                remaining_offset += len(remaining)
            yield block

    def find_frequent_patterns(self) -> NDArray[np.uint64]:
        pattern_blocks = (block["pattern"][mark_remaining(block)] for block in self.read_blocks())
        return find_frequent_patterns(pattern_blocks, self.settings.min_repeats, self.directory)

    def find_near_duplicates(self, article_count: int) -> NDArray[np.bool_]:
        match_counts = np.zeros((2, article_count), np.uint8)
        for band, name in enumerate(BAND_COLUMNS):
            count_band_matches(band, (block[name] for block in self.scans.read_blocks(name)), match_counts)
        frequent_patterns = self.find_frequent_patterns()
        is_near_duplicate, article_offset = np.zeros(article_count, bool), 0
        for block in self.read_blocks("name_fraction"):
            article_indices, word_counts = get_article_indices(block), block["word_count"] * mark_remaining(block)
            repeated_counts = word_counts * mark_frequent_patterns(block["pattern"], frequent_patterns)
            total_counts = np.maximum(np.bincount(article_indices, word_counts), 1)
            repeated_fractions = np.bincount(article_indices, repeated_counts) / total_counts
            articles = slice(article_offset, article_offset := article_offset + len(total_counts))
            is_near_duplicate[articles] = mark_near_duplicates(
                match_counts[:, articles], repeated_fractions, block["name_fraction"], self.settings.similarity
            )
        return is_near_duplicate
