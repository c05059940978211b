import bz2
import gzip
import lzma
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from forxa.errors import ForxaError
from forxa.files import (
    get_staging_directory,
    get_uncompressed_suffix,
    read_json,
    read_numbered_lines,
    read_text,
    write_atomically,
    write_json,
    write_text_atomically,
)
from support import write_file


def test_failed_write_keeps_old_file_and_removes_stale_staging_directory(tmp_path):
    path = write_file(tmp_path / "output", "old")
    get_staging_directory(path).mkdir()
    with pytest.raises(KeyError), write_text_atomically(path) as file:
        file.write("new")
        raise KeyError
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("output", "old")]


def test_atomic_write_to_fifo_does_not_replace_it(tmp_path):
    fifo_path = tmp_path / "fifo"
    os.mkfifo(fifo_path)
    with ThreadPoolExecutor() as executor:
        read_future = executor.submit(fifo_path.read_text)
        with write_text_atomically(fifo_path) as file:
            file.write("text")
    assert read_future.result() == "text"
    assert fifo_path.is_fifo()


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".Xz", lzma)])
def test_text_is_compressed_and_decompressed_by_suffix(tmp_path, suffix, module):
    path = tmp_path / f"a.CoNLLU{suffix}"
    with write_text_atomically(path) as file:
        file.write("camiño\n")
    assert module.decompress(path.read_bytes()).decode() == read_text(path) == "camiño\n"
    assert get_uncompressed_suffix(path) == ".conllu"


def test_gzip_output_has_no_name_or_date(tmp_path):
    write_json(tmp_path / "a.json.gz", [1])
    assert (tmp_path / "a.json.gz").read_bytes()[3:8] == bytes(5)
    assert read_json(tmp_path / "a.json.gz") == [1]


def test_overwriting_keeps_permissions(tmp_path):
    path = write_file(tmp_path / "output", "old")
    path.chmod(0o640)
    write_json(path, 1)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("1\n", 0o640)


def test_staged_file_is_appended_to_a_descriptor(tmp_path):
    path = write_file(tmp_path / "log", "earlier ")
    with path.open("a") as file, write_atomically(Path(f"/dev/fd/{file.fileno()}")) as temporary_path:
        temporary_path.write_text("later")
    assert path.read_text() == "earlier later"


def write_archive(path, archive_format):
    write_file(path.with_name("member"), "text")
    Path(shutil.make_archive(f"{path}.archive", archive_format, path.parent, "member")).rename(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (gzip.compress(b"text", mtime=0), "gzip data"),
        (bz2.compress(b"text"), "bzip2 data"),
        (lzma.compress(b"text"), "xz data"),
        (b"%PDF-1.7\n%\xe2\xe3", "a PDF document"),
        (b"PAR1\x15\x04\x15", "a Parquet table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "a legacy Office file (xls or doc)"),
        ("o camiño".encode("utf-16"), "UTF-16 text"),
        ("o camiño".encode("utf-16-le"), "UTF-16LE text"),
        ("o camiño".encode("utf-32"), "UTF-32 text"),
        (b"word\tX\n\0\0\0", "binary data with NUL bytes"),
        (lambda path: openpyxl.Workbook().save(path), "an Office file (xlsx or docx)"),
        (lambda path: write_archive(path, "zip"), "a zip archive"),
        (lambda path: write_archive(path, "tar"), "a tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_file_is_told_what_it_is(tmp_path, content, expected):
    path = tmp_path / "data.tsv"
    content(path) if callable(content) else write_file(path, content)
    with pytest.raises(ForxaError) as error_info:
        list(read_numbered_lines(path))
    assert str(error_info.value).startswith(f"{path}: the file is {expected}")
    assert "`encoding`" not in str(error_info.value)


def test_only_legacy_text_is_told_to_set_encoding(tmp_path):
    with pytest.raises(ForxaError, match=r"data:2: the line is not UTF-8 text; set its data set's `encoding`"):
        read_text(write_file(tmp_path / "data", "o\ncamiño\n".encode("latin-1")))
    for text in ("PAR1\tB-GENE\n", "BZh\tX\n", "PK\tX\n"):
        assert read_text(write_file(tmp_path / "data", text)) == text


@pytest.mark.parametrize("text", ["", "camiño\n" * 1000], ids=["empty", "text"])
def test_zstandard_round_trip(tmp_path, text):
    with write_text_atomically(tmp_path / "a.ZST") as file:
        file.write(text)
    assert (tmp_path / "a.ZST").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert read_text(tmp_path / "a.ZST") == text
