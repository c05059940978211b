"""Sentences as JSON lines or Parquet rows with parallel lists, such as `tokens` and `ner_tags`."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from forxa.errors import ForxaError
from forxa.formats.column_dialect import ColumnDialect
from forxa.formats.column_layout import ColumnLayout
from forxa.formats.column_names import (
    WORD_ROLES,
    ColumnNames,
    find_column_index,
    format_column_option,
    require_known_roles,
)
from forxa.formats.columns import ColumnSentence
from forxa.formats.sentence import EMPTY
from forxa.formats.tables import PARQUET, detect_structure, open_seekable
from forxa.formats.word_headers import find_named_roles

NEW_FIELD_NAMES = {"ner": "ner_tags", "upos": "upos", "xpos": "xpos", "label": "labels"}
Fields = dict[str, Any]


@dataclass(frozen=True)
class TokenListSentence(ColumnSentence):
    """`layout.header` names the lists of words and labels, and `rows` holds them transposed."""

    fields: Fields  # the whole object

    def _get_field_name(self, name: str) -> str | None:
        index = self.layout.get_index(name)
        return self.layout.header[index] if index < len(self.layout.header) else None

    def _has_integers(self, name: str) -> bool:
        field_name = self._get_field_name(name)
        return field_name is not None and any(isinstance(value, int) for value in self.fields[field_name])

    def list_label_names(self) -> list[str]:
        return [name for name in super().list_label_names() if name == "label" or not self._has_integers(name)]

    def _get_values(self, name: str) -> list[str]:
        if name != "form" and self._has_integers(name):
            raise self.make_error(
                0,
                f"{self._get_field_name(name)} holds integers without label names; save the file with "
                "labels such as B-PER, or as Parquet with ClassLabel features",
            )
        return super()._get_values(name)

    def replace_column(self, name: str, values: Sequence[str]) -> Self:
        field_name = self._get_field_name(name) or NEW_FIELD_NAMES[name]
        layout = self.layout
        if field_name not in layout.header:
            layout = replace(layout, header=(*layout.header, field_name))
        return replace(
            super().replace_column(name, values), fields=self.fields | {field_name: [*values]}, layout=layout
        )

    def strip_annotations(self) -> Self:
        return super().strip_annotations() if self._get_field_name("label") else self

    def add_columns(self, names: Collection[str]) -> Self:
        return self

    def get_last_line_number(self) -> int:
        return self.first_line_number

    def get_location(self, word_index: int = 0) -> str:
        return f"{self.path}:{self.first_line_number}"

    def describe_layout(self) -> str:
        names = [self._get_field_name(name) for name in self.layout.list_label_names()]
        label_note = f", labels in {' and '.join(filter(None, names))}" if any(names) else ""
        return f"one sentence per row; words in {self._get_field_name('form')}{label_note}"

    def serialize_header(self) -> str:
        return ""

    def serialize(self) -> str:
        return json.dumps(self.fields, ensure_ascii=False, default=str) + "\n"

    def convert_to_tabs(self, has_chosen_columns: bool) -> ColumnSentence:
        self.get_column("label")  # raises for integers
        for form in self.get_column("form"):
            if not form.strip(" ") or not set(form).isdisjoint("\t\r\n"):
                raise self.make_error(0, f"the word {form!r} cannot be written to a tab-separated file")
        return super().convert_to_tabs(has_chosen_columns)


def find_list_roles(path: Path, fields: Fields, columns: ColumnNames) -> dict[str, str]:
    """Return the field name of each role, among the list-valued `fields`."""
    require_known_roles(path, columns, WORD_ROLES)
    names = list(fields)
    indices = {role: find_column_index(path, role, name, names, len(names)) for role, name in columns.items()}
    scalar_indices = [index for index, name in enumerate(names) if not isinstance(fields[name], list)]
    for role, index in find_named_roles(names, excluded_indices=[*scalar_indices, *indices.values()]).items():
        if role == "form" or "label" not in columns:
            indices.setdefault(role, index)
    return {role: names[index] for role, index in indices.items()}


def detect_list_layout(path: Path, fields: Fields, columns: ColumnNames) -> ColumnLayout:
    """`fields` is the file's first object."""
    names_by_role = find_list_roles(path, fields, columns)
    if "form" not in names_by_role:
        raise ForxaError(
            f"{path}: no list of words, such as tokens, is among the fields {', '.join(fields)}; "
            f"name it with {format_column_option('form')}"
        )
    header = list(dict.fromkeys([names_by_role["form"], *names_by_role.values()]))
    indices = {role: header.index(name) for role, name in names_by_role.items()}
    indices.setdefault("label", indices.get("ner", 1))
    return ColumnLayout(ColumnDialect(), len(header), indices, header=tuple(header), is_label_chosen="label" in columns)


def read_class_labels(path: Path) -> dict[str, list[str]]:
    """Return the label names of each list field that Hugging Face's `datasets` stored as ClassLabel in Parquet."""
    if detect_structure(path) != PARQUET:
        return {}
    from pyarrow import parquet

    with open_seekable(path) as file:
        metadata = parquet.read_schema(file).metadata or {}
    try:
        features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
        elements = {
            name: item[0] if isinstance(item, list) else item.get("feature", {}) for name, item in features.items()
        }
        return {name: list(map(str, element["names"])) for name, element in elements.items() if "names" in element}
    except (ValueError, LookupError, AttributeError, TypeError):
        raise ForxaError(f"{path}: the Hugging Face metadata of this Parquet file is malformed") from None


def build_list_sentence(
    layout: ColumnLayout, class_labels: dict[str, list[str]], path: Path, line_number: int, fields: Fields
) -> TokenListSentence:
    location, form_name = f"{path}:{line_number}", layout.header[0]
    for name, label_names in class_labels.items():
        label_ids = fields.get(name) or []
        if not all(isinstance(label_id, int) and -1 <= label_id < len(label_names) for label_id in label_ids):
            raise ForxaError(f"{location}: {name} has a value outside its {len(label_names)} ClassLabel names")
        fields = fields | {name: [EMPTY if label_id < 0 else label_names[label_id] for label_id in label_ids]}
    for name in layout.header:
        values = fields.get(name)
        if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
            raise ForxaError(f"{location}: {name} must be a list of strings")
        if len(values) != len(fields[form_name]):
            raise ForxaError(
                f"{location}: {name} has {len(values)} items, but {form_name} has {len(fields[form_name])}"
            )
    rows = [list(map(str, row)) for row in zip(*(fields[name] for name in layout.header), strict=True)]
    return TokenListSentence(path, line_number, rows, list(range(len(rows))), layout, fields)
