"""The input features of each character: its Unicode categories and the n-grams around it, as 64-bit keys."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from forxa.models.examples import IntArray
from forxa.tasks.segmentation.edits import lower_characters, strip_marks

# Stored keys depend on these two constants, and on the order of the columns.
NGRAM_SPANS = ((-1, 1), (0, 2), (-2, 1), (-1, 2), (0, 3), (1, 4), (-3, 1), (-1, 3))  # from the character's index
HASH_MULTIPLIER = 1_099_511_628_211
CONTEXT_SIZE = 3
MAX_NGRAM_LENGTH = max(end - start for start, end in NGRAM_SPANS)
CHARACTER_FEATURE_COUNT = 4  # the columns that `describe_character` gives, which precede the n-grams
MIN_FEATURE_COUNT, MAX_FEATURES = 2, 40_000  # rarer keys are unknown, so training sees unknown ones too
TABLE_BITS, SLOT_MULTIPLIER = 18, np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


@cache
def describe_character(code_point: int) -> tuple[int, int, int, int]:
    """Return its major class, general category, base character and lower case, as integers. Every digit is "0"."""
    character = chr(code_point)
    major, minor = map(ord, unicodedata.category(character))
    lower = "0" if character.isdecimal() else lower_characters(character)
    return major, 256 * major + minor, ord(strip_marks(lower)), ord(lower)


def get_code_points(text: str) -> IntArray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


def compute_feature_keys(text: str) -> IntArray:
    """Return one row per character. N-grams read spaces beyond both ends of `text`."""
    code_points, inverse = np.unique(get_code_points(text.center(len(text) + 2 * CONTEXT_SIZE)), return_inverse=True)
    padded = np.array(list(map(describe_character, code_points.tolist())), np.int64).T.take(inverse, axis=1)
    columns = list(padded[:, CONTEXT_SIZE:-CONTEXT_SIZE])
    ngram_keys = {1: padded[-1]}  # by length, at the index of the first character
    for length in range(1, MAX_NGRAM_LENGTH):
        ngram_keys[length + 1] = ngram_keys[length][:-1] * HASH_MULTIPLIER + padded[-1, length:]  # wraps around
    for start, end in NGRAM_SPANS:
        columns.append(ngram_keys[end - start][CONTEXT_SIZE + start :][: len(text)])
    return np.column_stack(columns) * HASH_MULTIPLIER + np.arange(len(columns))


def select_feature_keys(text: str) -> IntArray:
    """Return the sorted keys of the most frequent features of `text`."""
    keys, counts = np.unique(compute_feature_keys(text), return_counts=True)
    indices = np.argsort(-counts, kind="stable")[:MAX_FEATURES]
    return np.sort(keys[indices[counts[indices] >= min(MIN_FEATURE_COUNT, counts.max())]])


def hash_to_slots(keys: IntArray) -> IntArray:
    slots = keys.view(np.uint64) * SLOT_MULTIPLIER
    slots >>= np.uint64(64 - TABLE_BITS)
    return slots.view(np.int64)


class FeatureIndex:
    """A hash table with one index per slot, several times faster than the binary search that resolves collisions."""

    def __init__(self, sorted_keys: IntArray) -> None:
        self.keys, self.table = sorted_keys, np.zeros(2**TABLE_BITS, np.int32)
        slots = hash_to_slots(sorted_keys)
        self.table[slots] = indices = np.arange(len(sorted_keys))
        self.table[slots[self.table[slots] != indices]] = -1

    def look_up_keys(self, keys: IntArray) -> IntArray:
        """Return 1 + the index of each key, or 0 for an unknown one."""
        flat_keys = keys.ravel()
        indices = self.table.take(hash_to_slots(flat_keys)).astype(np.int64)
        collisions = np.flatnonzero(indices < 0)
        indices[collisions] = self.keys.searchsorted(flat_keys[collisions]).clip(max=len(self.keys) - 1)
        is_known = self.keys.take(indices) == flat_keys
        indices += 1
        indices *= is_known
        return indices.reshape(keys.shape)

    def compute_feature_ids(self, windows: Sequence[str]) -> IntArray:
        lengths = [len(window) for window in windows]
        keys = compute_feature_keys((" " * CONTEXT_SIZE).join(windows))
        indices = np.arange(sum(lengths)) + CONTEXT_SIZE * np.repeat(np.arange(len(windows)), lengths)
        return self.look_up_keys(keys.take(indices, axis=0))
