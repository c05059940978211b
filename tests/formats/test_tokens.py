import pytest

from forxa.formats.registry import SENTENCES
from forxa.formats.tokens import Token, build_running_text, get_tokens, has_running_text
from support import require_treegal, write_file


def make_sentence(rows, *comments):
    """Each of `rows` is "ID FORM MISC"."""
    cells = [row.split() for row in rows]
    lines = ["\t".join([identifier, form, *"_" * 7, misc]) for identifier, form, misc in cells]
    return "\n".join([*comments, *lines]) + "\n\n"


ROWS = ["1-2 Do _", "1 De _", "2 o _", "2.1 empty _", "3 mar SpaceAfter=No", "4 . _"]
TOKENS = [Token("Do", ("De", "o"), True), Token("mar", (), False), Token(".", (), True)]


@pytest.fixture
def read_text(tmp_path):
    return lambda text: SENTENCES.read(write_file(tmp_path / "treebank.conllu", text), None)


@pytest.mark.parametrize("comment", ["# sent_id = 1", "# text = Do mar.", "# text = Do mar .", "# text = another"])
def test_space_after_applies_unless_the_text_contradicts_it(read_text, comment):
    assert get_tokens(*read_text(make_sentence(ROWS, comment))) == TOKENS


def test_text_gives_the_spacing_without_space_after(read_text):
    rows = [row.replace("SpaceAfter=No", "_") for row in ROWS]
    assert get_tokens(*read_text(make_sentence(rows, "# text = Do  mar."))) == TOKENS
    assert has_running_text(read_text(make_sentence(rows, "# text = Do mar.")))
    assert not has_running_text(read_text(make_sentence(rows, "# text = Do mar .")))


def test_running_text_shows_paragraph_boundaries_only(read_text):
    treebank = read_text(make_sentence(ROWS, "# newdoc") + make_sentence(ROWS) + make_sentence(ROWS, "# newpar id = 2"))
    assert build_running_text(treebank) == "Do mar. Do mar.\n\nDo mar.\n"


def test_running_text_of_treegal_is_its_text_comments():
    treebank = SENTENCES.read(require_treegal("train"), None)
    assert build_running_text(treebank).split() == " ".join(sentence.get_texts()[1] for sentence in treebank).split()
