"""Decides which columns of a table of records are the texts and the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forxa.errors import ForxaError
from forxa.files import get_uncompressed_suffix
from forxa.formats.cells import NumberedRow
from forxa.formats.column_names import RECORD_ROLES, ColumnNames, find_column_index, format_column_option
from forxa.formats.delimited import Dialect
from forxa.formats.record_headers import (
    TEXT_COLUMNS,
    count_median_words,
    find_first_row,
    find_label_column,
    find_text_columns,
    has_unknown_header,
    list_columns,
    normalize_column_name,
)

DEFAULT_HEADER_BY_COLUMN_COUNT = {1: ["text"], 2: ["label", "text"], 3: ["sentence1", "sentence2", "label"]}
STANDARD_TEXT_COLUMNS = {1: ("text",), 2: ("sentence1", "sentence2")}  # by text count
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
IDENTIFIER = re.compile(r"[A-Za-z_-]*\d[\w-]*", re.ASCII)
NAMING_HINT = f"name them with {format_column_option('text')} and {format_column_option('label')}"


@dataclass(frozen=True)
class RecordLayout:
    header: tuple[str, ...]
    text_columns: tuple[str, ...]
    label_column: str  # absent from `header` if the file has no labels
    description: str = ""  # of the file format
    dialect: Dialect | None = None  # in which predictions are written; None for JSON lines

    def describe(self) -> str:
        texts = " and ".join(map(self.describe_column, self.text_columns))
        labels = self.label_column in self.header and f"labels in {self.describe_column(self.label_column)}"
        return f"{self.description}; texts in {texts}, {labels or 'no labels'}"

    def describe_column(self, name: str) -> str:
        return f"column {self.header.index(name) + 1} ({name})"


def resolve_layout(
    location: str, names: Sequence[str], columns: ColumnNames, description: str, dialect: Dialect | None
) -> RecordLayout:
    """Assign the roles among the header cells `names`: by `columns`, and otherwise by the standard names."""
    header = list(map(normalize_column_name, names))
    if header.count("") > 1:
        header = [name or f"column{number}" for number, name in enumerate(header, 1)]
    if len(set(header)) < len(header):
        raise ForxaError(f"{location}: two columns have the same name, among: {', '.join(names)}")
    chosen = {}
    for role, name in columns.items():
        try:
            chosen[role] = header[find_column_index(location, role, normalize_column_name(name), header, len(header))]
        except ForxaError:
            if role != "label" or name.isdecimal():
                raise
            chosen[role] = name  # input to a tagger has no label column
    if len(set(chosen.values())) < len(chosen):
        raise ForxaError(f"{location}: two of the roles {', '.join(chosen)} have the same column")
    other_names = [name for name in header if name not in chosen.values()]
    text_columns = (chosen["text"],) if "text" in chosen else find_text_columns(other_names)
    if not text_columns:
        raise make_header_error(location, names)
    if "text2" in chosen:
        text_columns = (text_columns[0], chosen["text2"])
    label_column = chosen.get("label") or find_label_column(other_names) or "label"
    if label_column in text_columns:
        raise ForxaError(f"{location}: the column label is a text; use {format_column_option('label')}")
    return RecordLayout(tuple(header), text_columns, label_column, description, dialect)


def make_header_error(location: str, names: Sequence[str]) -> ForxaError:
    choices = "; ".join(" and ".join(columns) for columns in TEXT_COLUMNS)
    return ForxaError(
        f"{location}: expected a header that names the text columns ({choices}), but the columns are "
        f"{', '.join(f'{name:.40}' for name in names)}; {NAMING_HINT}, or add a header if this row is a record"
    )


def detect_layout(
    path: Path, rows: Sequence[NumberedRow], columns: ColumnNames, description: str, dialect: Dialect
) -> tuple[RecordLayout, int]:
    """Return the layout of a table that starts with `rows`, and the index of its first record."""
    table_start, is_header = find_first_row(rows, columns)
    line_number, first_row = rows[table_start]
    location = f"{path}:{line_number}"
    if is_header or has_unknown_header(rows[table_start:], columns, is_certain=True):
        description += f", header on line {line_number}"
        return resolve_layout(location, first_row, columns, description, dialect), table_start + 1
    is_plain_text = len(first_row) == 1 and get_uncompressed_suffix(path) not in TABLE_SUFFIXES
    if not is_plain_text and has_unknown_header(rows[table_start:], columns, is_certain=False):
        raise make_header_error(location, first_row)
    if "text" in columns:
        header = build_numbered_header(location, first_row, columns)
    elif not columns and not table_start and len(first_row) in DEFAULT_HEADER_BY_COLUMN_COUNT:
        header = DEFAULT_HEADER_BY_COLUMN_COUNT[len(first_row)]
        require_plausible_roles(location, rows, header)
    else:
        raise make_header_error(location, first_row)
    return resolve_layout(location, header, {}, f"{description}, no header", dialect), 0


def build_numbered_header(location: str, first_row: Sequence[str], columns: ColumnNames) -> list[str]:
    header = [f"column{number}" for number in range(1, len(first_row) + 1)]
    text_roles = [role for role in RECORD_ROLES if role in columns and role != "label"]
    names_by_role = dict(zip(text_roles, STANDARD_TEXT_COLUMNS[len(text_roles)], strict=True))
    for role, number in columns.items():
        if not number.isdecimal():
            raise ForxaError(f"{location}: no header names the column {role}={number}; this row is {first_row!s:.200}")
        header[find_column_index(location, role, number, [], len(header))] = names_by_role.get(role, role)
    return header


def require_plausible_roles(location: str, rows: Sequence[NumberedRow], header: list[str]) -> None:
    """Raise if the default `header` of a headerless file would read ids as texts, or texts as labels."""
    cells_by_name = dict(zip(header, list_columns(rows, len(header)), strict=True))
    if not (labels := cells_by_name.pop("label", None)):
        return
    has_phrases = any(" " in cell for cells in cells_by_name.values() for cell in cells)
    for name, texts in cells_by_name.items():
        column = f"column {header.index(name) + 1}"
        if texts and all(text.isdecimal() or (has_phrases and IDENTIFIER.fullmatch(text)) for text in texts):
            cause = f"{column} has ids or numbers"
        elif count_median_words(labels) > count_median_words(texts) and len({*labels}) >= len({*texts}):
            cause = f"column {header.index('label') + 1} looks like texts and {column} like labels"
        elif has_phrases and all(" " not in text for text in texts) and len(texts) >= 3 * len({*texts}) > 3:
            cause = f"{column} looks like labels"
        else:
            continue
        raise ForxaError(
            f"{location}: with no header, the columns are read as {', '.join(header)}, but {cause}; "
            f"{NAMING_HINT}, where NAME is a column number"
        )
