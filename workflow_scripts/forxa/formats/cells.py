"""Table cells as text, so that every file format gives the same values."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

NumberedRow = tuple[int, list[str]]  # a 1-based line or row number, and the cells without trailing empty ones


class InvalidCell(str):
    """A nested value, a spreadsheet error or an uncomputed formula. It cannot be a text or a label."""


def format_cell(value: Any) -> str:
    """Return `value` as it would be read from CSV: 1 and 1.0 give "1"; None and NaN give ""."""
    if isinstance(value, InvalidCell):
        return value
    if isinstance(value, str):
        return value.strip(" ").replace("\r\n", "\n").replace("\r", "\n")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list | dict):
        return InvalidCell(json.dumps(value, ensure_ascii=False, default=str))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def trim_row(cells: list[str]) -> list[str]:
    """Remove the trailing blank cells of `cells` in place, and return it."""
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def get_column_count(rows: Sequence[NumberedRow]) -> int:
    """Return the most frequent row length, or the largest of equally frequent ones; 0 without rows."""
    frequencies = Counter(len(cells) for _, cells in rows)
    return max(frequencies, key=lambda length: (frequencies[length], length), default=0)


def find_table_start(rows: Sequence[NumberedRow]) -> int:
    """Return the index of the first row that is as wide as the table. Title rows are narrower."""
    column_count = get_column_count(rows)
    return next((index for index, (_, cells) in enumerate(rows) if len(cells) >= column_count), 0)
