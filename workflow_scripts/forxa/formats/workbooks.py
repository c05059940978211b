"""The table in an xlsx workbook. openpyxl is imported on first use."""

import warnings
import zipfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any

from forxa.errors import ForxaError
from forxa.formats.cells import InvalidCell, NumberedRow, format_cell, get_column_count, trim_row

MAX_WORKBOOK_SIZE = 1_000_000_000  # bytes of uncompressed XML


def select_sheet(
    path: Path, sheets: dict[str, list[NumberedRow]], has_header: Callable[[Sequence[NumberedRow]], bool]
) -> list[NumberedRow]:
    """Return the rows of the one visible sheet that satisfies `has_header`, else of the one with a table."""
    sheets = {title: rows for title, rows in sheets.items() if rows}
    titles = (
        [title for title, rows in sheets.items() if has_header(rows)]
        or [title for title, rows in sheets.items() if get_column_count(rows) > 1]
        or list(sheets)
    )
    if len(titles) > 1:
        raise ForxaError(f"{path}: each of the sheets {', '.join(titles)} could be the data; save one sheet per file")
    return sheets[titles[0]] if titles else []


def read_sheets(path: Path, file: IO[bytes]) -> dict[str, list[NumberedRow]]:
    """Return the rows of each visible sheet, by title."""
    from openpyxl import load_workbook

    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_SIZE:
        raise ForxaError(f"{path}: the workbook is larger than the limit of {MAX_WORKBOOK_SIZE:,} bytes, uncompressed")
    # openpyxl gives either formulas or their values, so only a sheet with formulas is parsed twice.
    load_values = cache(lambda: load_workbook(file, read_only=True, data_only=True))
    sheets = {}
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        for sheet in load_workbook(file, read_only=True).worksheets:
            if sheet.sheet_state == "visible":
                cells = list_cells(sheet)
                has_formulas = any(cell.data_type == "f" for row in cells for cell in row)
                value_cells = list_cells(load_values()[sheet.title]) if has_formulas else cells
                sheets[sheet.title] = read_sheet(value_cells, cells)
    return sheets


def list_cells(sheet: Any) -> list[Sequence[Any]]:
    sheet.reset_dimensions()  # some writers store wrong dimensions, which would truncate the sheet
    return list(sheet.rows)


def read_sheet(value_cells: list[Sequence[Any]], formula_cells: list[Sequence[Any]]) -> list[NumberedRow]:
    """Return the non-blank rows, without the empty columns to the left of the table."""
    rows = []
    for row_number, row_pair in enumerate(zip(value_cells, formula_cells, strict=True), 1):
        if cells := trim_row(list(map(read_cell, *row_pair))):
            rows.append((row_number, cells))
    margin = min((next(index for index, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    return [(row_number, cells[margin:]) for row_number, cells in rows]


def read_cell(value_cell: Any, formula_cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = value_cell.value
    if value_cell.data_type == "e":
        return InvalidCell(value)
    if formula_cell.data_type == "f" and value is None and value_cell.data_type == "n":  # saved with no value
        return InvalidCell(formula_cell.value)
    return format_cell(unescape(value) if isinstance(value, str) else value)  # a carriage return is stored as _x000D_
