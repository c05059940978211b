"""Aligns the words of two CoNLL-U files that segment one text differently, as the official UD scorer does."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple, Self

from forxa.errors import ForxaError
from forxa.formats.conllu import normalize_form
from forxa.formats.labels import require_conllu
from forxa.formats.sentence import Sentence

EXCERPT_LENGTH = 20  # characters
MAX_REGION_WORDS = 2000  # aligning overlapping multiword tokens is quadratic in their words
Span = tuple[int, int]  # start and end offsets in `SegmentedText.characters`


class WordSpan(NamedTuple):
    """A word of a multiword token has the span of the whole token."""

    start: int
    end: int
    is_in_multiword: bool
    lower_form: str


@dataclass
class SegmentedText:
    sentences: Sequence[Sentence]
    characters: str = ""  # of all tokens, without whitespace; in NFD, which does not depend on token boundaries
    sentence_spans: list[Span] = field(default_factory=list)
    token_spans: list[Span] = field(default_factory=list)
    token_line_numbers: list[int] = field(default_factory=list)
    words: list[WordSpan] = field(default_factory=list)

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sentence]) -> Self:
        text, token_forms, end = cls(sentences), [], 0
        for sentence in sentences:
            sentence_start = end
            for row_index, token_form, word_forms in require_conllu(sentence).iterate_tokens():
                token_forms.append(unicodedata.normalize("NFD", normalize_form(token_form).replace(" ", "")))
                start, end = end, end + len(token_forms[-1])
                text.token_spans.append((start, end))
                text.token_line_numbers.append(sentence.first_line_number + row_index)
                for form in word_forms or token_forms[-1:]:
                    text.words.append(
                        WordSpan(start, end, bool(word_forms), unicodedata.normalize("NFD", form).lower())
                    )
            text.sentence_spans.append((sentence_start, end))
        text.characters = "".join(token_forms)
        return text

    def describe_offset(self, offset: int) -> tuple[str, str]:
        """Return the file and line of the token that holds `offset`, and the text from that token on."""
        index = bisect_right(self.token_spans, offset, key=lambda span: span[0]) - 1
        excerpt = self.characters[max(self.token_spans[index][0], offset - EXCERPT_LENGTH) : offset + EXCERPT_LENGTH]
        description = repr(normalize_form(excerpt)) if offset < len(self.characters) else "the end of the file"
        return f"{self.sentences[0].path}:{self.token_line_numbers[index]}", description


def require_same_text(gold: SegmentedText, predicted: SegmentedText) -> None:
    if gold.characters != predicted.characters:
        pairs = enumerate(zip_longest(gold.characters, predicted.characters))
        offset = next(offset for offset, (expected, actual) in pairs if expected != actual)
        (gold_location, expected), (location, actual) = gold.describe_offset(offset), predicted.describe_offset(offset)
        raise ForxaError(
            f"{location}: found {actual} where {gold_location} has {expected}; "
            "the files may be segmented differently, but their tokens must spell the same text"
        )


def find_region_ends(gold: list[WordSpan], predicted: list[WordSpan], starts: Span, end_offset: int) -> Span:
    """Return the word indices that end the region from `starts`, which grows until no multiword token crosses it."""

    def is_inside(words: list[WordSpan], index: int) -> bool:
        if index == len(words):
            return False
        return words[index].start < end_offset if words[index].is_in_multiword else words[index].end <= end_offset

    gold_index, predicted_index = starts
    while is_inside(gold, gold_index) or is_inside(predicted, predicted_index):
        if predicted_index == len(predicted) or (
            gold_index < len(gold) and gold[gold_index].start <= predicted[predicted_index].start
        ):
            word, gold_index = gold[gold_index], gold_index + 1
        else:
            word, predicted_index = predicted[predicted_index], predicted_index + 1
        if word.is_in_multiword:
            end_offset = max(end_offset, word.end)
    return gold_index, predicted_index


def match_common_subsequence(gold: list[str], predicted: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. A tie skips the gold word."""
    lengths = [[0] * (len(predicted) + 1) for _ in range(len(gold) + 1)]  # by the starts of two suffixes
    for row in reversed(range(len(gold))):
        for column in reversed(range(len(predicted))):
            diagonal = lengths[row + 1][column + 1] + (gold[row] == predicted[column])
            lengths[row][column] = max(diagonal, lengths[row + 1][column], lengths[row][column + 1])
    row = column = 0
    while row < len(gold) and column < len(predicted):
        if gold[row] == predicted[column]:
            yield row, column
            row, column = row + 1, column + 1
        elif lengths[row][column] == lengths[row + 1][column]:
            row += 1
        else:
            column += 1


def align_words(gold_text: SegmentedText, predicted_text: SegmentedText) -> dict[int, int]:
    """Map predicted word indices to gold ones: by span, and by form in a region of multiword tokens."""
    require_same_text(gold_text, predicted_text)
    gold, predicted = gold_text.words, predicted_text.words
    alignment: dict[int, int] = {}
    gold_index = predicted_index = 0
    while gold_index < len(gold) and predicted_index < len(predicted):
        expected, actual = gold[gold_index], predicted[predicted_index]
        if expected.is_in_multiword or actual.is_in_multiword:
            # A single-word token that starts before the multiword token is outside the region.
            gold_index += not expected.is_in_multiword and expected.start < actual.start
            predicted_index += not actual.is_in_multiword and actual.start < expected.start
            end_offset = expected.end if expected.is_in_multiword else actual.end
            gold_end, predicted_end = find_region_ends(gold, predicted, (gold_index, predicted_index), end_offset)
            if min(gold_end - gold_index, predicted_end - predicted_index) > MAX_REGION_WORDS:
                location, _ = predicted_text.describe_offset(actual.start)
                raise ForxaError(f"{location}: overlapping multiword tokens span more than {MAX_REGION_WORDS:,} words")
            matches = match_common_subsequence(
                [word.lower_form for word in gold[gold_index:gold_end]],
                [word.lower_form for word in predicted[predicted_index:predicted_end]],
            )
            alignment.update((predicted_index + column, gold_index + row) for row, column in matches)
            gold_index, predicted_index = gold_end, predicted_end
        elif (expected.start, expected.end) == (actual.start, actual.end):
            alignment[predicted_index] = gold_index
            gold_index, predicted_index = gold_index + 1, predicted_index + 1
        elif expected.start <= actual.start:
            gold_index += 1
        else:
            predicted_index += 1
    return alignment
