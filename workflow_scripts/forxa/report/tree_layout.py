"""The geometry of a drawn dependency tree, in pixels. templates/errors.html turns it into SVG."""

import unicodedata
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from forxa.evaluate.error_examples import ParseExample

WORD_CHARACTER_WIDTH = 9  # an upper estimate of the mean: the reader's font is unknown
LABEL_CHARACTER_WIDTH = 7
WORD_GAP = 16
LEVEL_HEIGHT = 24
WORD_ROW_HEIGHT = 28
MARGIN = 12
START_OFFSET = 7  # an arc starts this far from the middle of its head, where the head's own arc ends


class DrawnArc(NamedTuple):
    start_x: float
    end_x: float  # at the dependent; equal to `start_x` for the arc of the root
    base_y: float
    peak_y: float
    label: str
    style: str  # correct, wrong or gold


class DrawnWord(NamedTuple):
    x: float
    form: str
    is_wrong: bool


class TreeLayout(NamedTuple):
    width: float
    height: float
    word_y: float
    words: list[DrawnWord]
    arcs: list[DrawnArc]
    is_right_to_left: bool


def count_text_columns(text: str) -> int:
    """Return the width of `text` in narrow characters: a wide one counts twice, and a non-spacing mark not at all."""
    spacing_characters = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing_characters)


def is_right_to_left(text: str) -> bool:
    directions = Counter(map(unicodedata.bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def assign_levels(heads: dict[int, int]) -> dict[int, int]:
    """Return each arc's level, by dependent: one above the shorter arcs that it overlaps. A root's is above all."""
    spans = {word: (min(word, head), max(word, head)) for word, head in heads.items() if head}
    levels: dict[int, int] = {}
    for word in sorted(spans, key=lambda word: spans[word][1] - spans[word][0]):
        first, last = spans[word]
        overlapped = [level for other, level in levels.items() if spans[other][0] < last and first < spans[other][1]]
        levels[word] = max(overlapped, default=0) + 1
    root_level = max(levels.values(), default=0) + 1
    return {word: levels.get(word, root_level) for word in heads}


def compute_word_positions(example: ParseExample) -> tuple[list[float], float]:
    """Return the middle of each word from left to right, and the total width. A word is as wide as its labels."""
    widths = [
        WORD_GAP
        + max(
            WORD_CHARACTER_WIDTH * count_text_columns(form),
            *(LABEL_CHARACTER_WIDTH * count_text_columns(relation) + START_OFFSET for _, relation in arcs),
        )
        for form, *arcs in zip(example.forms, example.gold_arcs, example.predicted_arcs, strict=True)
    ]
    middles = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    return middles, sum(widths)


def compute_tree_layout(example: ParseExample) -> TreeLayout:
    """Draw the predicted arcs above the words, and below them the gold arcs that they miss."""
    predicted = dict(enumerate(example.predicted_arcs, 1))
    missed = {word: arc for word, arc in enumerate(example.gold_arcs, 1) if arc != predicted[word]}
    positions, width = compute_word_positions(example)
    if is_mirrored := is_right_to_left("".join(example.forms)):
        positions = [width - x for x in positions]
    upper_levels, lower_levels = (
        assign_levels({word: head for word, (head, _) in arcs.items()}) for arcs in (predicted, missed)
    )
    upper_y = MARGIN + LEVEL_HEIGHT * max(upper_levels.values())
    lower_y = upper_y + WORD_ROW_HEIGHT

    def build_arc(word: int, arc: tuple[int, str], base_y: float, peak_y: float, style: str) -> DrawnArc:
        head, relation = arc
        start_x, end_x = positions[(head or word) - 1], positions[word - 1]
        start_x += START_OFFSET * ((end_x > start_x) - (end_x < start_x))
        return DrawnArc(start_x, end_x, base_y, peak_y, relation, style)

    arcs = [
        build_arc(
            word, arc, upper_y, upper_y - LEVEL_HEIGHT * upper_levels[word], "wrong" if word in missed else "correct"
        )
        for word, arc in predicted.items()
    ]
    arcs += [
        build_arc(word, arc, lower_y, lower_y + LEVEL_HEIGHT * lower_levels[word], "gold")
        for word, arc in missed.items()
    ]
    words = [DrawnWord(positions[word - 1], form, word in missed) for word, form in enumerate(example.forms, 1)]
    height = lower_y + LEVEL_HEIGHT * max(lower_levels.values(), default=0) + MARGIN
    return TreeLayout(width, height, (upper_y + lower_y) / 2, words, arcs, is_mirrored)
