"""The format-independent form of a table for reading, and the formatting of its names and numbers."""

import re
from collections.abc import Collection
from decimal import ROUND_DOWN, Decimal
from typing import NamedTuple

MINUS = "\N{MINUS SIGN}"
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
MIN_DISPLAYED_P_VALUE = Decimal("0.001")
ACRONYMS = {"pos", "upos", "xpos", "fpos", "las", "uas", "ner", "p", "r", "f1", "em"}
CAPITALIZED_WORDS = {"feats", "lemma", "tokens", "sentences", "words", "raw", "strict", "exact"}
CAPITALIZED_WORDS |= {"accuracy", "precision", "recall"}


class DisplayCell(NamedTuple):
    text: str
    is_bold: bool = False
    std: str = ""
    mark: str = ""  # the direction of a significant difference


class DisplayTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[DisplayCell]]
    notes: list[str]
    text_column_count: int = 1  # the columns after these hold numbers


def replace_control_characters(text: str) -> str:
    """A terminal would interpret them, LaTeX rejects them, and no font has them."""
    return CONTROL_CHARACTERS.sub(" ", text)


def format_column_name(column: str) -> str:
    """Return the heading of a configured column, such as "NER strict F1" for ner_strict_f1."""
    words = [word.upper() if word in ACRONYMS else word for word in column.split("_")]
    if words[0] in CAPITALIZED_WORDS:
        words[0] = words[0].capitalize()
    return " ".join(words)


def format_model_name(model: str, students: Collection[str]) -> str:
    return f"{model} (distilled)" if model in students else model


def format_signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", MINUS)


def format_interval(interval: tuple[float, float]) -> str:
    return " to ".join(map(format_signed, interval))


def format_p_value(p_value: str) -> str:
    """Round down to three decimals, so that a value below a significance level is never displayed as that level."""
    rounded = Decimal(p_value).quantize(MIN_DISPLAYED_P_VALUE, ROUND_DOWN)
    return str(rounded) if rounded else f"< {MIN_DISPLAYED_P_VALUE}"


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def join_phrases(phrases: list[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
