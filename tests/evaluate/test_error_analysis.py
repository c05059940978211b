import random

import pytest
from seqeval.metrics import classification_report

from support import make_columns, make_conllu, run_expecting_error, write_file


def test_error_tables_for_tags_and_arcs(tmp_path, forxa_json):
    words = [("a", "NOUN", 0, "root"), ("b", "ADJ", 1, "amod:x"), ("c", "ADJ", 1, "amod"), ("d", "X", 1, "dep")]
    predicted_words = [words[0], ("b", "ADJ", 1, "amod"), ("c", "VERB", 2, "amod"), words[3]]
    gold_path = write_file(tmp_path / "gold", make_conllu(*words))
    train_path = write_file(tmp_path / "train", make_conllu(*words[:2]))
    predicted_path = write_file(tmp_path / "predicted", make_conllu(*predicted_words))
    tables = forxa_json("errors", gold_path, predicted_path, "--train", train_path, "--other", gold_path)
    assert tables["Confusions (upos)"] == [{"gold": "ADJ", "predicted": "VERB", "count": 1}]
    assert [row["right"] for row in tables["Words seen and unseen in training (upos)"]] == [100, 50]
    las_by_length = {row["length"]: row["right"] for row in tables["LAS by arc length"]}
    assert las_by_length == {"root": 100, "1": 100, "2": 0, "3 to 6": 100}
    assert [row["gain in words"] for row in tables["Sentences on which the two differ most, either way"]] == [-1]


def test_entity_is_counted_in_exactly_one_outcome(tmp_path, forxa_json):
    gold_path = write_file(tmp_path / "gold", make_columns("B-A O B-A O B-A I-A O B-A O O").replace("w0", "W"))
    predicted_path = write_file(tmp_path / "predicted", make_columns("B-A O B-B O B-A O O O O B-A").replace("w0", "W"))
    table = forxa_json("errors", gold_path, predicted_path)["Entities by type and capitalisation"]
    assert [list(row.values()) for row in table] == [
        ["A", "capitalised", 1, 0, 0, 0, 0],
        ["A", "lower case", 0, 1, 1, 1, 1],
    ]


def test_files_without_common_annotated_column_are_rejected(tmp_path):
    gold_path, unannotated_path = (
        write_file(tmp_path / f"{tag}.conllu", f"1\ta\t_\t{tag}" + "\t_" * 6 + "\n\n") for tag in "X_"
    )
    assert "nothing to score" in run_expecting_error("errors", gold_path, unannotated_path)


def test_entity_scores_by_label_equal_seqeval(tmp_path, forxa_json):
    rng = random.Random(1)
    gold, predicted = ([rng.choices(["O", "B-A", "I-A", "B-B", "I-B"], k=9) for _ in range(50)] for _ in range(2))
    paths = [
        write_file(tmp_path / name, make_columns(*map(" ".join, labels)))
        for name, labels in [("g", gold), ("p", predicted)]
    ]
    expected = classification_report(gold, predicted, output_dict=True)
    rows = forxa_json("errors", *paths)["F1 by label (ner)"]
    assert sorted(row["label"] for row in rows) == ["A", "B"]
    for label, count, *scores in map(dict.values, rows):
        assert count == expected[label]["support"]
        expected_scores = [100 * expected[label][name] for name in ("precision", "recall", "f1-score")]
        assert scores == pytest.approx(expected_scores, abs=0.005)


def test_arc_errors_need_the_gold_head_and_name_it(tmp_path, forxa_json):
    words = [("a", "X", 0, "root"), ("b", "X", 1, "obl"), ("b", "X", 1, "obl:x"), ("c", "X", 2, "det")]
    gold_path = write_file(tmp_path / "gold", make_conllu(*words))
    predicted_words = [words[0], ("b", "Y", 1, "obl"), ("b", "X", 1, "obl"), ("c", "X", 3, "det")]
    predicted_path = write_file(tmp_path / "predicted", make_conllu(*predicted_words))
    tables = forxa_json("errors", gold_path, predicted_path, "--other", gold_path)
    assert {row["label"]: row["f1"] for row in tables["F1 by label (deprel)"]} == {"obl": 100, "det": 0, "root": 100}
    assert [list(row.values()) for row in tables["F1 by label (upos)"]] == [["X", 4, 100, 75, 85.71], ["Y", 0, 0, 0, 0]]
    [row] = tables["Sentences on which the two differ most, either way"]
    expected = "b: X / Y / X; c: det of “b” (word 2) / det of “b” (word 3) / det of “b” (word 2)"
    assert row["word: gold / this / other"] == expected
