"""Format detection from a file's suffix and first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from forxa.errors import ForxaError
from forxa.files import get_uncompressed_suffix
from forxa.formats.column_dialect import CSV_DELIMITERS, detect_delimiter
from forxa.formats.column_layout import DOCUMENT_START, METADATA_COMMENT, has_entities, transpose_rows
from forxa.formats.conllu import COLUMNS_DECLARATION, FIELD_COUNT, FIELD_INDICES
from forxa.formats.sentence import EMPTY, Row, split_fields
from forxa.formats.tables import is_structured_file
from forxa.formats.word_headers import is_known_header

DETECTION_LINE_COUNT = 1000
CONLLU_SUFFIXES = (".conllu", ".conllup")
CONLLU_FIRST_ID = re.compile(r"\s*[01](?:[-.]\d+)?\s")
MIN_CONLLU_FIELD_COUNT = 7  # a row with fewer fields belongs to a column file
MAX_AMBIGUOUS_FIELD_COUNT = 5  # space-separated lines with more fields are read as text
MIN_UNIFORM_ROW_FRACTION = 0.9  # of lines with the same field count, for a file to be possibly columns


def is_squad_file(path: Path) -> bool:
    return get_uncompressed_suffix(path) == ".json" and not is_structured_file(path)


def is_conllu_file(path: Path, first_lines: Iterable[str], strict: bool = False) -> bool:
    if get_uncompressed_suffix(path) in CONLLU_SUFFIXES:
        return True
    return any(COLUMNS_DECLARATION.match(line) or is_conllu_row(line, strict) for line in first_lines)


def is_conllu_row(line: str, strict: bool) -> bool:
    """Test whether `line` can be the first row of a CoNLL-U sentence.

    `strict` is for input that may be plain text, where a sentence can also start with a number. Without it a malformed
    row matches too, so that the CoNLL-U parser reports the error.
    """
    if not CONLLU_FIRST_ID.match(line) or len(split_fields(line)) < MIN_CONLLU_FIELD_COUNT:
        return False
    if not strict:
        return True
    fields = split_fields(line)
    return len(fields) == FIELD_COUNT and (fields[FIELD_INDICES["head"]].isdecimal() or EMPTY in fields)


def has_label_column(rows: list[Row], tags: Collection[str]) -> bool:
    """Test for a last column of `tags`, a column of entity labels, or a known header."""
    # Punctuation tags are excluded, because "." also ends a line of text.
    labels = {EMPTY, *(tag for tag in tags if any(map(str.isalnum, tag)))}
    [(field_count, _)] = Counter(map(len, rows)).most_common(1)
    return (
        2 * sum(row[-1] in labels for row in rows) > len(rows)
        or any(map(has_entities, transpose_rows(rows, field_count)))
        or (len(rows[0]) == field_count <= MAX_AMBIGUOUS_FIELD_COUNT and is_known_header(rows[0]))
    )


def is_plain_text_file(path: Path, first_lines: list[str], tags: Collection[str]) -> bool:
    """Test for one sentence per line. `tags` are the labels that the model can write to a column file.

    Space-separated columns can resemble text, and misdetection would lose words, so ambiguous input raises an error.
    """
    if is_conllu_file(path, first_lines, strict=True):
        return False
    lines = [line for line in first_lines if line.strip() and not METADATA_COMMENT.match(line)]
    rows = [row for row in map(str.split, lines) if row[0] != DOCUMENT_START]
    if all(len(row) == 1 for row in rows) or any("\t" in line.strip() for line in first_lines):
        return False
    if detect_delimiter(lines) in CSV_DELIMITERS:
        return False
    if has_label_column(rows, tags):
        return False
    field_count, uniform_row_count = Counter(map(len, rows)).most_common(1)[0]
    if len(rows) == 1 or uniform_row_count < MIN_UNIFORM_ROW_FRACTION * len(rows):
        return True
    if field_count == 1:
        return False
    if field_count > MAX_AMBIGUOUS_FIELD_COUNT or not tags:
        return True
    raise ForxaError(
        f"{path}: lines of {field_count} fields could be sentences or columns; choose the format text or columns"
    )
