import pytest
from hypothesis import given
from hypothesis import strategies as st

from forxa.tasks.segmentation.edits import apply_edits, derive_edits
from forxa.tasks.segmentation.substitution import transfer_marks

WORDS = st.text("aeoáéñlnsשלה中한", min_size=1, max_size=6)


@given(WORDS, st.lists(WORDS, min_size=2, max_size=4).map(tuple))
def test_edits_reproduce_any_expansion(form, words):
    assert apply_edits(form, derive_edits(form, words)) == words


@pytest.mark.parametrize(
    ("attested", "unseen"),
    [
        ("trátase trata se", "prégome prego me"),
        ("usalos usar los", "amalas amar las"),
        ("no en o", "Na En a"),
        ("do de o", "DA DE A"),
        ("du de le", "Du De le"),
    ],
)
def test_edits_transfer_to_another_form_and_letter_case(attested, unseen):
    (form, *words), (unseen_form, *expected) = attested.split(), unseen.split()
    assert apply_edits(unseen_form, derive_edits(form, tuple(words))) == tuple(expected)


def test_edits_that_leave_one_word_give_no_expansion():
    assert apply_edits("ab", ["\t", "x\t"]) == ()


@pytest.mark.parametrize(
    ("stem", "surface", "new_stem", "expected"),
    [
        ("trata", "tráta", "promete", "prométe"),
        ("propón", "propon", "mantén", "manten"),
        ("propón", "propon", "ten", ""),
    ],
)
def test_marks_transfer_from_the_end_of_the_stem(stem, surface, new_stem, expected):
    assert transfer_marks(stem, surface, new_stem) == expected
