import pytest

from support import run_expecting_error, write_file

GOLD = "Iria\tB-PER\tPROPN\nvai\tO\tVERB\n"


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        (GOLD.replace("VERB", "NOUN"), {"accuracy": 50}),
        (GOLD.replace("B-PER", "O"), {"f1": 0, "accuracy": 50}),
        ("Iria\tO\nvai\tO\n", {"f1": 0, "accuracy": 50}),
        ("Iria\tPROPN\nvai\tNOUN\n", {"accuracy": 50}),
    ],
)
def test_only_the_predicted_label_column_is_scored(tmp_path, forxa_json, predicted, expected):
    scores = forxa_json("score", write_file(tmp_path / "gold", GOLD), write_file(tmp_path / "predicted", predicted))
    assert {name: scores[name] for name in scores.keys() & {"f1", "accuracy"}} == expected


@pytest.mark.parametrize(
    ("gold", "predicted"), [(GOLD, "Iria\tO\tX\nvai\tO\tX\n"), ("vai\tVERB\tir\n", "vai\tNOUN\tir\n")]
)
def test_ambiguous_predicted_column_is_rejected_until_chosen(tmp_path, forxa_json, gold, predicted):
    paths = write_file(tmp_path / "gold", gold), write_file(tmp_path / "predicted", predicted)
    assert "gold:1: the labels could be column 2" in run_expecting_error("score", *paths)
    assert forxa_json("score", *paths, "--column=label=2")["accuracy"] < 100
