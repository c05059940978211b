import bz2
import gzip
import lzma

import conllu
import pytest

from forxa.errors import ForxaError
from forxa.formats.reader import MAX_SENTENCE_LENGTH, read_sentences
from support import FILE_VARIANTS, make_conllu, require_treegal, write_file

TREEBANK = "# text = está\n" + make_conllu(("Camiño", "NOUN", 2, "nsubj"), ("está", "VERB", 0, "root")) * 2
COLUMNS = "Camiño\tB-LOC\n#\tO\n\n1\tO\nestá\tO\n\n"


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize("text", [TREEBANK, COLUMNS], ids=["treebank", "columns"])
def test_whitespace_and_unicode_variants_parse_identically(tmp_path, text, variant):
    def parse_columns(content):
        sentences = read_sentences(write_file(tmp_path / "file.txt", content))
        return [[sentence.get_column(name) for name in ("form", "upos", "head")] for sentence in sentences]

    assert parse_columns(FILE_VARIANTS[variant](text)) == parse_columns(text)
    assert parse_columns(text)[0][0][0] == "Camiño"


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("a.conllu", "1\tonly\tthree\n", r"a.conllu:1: .*10 columns"),
        ("a.conllu", TREEBANK.replace("\n\n", "\n"), r"a.conllu:4: .*blank line missing"),
        ("a.conllu", TREEBANK.replace("\n2\t", "\nx\t"), r"a.conllu:3: the ID is 'x'"),
        ("a.conllu", TREEBANK.replace("VERB", ""), r"a.conllu:3: column 4 is empty"),
        ("a.tsv", "a\tO\nb\n", r"a.tsv:2: .*1 column"),
        ("a.tsv", "a\tO\n\nañ\tO\n".encode("latin-1"), r"a.tsv:3: .*not UTF-8"),
        ("a.tsv", COLUMNS.encode("utf-16"), r"a.tsv: the file is UTF-16 text, not UTF-8"),
        ("a.tsv", "\n\n", "no sentences"),
    ],
)
def test_parse_error_reports_file_and_line(tmp_path, filename, content, message):
    with pytest.raises(ForxaError, match=message):
        read_sentences(write_file(tmp_path / filename, content))


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_reader_accepts_compression_extra_columns_and_document_markers(tmp_path, suffix, compress):
    text = "-DOCSTART- -X- O\n\n" + COLUMNS.replace("\t", " NP ")
    sentences = read_sentences(write_file(tmp_path / f"a.txt.{suffix}", compress(text.encode())))
    assert [sentence.get_column("form") + sentence.get_column("ner") for sentence in sentences] == [
        ["Camiño", "#", "B-LOC", "O"],
        ["1", "está", "O", "O"],
    ]


def test_sentence_over_max_length_is_rejected(tmp_path):
    with pytest.raises(ForxaError, match="blank lines"):
        read_sentences(write_file(tmp_path / "a.tsv", "a\tO\n" * (MAX_SENTENCE_LENGTH + 1)))


def test_treegal_matches_conllu_library_and_round_trips():
    path = require_treegal("test")
    text, sentences = path.read_text(encoding="utf-8"), read_sentences(path)
    assert "".join(sentence.serialize() for sentence in sentences) == text
    expected = [
        [(token["form"], token["head"]) for token in tokens if isinstance(token["id"], int)]
        for tokens in conllu.parse(text)
    ]
    actual = [list(zip(sentence.get_column("form"), sentence.get_heads(), strict=True)) for sentence in sentences]
    assert actual == expected
