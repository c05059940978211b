import json
from pathlib import Path

import pytest

from forxa.formats.reader import read_sentences
from forxa.storage.model_directory import read_manifest
from support import run_expecting_error, run_forxa, write_file

FIXTURES = Path(__file__).parents[1] / "storage" / "fixtures"
TAGGERS, TREEBANK = FIXTURES / "format2", FIXTURES / "data" / "treebank-test.conllu"


@pytest.fixture
def tag_file(tmp_path):
    """A function that runs a stored tagger, and returns the path of its output."""

    def run_tagger(task, path, *flags):
        output_path = tmp_path / f"{task}-{len(flags)}-{path.name}"
        run_forxa("tag", TAGGERS / task, path, *flags, "--out", output_path)
        return output_path

    return run_tagger


def test_copied_gold_columns_are_not_scored(tag_file, forxa_json):
    predicted_path = tag_file("upos", TREEBANK)
    assert predicted_path.read_text(encoding="utf-8").count("# predicted_columns = UPOS\n") == 1
    assert read_sentences(predicted_path)[0].get_heads() == read_sentences(TREEBANK)[0].get_heads()
    assert list(forxa_json("score", TREEBANK, predicted_path)) == ["upos"]
    assert list(forxa_json("compare", TREEBANK, predicted_path, TREEBANK)) == ["upos"]
    assert {title.rpartition(" ")[2] for title in forxa_json("errors", TREEBANK, predicted_path)} == {"(upos)"}


def test_chained_taggers_add_their_columns_and_blank_resets_them(tag_file, forxa_json):
    tagged_path = tag_file("upos", TREEBANK)
    assert list(forxa_json("score", TREEBANK, tag_file("parse", tagged_path))) == ["upos", "uas", "las"]
    assert tag_file("parse", tagged_path, "--blank").read_bytes() == (TAGGERS / "predictions" / "parse").read_bytes()


@pytest.mark.parametrize("flags", [[], ["--raw"]])
def test_taggers_chained_on_blank_input_are_both_scored(tag_file, forxa_json, flags):
    predicted_path = tag_file("parse", tag_file("upos", TREEBANK, "--blank"))
    scores = forxa_json("score", TREEBANK, predicted_path, *flags)
    assert scores.keys() & {"upos", "xpos", "las"} == {"upos", "las"}


@pytest.mark.parametrize("ids", [("1", "2"), ("s7", "s9")])
def test_numbered_sentences_are_tagged(tmp_path, tag_file, ids):
    input_path = write_file(tmp_path / "a.txt", f"{ids[0]}\tO río baixa cheo .\n{ids[1]}\tA ponte é de pedra .\n")
    sentences = read_sentences(tag_file("upos", input_path))
    assert [sentence.get_texts()[0] for sentence in sentences] == ["O río baixa cheo .", "A ponte é de pedra ."]
    assert [sentence.rows[0] for sentence in sentences] == [[f"# sent_id = {sentence_id}"] for sentence_id in ids]


@pytest.mark.parametrize(
    "text", ["a\tO río baixa .\nb\tA ponte cae .\n", "1\tO río baixa .\tgl\n2\tA ponte cae .\tgl\n"]
)
def test_sentences_in_a_column_are_refused(tmp_path, text):
    assert "column 2 holds sentences" in run_expecting_error("tag", TAGGERS / "upos", write_file(tmp_path / "a", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\tIria\n2\tvai\n", "1\tIria\t{}\n2\tvai\t{}\n\n"),
        ("id,word\n1,Iria\n2,vai\n", "id,word,label\n1,Iria,{}\n2,vai,{}\n\n"),
        ("Iria;B-PER\nvai;O\n", "Iria;{}\nvai;{}\n\n"),
        ("# a = b\n1 Iria B-PER - -\n2 vai O - -\n", "# a = b\n1\tIria\t{}\t-\t-\n2\tvai\t{}\t-\t-\n\n"),
        ("# global.columns = FORM\nIria\nvai\n", "# global.columns = FORM NER\nIria\t{}\nvai\t{}\n\n"),
        (
            '{"id": 1, "tokens": ["Iria", "vai"]}\n',
            '{{"id": 1, "tokens": ["Iria", "vai"], "ner_tags": ["{}", "{}"]}}\n',
        ),
    ],
)
def test_predictions_keep_the_input_layout(tmp_path, tag_file, text, expected):
    output_path = tag_file("ner", write_file(tmp_path / "a", text))
    labels = read_sentences(output_path)[0].get_column("ner")
    assert set(labels) <= set(read_manifest(TAGGERS / "ner")["tagger"]["labels"])
    assert output_path.read_text() == expected.format(*labels)


@pytest.mark.parametrize("text", ["Ola, mundo\nSi, claro\n", "Ola,mundo\n", "7\tola\n9\tadeus\n"])
def test_text_that_resembles_a_label_column_is_not_overwritten(tmp_path, text):
    assert "--format text" in run_expecting_error("tag", TAGGERS / "upos", write_file(tmp_path / "a", text))


def test_training_is_independent_of_the_layout(tmp_path):
    tokens, tags = ["En", "Sada", "vive", "Brais", "Pena"], ["O", "U-LOC", "O", "B-PER", "L-PER"]
    rows = [f"{token}\t{tag}\n" for token, tag in zip(tokens, tags, strict=True)]
    numbered_text = "".join(f"{index}\t{row}" for index, row in enumerate(rows, 1))
    texts = {
        "documented": "".join(rows),
        "numbered": numbered_text,
        "plus": "# global.columns = ID FORM NER\n" + numbered_text,
        "json": json.dumps({"tokens": tokens, "ner_tags": tags}),
    }
    for name, text in texts.items():
        flags = ["--task=ner", "--train", write_file(tmp_path / f"{name}.txt", text), "--epochs=1", "--device=cpu"]
        run_forxa("finetune", "--encoder", TAGGERS / "encoder", *flags, "--out", tmp_path / name)
        assert read_manifest(tmp_path / name)["tagger"]["spans"]
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in texts}) == 1
