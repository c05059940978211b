"""A sample of a corpus's paragraphs that depends only on their content, for a teacher to annotate."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from forxa.corpus.text_import import SourceReader
from forxa.corpus.word_counts import count_paragraph_words
from forxa.errors import ForxaError
from forxa.evaluate.overlap import OverlapIndex

MAX_SCAN_FACTOR = 50  # a source is read up to this multiple of the sample's size


def read_paragraphs(source: str, max_words: int) -> Iterator[tuple[str, int]]:
    """Yield each paragraph with its word count."""
    total_words = 0
    with closing(SourceReader("text").read_sources([source])) as texts:
        for text in texts:
            paragraphs = text.split("\n")
            word_counts = count_paragraph_words(paragraphs)
            yield from zip(paragraphs, word_counts, strict=True)
            if (total_words := total_words + sum(word_counts)) >= max_words:
                break


def sample_paragraphs(sources: Sequence[str], max_words: int, excluded: OverlapIndex) -> list[tuple[str, int]]:
    """Return the distinct paragraphs with the highest hashes, in that order, with their word counts.

    They are the fewest that reach `max_words`, so a smaller sample of the same text is a prefix of a larger one.
    """
    heap, sampled_paragraphs, total_words = list[tuple[bytes, str, int]](), set[str](), 0
    for source in sources:
        for paragraph, word_count in read_paragraphs(source, MAX_SCAN_FACTOR * max_words):
            key = hashlib.blake2b(paragraph.encode(), digest_size=8).digest()
            is_candidate = total_words < max_words or key > heap[0][0]
            if is_candidate and paragraph not in sampled_paragraphs and not excluded.has_overlap(paragraph):
                heapq.heappush(heap, (key, paragraph, word_count))
                sampled_paragraphs.add(paragraph)
                total_words += word_count
                while total_words - heap[0][2] >= max_words:
                    _, removed_paragraph, removed_count = heapq.heappop(heap)
                    sampled_paragraphs.remove(removed_paragraph)
                    total_words -= removed_count
    if not heap:
        raise ForxaError(f"{sources[0]}: the source has no text outside the excluded sets")
    return [(paragraph, word_count) for _, paragraph, word_count in sorted(heap, reverse=True)]


def group_paragraphs(paragraphs: Iterable[tuple[str, int]], min_words: int) -> Iterator[list[str]]:
    group, total_words = [], 0
    for paragraph, word_count in paragraphs:
        group.append(paragraph)
        if (total_words := total_words + word_count) >= min_words:
            yield group
            group, total_words = [], 0
    if group:
        yield group
