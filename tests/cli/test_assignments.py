import pytest

from support import REPOSITORY, run_forxa, write_file

ENCODER = REPOSITORY / "tests/storage/fixtures/format2/encoder"
COLUMN_FLAGS = ["--column", "form=2", "--column", "LABEL=1"]


def test_column_flag_applies_to_every_command_that_reads_labelled_files(forxa_json, tmp_path):
    gold = write_file(tmp_path / "gold", "DET\to\tx\nNOUN\tcan\tx\n" * 5 + "\n" + "VERB\tladra\tx\nADV\tmoito\tx\n" * 5)
    predicted = write_file(tmp_path / "predicted", gold.read_text().replace("ADV", "NOUN"))
    train, dev, tagger, tagged, prepared = (
        tmp_path / name for name in ("train", "dev", "tagger", "tagged", "prepared")
    )
    assert forxa_json("score", gold, predicted, *COLUMN_FLAGS)["accuracy"] == 75
    assert "accuracy" in forxa_json("compare", gold, gold, predicted, *COLUMN_FLAGS)
    assert "ADV" in str(forxa_json("errors", gold, predicted, "--train", gold, *COLUMN_FLAGS))
    run_forxa("hold-out", gold, "--share=0.5", "--train", train, "--dev", dev, *COLUMN_FLAGS)
    overlap = forxa_json("overlap", dev, "--train", train, "--dev", gold, *COLUMN_FLAGS)
    assert overlap == {"sentences": 1, "in_train": 0, "in_dev": 1}
    run_forxa("prepare", predicted, "--out", prepared, *COLUMN_FLAGS)
    assert forxa_json("score", prepared, prepared)["accuracy"] == 100
    flags = ["--encoder", ENCODER, "--task=upos", "--epochs=1", "--train", train, "--dev", dev]
    run_forxa("finetune", *flags, "--out", tagger, *COLUMN_FLAGS)
    run_forxa("tag", tagger, dev, "--out", tagged, *COLUMN_FLAGS)
    rows = [line.split("\t") for line in tagged.read_text().strip().split("\n")]
    assert [row[1:] for row in rows] == [["ladra", "x"], ["moito", "x"]] * 5
    assert {row[0] for row in rows} <= {"DET", "NOUN"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["word=1"], "the role 'word' is not one of: form, label, text, text2"),
        (["form=1", "form=2"], "the role form is given twice"),
        (["form"], "expected KEY=VALUE, got 'form'"),
    ],
)
def test_invalid_column_flag_is_a_usage_error(capsys, values, expected):
    with pytest.raises(SystemExit):
        run_forxa("score", "gold", "predicted", *(f"--column={value}" for value in values))
    assert expected in capsys.readouterr().err
