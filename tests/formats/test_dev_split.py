import pytest

from forxa.formats.reader import read_sentences
from support import run_expecting_error, run_forxa, write_file


@pytest.mark.parametrize(("size_flag", "expected"), [("--share=0.2", "89"), ("--lines=8", "789"), ("--lines=7", "89")])
def test_hold_out_takes_whole_sentences_from_end_of_file(tmp_path, size_flag, expected):
    source = write_file(tmp_path / "all.tsv", "".join(f"{index}\tA\nx\tB\n\n" for index in range(10)))
    train_path, dev_path = tmp_path / "train", tmp_path / "dev"
    run_forxa("hold-out", source, size_flag, "--train", train_path, "--dev", dev_path)
    assert "".join(sentence.get_column("form")[0] for sentence in read_sentences(dev_path)) == expected
    assert train_path.read_text() + dev_path.read_text() == source.read_text()
    assert "too few" in run_expecting_error(
        "hold-out", source, "--lines=99", "--train", tmp_path / "a", "--dev", tmp_path / "b"
    )
