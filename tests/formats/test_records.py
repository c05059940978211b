import gzip
from collections import Counter

import pytest

from forxa.formats.records import read_records
from support import FILE_VARIANTS, require_test_data, run_forxa, write_file

PAIRS = 'id\tsentence1\tsentence2\tlabel\n1\t"Camiño a\testá b\tsí\n\n2\tNA\tnull\t0\n'


@pytest.mark.parametrize("variant", sorted(FILE_VARIANTS.keys() - {"spaces"}))
def test_whitespace_and_unicode_variants_parse_identically(tmp_path, variant):
    path = write_file(tmp_path / "a.tsv.gz", gzip.compress(FILE_VARIANTS[variant](PAIRS).encode()))
    actual = [(*record.get_texts(), record.get_label()) for record in read_records(path)]
    assert actual == [('"Camiño a', "está b", "sí"), ("NA", "null", "0")]


@pytest.mark.parametrize("text", ['Text\tLabel\n"a ""b"""\tx\n', '"text"\t"label"\n"a ""b"""\t"x"\n', 'x\ta "b"\n'])
def test_spreadsheet_quoting_and_header_case_are_normalized(tmp_path, text):
    records = read_records(write_file(tmp_path / "a", text))
    assert [record.cells for record in records] == [{"text": 'a "b"', "label": "x"}]


def test_bytes_literal_text_is_decoded(tmp_path):
    path = write_file(tmp_path / "train", f"ECAT\t{'año de la'.encode()}\nCCAT\tb'ad' or 'not'\n")
    assert [(record.get_label(), *record.get_texts()) for record in read_records(path)] == [
        ("ECAT", "año de la"),
        ("CCAT", "b'ad' or 'not'"),
    ]


@pytest.mark.parametrize(
    ("relative_path", "flags", "row_count"),
    [
        ("xnli/format_samples/XNLI-1.0/xnli.dev.tsv", ["--keep=language=es"], 1),
        ("xnli/format_samples/XNLI-MT-1.0/multinli/multinli.train.es.tsv", ["--keep=language=es"], 4),
        ("xnli/repackaged/dev-es.xtreme.tsv", ["--format=records"], 2490),
        ("xnli/repackaged/test-es.xnlivar.tsv", [], 5010),
        ("pawsx/derived/dev_2k.tsv", ["--drop=NS"], 1962),
    ],
)
def test_prepare_reads_xnli_and_pawsx_files(tmp_path, relative_path, flags, row_count):
    input_path, output_path = require_test_data(f"data/spanish/{relative_path}"), tmp_path / "output"
    run_forxa("prepare", input_path, *flags, "--rename=contradictory=contradiction", "--out", output_path)
    label_counts = Counter(record.get_label() for record in read_records(output_path))
    assert label_counts.total() == row_count
    assert label_counts.keys() <= {"0", "1", "2", "neutral", "entailment", "contradiction"}
