"""A sentence of running text as CoNLL-U that is valid, and from which the text's characters can be restored."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from forxa.formats.conllu import FIELD_COUNT, normalize_form
from forxa.formats.raw_text import Passage
from forxa.formats.sentence import EMPTY, Row
from forxa.formats.text import TextSentence
from forxa.formats.tokens import TokenSpan

BLANK_CELLS = [EMPTY] * (FIELD_COUNT - 3)  # between FORM and MISC
SHORT_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
RESERVED_CHARACTER = re.compile(r"[\s|\\=\ufffd]")
RESERVED_OR_NON_ASCII_CHARACTER = re.compile(r"[^!-~]|[|\\=]")


class RawSentence(NamedTuple):
    """All offsets index `passage.text`. `start` and `end` include the whitespace that the sentence records."""

    passage: Passage
    tokens: list[TokenSpan]
    start: int
    end: int

    def get_text(self) -> str:
        return self.passage.text[self.tokens[0].start : self.tokens[-1].end]


def escape_character(match: re.Match[str]) -> str:
    code_point = ord(match[0])
    return SHORT_ESCAPES.get(match[0]) or (f"\\u{code_point:04X}" if code_point <= 0xFFFF else f"\\U{code_point:08X}")


def format_attribute(name: str, value: str) -> str:
    """Return a MISC attribute in NFC. Where `value` would prevent that, all its non-ASCII characters are escaped."""
    attribute = f"{name}={RESERVED_CHARACTER.sub(escape_character, value)}"
    if unicodedata.is_normalized("NFC", attribute):
        return attribute
    return f"{name}={RESERVED_OR_NON_ASCII_CHARACTER.sub(escape_character, value)}"


def format_misc(spaces_before: str, source: str, form: str, spaces_after: str) -> str:
    """`source` is the token as it stands in the text."""
    attributes = []
    if source != form:
        name = "SpacesInToken" if " ".join(source.split()) == form else "OriginalForm"
        attributes.append(format_attribute(name, source))
    if spaces_after != " ":
        attributes.append(format_attribute("SpacesAfter", spaces_after) if spaces_after else "SpaceAfter=No")
    if spaces_before:
        attributes.append(format_attribute("SpacesBefore", spaces_before))
    return "|".join(attributes) or EMPTY


def build_conllu_sentence(sentence: RawSentence, path: Path, sentence_id: int) -> TextSentence:
    text, tokens = sentence.passage.text, sentence.tokens
    rows: list[Row] = [["# newpar"]] if sentence.passage.is_paragraph_start and not sentence.start else []
    text_row: Row = []
    rows += [[f"# sent_id = {sentence_id}"], text_row]
    word_row_indices, text_parts = list[int](), []
    spaces_before = text[sentence.start : tokens[0].start]
    next_starts = [*(token.start for token in tokens[1:]), sentence.end]
    for (start, end, words), next_start in zip(tokens, next_starts, strict=True):
        source, word_id = text[start:end], len(word_row_indices) + 1
        form = normalize_form(source)
        misc, spaces_before = format_misc(spaces_before, source, form, text[end:next_start]), ""
        text_parts.append(form + " " if end < next_start else form)
        if words:
            rows.append([f"{word_id}-{word_id + len(words) - 1}", form, *BLANK_CELLS, misc])
            word_row_indices += range(len(rows), len(rows) + len(words))
            rows += (
                [str(index), normalize_form(word), *BLANK_CELLS, EMPTY] for index, word in enumerate(words, word_id)
            )
        else:
            word_row_indices.append(len(rows))
            rows.append([str(word_id), form, *BLANK_CELLS, misc])
    text_row.append("# text = " + "".join(text_parts).rstrip())
    return TextSentence(path, sentence_id, rows, word_row_indices)
