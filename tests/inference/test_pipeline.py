import itertools
import os
import random
import re
import threading
import unicodedata

import conllu
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools import Validator

from forxa import ForxaError, load
from forxa.formats import raw_text
from forxa.formats.reader import read_sentences
from forxa.formats.tokens import TokenSpan, build_running_text
from forxa.inference import segmentation
from forxa.inference.segmentation import segment_passages
from forxa.storage.model_directory import read_manifest
from forxa.tasks.segmentation.segmenter import Segmenter
from support import REPOSITORY, run_expecting_error, run_forxa, write_file

STORED_TAGGERS = REPOSITORY / "tests" / "storage" / "fixtures" / "format2"
TEXT = "dom Kika baba no vil Lulo. o mimi baba kun dodo.\n\ndom Sasa baba.\n"
FRAGMENTS = [
    *("dom", "Kika", "no", "kun", ".", ". ", " ", " ", "  ", "\n", "\r\n", "\r", "\n\n", "\r\n \r\n", "\t", "\xa0"),
    *("\u2028", "\u2029", "\x85", "\x0c", "\x1c", "\x1b", "\x07", "\u200b", "\u200d", "\xad", "\ufeff", "\ufffd"),
    *("_", "#", "|", "\\", "\\s", "\\u0041", "=", "SpaceAfter=No", "NoSpaceAfter=Yes", "# text = ", "1-2"),
    *("n\u0303", "\u0301", "\u0323", "\u0338", "\u212b", "\u1100\u1161", "\u11a8", "\u0958", "İ", "ß", "ก็", "語", "😀"),
]
EXPANSIONS = {"no": ("en", "o"), "kun": ("k", "un")}
ESCAPES = {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}


@pytest.fixture(scope="module")
def joint(generated, tmp_path_factory):
    """A tagger with a segmenter."""
    directory = tmp_path_factory.mktemp("pipeline") / "joint"
    flags = ["--train", generated / "small-train.conllu", "--epochs=1", "--segmenter-epochs=20"]
    run_forxa("finetune", "--encoder", STORED_TAGGERS / "encoder", "--task=joint", *flags, "--out", directory)
    return directory


@pytest.fixture(scope="module")
def tagger(joint):
    return load(joint)


@pytest.fixture
def rule_segmenter(monkeypatch):
    """Replace the predictions of any segmenter, so that a test does not depend on how well it was trained."""
    monkeypatch.setattr(Segmenter, "segment", lambda _, paragraphs: segment_at_full_stops(paragraphs))


def unescape(value):
    pattern = r"\\(u[0-9A-F]{4}|U[0-9A-F]{8}|.)"
    return re.sub(pattern, lambda match: ESCAPES.get(match[1]) or chr(int(match[1][1:], 16)), value)


def restore_text(output):
    parts, last_word_id = [], 0
    for line in output.split("\n"):
        if not line or line.startswith("#"):
            last_word_id = 0
            continue
        row = line.split("\t")
        if int(row[0].partition("-")[0]) > last_word_id:
            last_word_id = int(row[0].rpartition("-")[2])
            misc = {key: unescape(value) for key, _, value in (item.partition("=") for item in row[9].split("|"))}
            parts += [misc.get("SpacesBefore", ""), misc.get("OriginalForm") or misc.get("SpacesInToken") or row[1]]
            parts.append("" if "SpaceAfter" in misc else misc.get("SpacesAfter", " "))
    return "".join(parts)


@pytest.mark.parametrize("uses_rules", [False, True])
def test_output_is_valid_and_restores_any_text(tagger, tmp_path, request, uses_rules):
    validator = Validator(lang="ud", level=2, output=None)
    if uses_rules:
        request.getfixturevalue("rule_segmenter")

    @settings(max_examples=30)
    @given(st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8", min_codepoint=1), min_size=20))
    def check_text(fragments):
        text = "".join(fragments) + "a"
        path = write_file(tmp_path / "text", "\ufeff" + text)
        output, document = "".join(tagger.tag_file(path, "raw")), tagger(text)
        assert restore_text(output) == text
        state = validator.validate_files([str(write_file(tmp_path / "output.conllu", output))])
        assert state.passed(), list(map(str, state.error_tracker))
        assert len(read_sentences(tmp_path / "output.conllu")) == len(document.sentences)
        assert document.to_conllu() == output
        for item in (*document.sentences, *document.tokens):
            assert text[item.start_char : item.end_char] == item.text

    check_text()


def segment_at_full_stops(paragraphs):
    """A segmenter that needs no context. Tokens may hold whitespace, between digits."""
    pattern = re.compile(r"\d\s+\d|[^\s.,]+|\S")
    return [
        [
            [
                TokenSpan(*token.span(), EXPANSIONS.get(token[0], ()))
                for token in pattern.finditer(text, *sentence.span())
            ]
            for sentence in re.finditer(r"[^\s.][^.]*\.?|\.", text)
        ]
        for text in paragraphs
    ]


@pytest.mark.parametrize("seed", range(20))
def test_sentences_do_not_depend_on_blocks_or_passage_length(monkeypatch, seed):
    rng = random.Random(seed)
    separators = rng.choices([" ", "", "\r\n", "\r\n\r\n", "\n \t\n\n"], [20, 5, 5, seed % 3, seed % 2], k=300)
    text = " \n\n" + "".join(rng.choice(["abc de.", "f.", "gh\r\n1 2, i."]) + separator for separator in separators)

    def list_sentences(blocks):
        return [
            (
                [(sentence.passage.offset + start, sentence.passage.offset + end) for start, end, _ in sentence.tokens],
                sentence.passage.text[sentence.start : sentence.end],
                sentence.passage.is_paragraph_start and not sentence.start,
            )
            for sentence in segment_passages(raw_text.split_passages(blocks), segment_at_full_stops)
        ]

    expected = list_sentences([text])
    assert "".join(source for _, source, _ in expected) == text
    assert sum(is_start for *_, is_start in expected) == 1 + sum(item.count("\n") > 1 for item in separators[:-1])
    for module in (raw_text, segmentation):
        monkeypatch.setattr(module, "MAX_PASSAGE_LENGTH", 100)
    monkeypatch.setattr(segmentation, "RIGHT_CONTEXT_LENGTH", 10)
    monkeypatch.setattr(segmentation, "MAX_CARRIED_LENGTH", 50)
    cuts = [0, *sorted(rng.sample(range(len(text)), 200)), len(text)]
    assert list_sentences(text[start:end] for start, end in itertools.pairwise(cuts)) == expected


@pytest.mark.parametrize("unit", ["ab cd. ", "ab cd ", "a", "abc def ghi jkl\n\n"])
def test_endless_text_is_segmented_in_bounded_batches(unit):
    batch_lengths = []

    def segment(paragraphs):
        batch_lengths.append(sum(map(len, paragraphs)))
        return segment_at_full_stops(paragraphs)

    for _ in segment_passages(raw_text.split_passages(itertools.repeat(unit * 5000)), segment):
        if len(batch_lengths) == 4:
            break
    assert 0 < max(batch_lengths) <= 100_000


def test_whitespace_inside_token_is_recorded(tagger, rule_segmenter):
    output = tagger("1\xa0\n2 3 4.").to_conllu()
    assert [(word["form"], word["misc"]) for word in conllu.parse(output)[0]][:2] == [
        ("1 2", {"SpacesInToken": r"1\u00A0\n2"}),
        ("3 4", {"SpaceAfter": "No"}),
    ]


def test_plain_text_is_raw_by_default(joint, rule_segmenter, tmp_path, forxa):
    path = write_file(tmp_path / "text", TEXT)
    sentences = conllu.parse(forxa("tag", joint, path))
    assert [sentence.metadata for sentence in sentences] == [
        {"newpar": None, "sent_id": "1", "text": "dom Kika baba no vil Lulo."},
        {"sent_id": "2", "text": "o mimi baba kun dodo."},
        {"newpar": None, "sent_id": "3", "text": "dom Sasa baba."},
    ]
    assert [word["form"] for word in sentences[0]][3:] == ["no", "en", "o", "vil", "Lulo", "."]
    assert [sentence[-1]["form"] for sentence in conllu.parse(forxa("tag", joint, path, "--format=text"))] == [
        "dodo.",
        "baba.",
    ]


def test_treebank_is_tagged_from_its_running_text(joint, generated, tmp_path, forxa, forxa_json):
    gold_path = generated / "small-test.conllu"
    text_path = write_file(tmp_path / "text", build_running_text(read_sentences(gold_path)))
    output = forxa("tag", joint, gold_path, "--format=raw", "--blank", "--if-possible")
    assert output == forxa("tag", joint, text_path)
    scores = forxa_json("score", gold_path, write_file(tmp_path / "predicted", output), "--raw")
    assert min(scores["sentences"], scores["words"]) > 85
    assert "las" in scores
    assert not forxa("tag", STORED_TAGGERS / "joint", gold_path, "--format=raw", "--if-possible")
    assert not forxa("tag", joint, generated / "large-test.conllu", "--format=raw", "--if-possible")


@pytest.mark.parametrize("source", ["text", "small-test.conllu"])
def test_pipe_gives_the_same_output_as_file(tagger, generated, tmp_path, monkeypatch, source):
    path = write_file(tmp_path / "text", TEXT * 50) if source == "text" else generated / source
    expected = "".join(tagger.tag_file(path))
    monkeypatch.setattr(raw_text, "BLOCK_LENGTH", 1001)
    os.mkfifo(pipe_path := tmp_path / "pipe")
    threading.Thread(target=write_file, args=[pipe_path, path.read_bytes()], daemon=True).start()
    assert "".join(tagger.tag_file(pipe_path)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a.\n\nb \xf1.", "text:3: the line is not UTF-8"), (b"a." + b" " * 1_300_000, "consecutive whitespace")],
    ids=["encoding", "whitespace"],
)
def test_invalid_text_is_rejected(joint, tmp_path, content, message):
    assert message in run_expecting_error("tag", joint, write_file(tmp_path / "text", content))


def test_untokenized_text_needs_a_segmenter(tmp_path, forxa):
    command = ["tag", STORED_TAGGERS / "upos", write_file(tmp_path / "text", "Si\nVive na vila, preto do mar.\n")]
    assert "text:2: the text is not tokenized: punctuation is attached to words, as in 'vila,'" in run_expecting_error(
        *command
    )
    assert "needs a segmenter" in run_expecting_error(*command, "--format=raw")
    assert "has no segmenter" in run_expecting_error(*command, "--segmenter", STORED_TAGGERS / "joint")
    assert "vila," in forxa(*command, "--format=text")
    tagger = load(STORED_TAGGERS / "upos")
    with pytest.raises(ForxaError, match="segmenter=DIR"):
        tagger("Vive na vila, preto do mar.")
    sentences = tagger("Vive na vila .\r\n Si").sentences
    assert [(sentence.text, sentence.start_char) for sentence in sentences] == [("Vive na vila .", 0), ("Si", 17)]


def test_document_has_offsets_and_confidences(tagger, rule_segmenter):
    text = unicodedata.normalize("NFD", " dom Ñaña baba no vil kun.")
    [sentence] = tagger(text).sentences
    assert [word.form for word in sentence.words] == ["dom", "Ñaña", "baba", "en", "o", "vil", "k", "un", "."]
    assert [text[word.start_char : word.end_char] for word in sentence.words[3:8]] == ["no", "no", "vil", "k", "un"]
    assert sentence.tokens[3].words == sentence.words[3:5]
    assert [word.id for word in sentence.words] == list(range(1, 10))
    [expected] = tagger.tag([[word.form for word in sentence.words]])
    assert [(word.upos, word.head) for word in sentence.words] == [(word.upos, word.head) for word in expected]
    for word in sentence.words:
        assert word.confidences.keys() == {"lemma", "upos", "xpos", "feats", "head", "deprel"}
        assert all(0 < value <= 1 for value in word.confidences.values())


def test_documents_are_streamed_in_order(tagger, rule_segmenter):
    texts = [TEXT, "", " \n", "dom Kika baba.", TEXT]
    documents = list(itertools.islice(tagger.stream_documents(itertools.chain(texts, itertools.repeat(""))), 5))
    assert [document.to_conllu() for document in documents] == [tagger(text).to_conllu() for text in texts]
    assert [len(document.sentences) for document in documents] == [3, 0, 0, 1, 3]


def test_context_does_not_cross_documents(monkeypatch):
    tagger, texts = load(STORED_TAGGERS / "ner"), ["Iria vai a Lugo .", "Chove en Vigo ."]
    monkeypatch.setattr(tagger._model, "context_size", 8)
    monkeypatch.setitem(tagger._model.config, "length", 16)  # context needs positions beyond the window

    def list_confidences(documents):
        return [word.confidences["ner"] for document in documents for word in document.words]

    actual = list_confidences(tagger.stream_documents(texts))
    assert actual == list_confidences(map(tagger, texts))
    assert actual != pytest.approx(list_confidences([tagger("\n".join(texts))]), abs=1e-5)


def test_documented_example_runs(joint, capsys):
    page = (REPOSITORY / "docs" / "tagging.md").read_text(encoding="utf-8")
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1].replace('"tagger"', repr(str(joint))))
    assert "# sent_id = 1\n" in capsys.readouterr().out


@pytest.mark.parametrize(("text", "message"), [(["a"], "must be a str"), ("a\ud800", "surrogate")], ids=["list", "str"])
def test_invalid_document_is_rejected(tagger, text, message):
    with pytest.raises(ForxaError, match=message):
        tagger(text)


@pytest.mark.parametrize(
    ("rows", "expected_labels"),
    [("no\tS-X\nKika\tO\n", ["B-X", "E-X"]), ("en\tO\no\tS-X\nKika\tO\n", ["O", "S-X"])],
    ids=["whole", "split"],
)
def test_entity_tagger_sees_contractions_as_in_training(
    joint, encoder, rule_segmenter, tmp_path, forxa, rows, expected_labels
):
    train_path = write_file(tmp_path / "train.tsv", f"dom\tO\nKika\tO\nbaba\tO\n{rows}.\tO\n\n" * 8)
    flags = ["--task=ner", "--train", train_path, "--epochs=30", "--learning-rate=1e-3", "--out", tmp_path / "ner"]
    run_forxa("finetune", "--encoder", encoder, *flags)
    assert "kika" in read_manifest(tmp_path / "ner")["tagger"]["frequent_forms"]
    document = load(tmp_path / "ner", segmenter=joint)("dom Kika baba no Kika.")
    assert [word.ner for word in document.tokens[3].words] == expected_labels
    [entity] = document.entities
    assert (entity.text, entity.type, entity.start_char, entity.end_char) == ("no", "X", 14, 16)
    assert entity.confidence > 0.5
    text_path = write_file(tmp_path / "text", document.text)
    assert forxa("tag", tmp_path / "ner", text_path, "--segmenter", joint) == document.to_conllu()
