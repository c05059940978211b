import gzip
import io
import json
import random
import tarfile
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hub_server import COMMIT, configure_hub_client, serve_hub
from support import run_expecting_error, run_forxa

SOURCE = "hf://datasets/owner/web"


def make_parquet(texts, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"text": texts, "html": texts}), buffer, **options)
    return buffer.getvalue()


def make_tar(name, content):
    buffer, entry = io.BytesIO(), tarfile.TarInfo(name)
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar_file:
        tar_file.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


FILES = {
    "README.md": b"A card.",
    ".gitattributes": b"*.parquet filter=lfs",
    "data/gl/train/1.parquet": make_parquet(["dous"]),
    "data/gl/train/0.parquet": make_parquet(["un"]),
    "data/gl/test/0.jsonl.gz": gzip.compress(b'{"text": "cero"}\n'),
    "data/pt/0.tar.gz": make_tar("a.txt", b"quatro"),
}


@pytest.fixture
def start_hub(monkeypatch):
    def start_server(files, **options):
        hub = stack.enter_context(serve_hub({"owner/web": files}, **options))
        configure_hub_client(monkeypatch, hub)
        return hub

    with ExitStack() as stack:
        yield start_server


def import_source(directory, *arguments):
    run_forxa("import-text", *arguments, "--out", directory / "a.jsonl", "--statistics", directory / "s.json")
    texts = [json.loads(line)["text"] for line in (directory / "a.jsonl").read_text().splitlines()]
    return texts, json.loads((directory / "s.json").read_text())


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/data/gl/train/*.parquet", ["un", "dous"]),
        (f"@{COMMIT}/data/gl/train/1.parquet", ["dous"]),
        ("@main/data/gl/", ["cero", "un", "dous"]),
        ("/data/*/train", ["un", "dous"]),
        ("/**/0.*", ["cero", "un", "quatro"]),
        ("", ["cero", "un", "dous", "quatro"]),
    ],
)
def test_files_are_read_in_name_order_at_one_commit(tmp_path, start_hub, path, expected):
    hub = start_hub(FILES)
    texts, statistics = import_source(tmp_path, SOURCE + path)
    assert texts == expected
    assert statistics["revisions"] == {"owner/web": COMMIT}
    assert all(f"/resolve/{COMMIT}/" in path for path, _ in hub.requests if "/resolve/" in path)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_word_cap_downloads_only_the_start_of_the_first_file(tmp_path, start_hub, suffix):
    rng = random.Random(0)
    texts = [f"{rng.randbytes(500).hex()} fin" for _ in range(10_000)]
    json_lines = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    content = make_parquet(texts, use_dictionary=False) if suffix == "parquet" else json_lines
    hub = start_hub({f"0.{suffix}": content, f"1.{suffix}": content})
    assert import_source(tmp_path, SOURCE, "--max-words=100")[0] == texts[:50]
    assert list(hub.sent_bytes) == [f"0.{suffix}"]
    assert hub.sent_bytes[f"0.{suffix}"] < len(content) / 8


def test_token_is_not_sent_to_the_host_of_a_redirect(tmp_path, start_hub):
    cdn = start_hub(FILES)
    hub = start_hub(FILES, redirect_url=cdn.url)
    assert import_source(tmp_path, f"{SOURCE}/data/gl/train")[0] == ["un", "dous"]
    assert {token for _, token in hub.requests} == {"Bearer hf_test"}
    assert {token for _, token in cdn.requests} == {None}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("hf://datasets/owner/missing/data", "Repository Not Found"),
        (f"{SOURCE}@missing/data", "Revision Not Found"),
        (f"{SOURCE}/data/eu/*.parquet", "no file of the data set matches"),
        (f"{SOURCE}/data/eu", "no file of the data set matches"),
        ("hf://owner/web/data", "expected hf://datasets/OWNER/NAME"),
    ],
)
def test_missing_source_is_reported(tmp_path, start_hub, source, expected):
    start_hub(FILES)
    message = run_expecting_error("import-text", source, "--out", tmp_path / "a.jsonl")
    assert source in message
    assert expected in message


@pytest.mark.parametrize("path", ["gl/train", "gl/test", "pt"])
def test_refused_download_is_not_reported_as_corruption(tmp_path, start_hub, path):
    start_hub(FILES).file_status = 403
    message = run_expecting_error("import-text", f"{SOURCE}/data/{path}", "--out", tmp_path / "a.jsonl")
    assert "403" in message
    assert "HF_TOKEN" in message
    assert not list(tmp_path.iterdir())
