import random
from itertools import combinations

import pytest

from forxa.evaluate.error_examples import ParseExample
from forxa.report.tree_layout import assign_levels, compute_tree_layout, count_text_columns

GOLD_ARCS = [(2, "det"), (0, "root"), (2, "obj")]


def test_wrong_arc_is_marked_above_and_its_gold_arc_is_below():
    tree = compute_tree_layout(ParseExample("obj", 1, ["a", "b", "c"], GOLD_ARCS, [*GOLD_ARCS[:2], (1, "obj")]))
    assert [arc.style for arc in tree.arcs] == ["correct", "correct", "wrong", "gold"]
    assert [word.is_wrong for word in tree.words] == [False, False, True]
    *_, wrong, gold = tree.arcs
    assert 0 < wrong.peak_y < tree.word_y < gold.peak_y < tree.height
    assert wrong.end_x == gold.end_x == tree.words[2].x
    assert tree.words[0].x < wrong.start_x < tree.words[1].x < gold.start_x


@pytest.mark.parametrize(("text", "is_reversed"), [("o can .", False), ("הוא בא .", True), ("جاء الولد 3", True)])
def test_words_follow_the_direction_of_the_script(text, is_reversed):
    tree = compute_tree_layout(ParseExample("obj", 1, text.split(), GOLD_ARCS, GOLD_ARCS))
    positions = [word.x for word in tree.words]
    assert positions == sorted(positions, reverse=is_reversed)


def test_text_columns_count_wide_characters_twice_and_marks_not_at_all():
    assert [count_text_columns(text) for text in ("ab", "中文", "ที่")] == [2, 4, 1]


def test_overlapping_arcs_never_share_a_level():
    rng = random.Random(1)
    for _ in range(200):
        heads = {word: rng.randrange(word) for word in range(1, 12)}
        levels = assign_levels(heads)
        for first, second in combinations([word for word in heads if heads[word]], 2):
            assert levels[first] != levels[second] or heads[second] >= first
