from pathlib import Path

import pytest

from forxa.formats.detection import is_conllu_file
from forxa.formats.registry import QUESTIONS, RECORDS, SENTENCES, detect_format
from support import write_file


@pytest.mark.parametrize(
    ("filename", "line", "expected", "expected_strict"),
    [
        ("a.conllu.gz", "word\tO", True, True),
        ("a.txt", "1 a _ X _ _ 0 root _ _", True, True),
        ("a.txt", "1-2 do _ _ _ _ _ _ _ _", True, True),
        ("a.txt", "1 a _ X _ _ 0", True, False),
        ("a.txt", "1 line of plain text with exactly ten fields .", True, False),
        ("a.txt", "1\tO", False, False),
    ],
)
def test_strict_conllu_detection_requires_well_formed_row(filename, line, expected, expected_strict):
    assert is_conllu_file(Path(filename), [line]) == expected
    assert is_conllu_file(Path(filename), [line], strict=True) == expected_strict


def test_detect_format_uses_suffix_and_header_of_any_file(tmp_path):
    columns_path = write_file(tmp_path / "columns", "text\tO\n")
    records_path = write_file(tmp_path / "records", "text\tlabel\n")
    assert detect_format(columns_path) is SENTENCES
    assert detect_format(columns_path, records_path) is RECORDS
    assert detect_format(records_path, tmp_path / "questions.json.gz") is QUESTIONS
