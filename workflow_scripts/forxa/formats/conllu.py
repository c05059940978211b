"""CoNLL-U and CoNLL-U Plus. Comments, multiword tokens and empty nodes are kept; only syntactic words have labels."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_id_value

from forxa.errors import ForxaError
from forxa.formats.entities import ENTITY_LABEL, OUTSIDE
from forxa.formats.sentence import EMPTY, Row, Sentence, split_fields
from forxa.formats.word_headers import NAMES_BY_ROLE, normalize_name

FIELD_INDICES = {name: index for index, name in enumerate(DEFAULT_FIELDS)}
FIELD_COUNT = len(FIELD_INDICES)
ANNOTATION_FIELDS = ("lemma", "upos", "xpos", "feats", "head", "deprel", "deps")
COLUMNS_DECLARATION = re.compile(r"\s*#\s*global\.columns\s*=(.*)", re.IGNORECASE)
# An entity label is an attribute in MISC. "name" has other uses, so its value must be an entity label.
ENTITY_ATTRIBUTE = re.compile(r"(?:^|\|)((?i:ner)|(?i:name)(?==(?:O|[BIMELSU]-[^|]+)(?:\||$)))=([^|]*)")
MAX_HEAD_DIGITS = 9  # checked before int(), which raises ValueError on very long strings


@dataclass(frozen=True)
class ConlluLayout:
    declared_columns: tuple[str, ...] = ()  # from `global.columns`; empty for the ten standard columns
    entity_key: str = "NER"  # in MISC, as the file spells it
    omits_outside: bool = False  # whether a word outside every entity has no attribute

    @cached_property
    def column_count(self) -> int:
        return len(self.declared_columns) or FIELD_COUNT

    @cached_property
    def indices(self) -> dict[str, int]:
        """By lower-case column name. "ner" is present if the entity labels have a column, such as CONLL:NER."""
        names = [name.lower() for name in self.declared_columns or DEFAULT_FIELDS]
        is_entity_column = [normalize_name(name.rpartition(":")[2]) in NAMES_BY_ROLE["ner"] for name in names]
        indices = {name: index for index, name in enumerate(names)}
        return indices | {"ner": is_entity_column.index(True)} if any(is_entity_column) else indices


STANDARD_LAYOUT = ConlluLayout()


@dataclass(frozen=True)
class ConlluSentence(Sentence):
    layout: ConlluLayout = STANDARD_LAYOUT

    def _get_values(self, name: str) -> list[str]:
        if name in self.layout.indices:
            return self.get_cells(self.layout.indices[name])
        if name == "ner":
            misc_cells = self._get_values("misc")
            labels = {misc: match[2] for misc in set(misc_cells) if (match := ENTITY_ATTRIBUTE.search(misc))}
            return [labels.get(misc, EMPTY) for misc in misc_cells]
        return [EMPTY] * len(self)

    def replace_column(self, name: str, values: Sequence[str]) -> Self:
        sentence = self.add_columns([name])
        if name not in sentence.layout.indices:
            pairs = zip(sentence._get_values("misc"), values, strict=True)
            name, values = "misc", [replace_entity_attribute(misc, label, self.layout) for misc, label in pairs]
        return replace(sentence, rows=sentence._replace_cells(sentence.layout.indices[name], values))

    def replace_columns(self, columns: Mapping[str, Sequence[str]]) -> Self:
        if not columns.keys() <= self.layout.indices.keys():
            return super().replace_columns(columns)
        rows = list(map(list, self.rows))  # copied once, and not once per column
        for name, values in columns.items():
            column_index = self.layout.indices[name]
            for row_index, value in zip(self.word_row_indices, values, strict=True):
                rows[row_index][column_index] = value
        return replace(self, rows=rows)

    def add_columns(self, names: Collection[str]) -> Self:
        indices = self.layout.indices
        added = [name.upper() for name in names if name not in indices and (name != "ner" or "misc" not in indices)]
        if not added:
            return self
        rows = [row if is_comment_row(row) else row + [EMPTY] * len(added) for row in self.rows]
        declared_columns = (*self.layout.declared_columns, *added)
        return replace(self, rows=rows, layout=replace(self.layout, declared_columns=declared_columns))

    def strip_annotations(self) -> Self:
        """Comments, ID, FORM, other attributes in MISC and non-standard columns are kept."""
        indices = self.layout.indices
        blanked_indices = {indices[name] for name in ANNOTATION_FIELDS if name in indices}
        rows = [
            row
            if is_comment_row(row)
            else [EMPTY if index in blanked_indices else cell for index, cell in enumerate(row)]
            for row in self.rows
        ]
        sentence = replace(self, rows=rows)
        return sentence.replace_column("ner", [EMPTY] * len(self)) if indices.keys() & {"ner", "misc"} else sentence

    def get_heads(self) -> list[int]:
        heads, word_count = self._get_values("head"), len(self)
        for word_index, head in enumerate(heads):
            if not head.isdecimal() or len(head) > MAX_HEAD_DIGITS or int(head) > word_count:
                raise self.make_error(word_index, f"HEAD is {head!r}, not a number from 0 to {word_count}")
        return list(map(int, heads))

    def iterate_tokens(self) -> Iterator[tuple[int, str, list[str]]]:
        """Yield each token's row index, its form and, for a multiword token, the forms of its words."""
        id_index, form_index = self.layout.indices.get("id"), self.layout.indices["form"]
        forms, word_index = self.get_cells(form_index), 0
        for row_index, row in enumerate(self.rows):
            if word_index < len(forms) and row_index == self.word_row_indices[word_index]:
                yield row_index, forms[word_index], []
                word_index += 1
            elif id_index is not None and not is_comment_row(row) and "-" in row[id_index]:
                first_id, last_id = map(int, row[id_index].split("-"))
                if first_id != word_index + 1 or last_id > len(forms):
                    location = f"{self.path}:{self.first_line_number + row_index}"
                    raise ForxaError(
                        f"{location}: the range {row[id_index]} does not match the word IDs that follow it"
                    )
                yield row_index, row[form_index], forms[word_index:last_id]
                word_index = last_id

    def describe_layout(self) -> str:
        declared_columns = self.layout.declared_columns
        return f"CoNLL-U Plus; columns {' '.join(declared_columns)}" if declared_columns else "CoNLL-U"

    def serialize(self) -> str:
        return super().serialize() if self.rows else ""  # no rows remain of a block with only global.columns

    def serialize_header(self) -> str:
        declared_columns = self.layout.declared_columns
        return f"# global.columns = {' '.join(declared_columns)}\n" if declared_columns else ""


def is_comment_row(row: Row) -> bool:
    return len(row) == 1 and row[0].startswith("#")


def normalize_form(text: str) -> str:
    """Return `text` as the official validator accepts it: in NFC, with single inner spaces and without U+FFFD."""
    return unicodedata.normalize("NFC", " ".join(text.split()).replace("\ufffd", "?"))


def replace_entity_attribute(misc: str, label: str, layout: ConlluLayout) -> str:
    """Return the MISC field with its entity attribute set to `label`, or removed if `label` is `EMPTY`."""
    attributes = [
        attribute for attribute in misc.split("|") if attribute != EMPTY and not ENTITY_ATTRIBUTE.match(attribute)
    ]
    if label != EMPTY and not (label == OUTSIDE and layout.omits_outside):
        attributes.append(f"{layout.entity_key}={label}")
    return "|".join(attributes) or EMPTY


def find_declared_columns(lines: Sequence[str]) -> tuple[str, ...]:
    return next((tuple(match[1].split()) for match in map(COLUMNS_DECLARATION.match, lines) if match), ())


def detect_conllu_layout(path: Path, lines: Sequence[str]) -> ConlluLayout:
    """`lines` are the first lines of the file."""
    layout = ConlluLayout(find_declared_columns(lines))
    if "form" not in layout.indices or len(set(map(str.lower, layout.declared_columns))) < len(layout.declared_columns):
        names = " ".join(layout.declared_columns)
        raise ForxaError(f"{path}: global.columns must name FORM, and each column once, but it is {names!r}")
    if "misc" not in layout.indices:
        return layout
    rows = [row for row in map(split_fields, lines) if len(row) == layout.column_count and row[0].isdecimal()]
    attributes = [ENTITY_ATTRIBUTE.search(row[layout.indices["misc"]]) for row in rows]
    matches = [match for match in attributes if match and ENTITY_LABEL.fullmatch(match[2])]
    if not matches:
        return layout
    omits_outside = None in attributes and all(match[2] != OUTSIDE for match in matches)
    return replace(layout, entity_key=matches[0][1], omits_outside=omits_outside)


def parse_conllu_sentence(layout: ConlluLayout, path: Path, first_line_number: int, lines: list[str]) -> ConlluSentence:
    rows: list[Row] = []
    word_row_indices: list[int] = []
    column_count, id_index = layout.column_count, layout.indices.get("id")
    for line in lines:
        row = split_fields(line)
        if row[0].startswith("#") and (id_index == 0 or "\t" not in line.strip()):
            if not COLUMNS_DECLARATION.match(line):
                rows.append([line.lstrip()])
            elif find_declared_columns([line]) != layout.declared_columns:
                raise ForxaError(f"{path}:{first_line_number + len(rows)}: global.columns changes within the file")
            else:  # `serialize_header` writes it
                first_line_number += 1
            continue
        is_word = len(row) == column_count and (id_index is None or row[id_index] == str(len(word_row_indices) + 1))
        if not is_word or "" in row:
            require_non_word_row(row, layout, f"{path}:{first_line_number + len(rows)}", len(word_row_indices) + 1)
        else:
            word_row_indices.append(len(rows))
        rows.append(row)
    return ConlluSentence(path, first_line_number, rows, word_row_indices, layout)


def require_non_word_row(row: Row, layout: ConlluLayout, location: str, expected_id: int) -> None:
    """Raise unless `row` is a well-formed multiword token or empty node."""
    if len(row) != layout.column_count:
        subject = "global.columns names" if layout.declared_columns else "CoNLL-U has"
        raise ForxaError(
            f"{location}: {subject} {layout.column_count} columns separated by tabs, but this row has {len(row)}"
        )
    if "" in row:
        raise ForxaError(f"{location}: column {row.index('') + 1} is empty; CoNLL-U uses {EMPTY} for no value")
    identifier = row[layout.indices["id"]]
    if not is_range_or_empty_node(identifier):
        hint = "; is a blank line missing?" if identifier == "1" else ""
        raise ForxaError(f"{location}: the ID is {identifier!r}, expected {expected_id}{hint}")


def is_range_or_empty_node(identifier: str) -> bool:
    try:
        return isinstance(parse_id_value(identifier), tuple)
    except ParseException:
        return False
