import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from forxa.formats.reader import read_sentences
from support import run_expecting_error, run_forxa, write_file

TOKENS = ["Uxía", "vive", "en", "Lugo"]
GOLD = {"id": "7", "tokens": TOKENS, "ner_tags": ["B-PER", "O", "O", "B-LOC"]}
PREDICTED = GOLD | {"ner_tags": ["B-PER", "O", "O", "O"]}
CLASS_LABEL = {"names": ["O", "B-PER", "B-LOC"], "_type": "ClassLabel"}


def write_lines(path, *objects):
    return write_file(path, "".join(json.dumps(fields) + "\n" for fields in objects))


def write_parquet(path, feature):
    metadata = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})} if feature else None
    parquet.write_table(pa.table({"tokens": [TOKENS], "ner_tags": [[1, 0, 0, 2]]}, metadata=metadata), path)
    return path


@pytest.mark.parametrize("extra_fields", [{}, {"text": "Uxía vive en Lugo", "pos_tags": [1, 2, 3, 1]}])
def test_json_lines_are_scored_as_entities(tmp_path, forxa_json, extra_fields):
    gold_path = write_lines(tmp_path / "gold.jsonl", GOLD | extra_fields)
    scores = forxa_json("score", gold_path, write_lines(tmp_path / "predicted.jsonl", PREDICTED | extra_fields))
    assert (scores["precision"], scores["recall"], round(scores["f1"], 2)) == (100, 50, 66.67)


@pytest.mark.parametrize("feature", [{"feature": CLASS_LABEL, "_type": "Sequence"}, [CLASS_LABEL]])
def test_parquet_class_labels_are_decoded(tmp_path, forxa_json, feature):
    gold_path = write_parquet(tmp_path / "gold.parquet", feature)
    assert forxa_json("score", gold_path, write_lines(tmp_path / "predicted", PREDICTED))["recall"] == 50


def test_integer_tags_without_names_are_rejected(tmp_path):
    gold_path = write_parquet(tmp_path / "gold.parquet", None)
    assert "gold.parquet:1: ner_tags holds integers" in run_expecting_error("score", gold_path, gold_path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"ner_tags": ["O"]}, "a:2: ner_tags has 1 items, but tokens has 4"), ({"tokens": "a"}, "a:2: tokens must be")],
)
def test_malformed_object_is_rejected(tmp_path, fields, message):
    path = write_lines(tmp_path / "a", GOLD, GOLD | fields)
    assert message in run_expecting_error("score", path, path)


def test_prepare_writes_a_column_file(tmp_path):
    run_forxa("prepare", write_lines(tmp_path / "a.jsonl", GOLD), "--out", tmp_path / "a")
    expected = "tokens\tner_tags\nUxía\tB-PER\nvive\tO\nen\tO\nLugo\tB-LOC\n\n"
    assert (tmp_path / "a").read_text(encoding="utf-8") == expected
    assert read_sentences(tmp_path / "a")[0].get_column("form") == TOKENS
