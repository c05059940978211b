"""Splits a dev set off the end of the training file, for data sets that have no dev split."""

from bisect import bisect_left

from forxa.errors import ForxaError
from forxa.formats.registry import DatasetItem
from forxa.formats.sentence import Sentence
from forxa.formats.squad import Question


def split_dev_set(
    items: list[DatasetItem], fraction: float | None, line_count: int | None
) -> tuple[list[DatasetItem], list[DatasetItem]]:
    """Return (train, dev).

    Dev is the sentences that start in the last `line_count` lines if that is given, else the last `fraction` of
    `items`. Questions with the same context stay in one split.
    """
    if not line_count:
        split_index = len(items) - round(len(items) * (fraction or 0))
    elif sentences := [item for item in items if isinstance(item, Sentence)]:
        last_line = sentences[-1].get_last_line_number()
        split_index = bisect_left(
            sentences, last_line - line_count + 1, key=lambda sentence: sentence.first_line_number
        )
    else:
        raise ForxaError(
            f"{items[0].path}: a dev size in lines needs CoNLL-U or a column file; use --share or dev_share"
        )
    while 0 < split_index < len(items) and has_same_context(items[split_index - 1], items[split_index]):
        split_index -= 1
    if not 0 < split_index < len(items):
        raise ForxaError(f"{items[0].path}: {len(items)} examples are too few to hold out this dev set")
    return items[:split_index], items[split_index:]


def has_same_context(first: DatasetItem, second: DatasetItem) -> bool:
    return isinstance(first, Question) and isinstance(second, Question) and first.context == second.context
