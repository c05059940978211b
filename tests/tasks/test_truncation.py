import json
from pathlib import Path

from forxa.files import write_json
from support import run_forxa, write_file

STORED_ENCODER = Path(__file__).parents[1] / "storage/fixtures/format2/encoder"


def write_texts(path, *word_counts):
    return write_file(path, "text\tlabel\n" + "".join(f"{'o ' * count}\tx\n" for count in word_counts))


def test_truncated_texts_are_counted_in_log_card_and_table(tmp_path, caplog):
    train, dev = write_texts(tmp_path / "train", 3, 14, 15, 40), write_texts(tmp_path / "dev", 2, 15)
    test, model = write_texts(tmp_path / "test", 20, 21, 22), tmp_path / "model"
    flags = ["--task=classify", "--train", train, "--dev", dev, "--length=16", "--epochs=2"]
    run_forxa("finetune", "--encoder", STORED_ENCODER, *flags, "--out", model)
    run_forxa("tag", model, test, "--out", tmp_path / "predicted")
    assert [message for message in caplog.messages if "were truncated" in message] == [
        f"{path}: {counts} texts are longer than 16 tokens (length), and were truncated"
        for path, counts in [(train, "2 of 4"), (dev, "1 of 2"), (test, "3 of 3")]
    ]
    assert "2 of 4 train texts, 1 of 2 dev texts are longer than 16" in (model / "README.md").read_text()

    score, overlap = tmp_path / "score.json", tmp_path / "overlap.json"
    write_json(score, {"f1": 80, "official_f1": 12.5})
    write_json(overlap, {"sentences": 9, "in_train": 2, "in_dev": 1, "in_corpus": 0})
    cell = {"metric": "f1", "scores": [str(score)], "taggers": [str(model)], "comparison": None, "test": str(test)}
    plan = {"title": "T", "data": "", "datasets": ["D"], "seeds": [1], "baseline": None, "columns": ["c"]}
    plan |= {"rows": {"m": {"c": cell}}, "overlaps": [str(overlap)], "ceilings": [], "notes": []}
    run_forxa("table", "--plan", json.dumps(plan), "--out", tmp_path / "table.tsv")
    notes = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert "m, c: 2 of 4 train texts, 1 of 2 dev texts, 3 of 3 test texts are longer than 16 tokens" in notes
    assert "official script gives 12.50" in notes
    assert "of 9 test sentences, 2 occur in train, 1 in dev and 0 in the pre-training corpus." in notes
