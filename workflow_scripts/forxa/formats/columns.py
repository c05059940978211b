"""Column files: one word per row, in the layout that `column_layout` detects."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from forxa.errors import ForxaError
from forxa.formats.column_dialect import ColumnDialect
from forxa.formats.column_layout import DOCUMENT_START, METADATA_COMMENT, ColumnLayout, has_comment_prefix, split_row
from forxa.formats.entities import ENTITY_LABEL
from forxa.formats.sentence import EMPTY, Row, Sentence
from forxa.formats.word_headers import build_explicit_header

SPECIAL_MARKERS = ("#", '"', " ", "\t", DOCUMENT_START)
SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0]+[!?]?")
ID_RANGE = re.compile(r"(\d+)-\d+")  # of a multiword token, as in CoNLL-U


@dataclass(frozen=True)
class ColumnSentence(Sentence):
    layout: ColumnLayout

    def _get_values(self, name: str) -> list[str]:
        index = self.layout.get_index(name)
        if not self.word_row_indices or index == len(self.rows[self.word_row_indices[0]]):
            return [EMPTY] * len(self)
        return self.get_cells(index)

    def replace_column(self, name: str, values: Sequence[str]) -> Self:
        return replace(self, rows=self._replace_cells(self.layout.get_index(name), values))

    def strip_annotations(self) -> Self:
        """A file with several label columns is unchanged: scoring uses the one that differs from the gold file."""
        if len(self.layout.list_label_names()) > 1:
            return self
        return self.replace_column("label", [EMPTY] * len(self))

    def list_label_names(self) -> list[str]:
        """Return the name of each column that can be scored."""
        return self.layout.list_label_names()

    def add_columns(self, names: Collection[str]) -> Self:
        header = self.layout.header
        if not header or self.layout.indices["label"] < len(header):
            return self
        return replace(self, layout=replace(self.layout, header=(*header, "label")))

    def describe_layout(self) -> str:
        layout = self.layout
        header_note = f", header on line {layout.header_line_number}" if layout.header else ""
        return f"{layout.dialect.describe()}{header_note}; {layout.describe_columns()}"

    def serialize_header(self) -> str:
        layout = self.layout
        lines = [*layout.title_lines, layout.dialect.format_row(list(layout.header))] if layout.header else []
        return "".join(line + "\n" for line in lines)

    def serialize(self) -> str:
        word_row_indices, format_row = set(self.word_row_indices), self.layout.dialect.format_row
        lines = (
            row[0] if len(row) == 1 and index not in word_row_indices else format_row(row)
            for index, row in enumerate(self.rows)
        )
        return "".join(line + "\n" for line in lines) + "\n"

    def convert_to_tabs(self, has_chosen_columns: bool) -> "ColumnSentence":
        """Return a tab-separated copy without a title. With `has_chosen_columns`, its header records the choice."""
        layout = self.layout
        header = list(layout.header)
        if has_chosen_columns:
            header = build_explicit_header(header or [""] * layout.column_count, layout.indices)
        layout = replace(layout, dialect=ColumnDialect(), title_lines=(), header=tuple(header))
        return ColumnSentence(self.path, self.first_line_number, self.rows, self.word_row_indices, layout)


def is_comment(line: str, row: Row, layout: ColumnLayout) -> bool:
    """Test whether a `line` that starts with "#" is a comment, as opposed to a word such as "#" or "#festa"."""
    if METADATA_COMMENT.match(line.lstrip(' "')) or row[0].startswith("# "):
        return True
    if layout.indices["form"] > 0:  # a word's index can be a spreadsheet error, such as #N/A
        return len(row) != layout.column_count or not SPREADSHEET_ERROR.fullmatch(row[0])
    is_bare_marker = not row[0].strip("#")
    if len(row) != layout.column_count:
        is_prose = " " in line.strip() and not any(map(ENTITY_LABEL.fullmatch, row[1:]))
        return is_prose or (is_bare_marker and (len(row) == 1 or not ENTITY_LABEL.fullmatch(row[-1])))
    if not is_bare_marker or len(row) == 1 or row[-1] == EMPTY or any(map(ENTITY_LABEL.fullmatch, row[1:])):
        return False
    return layout.has_entity_labels or layout.dialect.delimiter not in line.strip()


def split_plain_rows(lines: list[str], layout: ColumnLayout) -> list[Row] | None:
    """The fast path: return the rows if all are complete words that need no stripping or unquoting, else None."""
    delimiter, text = layout.dialect.delimiter, "\n".join(lines)
    if any(marker in text for marker in SPECIAL_MARKERS if marker != delimiter):
        return None
    if layout.indices["form"] and ID_RANGE.search(text):
        return None
    rows = [line.split(delimiter) for line in lines]
    is_complete = set(map(len, rows)) == {layout.column_count} and all(map(all, rows))
    return rows if is_complete and list(layout.header) not in rows else None


def parse_column_sentence(layout: ColumnLayout, path: Path, first_line_number: int, lines: list[str]) -> ColumnSentence:
    """Every word needs the same column count, so that a missing label is not read from another column."""
    if rows := split_plain_rows(lines, layout):
        word_row_indices = list(range(len(rows)))
    else:
        rows, word_row_indices = split_mixed_rows(lines, layout, path, first_line_number)
    sentence = ColumnSentence(path, first_line_number, rows, word_row_indices, layout)
    word_id = rows[word_row_indices[0]][0] if layout.first_word_id and layout.has_blank_rows and sentence else ""
    if word_id.isdecimal() and word_id != layout.first_word_id:
        raise sentence.make_error(
            0,
            f"word {word_id} follows a blank row, which starts a new sentence; "
            f"remove the blank row, or number the words from {layout.first_word_id}",
        )
    return sentence


def split_mixed_rows(
    lines: list[str], layout: ColumnLayout, path: Path, first_line_number: int
) -> tuple[list[Row], list[int]]:
    """Return the rows, and the indices of those that are words."""
    form_index, header = layout.indices["form"], list(layout.header)
    rows = [split_row(line, layout.dialect) if form_index else layout.dialect.split_line(line) for line in lines]
    word_row_indices = []
    for index, (line, row) in enumerate(zip(lines, rows, strict=True)):
        if "#" in line and has_comment_prefix(line) and is_comment(line, row, layout):
            rows[index] = [line.strip(" \t")]
        elif DOCUMENT_START not in row[: form_index + 1] and row != header:
            if form_index and is_multiword_token(row, rows[index + 1 : index + 2]):
                continue
            if len(row) != layout.column_count or "" in row:
                rows[index] = complete_row(row, layout, f"{path}:{first_line_number + index}")
            word_row_indices.append(index)
    return rows, word_row_indices


def is_multiword_token(row: Row, next_rows: list[Row]) -> bool:
    match = ID_RANGE.fullmatch(row[0])
    return bool(match and next_rows and next_rows[0][0] == match[1])


def complete_row(row: Row, layout: ColumnLayout, location: str) -> Row:
    """Return `row` with the layout's column count, or raise if it has no word or lacks a label."""
    form_index, label_index = layout.indices["form"], layout.indices["label"]
    if layout.dialect.is_csv and row[form_index : form_index + 2] == ["", ""]:  # the delimiter as an unquoted word
        row = [*row[:form_index], layout.dialect.delimiter, *row[form_index + 2 :]]
    if layout.header or (form_index and len(row) > label_index):  # trailing empty cells were stripped
        row = row + [""] * (layout.column_count - len(row))
    if len(row) != layout.column_count:
        raise ForxaError(f"{location}: this row has {len(row)} column(s), but most rows have {layout.column_count}")
    if not row[form_index] or (layout.has_labels and not row[label_index]):
        role, index = ("label", label_index) if row[form_index] else ("word", form_index)
        raise ForxaError(f"{location}: this row has no {role} in column {index + 1}")
    return [EMPTY if not cell and index in layout.indices.values() else cell for index, cell in enumerate(row)]


def mark_sentence_starts(layout: ColumnLayout, numbered_lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Insert a blank line before each sentence of a file that delimits its sentences only by numbering."""
    sentence_id, follows_comment = "", False
    for line_number, line in numbered_lines:
        cell = "".join(split_row(line, layout.dialect)[layout.sentence_id_index or 0 :][:1])
        if has_comment_prefix(line):
            is_start = True
        elif layout.sentence_id_index is None:
            is_start = cell == layout.first_word_id
        else:
            is_start, sentence_id = cell not in ("", sentence_id), cell or sentence_id
        if is_start and not follows_comment:
            yield line_number, ""
        follows_comment = has_comment_prefix(line)
        yield line_number, line
