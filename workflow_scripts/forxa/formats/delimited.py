"""Rows of CSV, and of TSV in which quotes are literal unless a spreadsheet added them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, islice, tee
from pathlib import Path
from typing import Literal, NamedTuple

from forxa.errors import ForxaError
from forxa.files import MAX_LINE_LENGTH
from forxa.formats.cells import NumberedRow, trim_row

NumberedLines = Iterable[tuple[int, str]]

DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}
QUOTED_FIELD = re.compile(r'"((?:[^"]|"")*+)"')
UNCLOSED_FIELD = re.compile(r'"(?:[^"]|"")*+')


class Dialect(NamedTuple):
    delimiter: str = "\t"
    is_quoted: bool = False  # whether quoting follows RFC 4180. TSV does if its whole first row is quoted


def parse_csv(lines: NumberedLines, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (count of lines read, fields). Raises csv.Error."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    reader = csv.reader((line + "\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    return ((reader.line_num, fields) for fields in reader)


def split_rows(path: Path, lines: NumberedLines, dialect: Dialect) -> Iterator[NumberedRow]:
    """Yield the non-blank rows. `lines` start at line 1."""
    rows = split_quoted_rows(path, lines, dialect.delimiter) if dialect.is_quoted else split_literal_rows(lines)
    for line_number, fields in rows:
        if cells := trim_row([field.strip(" ") for field in fields]):
            yield line_number, cells


def split_quoted_rows(path: Path, lines: NumberedLines, delimiter: str) -> Iterator[NumberedRow]:
    line_number = 1
    try:
        for line_count, fields in parse_csv(lines, delimiter):
            yield line_number, fields
            line_number = line_count + 1
    except csv.Error as error:
        raise ForxaError(
            f"{path}:{line_number}: this row is not valid {DELIMITER_NAMES[delimiter]}-separated text ({error}); "
            "a cell that starts with a quote must end with one, and its inner quotes must be doubled"
        ) from None


def split_literal_rows(lines: NumberedLines) -> Iterator[NumberedRow]:
    """Quotes are literal, except around a field that has doubled quotes, a tab or a newline."""
    [remaining_lines] = tee(lines, 1)  # copying a tee iterator gives a lookahead
    column_count = 0
    for line_number, line in remaining_lines:
        fields = line.split("\t")
        if '"' in line:
            fields = [field.strip(" ") for field in fields]
            quoted_fields = None
            if any(map(UNCLOSED_FIELD.fullmatch, fields)):
                quoted_fields = read_quoted_row((line_number, line), remaining_lines, column_count)
            fields = quoted_fields or list(map(unquote_field, fields))
        column_count = max(column_count, len(fields))
        yield line_number, fields


def read_quoted_row(
    first_line: tuple[int, str], remaining_lines: Iterator[tuple[int, str]], column_count: int
) -> list[str] | None:
    """Consume and return a row whose quoted fields span tabs or lines; None if its quotes can be literal.

    `column_count` is that of the preceding rows, or 0 if there are none.
    """
    try:
        line_count, fields = next(parse_csv(chain([first_line], copy(remaining_lines)), "\t"))
    except csv.Error:
        return None
    lines = [first_line, *islice(copy(remaining_lines), line_count - 1)]
    literal_counts = {line.count("\t") + 1 for _, line in lines if line.strip()}
    if literal_counts == {column_count or max(literal_counts)} or column_count not in (0, len(fields)):
        return None
    for _ in lines[1:]:
        next(remaining_lines)
    return fields


def unquote_field(field: str) -> str:
    match = QUOTED_FIELD.fullmatch(field)
    return match[1].replace('""', '"') if match and '""' in match[1] else field


def format_row(cells: Sequence[str], dialect: Dialect, is_header: bool = False) -> str:
    """Return the line or lines that `split_rows` reads as `cells`."""
    if not dialect.is_quoted and not any("\t" in cell or "\n" in cell or unquote_field(cell) != cell for cell in cells):
        return "\t".join(cells) + "\n"
    quoting: Literal[0, 1] = csv.QUOTE_ALL if is_header and dialect == Dialect("\t", True) else csv.QUOTE_MINIMAL
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=dialect.delimiter, lineterminator="\n", quoting=quoting).writerow(cells)
    return buffer.getvalue()
