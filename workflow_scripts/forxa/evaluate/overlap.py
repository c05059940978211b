"""Counts the test items that also occur in a training set or a corpus, ignoring case and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from forxa.formats.registry import DatasetItem
from forxa.formats.sentence import Sentence
from forxa.tokenization.wordpiece import UNSPACED_SCRIPT_RANGES

Words = tuple[str, ...]

MIN_WORD_COUNT = 5  # shorter sentences recur by chance in any text
# These scripts have no spaces between words, so each character counts as a word.
UNSEGMENTED_SCRIPTS = UNSPACED_SCRIPT_RANGES + "\u4e00-\u9fff"
WORD_PATTERN = re.compile(rf"[^\W{UNSEGMENTED_SCRIPTS}]+|[{UNSEGMENTED_SCRIPTS}]")


def split_normalized_words(text: str) -> Words:
    return tuple(WORD_PATTERN.findall(unicodedata.normalize("NFC", text).casefold()))


def get_word_sequences(item: DatasetItem) -> set[Words]:
    """Return the sequences to search for. A sentence has two if its contractions are split into words."""
    texts = item.get_texts() if isinstance(item, Sentence) else [get_full_text(item)]
    return set(map(split_normalized_words, texts))


def get_full_text(item: DatasetItem) -> str:
    return item.get_texts()[0] if isinstance(item, Sentence) else " ".join(item.get_texts())


class OverlapIndex:
    def __init__(self, items: Sequence[DatasetItem]) -> None:
        self.candidates_by_prefix: dict[Words, list[tuple[int, Words]]] = {}
        for index, item in enumerate(items):
            for sequence in get_word_sequences(item):
                self.candidates_by_prefix.setdefault(sequence[:MIN_WORD_COUNT], []).append((index, sequence))

    def find_items(self, words: Words) -> Iterator[int]:
        """Yield the index of each item of at least MIN_WORD_COUNT words that occurs in `words`."""
        ngrams = zip(*(words[offset:] for offset in range(MIN_WORD_COUNT)), strict=False)
        # compress and map keep the per-word loop over the corpus in C.
        for start in compress(range(len(words)), map(self.candidates_by_prefix.__contains__, ngrams)):
            for index, sequence in self.candidates_by_prefix[words[start : start + MIN_WORD_COUNT]]:
                if words[start : start + len(sequence)] == sequence:
                    yield index

    def has_overlap(self, text: str) -> bool:
        """Test whether `text` contains an item, or equals one that is too short to search for."""
        words = split_normalized_words(text)
        if len(words) < MIN_WORD_COUNT:
            return words in self.candidates_by_prefix
        return next(self.find_items(words), None) is not None

    def has_overlap_with_sentence(self, sentence: Sentence) -> bool:
        return any(map(self.has_overlap, sentence.get_texts()))


def count_overlapping_items(test_items: Sequence[DatasetItem], texts: Iterable[str]) -> int:
    index = OverlapIndex(test_items)
    return len({item_index for text in texts for item_index in index.find_items(split_normalized_words(text))})
