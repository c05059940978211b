"""Hashes of the words of many paragraphs at once. They ignore case and punctuation, and all numbers hash equally."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from forxa.corpus.word_counts import HAN_CHARACTER, HAN_WORD_LENGTH, UNSPACED_CHARACTER, UNSPACED_WORD_LENGTH

# Character classes. In scripts without spaces, a fixed subset of the characters start a word, so that an insertion
# moves no later word boundary.
SEPARATOR, DIGIT, LETTER, UNSPACED_LETTER, UNSPACED_WORD_START = range(5)
CLASS_MASK = 7
UPPERCASE_FLAG = 8


class HashedWords(NamedTuple):
    hashes: NDArray[np.uint64]  # 0 for a number
    is_name: NDArray[np.bool_]  # capitalized, but not all in uppercase
    paragraph_indices: NDArray[np.intp]


def mix_bits(values: NDArray) -> NDArray:
    """Apply the finalizer of SplitMix64 to uint64 `values`. It maps 0 to 0."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> 31


@cache
def encode_character(code_point: int) -> int:
    """Return a case-insensitive hash, with the class and UPPERCASE_FLAG in its low bits; 0 for a separator."""
    character = chr(code_point)
    category = unicodedata.category(character)[0]
    if category not in "LMN":
        return SEPARATOR
    value = int(mix_bits(np.array([crc32(character.casefold().encode())], np.uint64))[0]) >> 32
    if category == "N":
        character_class = DIGIT
    elif UNSPACED_CHARACTER.match(character):
        word_length = HAN_WORD_LENGTH if HAN_CHARACTER.match(character) else UNSPACED_WORD_LENGTH
        character_class = UNSPACED_LETTER if value % word_length else UNSPACED_WORD_START
    else:
        character_class = LETTER
    return value << 4 & 0xFFFFFFFF | character_class | UPPERCASE_FLAG * character.isupper()


def hash_words(paragraphs: Sequence[str]) -> HashedWords:
    code_points = np.frombuffer("\n".join(["", *paragraphs, ""]).encode("utf-32-le"), np.uint32)
    table = np.zeros(code_points.max() + 1, np.uint32)
    table[code_points] = 1
    table[table > 0] = list(map(encode_character, np.flatnonzero(table).tolist()))
    values = table.take(code_points)
    classes, is_uppercase = values.astype(np.uint8) & CLASS_MASK, values.astype(np.uint8) & UPPERCASE_FLAG > 0
    values &= ~np.uint32(UPPERCASE_FLAG)
    previous, current = classes[:-1], classes[1:]
    has_script_change = (previous >= UNSPACED_LETTER) != (current >= UNSPACED_LETTER)
    is_boundary = (previous == SEPARATOR) | (current == UNSPACED_WORD_START) | has_script_change
    starts = np.flatnonzero(is_boundary & (current != SEPARATOR))
    # A word's hash is a sum over its character bigrams, to which the separators that follow it add 0.
    multipliers = values[:-1] >> 3 | 1
    multipliers[starts] = 1
    sums = np.add.reduceat(values[1:] * multipliers, starts, dtype=np.uint32)
    sums[np.maximum.reduceat(current, starts) == DIGIT] = 0
    is_name = is_uppercase[starts + 1] & ~is_uppercase[starts + 2]
    first_words = np.searchsorted(starts, np.flatnonzero(code_points == ord("\n")))
    paragraph_indices = np.repeat(np.arange(len(paragraphs)), np.diff(first_words))
    return HashedWords(mix_bits(sums.astype(np.uint64)), is_name, paragraph_indices)
