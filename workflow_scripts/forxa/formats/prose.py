"""Tells running text from tokenized text and from labelled files, by Unicode properties and not by language."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import regex

from forxa.files import get_uncompressed_suffix
from forxa.formats import tables
from forxa.formats.column_dialect import CSV_DELIMITERS, ColumnDialect, detect_delimiter
from forxa.formats.column_layout import DOCUMENT_START, METADATA_COMMENT
from forxa.formats.conllu import COLUMNS_DECLARATION
from forxa.formats.detection import (
    CONLLU_SUFFIXES,
    MAX_AMBIGUOUS_FIELD_COUNT,
    MIN_CONLLU_FIELD_COUNT,
    has_label_column,
    is_conllu_row,
)
from forxa.formats.sentence import split_fields
from forxa.formats.word_headers import is_known_header

MIN_UNLABELLED_ROW_COUNT = 10  # fewer lines of equal length, with no known label, are text
MAX_EXAMPLE_LENGTH = 30
TABLE_SUFFIXES = (".csv", ".tsv")
MAX_COLUMN_NAME_LENGTH = 20
MAX_CELL_WORDS = 2  # in most rows of a column file
WORD_END = r"(?<=[\p{L}\p{M}\p{Pe}]|\d{4})"  # a shorter number may be an ordinal
# A full stop within a line may end an abbreviation, and an ASCII mark within a token may be part of a URL.
ATTACHED_PUNCTUATION = regex.compile(
    WORD_END + r"(?:[[\p{Terminal_Punctuation}--\p{ASCII}]]|[\p{Terminal_Punctuation}--.]\p{P}*+(?!\S)|\.\p{P}*+\s*+$)",
    regex.V1,
)
DETACHED_PUNCTUATION = regex.compile(r"(?<!\S)\p{Terminal_Punctuation}++(?!\S)")
UNSPACED_PHRASE = regex.compile(
    r"[[\p{Line_Break=Complex_Context}\p{Line_Break=ID}\p{Line_Break=CJ}]&&[\p{L}\p{M}]]{12,}", regex.V1
)
LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def find_untokenized_text(lines: Sequence[str]) -> tuple[int, str] | None:
    """Return a line number and a cause if `lines` are plainly not tokenized."""
    attached = [
        (number, line[max(match.start() - MAX_EXAMPLE_LENGTH, 0) : match.end()].split()[-1])
        for number, line in enumerate(lines, 1)
        for match in ATTACHED_PUNCTUATION.finditer(line)
    ]
    text = "\n".join(lines)
    if len(attached) > len(DETACHED_PUNCTUATION.findall(text)):
        return attached[0][0], f"punctuation is attached to words, as in {attached[0][1]!r}"
    phrases = list(UNSPACED_PHRASE.finditer(text))
    if phrases and 2 * sum(len(match[0]) for match in phrases) > sum(map(len, LETTERS.findall(text))):
        line_number = text.count("\n", 0, phrases[0].start()) + 1
        return line_number, f"no spaces separate the words of {phrases[0][0][:MAX_EXAMPLE_LENGTH]!r}"
    return None


def is_treebank(path: Path, first_lines: Sequence[str]) -> bool:
    """Test for CoNLL-U. A line of prose can resemble a row, so most lines must."""
    if get_uncompressed_suffix(path) in CONLLU_SUFFIXES or any(map(COLUMNS_DECLARATION.match, first_lines[:1])):
        return True
    lines = [line for line in first_lines if line.strip() and not line.lstrip().startswith("#")]
    row_count = sum(row[0][:1].isdecimal() and len(row) >= MIN_CONLLU_FIELD_COUNT for row in map(split_fields, lines))
    return 2 * row_count > len(lines) and any(is_conllu_row(line, strict=True) for line in lines)


def is_running_text(path: Path, first_lines: Sequence[str], tags: Collection[str]) -> bool:
    """Test that nothing shows a labelled file or a word list. `tags` are labels that a column file may have."""
    if is_treebank(path, first_lines) or tables.match_signature("\n".join(first_lines).encode(errors="replace")):
        return False
    if get_uncompressed_suffix(path) in TABLE_SUFFIXES:
        return False
    lines = [
        line
        for line in first_lines
        if line.strip() and not METADATA_COMMENT.match(line) and not line.startswith(DOCUMENT_START)
    ]
    if not lines:
        return True
    if is_known_header(header := regex.split("[\t,;]", lines[0])) and max(map(len, header)) <= MAX_COLUMN_NAME_LENGTH:
        return False
    delimiter = detect_delimiter(lines)
    if delimiter in CSV_DELIMITERS or 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        rows = list(map(ColumnDialect(delimiter).split_line, lines))
        has_short_cells = [all(len(cell.split()) <= MAX_CELL_WORDS for cell in row) for row in rows]
        has_comma_and_space = delimiter in CSV_DELIMITERS and find_untokenized_text(lines)
        is_table = 2 * sum(has_short_cells) > len(rows) and not has_comma_and_space
        return not is_table or (len(rows) == 1 and not has_label_column(rows, tags))
    rows = list(map(str.split, lines))
    field_count, uniform_row_count = Counter(map(len, rows)).most_common(1)[0]
    if field_count > 1 and 2 * uniform_row_count > len(rows) and has_label_column(rows, tags):
        return False
    is_uniform = field_count <= MAX_AMBIGUOUS_FIELD_COUNT and uniform_row_count == len(rows) >= MIN_UNLABELLED_ROW_COUNT
    return not is_uniform or bool(find_untokenized_text(lines))
