"""Records in every file format, as people save them."""

import gzip
import json
import os
import zipfile
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from forxa.errors import ForxaError
from forxa.formats.records import (
    TextRecord,
    describe_record_layout,
    has_header,
    read_records,
    serialize_predictions,
    serialize_records,
)
from support import run_expecting_error, run_forxa, write_file

ROWS = [("Bo, bonito e barato", "pos"), ('Dixo "non"\nDúas veces', "neg"), ("Chegou tarde", "neg"), ("Volverei", "pos")]
OBJECTS = [{"text": text, "label": label} for text, label in ROWS]
CSV = 'text,label\n"Bo, bonito e barato",pos\n"Dixo ""non""\nDúas veces",neg\nChegou tarde,neg\nVolverei,pos\n'
SEMICOLONS = 'Text;Label\nBo, bonito e barato;pos\n"Dixo ""non""\nDúas veces";neg\nChegou tarde;neg\nVolverei;pos\n'
TSV = SEMICOLONS.replace(";", "\t")
JSON_LINES = "".join(json.dumps(fields, ensure_ascii=False) + "\n" for fields in OBJECTS)
TEXT_FILES = {
    "commas.csv": "\ufeff" + CSV,
    "crlf.CSV": CSV.replace("\n", "\r\n"),
    "commas.txt": CSV,
    "semicolons.csv": SEMICOLONS,
    "tabs.tsv": TSV,
    "tabs.csv": TSV,
    "title.csv": "Opinións, 2024,\n,\n" + CSV + ",\n,\n",
    "metadata.csv": "sep=;\nExported by;Ana\nDate;2024\n" + SEMICOLONS,
    "title.tsv": "Opinións\n" + TSV,
    "repeated-header.csv": CSV.replace("Chegou", "text,label\nChegou"),
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES.replace('"label"', '"LABEL"'),
    "array.json": json.dumps(OBJECTS, indent=1),
}
REVIEWS = "id\treview\tsentiment\n1\tMoi bo servizo\tpos\n2\tComida fría\tneg\n3\tComida fría\tneg\n"
REVIEW_ROWS = [("Moi bo servizo", "pos"), ("Comida fría", "neg"), ("Comida fría", "neg")]


def read_rows(path, **columns):
    return [(*record.get_texts(), record.get_label()) for record in read_records(path, columns)]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.fixture(params=[*TEXT_FILES, "a.xlsx", "a.parquet"])
def gold_path(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".xlsx":
        table = [[None, *row] for row in [["Opinións"], [], ["TEXT", "Label "], *ROWS]]
        return write_workbook(path, notes=[["Author", "Ana"]], data=table)
    if path.suffix == ".parquet":
        parquet.write_table(pyarrow.Table.from_pylist(OBJECTS), path)
        return path
    return write_file(path, TEXT_FILES[path.name])


def test_every_format_gives_the_same_records(gold_path):
    compressed_path = write_file(gold_path.with_name(f"{gold_path.name}.GZ"), gzip.compress(gold_path.read_bytes()))
    assert read_rows(gold_path) == read_rows(compressed_path) == ROWS
    assert has_header(gold_path)


def test_predictions_read_back_and_score(gold_path, tmp_path, forxa_json):
    labels = ["pos", "neg", "neg", "neg"]
    predictions = map(TextRecord.replace_label, read_records(gold_path), labels)
    predicted_path = write_file(tmp_path / "predicted", "".join(serialize_predictions(predictions)))
    assert forxa_json("score", gold_path, predicted_path) == {"accuracy": 75}


def test_prepare_and_hold_out_keep_newlines_in_cells(gold_path, tmp_path):
    prepared, train, dev = (tmp_path / name for name in ("prepared", "train", "dev"))
    run_forxa("prepare", gold_path, "--out", prepared)
    assert prepared.read_text(encoding="utf-8") == TSV.replace("Text\tLabel", "text\tlabel")
    run_forxa("hold-out", prepared, "--share=0.5", "--train", train, "--dev", dev)
    assert read_rows(train) + read_rows(dev) == ROWS


@contextmanager
def open_pipe(content):
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(write_descriptor, "w", encoding="utf-8") as pipe:
        pipe.write(content)
    with os.fdopen(read_descriptor):
        yield Path(f"/dev/fd/{read_descriptor}")


@pytest.mark.parametrize("content", [CSV, SEMICOLONS.replace("Text;Label", "text;label"), JSON_LINES])
def test_predictions_keep_the_layout_of_a_pipe(content):
    with open_pipe(content) as path:
        assert "".join(serialize_predictions(read_records(path))) == content


def test_score_detects_records_in_pipes(forxa_json):
    with open_pipe(TSV) as gold_path, open_pipe(CSV.replace("Volverei,pos", "Volverei,neg")) as predicted_path:
        assert forxa_json("score", gold_path, predicted_path) == {"accuracy": 75}


@given(rows=st.lists(st.tuples(*[st.text('a"\t\n,; ').map(str.strip).filter(bool)] * 2), min_size=1, max_size=4))
def test_any_cells_read_back_identically(tmp_path_factory, rows):
    records = [TextRecord(None, 1, {"text": text, "label": label}) for text, label in rows]
    path = write_file(tmp_path_factory.getbasetemp() / "round-trip", "".join(serialize_records(records)))
    assert read_rows(path) == rows


def test_unpaired_quotes_in_tsv_are_literal(tmp_path):
    path = write_file(tmp_path / "a.tsv", 'text\tlabel\n"a, b\tx\nc\ty\nd"\tx\n"e"\ty\n')
    assert read_rows(path) == [('"a, b', "x"), ("c", "y"), ('d"', "x"), ('"e"', "y")]


def test_headerless_tsv_with_every_cell_quoted_is_unquoted(tmp_path):
    assert read_rows(write_file(tmp_path / "a.tsv", '"x"\t"a, b"\n"y"\t"c"\n')) == [("a, b", "x"), ("c", "y")]


def test_lines_of_text_with_commas_are_not_split(tmp_path):
    lines = ["Excelente", "Bo, bonito e barato", "Chegou tarde, frío e mal", "Text, as we know, varies"]
    records = read_records(write_file(tmp_path / "a.txt", "\n".join(lines)))
    assert [record.get_texts() for record in records] == [[line] for line in lines]


def test_numeric_labels_equal_their_text(tmp_path):
    objects = '{"label": 1, "text": "a", "ids": [1]}\n{"text": 2, "label": 0.0}\n'
    workbook_path = write_workbook(tmp_path / "a.xlsx", data=[["text", "label"], ["a", 1.0], [2, 0]])
    assert read_rows(write_file(tmp_path / "a.jsonl", objects)) == read_rows(workbook_path) == [("a", "1"), ("2", "0")]
    predictions = (record.replace_label("3") for record in read_records(tmp_path / "a.jsonl"))
    assert next(serialize_predictions(predictions)) == '{"label": 3, "text": "a", "ids": [1]}\n'


def test_formula_is_read_by_its_stored_value(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", data=[["text", "label"], ["a", "=1+1"]])
    with pytest.raises(ForxaError, match=r"a.xlsx:2: the column label has =1\+1"):
        read_rows(path)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert read_rows(tmp_path / "b.xlsx") == [("a", "2")]


def test_workbook_with_two_data_sheets_is_refused(tmp_path):
    table = [["text", "label"], *ROWS]
    with pytest.raises(ForxaError, match="sheets train, test could be the data"):
        read_rows(write_workbook(tmp_path / "a.xlsx", train=table, test=table))


@pytest.mark.parametrize("flags", [["--format=records"], []])
def test_unknown_header_is_refused_until_its_columns_are_named(tmp_path, flags):
    command = ["prepare", *flags, write_file(tmp_path / "reviews.tsv", REVIEWS), "--out", tmp_path / "out.tsv"]
    message = run_expecting_error(*command)
    assert "id, review, sentiment" in message
    assert "--column text=NAME" in message and "columns: {label: NAME}" in message
    run_forxa(*command, "--column=text=Review", "--column=label=sentiment")
    assert read_rows(tmp_path / "out.tsv") == REVIEW_ROWS


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (REVIEWS, {"text": "2", "label": "3"}),
        (REVIEWS.partition("\n")[2], {"text": "2", "label": "3"}),
        ("Title\n\n" + REVIEWS.replace("\t", ";"), {"text": "REVIEW", "label": "3"}),
        (REVIEWS.replace("id", "text", 1).replace("sentiment", "label"), {"text": "review"}),
    ],
)
def test_named_columns_are_read_and_written_under_standard_names(tmp_path, content, columns):
    records = read_records(write_file(tmp_path / "a", content), columns)
    assert read_rows(write_file(tmp_path / "b", "".join(serialize_records(records)))) == REVIEW_ROWS
    assert read_rows(write_file(tmp_path / "c", "".join(serialize_predictions(records))), **columns) == REVIEW_ROWS


def test_layout_is_described(tmp_path):
    records = read_records(write_file(tmp_path / "a", REVIEWS), {"text": "review", "label": "3"})
    expected = "tab-separated, header on line 1; texts in column 2 (review), labels in column 3 (sentiment)"
    assert describe_record_layout(records) == expected


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("a.tsv", "clase\topinión\npos\tMoi bo\nneg\tMoi mal\n", "a.tsv:1: .* columns are clase, opinión"),
        ("a.csv", "Título\nopinión;clase\nMoi bo;pos\nMoi mal;neg\n", "a.csv:2: .* columns are opinión, clase"),
        ("a.txt", "review\nMoi bo\n", "columns are review"),
        ("a.tsv", "1\tMoi bo\tpos\n2\tMoi mal\tneg\n", "column 1 has ids"),
        ("a.tsv", "r1\tMoi bo\tpos\nr2\tMoi mal\tneg\n", "column 1 has ids"),
        ("a.tsv", "Moi bo.\tpos\nMoi mal.\tneg\n", "column 1 looks like texts"),
        ("a.csv", 'text,label\na,x\n"b,y\nc,x\n', "a.csv:3: this row is not valid comma-separated text"),
        ("a.csv", "text,label\na, b,x\n", "a.csv:2: this row has 3 comma-separated"),
        ("a.csv", "text,clase\na,x\n", "no column among text, clase is named label"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "a.jsonl:2: invalid JSON"),
        ("a.jsonl", '{"text": "a", "label": 1}\n[]\n', "a.jsonl:2: expected a JSON object"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"label": 1}\n', "a.jsonl:2: there is no column text"),
        ("a.jsonl", '{"text": "\\ud83d", "label": 1}\n', "a.jsonl:1: invalid JSON"),
        ("a.jsonl", '{"text": "a", "label": ["x", "y"]}\n', "nested value"),
        ("a.jsonl", '// export\n{"text": "a", "label": 1}\n', "a.jsonl:1: invalid JSON"),
        ("a.jsonl", '{"text": "a\\u0000", "label": 1}\n', "a.jsonl:1: this row has a NUL"),
        ("a.csv", "text,label\n,x\n,y\n", "every row has an empty text"),
        ("a.tsv", "pos\tMoi bo\tweb\nneg\tMoi mal\tapp\n" * 3, "column 1 looks like labels"),
        ("a.parquet", b"PAR1\x15truncated", "truncated, corrupt"),
        ("a.xlsx", b"PK\x03\x04truncated", "truncated, corrupt"),
    ],
)
def test_invalid_or_ambiguous_file_is_refused_with_its_cause(tmp_path, filename, content, message):
    with pytest.raises(ForxaError, match=message):
        read_rows(write_file(tmp_path / filename, content))


@pytest.mark.parametrize(
    "content", ["text\tO\na\tO\n", "word\tlabel\no\tDET\ncan\tNOUN\n", '{"text": "a b", "tokens": ["a"], "label": [0]}']
)
def test_word_files_are_not_records(tmp_path, content):
    assert not has_header(write_file(tmp_path / "a", content))


@pytest.mark.parametrize("column", ["language", "LANGUAGE"])
def test_keep_matches_a_column_in_any_letter_case(tmp_path, forxa, column):
    path = write_file(tmp_path / "rows.tsv", "Language\ttext\tlabel\nes\thola\ta\nen\thello\tb\n")
    run_forxa("prepare", "--format=records", f"--keep={column}=es", path, "--out", tmp_path / "out.tsv")
    assert read_rows(tmp_path / "out.tsv") == [("hola", "a")]


@pytest.mark.parametrize(("name", "column"), [("language", "lang"), ("Idioma", "language"), ("genre", "split")])
def test_keep_refuses_a_column_that_no_file_has(tmp_path, name, column):
    path = write_file(tmp_path / "rows.tsv", f"{name}\ttext\tlabel\nes\thola\ta\nen\thello\tb\n")
    message = run_expecting_error("prepare", f"--keep={column}=es", path, "--out", tmp_path / "out.tsv")
    assert f"keep names the column {column}, but the columns are {name}, text, label" in message


def test_prepare_detects_records_in_a_pipe(tmp_path, forxa):
    with open_pipe(CSV) as pipe_path:
        forxa("prepare", pipe_path, "--out", tmp_path / "from_pipe")
    forxa("prepare", write_file(tmp_path / "records.csv", CSV), "--out", tmp_path / "from_file")
    assert (tmp_path / "from_pipe").read_text() == (tmp_path / "from_file").read_text()
