"""Decides the layout of a column file from its first lines, for training, scoring and tagging alike.

The choice of the label column depends on its position and on the other columns wherever it can, so that it is the same
in a gold file and in its predictions.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from forxa.errors import ForxaError
from forxa.formats.column_dialect import ColumnDialect, detect_column_dialect
from forxa.formats.column_names import (
    WORD_ROLES,
    ColumnNames,
    find_column_index,
    format_column_option,
    require_known_roles,
)
from forxa.formats.entities import ENTITY_LABEL, OUTSIDE, is_entity_column
from forxa.formats.sentence import EMPTY, Row
from forxa.formats.word_headers import find_named_roles, is_explicit_header, is_known_header, is_metadata_name

DOCUMENT_START = "-DOCSTART-"
MAX_TITLE_ROWS = 10
MIN_COLUMN_NAME_LENGTH = 4  # shorter tags mix letter cases, as "Fpa" among "NCMS000" does
METADATA_COMMENT = re.compile(r"#+ *(?:[\w.:-]+(?: id)? +=(?: |$)|new(?:doc|par)\b)")
INDEX_CELL = re.compile(r"\d+(?:[-.]\d+)?(?:\.|E\+\d+)?")
CHUNK_LABEL = re.compile(r"[BIES]-(?:NP|VP|NC|VC)")  # phrase chunks have the prefixes of entity labels
MIN_INDEX_FRACTION = 0.9  # of numeric cells in an index column
Column = Sequence[str]


@dataclass(frozen=True)
class ColumnLayout:
    dialect: ColumnDialect
    column_count: int
    # Column indices of "form" and "label", and of "ner", "upos" and "xpos" where these have columns of their own.
    # The label's index is `column_count` if the file has no label column.
    indices: dict[str, int]
    title_lines: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    header_line_number: int = 0
    is_label_chosen: bool = False  # by the user
    has_labels: bool = False
    has_entity_labels: bool = False
    sentence_id_index: int | None = None  # a new value in this column starts a sentence
    first_word_id: str | None = None  # in the first column, if it numbers the words of each sentence
    has_blank_rows: bool = True  # between sentences

    def get_index(self, name: str) -> int:
        return self.indices.get(name, self.indices["label"])

    def list_label_names(self) -> list[str]:
        """Return one key of `indices` for each column that holds labels, starting with "label"."""
        names_by_index = {index: name for name, index in reversed(self.indices.items()) if name != "form"}
        return ["label", *(name for index, name in names_by_index.items() if index != self.indices["label"])]

    def describe_columns(self) -> str:
        subjects = {"form": "words", "label": "labels", "ner": "entity labels"}
        return ", ".join(
            f"{subjects.get(name, 'POS tags')} in column {self.indices[name] + 1}"
            for name in ("form", *self.list_label_names())
            if self.indices[name] < self.column_count
        )


def has_comment_prefix(line: str) -> bool:
    return line.lstrip(' "').startswith("#")


def detect_column_layout(path: Path, lines: Sequence[str], columns: ColumnNames | None = None) -> ColumnLayout:
    """`lines` are the first lines of the file, blank ones included."""
    columns = columns or {}
    require_known_roles(path, columns, WORD_ROLES)
    content_lines = [line for line in lines if line.strip(" \t") and DOCUMENT_START not in line]
    has_words = not all(map(has_comment_prefix, content_lines))

    def is_sampled(line: str) -> bool:
        is_comment = has_comment_prefix(line) if has_words else METADATA_COMMENT.match(line)
        return bool(line.strip(" \t")) and not is_comment and DOCUMENT_START not in line

    dialect = detect_column_dialect(list(filter(is_sampled, lines)))
    rows_by_line = {
        line_number: split_row(line, dialect)
        for line_number, line in enumerate(lines, 1)
        if is_sampled(line) and not dialect.is_blank(line)
    }
    header_line_number = find_header_line(lines, rows_by_line, dialect, columns)
    header = split_row(lines[header_line_number - 1], dialect) if header_line_number else []
    line_numbers = [line_number for line_number in rows_by_line if line_number > header_line_number]
    rows = [rows_by_line[line_number] for line_number in line_numbers]
    column_count = len(header) or get_common_length(rows)
    table = transpose_rows([row + [""] * (len(header) - len(row)) for row in rows], column_count)

    location = f"{path}:{line_numbers[0] if line_numbers else 1}"
    indices = {role: find_column_index(path, role, name, header, column_count) for role, name in columns.items()}
    is_label_chosen = "label" in columns or is_explicit_header(header)
    for role, index in find_named_roles(header, excluded_indices=list(indices.values())).items():
        if role == "form" or "label" not in columns:
            indices.setdefault(role, index)
    if "form" not in indices:
        indices["form"] = find_form_index(table, excluded_index=indices.get("label"))
        if header and "label" in indices:
            require_word_column(path, header, table, indices)
    if not is_label_chosen or "label" not in indices:
        has_source_rows = any(line.startswith(f"#{dialect.delimiter}http") for line in lines)
        indices = choose_label_indices(location, table, header, indices, has_source_rows)
    if indices["form"] == indices["label"]:
        raise ForxaError(f"{path}: form and label are both column {indices['form'] + 1}")
    if not columns and not is_label_chosen:
        require_word_rows(location, table, indices)
        if not header and indices["label"] < column_count:
            require_no_unknown_header(location, table[indices["label"]], indices["label"])

    labels = table[indices["label"]] if indices["label"] < column_count else ()
    blank_row_count = sum(map(dialect.is_blank, lines[min(line_numbers, default=0) : max(line_numbers, default=0)]))
    leading_columns = [] if blank_row_count else table[: indices["form"]]
    sentence_id_index = next((index for index, column in enumerate(leading_columns) if is_sentence_id(column)), None)
    return ColumnLayout(
        dialect,
        column_count,
        indices={"form": indices["form"]} | indices,
        title_lines=tuple(lines[: max(header_line_number - 1, 0)]),
        header=tuple(header),
        header_line_number=header_line_number,
        is_label_chosen=is_label_chosen,
        has_labels=any(labels),
        has_entity_labels=is_entity_column(labels),
        sentence_id_index=sentence_id_index,
        first_word_id=find_first_word_id(table[0], blank_row_count) if indices["form"] else None,
        has_blank_rows=blank_row_count > 0,
    )


def require_word_column(path: Path, header: Row, table: Sequence[Column], indices: dict[str, int]) -> None:
    """Raise if the column guessed for the words is metadata or follows the labels, as in `id,label,source`."""
    form_index, label_index = indices["form"], indices["label"]
    if (form_index > label_index or is_metadata_name(header[form_index])) and not has_entities(table[label_index]):
        raise ForxaError(
            f"{path}: the header ({', '.join(header)}) names no column of words or of text; "
            f"choose one with {format_column_option('form')} or {format_column_option('text')}"
        )


def split_row(line: str, dialect: ColumnDialect) -> Row:
    """Like `ColumnDialect.split_line`, but leading empty cells of a tab-separated row are kept."""
    indentation = len(line) - len(line.lstrip("\t")) if dialect.delimiter == "\t" else 0
    return [""] * indentation + dialect.split_line(line)


def get_common_length(rows: Sequence[Row]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 1


def transpose_rows(rows: Sequence[Row], column_count: int) -> list[Column]:
    """Return the columns of those `rows` that have `column_count` cells."""
    return list(zip(*(row for row in rows if len(row) == column_count), strict=True)) or [()] * column_count


def find_header_line(
    lines: Sequence[str], rows_by_line: dict[int, Row], dialect: ColumnDialect, columns: ColumnNames
) -> int:
    """Return the line number of the header, or 0. Any lines above it are a title."""
    line_numbers, rows = list(rows_by_line), list(rows_by_line.values())
    requested_names = {name.casefold() for name in map(str, columns.values()) if not name.isdecimal()}
    last_line_number = max(line_numbers[: MAX_TITLE_ROWS + 1], default=0)
    for line_number, line in enumerate(lines[:last_line_number], 1):
        row = split_row(line, dialect)
        if has_comment_prefix(line) and (row[0] != "#" or dialect.delimiter not in line.strip() or " " in line):
            continue  # "#" may name an index column
        if is_known_header(row) or (requested_names and requested_names <= set(map(str.casefold, row))):
            return line_number
    column_count = get_common_length(rows[1:])
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if len(row) == column_count and dialect.delimiter in lines[line_numbers[index] - 1].strip():
            return line_numbers[index] if is_unknown_header(row, transpose_rows(rows[index + 1 :], column_count)) else 0
    return 0


def is_unknown_header(row: Row, table: Sequence[Column]) -> bool:
    """Test whether `row` has a name above entity labels or word indices, as opposed to a mistyped value."""
    if len(row) == 1 or any(map(ENTITY_LABEL.fullmatch, row[1:])):
        return False
    if table[0][:2] in (("0", "1"), ("1", "2")) and not any(map(str.isdecimal, row[0])):
        return len(row) > 2 or is_index_column(table[0])
    for name, column in zip(row, table, strict=True):
        is_name = name[:2].isalpha() and len(name) > 1 and (not name.isupper() or row[0].isupper())
        if is_name and is_entity_column(column) and name.upper() not in {label[2:] for label in column}:
            return True
    return False


def is_index_column(column: Column) -> bool:
    """Test for word or sentence numbers. Fewer than three numbers are words, unless they count from 0 or 1."""
    numeric_count = sum(bool(INDEX_CELL.fullmatch(cell)) for cell in column)
    return numeric_count > MIN_INDEX_FRACTION * len(column) and (len(column) > 2 or column[0] in ("0", "1"))


def is_sentence_id(column: Column) -> bool:
    """Test for a numbered identifier that is repeated, or left out, on the other rows of its sentence."""
    repeat_count = sum(cell in (previous, "") for previous, cell in pairwise(column))
    identifiers = set(column) - {""}
    return 3 * repeat_count > len(column) and {any(map(str.isdecimal, cell)) for cell in identifiers} == {True}


def find_first_word_id(column: Column, blank_row_count: int) -> str | None:
    """Return "0" or "1" if `column` counts the words from it in most sentences."""
    if not column or column[0] not in ("0", "1") or is_sentence_id(column):
        return None
    return column[0] if 2 * column.count(column[0]) > blank_row_count + 1 else None


def has_entities(column: Column) -> bool:
    return is_entity_column(column) and set(column) != {OUTSIDE}


def is_blank_column(column: Column) -> bool:
    return set(column) <= {EMPTY, ""}


def find_form_index(table: Sequence[Column], excluded_index: int | None) -> int:
    """Return the first column that holds neither numbering nor entity labels, nor is `excluded_index`."""
    indices = [index for index in range(len(table)) if index != excluded_index]
    for index, next_index in pairwise(indices):
        column, next_column = table[index], table[next_index]
        if next_index == len(table) - 1 and (is_entity_column(next_column) or is_blank_column(next_column)):
            return index
        is_numbering = is_index_column(column) or (len(table) > 2 and is_sentence_id(column))
        if next_index == len(table) - 1 and len(set(next_column[:3])) == 1 < len(column):
            is_numbering = False  # numerals with one tag
        is_indentation = bool(column) and not any(map(any, table[: index + 1]))
        if not (is_numbering or is_indentation or has_entities(column)):
            return index
    return indices[-1] if indices else 0


def choose_label_indices(
    location: str, table: Sequence[Column], header: Row, indices: dict[str, int], has_source_rows: bool
) -> dict[str, int]:
    """Return `indices`, which has the form and any roles that `header` names, completed from the cells of `table`."""
    form_index = indices["form"]
    candidates = [
        index
        for index in range(len(table))
        if index != form_index and not (header and is_metadata_name(header[index]))
        if index > form_index or has_entities(table[index])
    ]
    entity_indices = [
        index
        for index in candidates
        if is_entity_column(table[index]) and not any(map(CHUNK_LABEL.fullmatch, table[index]))
    ]
    if len(indices) > 1:
        is_label_entity = indices.get("label") in entity_indices or not entity_indices
        if "ner" not in indices and not is_label_entity:
            indices = indices | {"ner": entity_indices[0]}
        named_indices = [index for role, index in indices.items() if role != "form"]
        return indices | {"label": indices.get("label", indices.get("ner", named_indices[0]))}
    if not candidates:
        return indices | {"label": len(table)}
    if form_index == 0:  # the word first and the label last, except for trailing columns of dashes
        last_index = max((index for index in candidates if set(table[index]) != {"-"}), default=candidates[-1])
        if not entity_indices or is_entity_column(table[last_index]):
            return indices | {"label": last_index}
        return indices | {"label": last_index, "ner": entity_indices[0]}

    # Universal NER and GermEval have the label after the word, then the annotator or the nested entities.
    if candidates[0] in entity_indices or (has_source_rows and is_blank_column(table[candidates[0]])):
        return indices | {"label": candidates[0]}
    if entity_indices:
        candidates = [index for index in entity_indices if has_entities(table[index])] or entity_indices[-1:]
    else:
        candidates = [index for index in candidates if 2 * table[index].count("-") < len(table[index])] or candidates
        filled_indices = [index for index in candidates if not is_blank_column(table[index])]
        if filled_indices in ([], candidates[-1:]):
            candidates = filled_indices or candidates[:1]
    if len(candidates) > 1:
        raise make_ambiguity_error(location, {index: table[index][0] for index in candidates})
    return indices | {"label": candidates[0]}


def make_ambiguity_error(location: str, examples_by_index: dict[int, str]) -> ForxaError:
    readings = " or ".join(f"column {index + 1} ({cell!r})" for index, cell in sorted(examples_by_index.items()))
    option = format_column_option("label", min(examples_by_index) + 1)
    return ForxaError(f"{location}: the labels could be {readings}; choose one, as in {option}")


def require_no_unknown_header(location: str, labels: Column, label_index: int) -> None:
    """Raise if the first label could be a column name: a word whose letter case none of several other labels has."""
    if len(labels) < 3 or not labels[0].isalpha() or len(labels[0]) < MIN_COLUMN_NAME_LENGTH:
        return
    other_cases = {(label.isupper(), label.islower()) for label in labels[1:] if label.upper() != label.lower()}
    if other_cases and (labels[0].isupper(), labels[0].islower()) not in other_cases:
        raise ForxaError(
            f"{location}: {labels[0]!r} could be a column name or a label; if this row is a header, use "
            f"{format_column_option('label', labels[0])}, "
            f"and otherwise {format_column_option('label', label_index + 1)}"
        )


def require_word_rows(location: str, table: Sequence[Column], indices: dict[str, int]) -> None:
    """Raise if the words are indices, or if words or labels are whole sentences, which tagging would overwrite."""
    forms, form_number = table[indices["form"]], indices["form"] + 1
    if len(table) > 1 and forms[:3] == ("1", "2", "3") and is_index_column(forms):
        raise ForxaError(
            f"{location}: column {form_number} holds word indices, and no column holds words; "
            f"if these numbers are the words, use {format_column_option('form', form_number)}"
        )
    for role in WORD_ROLES:
        column = table[indices[role]] if indices[role] < len(table) else ()
        sentences = {cell for cell in column if cell.count(" ") > 1 or (cell[:1], cell[-1:]) == ("[", "]")}
        if 2 * len(sentences) > len(column):
            raise ForxaError(
                f"{location}: column {indices[role] + 1} holds sentences such as {min(sentences)[:60]!r}, but a column "
                f"file has one word per row; if it does, use {format_column_option(role, indices[role] + 1)}"
            )
