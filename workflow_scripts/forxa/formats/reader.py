"""Reads and writes files of sentences: CoNLL-U, column files and token lists."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from forxa.errors import ForxaError
from forxa.files import read_numbered_lines
from forxa.formats import tables
from forxa.formats.cells import NumberedRow, format_cell
from forxa.formats.column_dialect import ColumnDialect
from forxa.formats.column_layout import detect_column_layout
from forxa.formats.column_names import ColumnNames
from forxa.formats.columns import mark_sentence_starts, parse_column_sentence
from forxa.formats.conllu import detect_conllu_layout, parse_conllu_sentence
from forxa.formats.detection import DETECTION_LINE_COUNT, is_conllu_file
from forxa.formats.labels import describe_entity_labels
from forxa.formats.sentence import EMPTY, Sentence
from forxa.formats.token_lists import (
    build_list_sentence,
    detect_list_layout,
    read_class_labels,
)
from forxa.progress import log

MAX_SENTENCE_LENGTH = 100_000  # rows
DETECTION_BLOCK_COUNT = 3
NumberedLines = Iterator[tuple[int, str]]
ErrorHandler = Callable[[str], None]  # receives the message of each malformed sentence, after which parsing continues


def peek_lines(numbered_lines: NumberedLines) -> tuple[list[str], NumberedLines]:
    """Return the lines that decide the layout, and an iterator over all lines."""
    first_lines = list(islice(numbered_lines, DETECTION_LINE_COUNT))
    return [line for _, line in first_lines], chain(first_lines, numbered_lines)


def split_blocks(
    path: Path, numbered_lines: Iterable[tuple[int, str]], dialect: ColumnDialect
) -> Iterator[tuple[int, list[str]]]:
    """Yield (first line number, lines) for each run of non-blank lines."""
    first_line_number, lines = 0, list[str]()
    for line_number, line in numbered_lines:
        if line[:1].isalnum() or not dialect.is_blank(line):  # the first test is faster, and decides most lines
            if not lines:
                first_line_number = line_number
            elif len(lines) == MAX_SENTENCE_LENGTH:
                raise ForxaError(
                    f"{path}:{first_line_number}: this sentence has more than {MAX_SENTENCE_LENGTH:,} rows; "
                    "separate sentences with blank lines"
                )
            lines.append(line)
        elif lines:
            yield first_line_number, lines
            lines = []
    if lines:
        yield first_line_number, lines


def parse_blocks(
    path: Path,
    blocks: Iterable[tuple[int, Any]],
    parse_sentence: Callable[[Path, int, Any], Sentence],
    on_error: ErrorHandler | None,
) -> Iterator[Sentence]:
    for line_number, block in blocks:
        try:
            yield parse_sentence(path, line_number, block)
        except ForxaError as error:
            if not on_error:
                raise
            on_error(str(error))


def parse_lines(
    path: Path,
    numbered_lines: NumberedLines,
    is_conllu: bool | None = None,
    on_error: ErrorHandler | None = None,
    columns: ColumnNames | None = None,
) -> Iterator[Sentence]:
    """Yield a sentence for every block, including blocks without words (comments, document markers).

    The format is detected if `is_conllu` is None.
    """
    first_lines, numbered_lines = peek_lines(numbered_lines)
    if is_conllu is None:
        first_blocks = islice(split_blocks(path, enumerate(first_lines, 1), ColumnDialect()), DETECTION_BLOCK_COUNT)
        is_conllu = is_conllu_file(path, (line for _, lines in first_blocks for line in lines), strict=bool(columns))
    if is_conllu:
        if columns:
            raise ForxaError(f"{path}: CoNLL-U names its own columns; remove --column (in a study, columns)")
        blocks = split_blocks(path, numbered_lines, ColumnDialect())
        return parse_blocks(
            path, blocks, partial(parse_conllu_sentence, detect_conllu_layout(path, first_lines)), on_error
        )
    layout = detect_column_layout(path, first_lines, columns)
    numbered_lines = islice(numbered_lines, layout.header_line_number, None)
    if layout.sentence_id_index is not None or (layout.first_word_id and not layout.has_blank_rows):
        numbered_lines = mark_sentence_starts(layout, numbered_lines)
    blocks = split_blocks(path, numbered_lines, layout.dialect)
    return parse_blocks(path, blocks, partial(parse_column_sentence, layout), on_error)


def convert_rows_to_lines(rows: Iterable[NumberedRow]) -> NumberedLines:
    """Yield the rows of a table as tab-separated lines, with a blank line for each row number that is skipped."""
    previous_number = 0
    for row_number, cells in rows:
        yield from ((number, "") for number in range(previous_number + 1, row_number))
        yield row_number, "\t".join(" ".join(cell.split()) for cell in cells)
        previous_number = row_number


def parse_objects(
    path: Path, objects: Iterator[tables.NumberedObject], columns: ColumnNames | None, on_error: ErrorHandler | None
) -> Iterator[Sentence]:
    """Parse objects that each hold a sentence as lists, or one word."""
    first_number, first_fields = next(objects, (0, {}))
    if not first_fields:
        return iter(())
    objects = chain([(first_number, first_fields)], objects)
    if any(isinstance(value, list) for value in first_fields.values()):
        layout = detect_list_layout(path, first_fields, columns or {})
        return parse_blocks(path, objects, partial(build_list_sentence, layout, read_class_labels(path)), on_error)
    rows = ((number, [format_cell(fields.get(name)) for name in first_fields]) for number, fields in objects)
    lines = chain([(0, "\t".join(first_fields))], convert_rows_to_lines(rows))
    return parse_lines(path, lines, False, on_error, columns)


def stream_sentences(
    path: Path,
    columns: ColumnNames | None,
    on_error: ErrorHandler | None = None,
    parse_text: Callable[[NumberedLines], Iterator[Sentence]] | None = None,
    max_rows: int | None = None,
    numbered_lines: NumberedLines | None = None,
) -> Iterator[Sentence]:
    """Parse any format. `parse_text` replaces `parse_lines` for a file that is not JSON, Parquet or xlsx.

    `numbered_lines` are the lines of `path`, if it is already open.
    """
    structure = tables.detect_structure(path)
    if structure == tables.XLSX:
        return parse_lines(path, convert_rows_to_lines(tables.read_workbook(path)[:max_rows]), False, on_error, columns)
    if structure:
        return parse_objects(path, islice(tables.stream_objects(path), max_rows), columns, on_error)
    first_lines, numbered_lines = peek_lines(islice(numbered_lines or read_numbered_lines(path), max_rows))
    if tables.match_signature("\n".join(first_lines).encode()) == tables.JSON_LINES:  # from a pipe
        return parse_objects(path, tables.parse_json_lines(path, numbered_lines), columns, on_error)
    return parse_text(numbered_lines) if parse_text else parse_lines(path, numbered_lines, None, on_error, columns)


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Rows form no reference cycles, and scanning them repeatedly would take a fifth of the reading time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read_sentences(
    path: Path, columns: ColumnNames | None = None, on_error: ErrorHandler | None = None
) -> list[Sentence]:
    """Read a dataset, and log its layout."""
    with pause_garbage_collection():
        sentences = list(filter(len, stream_sentences(path, columns, on_error)))
    if not sentences:
        raise ForxaError(f"{path}: the file has no sentences")
    if all(set(sentence.get_column("form")) == {EMPTY} for sentence in sentences):
        raise ForxaError(
            f"{path}: every FORM is {EMPTY}, so the treebank is distributed without its text; "
            "merge the text in as its README describes"
        )
    log.info("%s: %s", path, describe_sentence_layout(sentences))
    return sentences


def describe_sentence_layout(sentences: Sequence[Sentence]) -> str:
    return sentences[0].describe_layout() + describe_entity_labels(sentences)


def serialize_sentences(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Yield the text of each sentence. The first also has the file's header."""
    for index, sentence in enumerate(sentences):
        yield sentence.serialize() if index else sentence.serialize_header() + sentence.serialize()
