"""Detects a label column that holds ids, words or texts, by its number of distinct values."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from forxa.formats.column_names import format_column_option

MAX_UNCHECKED_LABEL_COUNT = 20  # a tiny data set can have one example per label
MAX_UNCHECKED_TAG_COUNT = 100  # with a fine-grained tag set, most words of the first few sentences have a new tag
MIN_LABELS_PER_INPUT = 0.8
MIN_SINGLETON_FRACTION = 0.4  # of labels; about half of the distinct words of a text occur once


def find_label_set_problems(
    path: Path, column: str, inputs: Sequence[Hashable], labels: Sequence[str], max_unchecked_count: int
) -> Iterator[str]:
    """Yield a problem if `labels` all differ, or if they are mostly rare and nearly every input has its own."""
    frequencies = Counter(labels)
    label_count = len(frequencies)
    if label_count == len(labels) > MAX_UNCHECKED_LABEL_COUNT or (
        label_count > max_unchecked_count
        and label_count >= MIN_LABELS_PER_INPUT * len(set(zip(inputs, labels, strict=True)))
        and sum(frequency == 1 for frequency in frequencies.values()) >= MIN_SINGLETON_FRACTION * label_count
    ):
        examples = ", ".join(f"{label!r:.40}" for label in list(frequencies)[:3])
        yield (
            f"{path}: the label set is about as large as the data: {column} has {label_count:,} distinct labels for "
            f"{len(labels):,} examples, such as {examples}; name the label column with {format_column_option('label')}"
        )
