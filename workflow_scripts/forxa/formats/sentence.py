"""The sentence base class. It stores all input rows, so that columns without predictions are written back unchanged."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from forxa.errors import ForxaError

EMPTY = "_"
Row = list[str]


@dataclass(frozen=True)
class Sentence(ABC):
    path: Path
    first_line_number: int  # line number of rows[0]
    rows: list[Row]
    word_row_indices: list[int]  # indices of the rows that are words

    def __len__(self) -> int:
        return len(self.word_row_indices)

    @abstractmethod
    def _get_values(self, name: str) -> list[str]: ...

    @abstractmethod
    def replace_column(self, name: str, values: Sequence[str]) -> Self: ...

    def replace_columns(self, columns: Mapping[str, Sequence[str]]) -> Self:
        sentence = self
        for name, values in columns.items():
            sentence = sentence.replace_column(name, values)
        return sentence

    @abstractmethod
    def strip_annotations(self) -> Self:
        """Return a copy with the same words and every annotation set to `EMPTY`."""

    @abstractmethod
    def describe_layout(self) -> str: ...

    def add_columns(self, names: Collection[str]) -> Self:
        """Return a copy whose file header declares the columns `names`."""
        return self

    def get_column(self, name: str) -> list[str]:
        values = self._get_values(name)
        if unicodedata.is_normalized("NFC", "\t".join(values)):
            return values
        return [unicodedata.normalize("NFC", value) for value in values]

    def get_cells(self, column_index: int) -> list[str]:
        rows = self.rows
        return [rows[index][column_index] for index in self.word_row_indices]

    def _replace_cells(self, column_index: int, values: Sequence[str]) -> list[Row]:
        rows = list(self.rows)
        for index, value in zip(self.word_row_indices, values, strict=True):
            rows[index] = [*rows[index][:column_index], value, *rows[index][column_index + 1 :]]
        return rows

    def get_texts(self) -> list[str]:
        """Return the space-joined forms, then any `# text` comment, which differs where contractions are split."""
        comments = [row[0].partition("=") for row in self.rows if len(row) == 1]
        raw_texts = [text for key, _, text in comments if key.strip("# ") == "text"]
        return [" ".join(self.get_column("form")), *raw_texts]

    def get_last_line_number(self) -> int:
        return self.first_line_number + len(self.rows) - 1

    def get_location(self, word_index: int = 0) -> str:
        return f"{self.path}:{self.first_line_number + self.word_row_indices[word_index]}"

    def make_error(self, word_index: int, message: str) -> ForxaError:
        return ForxaError(f"{self.get_location(word_index)}: {message}")

    def serialize_header(self) -> str:
        """Return the lines that precede the first sentence of a file."""
        return ""

    def serialize(self) -> str:
        return "".join("\t".join(row) + "\n" for row in self.rows) + "\n"


def has_annotation(sentences: Sequence[Sentence], column: str) -> bool:
    return any(set(sentence.get_column(column)) - {EMPTY} for sentence in sentences)


def split_fields(line: str) -> Row:
    """Split on tabs. Spaces are separators only if `line` has no tab, because a word may contain a space."""
    line = line.strip(" \t")
    if " " not in line:
        return line.split("\t")
    if "\t" in line:
        return [field.strip(" ") for field in line.split("\t")]
    return [field for field in line.split(" ") if field]
