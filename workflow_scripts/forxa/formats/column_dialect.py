"""The delimiter and quoting of a column file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from forxa.formats.delimited import DELIMITER_NAMES, QUOTED_FIELD, parse_csv
from forxa.formats.sentence import Row, split_fields

CSV_DELIMITERS = (",", ";")
REQUIRES_QUOTES = re.compile('[",;]')  # spreadsheets quote such cells in tab-separated files too


@dataclass(frozen=True)
class ColumnDialect:
    delimiter: str = "\t"
    quotes_all: bool = False  # every text cell is quoted
    escapes_quotes: bool = False  # a quotation mark in a cell is doubled

    @property
    def is_csv(self) -> bool:
        return self.delimiter in CSV_DELIMITERS

    def describe(self) -> str:
        return f"{DELIMITER_NAMES.get(self.delimiter, 'space')}-separated"

    def is_blank(self, line: str) -> bool:
        """A spreadsheet saves an empty row as delimiters, or as empty quoted cells."""
        remainder = line.strip(" \t" + self.delimiter)
        return not remainder or (self.quotes_all and not remainder.replace('""', "").strip(self.delimiter))

    def split_line(self, line: str) -> Row:
        """Return the unquoted cells, without trailing empty ones. An unpaired quotation mark is literal."""
        if self.is_csv:
            cells = line.split(self.delimiter)
            if '"' in line:
                with suppress(csv.Error):
                    [(_, cells)] = parse_csv([(1, line.rstrip())], self.delimiter)
            cells = [cell.strip(" \t") for cell in cells]
        else:
            cells = split_fields(line)
            if '"' in line:  # csv.reader would join the cells between two literal quotation marks
                cells = list(map(self.unquote_cell, cells))
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    def unquote_cell(self, cell: str) -> str:
        match = QUOTED_FIELD.fullmatch(cell)
        if match and (self.quotes_all or REQUIRES_QUOTES.search(match[1])):
            return match[1].replace('""', '"')
        return cell

    def format_row(self, row: Row) -> str:
        """Return `row` as a line without a newline. Space-separated input is written with tabs."""
        if not (self.is_csv or self.quotes_all or self.escapes_quotes):
            return "\t".join(row)
        buffer = io.StringIO()
        delimiter = self.delimiter if self.is_csv else "\t"
        csv.writer(
            buffer,
            delimiter=delimiter,
            quoting=csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL,
            lineterminator="",
        ).writerow(row)
        return buffer.getvalue()


def detect_column_dialect(lines: Sequence[str]) -> ColumnDialect:
    """`lines` are a sample of the file, without comments and blank lines."""
    delimiter = detect_delimiter(lines)
    rows = [line.split(delimiter) for line in lines if line.strip(f' \t"{delimiter}')]
    quoted_row_count = sum(any(QUOTED_FIELD.fullmatch(cell.strip()) for cell in row) for row in rows)
    escapes_quotes = delimiter == "\t" and any('""""' in line for line in lines)
    return ColumnDialect(delimiter, quotes_all=2 * quoted_row_count > len(rows), escapes_quotes=escapes_quotes)


def detect_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter of most `lines`. Commas in running text, in numbers or as words are not delimiters."""
    counts: Counter[str] = Counter()
    for line in map(str.strip, lines):
        if "\t" in line:
            counts["\t"] += 1
        elif not line.strip('",;'):
            continue  # an empty row, or a punctuation mark without a label
        elif delimiters := [delimiter for delimiter in CSV_DELIMITERS if is_csv_row(line, delimiter)]:
            counts.update(delimiters)
        else:
            counts[" " if " " in line else ""] += 1
    most_common = max(counts, key=counts.__getitem__, default="")
    if most_common == " " and counts["\t"]:
        return "\t"  # its rows may be separated by spaces too
    return most_common or "\t"


def is_csv_row(line: str, delimiter: str) -> bool:
    cells = [cell.strip() for cell in line.split(delimiter)]
    if len(cells) == 1 or all(map(str.isdecimal, cells)):
        return False
    spaced_cell_count = sum(" " in cell for cell in cells)
    return spaced_cell_count == 0 or (spaced_cell_count == 1 and len(cells) > 2 and f"{delimiter} " not in line)
