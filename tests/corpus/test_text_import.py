import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forxa.corpus.text_import import validate_text_source
from forxa.errors import ForxaError
from support import run_expecting_error, run_forxa, write_file

TEXTS = ["O muíño traballou ata o outono.", "A feira é o primeiro domingo."]
JSON_LINES = "".join(json.dumps({"id": "1", "text": text}) + "\n" for text in TEXTS).encode()
COLLECTION = {
    "texts/b.txt": TEXTS[1].encode(),
    "texts/a/1.JSONL.GZ": gzip.compress(json.dumps({"text": TEXTS[0]}).encode()),
    "texts/README.md": b"About these texts.",
    "texts/.git/config": b"[core]",
    "texts/._b.txt": b"\0\5\x16\7",
    "texts/cover.png": b"\x89PNG",
    "texts/empty.txt": b"",
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compress_zstandard(content):
    return pa.compress(content, "zstd", asbytes=True)


def make_parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def make_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar_file:
        for name, content in members.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            tar_file.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return buffer.getvalue()


def import_sources(*arguments):
    run_forxa("import-text", *arguments, "--out", "articles", "--statistics", "statistics")
    return [json.loads(line)["text"] for line in Path("articles").read_bytes().splitlines()]


def read_statistics():
    return json.loads(Path("statistics").read_bytes())


def write_collection():
    for name, content in COLLECTION.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_file(Path(name), content)


READABLE_FILES = {
    "a.JSONL": JSON_LINES,
    "a.jsonl.xz": lzma.compress(JSON_LINES),
    "frames.jsonl.zst": b"".join(map(compress_zstandard, JSON_LINES.splitlines(keepends=True))),
    "wiki_00": JSON_LINES,
    "concatenated.ndjson": b"".join(b"\xef\xbb\xbf" + line + b"\r\n\r\n" for line in JSON_LINES.splitlines()),
    "array.json": json.dumps([{"text": text} for text in TEXTS], indent=2).encode(),
    "a.Parquet": make_parquet(id=[1, 2, 3], text=[TEXTS[0], None, TEXTS[1]]),
    "dictionary.parquet": make_parquet(text=pa.array(TEXTS).dictionary_encode()),
    "a.tar": make_tar(COLLECTION),
    "a.tar.gz": gzip.compress(make_tar(COLLECTION)),
    "a.TBZ2": bz2.compress(make_tar(COLLECTION)),
    "a.tar.zst": compress_zstandard(make_tar(COLLECTION)),
    "a.ZIP": make_zip(COLLECTION | {"__MACOSX/texts/b.txt": b"\0"}),
    "nested.zip": make_zip({"2.parquet": make_parquet(text=TEXTS[1:]), "1.tar": make_tar({"a": TEXTS[0].encode()})}),
}


@pytest.mark.parametrize("filename", READABLE_FILES)
def test_every_format_gives_the_same_articles(filename):
    assert import_sources(write_file(Path(filename), READABLE_FILES[filename])) == TEXTS


@pytest.mark.parametrize("sources", [["texts"], ["texts/*"], ["**/*.*"], ["texts/a", "texts/[b].txt"]])
def test_directories_and_globs_are_read_in_name_order(sources):
    write_collection()
    assert import_sources(*sources) == TEXTS


def test_symbolic_link_cycle_is_read_once():
    write_collection()
    Path("texts/a/parent").symlink_to("..")
    assert import_sources("texts") == TEXTS


def test_skipped_files_are_counted_and_logged(caplog):
    write_collection()
    import_sources("texts")
    assert (read_statistics()["files"], read_statistics()["skipped_files"]) == (3, 1)
    assert "texts/cover.png" in caplog.text


def test_existing_output_inside_the_source_is_refused():
    write_collection()
    assert "would overwrite the input" in run_expecting_error("import-text", "texts", "--out", "texts/b.txt")


def test_text_is_normalized_and_keeps_joiners():
    joined_words = "نامه\u200c\u0627ی ශ්\u200dරී"
    path = write_file(Path("a.txt.gz"), gzip.compress(f"\ufeffa  b\r\n\r\ncamin\u0303o\n{joined_words}".encode()))
    assert import_sources(path) == [f"a b\ncamiño\n{joined_words}"]


def test_lone_surrogate_is_removed_and_counted():
    path = write_file(Path("a.jsonl"), '{"text": "ola \\ud83d mundo"}\n{"text": "\\ud83d\\ude00"}\n{"text": null}')
    assert import_sources(path) == ["ola mundo", "\U0001f600"]
    assert (read_statistics()["invalid_characters"], read_statistics()["empty_records"]) == (1, 1)


@pytest.mark.parametrize(("filename", "content"), [("a.jsonl", '{"body": "ola"}'), ("a.parquet", None)])
def test_field_selects_the_text(filename, content):
    path = write_file(Path(filename), content or make_parquet(body=["ola"]))
    assert import_sources(path, "--field=body") == ["ola"]
    assert "--field" in (message := run_expecting_error("import-text", path, "--out", "other"))
    assert message.endswith(" body")
    with pytest.raises(ForxaError, match="--field"):
        validate_text_source(filename)


@pytest.mark.parametrize(("max_words", "expected"), [(3, ["a b"]), (4, ["a b\nc d"]), (7, ["a b\nc d", "一二三四"])])
def test_word_cap_ends_at_a_paragraph(max_words, expected):
    texts = ["a b\nc d", "一二三四\n五六七八"]
    path = write_file(Path("a.jsonl"), "".join(json.dumps({"text": text}) + "\n" for text in texts) + "not read")
    assert import_sources(path, f"--max-words={max_words}") == expected
    assert read_statistics()["capped"]
    assert read_statistics()["words"] == max_words // 2 * 2


INVALID_FILES = {
    "a.gz": (gzip.compress(JSON_LINES)[:-9], "a.gz: the file is truncated"),
    "a.zst": (compress_zstandard(JSON_LINES)[:-3], "a.zst: the file is truncated"),
    "a.tgz": (gzip.compress(make_tar(COLLECTION))[:-20], "a.tgz: the file is truncated"),
    "between_members.tar": (make_tar({"a": b"a", "b": b"b"})[:1024], "between_members.tar: truncated"),
    "bad_header.tar": (make_tar({"a": b"a", "b": b"b"}).replace(b"./b", b"./c"), "bad_header.tar: truncated"),
    "inside_member.tar": (make_tar({"a": b"a" * 2000})[:1024], "inside_member.tar: truncated"),
    "a.zip": (make_zip(COLLECTION)[:-30], "a.zip: truncated"),
    "a.parquet": (make_parquet(text=TEXTS)[:-30], "a.parquet: truncated"),
    "numbers.parquet": (make_parquet(text=[1]), "expected strings in column 'text', got int64"),
    "member.zip": (make_zip({"a.jsonl": JSON_LINES + b"{"}), "member.zip::a.jsonl:3: invalid JSON"),
    "latin.tar": (make_tar({"a.txt": "muíño".encode("latin-1")}), "latin.tar::a.txt:1: the line is not UTF-8"),
    "deep.zip": (make_zip({"a.zip": make_zip({"b.zip": make_zip({"c.zip": make_zip({})})})}), "nested more than 3"),
    "array.json": (b'[\n\n{"text": "a"}\n{"text": "b"}]', "array.json:4: invalid JSON"),
    "list.jsonl": (b'{"text": ["a"]}', 'list.jsonl:1: expected a JSON object with a string under "text"'),
    "page.html": (b"<p>ola</p>", ".html is not plain text"),
    "blank.txt": (b"\n \n", "has no text"),
}


@pytest.mark.parametrize("filename", INVALID_FILES)
def test_invalid_source_is_reported_without_output(filename):
    content, expected = INVALID_FILES[filename]
    assert expected in run_expecting_error("import-text", write_file(Path(filename), content), "--out", "articles")
    assert not Path("articles").exists()


def test_glob_without_matches_is_reported():
    assert "*.txt: the directory or glob has no file" in run_expecting_error("import-text", "*.txt", "--out", "a")


def test_finewiki_keeps_prose_without_markdown():
    markdown = (
        "# Círculo\nO círculo é plano. A área é ${\\displaystyle \\pi r^{2}}$ sempre. Ten centro.\n## Datos\n"
        "| Raio | Área |\n| --- | --- |\n- Un arco é parte del.\n```\nx = 1\n```\n#1 é un disco."
    )
    path = write_file(Path("a.parquet"), make_parquet(text=[markdown], wikiname=["glwiki"], page_id=[1]))
    assert import_sources(path) == ["O círculo é plano. Ten centro.\nUn arco é parte del.\n#1 é un disco."]


def test_search_index_keeps_only_articles():
    pages = [
        {"namespace": 0, "text": TEXTS[0] + " Vale x {\\displaystyle x} metros.", "source_text": "[[muíño]]"},
        {"namespace": 0, "title": "A redirect"},
        {"namespace": 100, "text": "A portal."},
        {"namespace": 0, "text": TEXTS[1]},
    ]
    lines = "".join(f'{{"index": {{"_id": "1"}}}}\n{json.dumps(page)}\n' for page in pages)
    assert import_sources(write_file(Path("glwiki_content.json.bz2"), bz2.compress(lines.encode()))) == TEXTS
