"""Classification records: one text or text pair, and one label, per row of a table."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from forxa.errors import ForxaError
from forxa.files import read_numbered_lines
from forxa.formats import tables
from forxa.formats.cells import InvalidCell, NumberedRow, format_cell, get_column_count
from forxa.formats.column_names import RECORD_ROLES, ColumnNames, format_column_option, require_known_roles
from forxa.formats.delimited import DELIMITER_NAMES, Dialect, format_row, split_rows
from forxa.formats.reader import pause_garbage_collection
from forxa.formats.record_headers import (
    KNOWN_COLUMNS,
    count_median_words,
    detect_dialect,
    find_first_row,
    find_label_column,
    find_named_header,
    find_text_columns,
    has_unknown_header,
    list_columns,
    normalize_column_name,
)
from forxa.formats.record_layout import STANDARD_TEXT_COLUMNS, RecordLayout, detect_layout, resolve_layout
from forxa.formats.sentence import EMPTY
from forxa.progress import log

BYTES_LITERAL = re.compile(r"b(['\"]).*\1")  # MLDoc's generator writes each text as a Python bytes literal
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
SAMPLE_SIZE = 1000  # rows from which the header is detected
DIALECT_SAMPLE_SIZE = 200  # lines
CSV_DIALECT = Dialect(",", is_quoted=True)  # of the predictions for xlsx and Parquet input


@dataclass(frozen=True)
class TextRecord:
    path: Path
    line_number: int
    cells: dict[str, str]  # by column name
    layout: RecordLayout | None = None  # None if `cells` has the standard column names
    json_object: dict[str, Any] = field(default_factory=dict)  # as read, so that predictions keep its keys and types

    def get_text_columns(self) -> tuple[str, ...]:
        return self.layout.text_columns if self.layout else find_text_columns(self.cells)

    def get_label_column(self) -> str:
        return self.layout.label_column if self.layout else find_label_column(self.cells) or "label"

    def find_cell(self, column: str) -> str | None:
        """Return the cell of `column`, which matches in any letter case; None if there is no such column."""
        folded_column = normalize_column_name(column).strip().casefold()
        return next((cell for name, cell in self.cells.items() if name.casefold() == folded_column), None)

    def get_raw_texts(self) -> list[str]:
        return [self.cells[column] for column in self.get_text_columns()]

    def get_texts(self) -> list[str]:
        return list(map(decode_text, self.get_raw_texts()))

    def get_label(self) -> str:
        column = self.get_label_column()
        if column not in self.cells:
            raise self.make_error(
                f"this row has no label: no column among {', '.join(self.cells)} is named {column}; "
                f"use {format_column_option('label')}"
            )
        if (label := self.cells[column].strip()) in ("", EMPTY):
            raise self.make_error("this row has no label")
        self.require_plain_cells([column])
        return unicodedata.normalize("NFC", label)

    def replace_label(self, label: str) -> "TextRecord":
        return replace(self, cells=self.cells | {self.get_label_column(): label})

    def require_plain_cells(self, columns: Iterable[str]) -> None:
        for column in columns:
            if isinstance(cell := self.cells[column], InvalidCell):
                raise self.make_error(
                    f"the column {column} has {cell:.40}, which is a nested value, a spreadsheet error or a formula "
                    "saved without its value; expected text or a number"
                )

    def make_error(self, message: str) -> ForxaError:
        return ForxaError(f"{self.path}:{self.line_number}: {message}")


class Table(NamedTuple):
    """A file as rows of cells, among which the header has yet to be found."""

    sample: list[NumberedRow]
    remaining_rows: Iterator[NumberedRow]
    description: str
    dialect: Dialect


class ObjectStream(NamedTuple):
    """A file whose rows carry their own keys."""

    objects: Iterator[tables.NumberedObject]
    structure: str


def decode_text(text: str) -> str:
    """Decode `text` if it is a bytes literal, and normalize it to NFC."""
    if BYTES_LITERAL.fullmatch(text):
        with suppress(SyntaxError, ValueError, AttributeError):  # the pattern also matches some ordinary text
            text = ast.literal_eval(text).decode()
    return unicodedata.normalize("NFC", text)


def open_source(path: Path, columns: ColumnNames) -> Table | ObjectStream:
    """Identify the format by content. A pipe is read once, and can hold any of the text formats."""
    structure = tables.detect_structure(path)
    if structure == tables.XLSX:
        rows = tables.read_workbook(path, lambda rows: find_named_header(rows[:SAMPLE_SIZE], columns) is not None)
        return Table(rows[:SAMPLE_SIZE], iter(rows[SAMPLE_SIZE:]), structure, CSV_DIALECT)
    if structure:
        return ObjectStream(tables.stream_objects(path), structure)
    remaining_lines = read_numbered_lines(path)
    first_lines = list(islice(remaining_lines, SAMPLE_SIZE))
    lines = chain(first_lines, remaining_lines)
    structure = tables.match_signature("\n".join(line for _, line in first_lines).encode())
    if structure == tables.JSON_LINES:
        return ObjectStream(tables.parse_json_lines(path, lines), structure)
    if structure == tables.JSON_ARRAY:
        return ObjectStream(tables.parse_json_array(path, "\n".join(line for _, line in lines)), structure)
    dialect = detect_dialect(path, first_lines[:DIALECT_SAMPLE_SIZE], columns)
    remaining_rows = split_rows(path, lines, dialect)
    sample = list(islice(remaining_rows, SAMPLE_SIZE))
    return Table(sample, remaining_rows, f"{DELIMITER_NAMES[dialect.delimiter]}-separated", dialect)


def has_header(path: Path, columns: ColumnNames | None = None) -> bool:
    """Test whether `path` holds records rather than words. A pipe is not inspected, because that would consume it.

    A header must name a text and a label column, since a column file's first word can be "text", or else be above a
    column of phrases.
    """
    columns = columns or {}
    if "form" in columns or "text" in columns or "text2" in columns:
        return "form" not in columns
    if not path.is_file():
        return False
    source = open_source(path, columns)
    if isinstance(source, ObjectStream):
        _, fields = next(source.objects, (0, {}))
        has_token_list = any(isinstance(value, list) for value in fields.values())
        is_token_labelled = any(isinstance(fields[key], list) for key in fields if has_label_name([key], columns))
        return not is_token_labelled and (not has_token_list or has_label_name(fields, columns))
    rows = source.sample
    table_start, is_header = find_first_row(rows, columns)
    if is_header and has_label_name(rows[table_start][1], columns):
        return True
    table = rows[table_start:]
    column_count = get_column_count(table)
    return (
        column_count > 1
        and has_unknown_header(table, columns, is_certain=False)
        and any(count_median_words(cells) >= 2 for cells in list_columns(table[1:], column_count))
    )


def has_label_name(names: Iterable[str], columns: ColumnNames) -> bool:
    if "label" in columns:
        return columns["label"].casefold() in map(str.casefold, names)
    return bool(find_label_column(map(normalize_column_name, names)))


def stream_table_records(path: Path, table: Table, columns: ColumnNames) -> Iterator[TextRecord]:
    if not table.sample:
        return
    layout, start = detect_layout(path, table.sample, columns, table.description, table.dialect)
    header = layout.header
    repeated_header = table.sample[start - 1][1] if start and len(header) > 1 else None  # in concatenated files
    min_cell_count = max(map(header.index, layout.text_columns)) + 1  # trailing empty cells are absent
    for line_number, cells in chain(table.sample[start:], table.remaining_rows):
        if not min_cell_count <= len(cells) <= len(header):
            raise ForxaError(
                f"{path}:{line_number}: this row has {len(cells)} {table.description} column(s), expected {len(header)}"
            )
        if cells != repeated_header:
            yield TextRecord(path, line_number, dict(zip_longest(header, cells, fillvalue="")), layout)


def stream_object_records(path: Path, source: ObjectStream, columns: ColumnNames) -> Iterator[TextRecord]:
    """Objects may differ in their keys, so each has a layout. Column numbers refer to the first object."""
    dialect = CSV_DIALECT if source.structure == tables.PARQUET else None
    layout: RecordLayout | None = None
    layout_keys: list[str] = []
    for number, fields in source.objects:
        if layout is None or list(fields) != layout_keys:
            layout_keys = list(fields)
            layout = resolve_layout(f"{path}:{number}", layout_keys, columns, source.structure, dialect)
            columns = dict(zip(RECORD_ROLES, layout.text_columns, strict=False)) | {"label": layout.label_column}
        cells = dict(zip(layout.header, map(format_cell, fields.values()), strict=True))
        if any("\0" in cell for cell in cells.values()):  # it would make the output a binary file
            raise ForxaError(f"{path}:{number}: this row has a NUL character, which is not text")
        yield TextRecord(path, number, cells, layout, {} if dialect else fields)


def stream_records(path: Path, columns: ColumnNames | None = None) -> Iterator[TextRecord]:
    columns = columns or {}
    require_known_roles(path, columns, RECORD_ROLES)
    source = open_source(path, columns)
    if isinstance(source, Table):
        records = stream_table_records(path, source, columns)
    else:
        records = stream_object_records(path, source, columns)
    for index, record in enumerate(records):
        if not index:
            log.info("%s: %s", path, describe_record_layout([record]))
        record.require_plain_cells(record.get_text_columns())
        yield record


def read_records(path: Path, columns: ColumnNames | None = None) -> list[TextRecord]:
    with pause_garbage_collection():
        records = list(stream_records(path, columns))
    if not records:
        raise ForxaError(f"{path}: the file has no rows")
    if not any(all(record.get_texts()) for record in records):
        raise ForxaError(f"{path}: every row has an empty text; {describe_record_layout(records)}")
    return records


def describe_record_layout(records: Sequence[TextRecord]) -> str:
    return records[0].layout.describe() if records[0].layout else ""


def standardize_cells(record: TextRecord) -> dict[str, str]:
    """Return the cells under names that need no --column. Another column with a standard name gets a suffix."""
    text_columns, label_column = record.get_text_columns(), record.get_label_column()
    standard_label_column = find_label_column(record.cells) or "label"
    if (text_columns, label_column) == (find_text_columns(record.cells), standard_label_column):
        return record.cells
    new_names = {name: f"{name}_original" for name in KNOWN_COLUMNS.values()}
    new_names |= dict(zip(text_columns, STANDARD_TEXT_COLUMNS[len(text_columns)], strict=True)) | {
        label_column: "label"
    }
    return {new_names.get(name, name): cell for name, cell in record.cells.items()}


def serialize_records(records: Iterable[TextRecord]) -> Iterator[str]:
    """Yield TSV that reads back with no --column: a header with the columns of all `records`, then their rows."""
    rows: list[dict[str, str]] = []
    for record in records:
        rows.append(row := standardize_cells(record))
        if (find_text_columns(row), find_label_column(row)) != (find_text_columns(rows[0]), find_label_column(rows[0])):
            raise record.make_error(f"the columns differ from those of the first file: {', '.join(rows[0])}")
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    # With a delimiter inside a cell, only a quoted header distinguishes a quoted row from several literal rows.
    delimiter = "\t" if len(header) > 1 else "\n"
    dialect = Dialect(is_quoted=any(delimiter in cell for row in rows for cell in row.values()))
    if rows:
        yield format_row(header, dialect, is_header=True)
    yield from (format_row([row.get(name, "") for name in header], dialect) for row in rows)


def serialize_predictions(records: Iterable[TextRecord]) -> Iterator[str]:
    """Yield the records of one file in its own layout. A table gets a header even if it had none."""
    for index, record in enumerate(records):
        dialect = record.layout.dialect if record.layout else Dialect()
        if dialect is None:
            yield json.dumps(build_json_prediction(record), ensure_ascii=False) + "\n"
            continue
        if not index:
            yield format_row(list(record.cells), dialect, is_header=True)
        yield format_row(list(record.cells.values()), dialect)


def build_json_prediction(record: TextRecord) -> dict[str, Any]:
    """Return the input object with the record's label, which is a number where the input's label was one."""
    column, label = record.get_label_column(), record.get_label()
    key = dict(zip(record.cells, record.json_object, strict=False)).get(column, column)
    is_numeric = isinstance(record.json_object.get(key), int | float) and INTEGER.fullmatch(label)
    return record.json_object | {key: int(label) if is_numeric else label}
