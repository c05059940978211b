"""Selects records by the values of their cells, for `keep`."""

import unicodedata
from collections.abc import Iterable
from itertools import groupby

from forxa.errors import ForxaError
from forxa.formats.records import TextRecord
from forxa.progress import log

LANGUAGE_COLUMN = "language"  # XNLI has it in dev and test, but not in its monolingual training files


def select_records(records: Iterable[TextRecord], keep: dict[str, str]) -> list[TextRecord]:
    """Return the records that have the value of `keep` in each of its columns, which match in any letter case.

    A file without such a column is kept whole, if another file has the column or the file is monolingual.
    """
    files = [list(group) for _, group in groupby(records, lambda record: record.path)]
    for column, value in keep.items():
        has_column = [any(record.find_cell(column) is not None for record in file) for file in files]
        for index, file in enumerate(files):
            if has_column[index]:
                files[index] = [record for record in file if is_same_text(record.find_cell(column) or "", value)]
            elif file and (any(has_column) or is_monolingual(file, column, value)):
                log.info("%s has no column %s, so keep removes none of its rows", file[0].path, column)
            elif file:
                raise ForxaError(
                    f"{file[0].path}: keep names the column {column}, but the columns are {', '.join(file[0].cells)}"
                )
    return [record for file in files for record in file]


def is_same_text(first: str, second: str) -> bool:
    return unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", second)


def is_monolingual(records: list[TextRecord], column: str, value: str) -> bool:
    """Test that `column` is the language, and that no column of another name holds the language `value`."""
    return column.casefold() == LANGUAGE_COLUMN and not any(
        name.casefold().startswith("lang") or cell.casefold() == value.casefold()
        for record in records
        for name, cell in record.cells.items()
        if name not in record.get_text_columns()
    )
