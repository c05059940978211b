import pytest

from forxa.errors import ForxaError
from forxa.formats.reader import read_sentences
from support import make_conllu, run_expecting_error, run_forxa, write_file

PLUS_HEADER = "# global.columns = ID FORM UPOS HEAD DEPREL MISC PARSEME:MWE\n"
PLUS_SENTENCE = "1\tChove\tVERB\t0\troot\t_\t*\n2\tmoito\tADV\t1\tadvmod\t_\t*\n\n"


@pytest.fixture
def score_texts(tmp_path, forxa_json):
    return lambda gold, predicted: forxa_json(
        "score", write_file(tmp_path / "gold", gold), write_file(tmp_path / "predicted", predicted)
    )


def make_treebank(misc_cells):
    rows = (f"{index}\tw\t_\tX\t_\t_\t0\troot\t_\t{misc}\n" for index, misc in enumerate(misc_cells.split(), 1))
    return "".join(rows)


def test_conllu_plus_is_scored_by_its_declared_columns(score_texts):
    gold = PLUS_HEADER + PLUS_SENTENCE
    assert score_texts(gold, gold.replace("ADV", "ADJ")) == {"upos": 50, "uas": 100, "las": 100}


def test_conllu_plus_entity_column_is_scored(score_texts):
    gold = "# global.columns = FORM CONLL:NER\nIria\tB-PER\n#\t*\nNoia\tB-LOC\n"
    assert score_texts(gold, gold.replace("B-LOC", "O"))["recall"] == 50


def test_prepare_and_hold_out_declare_the_columns_once_per_file(tmp_path):
    source = write_file(tmp_path / "a.conllup", PLUS_HEADER + PLUS_SENTENCE)
    run_forxa("prepare", source, source, "--out", tmp_path / "all")
    run_forxa("hold-out", tmp_path / "all", "--share=0.5", "--train", tmp_path / "train", "--dev", tmp_path / "dev")
    assert (tmp_path / "all").read_text() == PLUS_HEADER + PLUS_SENTENCE * 2
    assert (tmp_path / "train").read_text() == (tmp_path / "dev").read_text() == source.read_text()


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("name=B-PER name=O name=O name=B-LOC", "name=B-PER name=O name=O name=O", (100, 50)),
        ("NER=B-PER _ _ NER=B-LOC", "NER=B-PER _ _ _", (100, 50)),
        ("A=b|ner=U-PER Name=Iria _ Ner=U-LOC|A=b", "NER=U-PER NER=O NER=O NER=O", (100, 50)),
        ("NER=B-PER _ _ NER=B-LOC", "_ _ _ _", (0, 0)),
    ],
)
def test_entities_in_misc_are_scored_beside_other_columns(score_texts, gold, predicted, expected):
    scores = score_texts(make_treebank(gold), make_treebank(predicted))
    assert (scores["precision"], scores["recall"], scores["upos"]) == (*expected, 100)


@pytest.mark.parametrize(
    ("gold", "expected"),
    [("name=B-PER name=O", "name=O name=B-LOC"), ("ner=B-PER A=b", "_ A=b|ner=B-LOC"), ("_ _", "NER=O NER=B-LOC")],
)
def test_entities_are_written_as_the_file_spells_them(tmp_path, gold, expected):
    [sentence] = read_sentences(write_file(tmp_path / "gold", make_treebank(gold)))
    assert sentence.replace_column("ner", ["O", "B-LOC"]).get_column("misc") == expected.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (make_conllu(("_", "NOUN", 2, "nsubj"), ("_", "VERB", 0, "root")) * 3, "every FORM is _.*without its text"),
        ("# global.columns = ID UPOS\n1\tX\n", "must name FORM"),
        (PLUS_HEADER + "1\ta\n", "a.conllu:2: global.columns names 7 columns"),
        (PLUS_HEADER + PLUS_SENTENCE + "# global.columns = ID FORM\n1\ta\n", "a.conllu:5: global.columns changes"),
    ],
)
def test_unusable_treebank_is_rejected(tmp_path, text, message):
    with pytest.raises(ForxaError, match=message):
        read_sentences(write_file(tmp_path / "a.conllu", text))


@pytest.mark.parametrize(("task", "form", "message"), [("upos", "_", "every FORM is _"), ("ner", "a", "no word has a")])
def test_finetune_rejects_treebank_without_text_or_entities(tmp_path, task, form, message):
    train_path = write_file(tmp_path / "train.conllu", make_conllu((form, "X", 0, "root")))
    flags = ["--encoder", tmp_path, "--task", task, "--train", train_path, "--out", tmp_path / "tagger"]
    assert message in run_expecting_error("finetune", *flags)


@pytest.mark.parametrize("names", [("upos", "lemma"), ("upos", "ner")])
def test_replace_columns_equals_replacing_each_column(tmp_path, names):
    text = make_conllu(("a", "X", 0, "root"), ("b", "X", 1, "dep"))
    [sentence] = read_sentences(write_file(tmp_path / "a.conllu", text))
    expected = sentence.replace_column(names[0], ["A", "B"]).replace_column(names[1], ["O", "B-X"])
    assert sentence.replace_columns({names[0]: ["A", "B"], names[1]: ["O", "B-X"]}) == expected
    assert sentence.serialize() == text
