import subprocess
import sys
from itertools import islice, repeat

import conllu
import pytest

from forxa import ForxaError, load
from forxa.formats.reader import read_sentences
from support import run_expecting_error, write_file

TEXT = "dom Kika ve un camiño .\n1 de cada 10 kas non son de aquí .\nSi\n"


@pytest.mark.parametrize("task", ["upos", "parse", "ner", "joint"])
def test_api_and_cli_give_same_output_for_text(taggers, tmp_path, forxa, task):
    text_path = write_file(tmp_path / "text", TEXT)
    cli_output, tagger = forxa("tag", taggers / task, text_path), load(taggers / task)
    assert "".join(tagger.tag_file(text_path)) == cli_output
    for words, sentence in zip(tagger.tag(TEXT.splitlines()), conllu.parse(cli_output), strict=True):
        assert [word.form for word in words] == sentence.metadata["text"].split()
        expected = [(word["upos"], word["head"], (word["misc"] or {}).get("NER")) for word in sentence]
        assert [(word.upos or "_", word.head, word.ner) for word in words] == expected


def test_bom_crlf_and_extra_whitespace_do_not_change_output(taggers, tmp_path, forxa):
    expected = forxa("tag", taggers / "joint", write_file(tmp_path / "plain", TEXT))
    variant_text = "\ufeff" + TEXT.replace(" ", "  ").replace("\n", " \t\r\n").rstrip()
    assert forxa("tag", taggers / "joint", write_file(tmp_path / "variant", variant_text)) == expected


@pytest.mark.parametrize("filename", ["large-test.conllu", "ner-test.tsv"])
def test_space_separated_columns_are_not_detected_as_text(taggers, generated, tmp_path, forxa, filename):
    spaced_path = write_file(tmp_path / "spaced", (generated / filename).read_bytes().replace(b"\t", b" "))
    assert forxa("tag", taggers / "ner", spaced_path) == forxa("tag", taggers / "ner", generated / filename)


def test_ambiguous_input_requires_explicit_format(taggers, tmp_path, forxa):
    command = ["tag", taggers / "upos", write_file(tmp_path / "ambiguous", "dom Kika\nun kas\n")]
    assert "sentences or columns" in run_expecting_error(*command)
    assert len(conllu.parse(forxa(*command, "--format=text"))) == 2
    assert forxa(*command, "--format=columns").split()[::2] == ["dom", "un"]


@pytest.mark.slow
def test_tag_reads_standard_input(taggers, tmp_path):
    command = [sys.executable, "-m", "forxa", "tag", taggers / "joint"]
    output = subprocess.run(command, input=b"dom Kika .", capture_output=True, check=True).stdout
    sentences = read_sentences(write_file(tmp_path / "predicted", output))
    assert [sentence.get_column("upos") for sentence in sentences] == [["NOUN", "PROPN", "PUNCT"]]


def test_tag_streams_sentences_and_preserves_forms(taggers):
    tagger, forms = load(str(taggers / "joint"), device="cpu"), ["1 000", "camin\u0303o", ""]
    assert [[word.form for word in words] for words in tagger.tag([[], forms, ""])] == [[], forms, []]
    assert len([*islice(tagger.tag(repeat("Si")), 3)]) == 3


def test_tag_rejects_single_string(taggers):
    tagger = load(taggers / "joint")
    with pytest.raises(ForxaError, match="in a list"):
        tagger.tag("dom Kika")


def test_load_rejects_unknown_runtime_setting(taggers):
    with pytest.raises(ForxaError, match="devise: unknown key"):
        load(taggers / "joint", devise="cpu")
