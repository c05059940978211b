"""Finds the delimiter and the header of a table of records, from a sample of its first rows."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from statistics import median

from forxa.errors import ForxaError
from forxa.files import get_uncompressed_suffix
from forxa.formats.cells import NumberedRow, find_table_start
from forxa.formats.column_names import ColumnNames
from forxa.formats.delimited import QUOTED_FIELD, Dialect, split_rows

MAX_TITLE_ROWS = 20
TEXT_COLUMNS = (("sentence1", "sentence2"), ("premise", "hypothesis"), ("premise", "hypo"), ("text",), ("sentence",))
LABEL_COLUMNS = ("gold_label", "label")
KNOWN_COLUMNS = {name.replace("_", ""): name for name in chain(*TEXT_COLUMNS, LABEL_COLUMNS)}  # by folded name
# These identify a header, but give no column a role.
COMMON_COLUMNS = {
    *KNOWN_COLUMNS,
    *("id", "idx", "index", "labels", "class", "category", "sentiment", "intent", "topic", "target", "rating"),
    *("review", "tweet", "comment", "content", "body", "message", "title", "utterance", "text1", "text2"),
}
COLUMN_NAME = re.compile(r"(?:[^\W\d][^\s\"'.,;!?]*(?:\.\w+)*(?: [^\s\"'.,;!?]+){0,3})?")  # up to four words, or empty
NAME_SEPARATORS = re.compile(r'[\s_"-]')
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")


def fold_name(cell: str) -> str:
    return NAME_SEPARATORS.sub("", cell).casefold()


def normalize_column_name(cell: str) -> str:
    """Return the standard spelling of a text or label column, such as gold_label for "Gold Label"."""
    return KNOWN_COLUMNS.get(fold_name(cell), cell)


def find_text_columns(column_names: Iterable[str]) -> tuple[str, ...]:
    """Return the first entry of `TEXT_COLUMNS` that `column_names` contains, or ()."""
    return next(filter(set(column_names).issuperset, TEXT_COLUMNS), ())


def find_label_column(column_names: Iterable[str]) -> str | None:
    return next(filter(set(column_names).__contains__, LABEL_COLUMNS), None)


def count_column_names(cells: Sequence[str], columns: ColumnNames) -> int:
    """Count the distinct `cells` that are common column names, or are named in `columns`."""
    requested_names = {fold_name(name) for name in columns.values() if not name.isdecimal()}
    return len(set(map(fold_name, cells)) & (COMMON_COLUMNS | requested_names))


def find_named_header(rows: Sequence[NumberedRow], columns: ColumnNames) -> int | None:
    """Return the index of the row that names the text column, or None."""
    text_name, table_start = columns.get("text", ""), find_table_start(rows)
    candidates = []
    for index, (line_number, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if text_name and not text_name.isdecimal():
            has_text_column = fold_name(text_name) in map(fold_name, cells)
        else:
            has_text_column = bool(find_text_columns(map(normalize_column_name, cells)))
        if has_text_column and count_column_names(cells, columns) > 1:
            return index
        # One name could also be a text, so it counts only where a table starts.
        if has_text_column and (index in (0, table_start) or line_number > rows[index - 1][0] + 1):
            candidates.append(index)
    return min(candidates, default=None)


def find_first_row(rows: Sequence[NumberedRow], columns: ColumnNames) -> tuple[int, bool]:
    """Return the index of the first row below any title, and whether that row names the text column."""
    header_index = find_named_header(rows, columns)
    return (find_table_start(rows), False) if header_index is None else (header_index, True)


def list_columns(rows: Sequence[NumberedRow], column_count: int) -> list[list[str]]:
    """Return the non-empty cells of each column."""
    return [[cell for _, cells in rows for cell in cells[index : index + 1] if cell] for index in range(column_count)]


def count_median_words(cells: Sequence[str]) -> float:
    return median(len(cell.split()) for cell in cells) if cells else 0


def has_unknown_header(rows: Sequence[NumberedRow], columns: ColumnNames, is_certain: bool) -> bool:
    """Test whether the first of `rows` is a header: its cells could be names, and differ in kind from those below.

    With `is_certain`, only a common column name or a name above numbers counts.
    """
    _, names = rows[0]
    name_columns = list(zip(names, list_columns(rows[1:], len(names)), strict=True))
    if any(name in cells for name, cells in name_columns):
        return False
    if find_label_column(map(normalize_column_name, names)) or count_column_names(names, columns) > 1:
        return True
    if not all(map(COLUMN_NAME.fullmatch, names)):
        return False
    return count_column_names(names, columns) > 0 or any(
        all(map(NUMBER.fullmatch, cells))
        or (not is_certain and (count_median_words(cells) >= 2 * len(name.split()) or len(cells) >= 2 * len({*cells})))
        for name, cells in name_columns
        if name and cells
    )


def split_sample(path: Path, lines: Sequence[tuple[int, str]], dialect: Dialect) -> list[NumberedRow]:
    """Return the rows up to the first malformed one, which may be a quoted cell that the sample truncates."""
    rows: list[NumberedRow] = []
    with suppress(ForxaError):
        rows.extend(split_rows(path, lines, dialect))
    return rows


def detect_dialect(path: Path, lines: Sequence[tuple[int, str]], columns: ColumnNames) -> Dialect:
    """Choose the delimiter that gives a header, and then the most rows of one width.

    Sentences have commas too, so without the suffix .csv only a header or `columns` can select CSV.
    """
    is_csv = get_uncompressed_suffix(path) == ".csv"

    def score_dialect(dialect: Dialect) -> tuple[bool, bool, float]:
        rows = split_sample(path, lines, dialect)
        if not rows:
            return False, False, 0
        index, is_header = find_first_row(rows, columns)
        _, first_row = rows[index]
        fraction = sum(len(cells) == len(first_row) for _, cells in rows) / len(rows)
        has_names = count_column_names(first_row, columns) > 1
        is_table = len(first_row) > 1 and (has_names or fraction > 0.5)
        if dialect.is_quoted and not (is_csv or has_names or (is_table and (columns or is_header))):
            return False, False, -1
        return is_header, is_table, fraction

    dialects = [Dialect(",", True), Dialect(";", True)]
    dialects.insert(0 if not is_csv or any("\t" in line for _, line in lines[:1]) else 2, Dialect())
    dialect = max(dialects, key=score_dialect)
    if not dialect.is_quoted and (rows := split_sample(path, lines, dialect)):
        index, is_header = find_first_row(rows, columns)
        _, first_row = rows[index]
        is_quoted = (is_header or len(first_row) > 1) and all(map(QUOTED_FIELD.fullmatch, first_row))
        return Dialect(is_quoted=is_quoted)
    return dialect
