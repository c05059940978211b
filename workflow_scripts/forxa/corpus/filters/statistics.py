"""What each filter removed from one source."""

import heapq
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.filters.scan_file import KEPT, ScanBlock, get_article_indices
from forxa.corpus.filters.settings import FILTER_NAMES

EXAMPLE_COUNT = 5
EXAMPLE_CHARACTERS = 300
VERDICT_COUNT = len(FILTER_NAMES) + 1


def find_article_verdicts(block: ScanBlock) -> NDArray[np.uint8]:
    """An article is KEPT if any of its words is, and otherwise counts for the last filter that removed some."""
    verdicts = np.where(block["verdict"] == KEPT, VERDICT_COUNT, block["verdict"]) * (block["word_count"] > 0)
    article_verdicts = np.zeros(len(block["paragraph_count"]), np.uint8)
    np.maximum.at(article_verdicts, get_article_indices(block), verdicts)
    return article_verdicts % VERDICT_COUNT


class SourceStatistics:
    """Each count is indexed by verdict."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.words, self.paragraphs, self.articles = np.zeros((3, VERDICT_COUNT), np.int64)
        self.examples: list[list[tuple[int, str]]] = [[] for _ in range(VERDICT_COUNT)]

    def add_block(self, block: ScanBlock, article_verdicts: NDArray[np.uint8]) -> None:
        self.words += np.bincount(block["verdict"], block["word_count"], VERDICT_COUNT).astype(np.int64)
        self.paragraphs += np.bincount(block["verdict"][block["word_count"] > 0], minlength=VERDICT_COUNT)
        self.articles += np.bincount(article_verdicts, minlength=VERDICT_COUNT)

    def add_example(self, verdict: int, text: str) -> None:
        """Keep the distinct texts with the smallest hashes, which are a uniform sample."""
        excerpt, examples = text.strip()[:EXAMPLE_CHARACTERS], self.examples[verdict]
        example = (zlib.crc32(excerpt.encode()), excerpt)
        if excerpt and (len(examples) < EXAMPLE_COUNT or example < examples[-1]):
            self.examples[verdict] = heapq.nsmallest(EXAMPLE_COUNT, {*examples, example})

    def to_dict(self, filter_names: list[str]) -> dict[str, Any]:
        word_count, filters = int(self.words.sum()), []
        for name in filter_names:
            verdict = FILTER_NAMES.index(name) + 1
            filters.append(
                {
                    "name": name,
                    "words_before": word_count,
                    "words_after": (word_count := word_count - int(self.words[verdict])),
                    "articles_removed": int(self.articles[verdict]),
                    "paragraphs_removed": int(self.paragraphs[verdict]),
                    "examples": [text for _, text in self.examples[verdict]],
                }
            )
        return {
            "path": str(self.path),
            "articles_before": int(self.articles.sum()),
            "articles_after": int(self.articles[KEPT]),
            "words_before": int(self.words.sum()),
            "words_after": word_count,
            "filters": filters,
        }
