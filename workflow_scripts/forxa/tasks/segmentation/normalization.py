"""The text that the segmenter reads, in NFC and with single spaces, and its offsets in the original."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import regex

from forxa.models.examples import IntArray, build_position_ids
from forxa.tasks.segmentation.features import get_code_points

NON_WHITESPACE = re.compile(r"\S+")
GRAPHEME = regex.compile(r"\X")


class NormalizedText(NamedTuple):
    """Character `i` of `text` comes from `starts[i]:ends[i]`. Those of one recomposed grapheme share its span."""

    text: str
    starts: IntArray
    ends: IntArray


def normalize_text(original: str) -> NormalizedText:
    if unicodedata.is_normalized("NFC", original):
        is_visible = ~np.strings.isspace(get_code_points(original.rstrip()).astype(np.uint32).view("U1"))
        # A run of whitespace keeps its last character, unless it starts the text.
        starts = np.flatnonzero(is_visible | np.roll(is_visible, -1))[int(original[:1].isspace()) :]
        return NormalizedText(" ".join(original.split()), starts, starts + 1)
    pieces: list[tuple[str, int, int, bool]] = []  # the text, its span, and whether it is unchanged
    for match in NON_WHITESPACE.finditer(original):
        start = match.start()
        if pieces:
            pieces.append((" ", start - 1, start, True))
        for piece in GRAPHEME.findall(match[0]):
            normalized = unicodedata.normalize("NFC", piece)
            pieces.append((normalized, start, start := start + len(piece), normalized == piece))
    texts = [piece[0] for piece in pieces]
    lengths = list(map(len, texts))
    starts, ends, is_unchanged = np.array([piece[1:] for piece in pieces], np.int64).repeat(lengths, 0).T
    starts = starts + is_unchanged * build_position_ids(lengths)
    return NormalizedText("".join(texts), starts, np.where(is_unchanged, starts + 1, ends))
