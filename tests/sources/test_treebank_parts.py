import hashlib

import pytest

from forxa.sources.treebank_parts import get_listing_url
from forxa.sources.urls import get_mirror_path
from support import make_conllu, run_expecting_error, write_file

PARTS = {f"de_hdt-ud-train-{part}.conllu": make_conllu((part, "X", 0, "root")) for part in ("a-1", "a-2", "b-1")}
TEST_SET = {"de_hdt-ud-test.conllu": make_conllu(("test", "X", 0, "root"))}


def write_files(directory, text_by_filename):
    directory.mkdir(parents=True)
    for filename, text in text_by_filename.items():
        write_file(directory / filename, text.removesuffix("\n"))  # with no final blank line


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_parts_are_concatenated_in_order(server, tmp_path, forxa_json, is_mirrored):
    url, expected = f"{server.url}/r2.14/de_hdt-ud-train.conllu", "".join(PARTS.values())
    mirror_directory = (tmp_path / get_mirror_path(url)).parent
    write_files(mirror_directory if is_mirrored else server.directory / "r2.14", PARTS | TEST_SET)
    checksum = hashlib.sha256(expected.encode()).hexdigest()
    record = forxa_json("download", url, "--mirror", tmp_path, "--sha256", checksum, "--out", tmp_path / "train")
    assert (tmp_path / "train").read_text() == expected
    assert list(record["parts"]) == list(PARTS) and record["address"] == url
    assert bool(server.requests) != is_mirrored


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("test-only/de_hdt-ud-train.conllu", "has no training set, only de_hdt-ud-test.conllu"),
        ("parts/xx_hdt-ud-train.conllu", "has no xx_hdt-ud-train.conllu, only de_hdt-ud-train-a-1.conllu"),
        ("absent/de_hdt-ud-train.conllu", "no such treebank or release"),
    ],
)
def test_missing_training_set_error_names_the_cause(server, tmp_path, path, expected):
    write_files(server.directory / "test-only", TEST_SET)
    write_files(server.directory / "parts", PARTS)
    assert expected in run_expecting_error("download", f"{server.url}/{path}", "--out", tmp_path / "train")
    assert not (tmp_path / "train").exists()


def test_github_directory_is_listed_through_its_api():
    url = get_listing_url("https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-PDT/r2.14/")
    assert url == "https://api.github.com/repos/UniversalDependencies/UD_Czech-PDT/contents?ref=r2.14"
