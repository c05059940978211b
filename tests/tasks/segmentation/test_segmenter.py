"""The treebank is generated: "nos" is a contraction before a noun and a pronoun before a verb, and verbs take "se"."""

import logging
import random
import re
import shutil
import signal
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forxa.finetune import segmenter_training
from forxa.inference.loading import load_task_model
from forxa.storage.model_directory import has_segmenter
from forxa.tasks.segmentation.decoding import MAX_SENTENCE_TOKENS, SENTENCE_END, WINDOW_SIZE
from forxa.tasks.segmentation.segmenter import Segmenter
from support import make_hardware, run_expecting_error, run_forxa, write_file

NOUNS = ["libros", "campos", "montes", "ríos", "barcos"]
VERBS = ["trata", "pasa", "bota", "mira", "toca", "remata", "leva", "cita", "nota", "saca", "pinta", "canta"]
UNSEEN_VERB = "retoca"


def generate_sentence(rng):
    """Return (form, [(word, UPOS)]) for each token."""
    verb, noun = rng.choice(VERBS), rng.choice(NOUNS)
    tokens = [(name := rng.choice(["Ana", "Brais", "Sr. Paz"]), [(name, "PROPN")])]
    tokens += rng.choice([[("nos", [("nos", "PRON")])], []])
    tokens += [rng.choice([(verb, [(verb, "VERB")]), (verb + "se", [(verb, "VERB"), ("se", "PRON")])])]
    tokens += [("nos", [("en", "ADP"), ("os", "DET")]), (noun, [(noun, "NOUN")])]
    return [*tokens, (mark := rng.choice(".?"), [(mark, "PUNCT")])]


def write_treebank(path, has_spacing=True, has_final_punctuation=True):
    rng, lines = random.Random(0), []
    for tokens in (generate_sentence(rng) for _ in range(120)):
        word_id = 0
        if not has_final_punctuation:
            tokens[-1] = ("ka", [("ka", "PART")])
        for index, (form, words) in enumerate(tokens):
            if len(words) > 1:
                lines.append("\t".join([f"{word_id + 1}-{word_id + len(words)}", form, *"_" * 8]))
            for word, upos in words:
                word_id += 1
                misc = "SpaceAfter=No" if has_spacing and index == len(tokens) - 2 else "_"
                lines.append("\t".join([str(word_id), word, "_", upos, *"_" * 5, misc]))
        lines.append("")
    return write_file(path, "\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def command(encoder, tmp_path_factory):
    treebank = write_treebank(tmp_path_factory.mktemp("segmenter") / "train.conllu")
    return ["finetune", "--encoder", encoder, "--task=joint", "--train", treebank, "--epochs=1", "--precision=fp32"]


@pytest.fixture(scope="module")
def directory(command, tmp_path_factory):
    run_forxa(*command, "--segmenter-epochs=12", "--out", directory := tmp_path_factory.mktemp("segmenter") / "tagger")
    return directory


@pytest.fixture(scope="module")
def segmenter(directory):
    return Segmenter.from_directory(directory, load_task_model(directory, make_hardware()))


def split_words(segmenter, text):
    [sentences] = segmenter.segment([text])
    return ["|".join("+".join(words) or text[start:end] for start, end, words in tokens) for tokens in sentences]


def test_expansion_depends_on_context_and_reaches_unseen_forms(segmenter):
    text = f"Ana nos mira nos libros. Sr. Paz {UNSEEN_VERB}se nos campos?"
    assert split_words(segmenter, text) == ["Ana|nos|mira|en+os|libros|.", f"Sr. Paz|{UNSEEN_VERB}+se|en+os|campos|?"]


def test_normalization_form_and_whitespace_do_not_change_the_segmentation(segmenter):
    text = "Brais pasase nos ríos. Ana nos leva nos ríos."
    variant = "\t" + unicodedata.normalize("NFD", text).replace(" ", " \r\n\u00a0")
    actual = [unicodedata.normalize("NFC", sentence) for sentence in split_words(segmenter, variant)]
    assert actual == split_words(segmenter, text) == ["Brais|pasa+se|en+os|ríos|.", "Ana|nos|leva|en+os|ríos|."]


def test_a_text_of_many_windows_is_segmented_like_its_sentences(segmenter):
    sentence = "Ana nos mira nos libros. "
    assert split_words(segmenter, sentence * 600) == split_words(segmenter, sentence) * 600


def test_predictions_do_not_depend_on_the_batch(segmenter):
    text = "Ana nos mira nos libros."
    [alone], [_, batched] = segmenter.predict_texts([text]), segmenter.predict_texts(["a b" * WINDOW_SIZE, text])
    np.testing.assert_allclose(alone[:, : SENTENCE_END + 1], batched[:, : SENTENCE_END + 1], atol=1e-3)


PIECES = st.sampled_from(["nos", "se", " ", "\n", ".", "e\u0301", "\u0344", "\u1112\u1161", "\x1c", "\x00", "İ", "😀"])


@given(st.lists(st.lists(PIECES | st.characters(codec="utf-8"), max_size=30).map("".join), max_size=3), st.booleans())
def test_tokens_partition_any_text(segmenter, paragraphs, has_spaces_in_tokens):
    segmented = replace(segmenter, has_spaces_in_tokens=has_spaces_in_tokens).segment(paragraphs)
    for text, sentences in zip(paragraphs, segmented, strict=True):
        forms = [text[token.start : token.end] for tokens in sentences for token in tokens]
        assert "".join("".join(forms).split()) == "".join(text.split())
        assert all(sentences) and all(form and form == form.strip() for form in forms)
        assert has_spaces_in_tokens or all(len(form.split()) == 1 for form in forms)


def test_sentence_length_is_bounded(segmenter):
    [sentences] = segmenter.segment(["mira " * (2 * MAX_SENTENCE_TOKENS + 5)])
    assert max(map(len, sentences)) <= MAX_SENTENCE_TOKENS
    assert sum(map(len, sentences)) == 2 * MAX_SENTENCE_TOKENS + 5


def test_final_punctuation_of_the_treebank_is_stored(segmenter, command, tmp_path):
    treebank = write_treebank(tmp_path / "train.conllu", has_final_punctuation=False)
    run_forxa(*command, "--train", treebank, "--segmenter-epochs=4", "--out", directory := tmp_path / "tagger")
    unpunctuated = Segmenter.from_directory(directory, load_task_model(directory, make_hardware()))
    assert (segmenter.has_final_punctuation, unpunctuated.has_final_punctuation) == (True, False)
    sentences = split_words(unpunctuated, "Ana nos mira nos libroska Brais pasa nos barcoska " * 20)
    assert [sentence.split("|")[0] for sentence in sentences] == ["Ana", "Brais"] * 20


def test_a_tokenized_treebank_gives_no_segmenter(command, tmp_path):
    treebank = write_treebank(tmp_path / "train.conllu", has_spacing=False)
    run_forxa(*command, "--train", treebank, "--out", tmp_path / "tagger")
    assert not has_segmenter(tmp_path / "tagger")


def test_interrupted_segmenter_training_resumes_to_the_same_weights(command, tmp_path, monkeypatch, caplog):
    arguments = [*command, "--segmenter-epochs=1", "--out", tmp_path / "tagger"]
    run_forxa(*arguments)
    expected = (tmp_path / "tagger" / "segmenter.safetensors").read_bytes()
    shutil.rmtree(tmp_path / "tagger")
    drop_features = segmenter_training.drop_features
    with monkeypatch.context() as patch:
        patch.setattr(
            segmenter_training,
            "drop_features",
            lambda *args: signal.raise_signal(signal.SIGTERM) or drop_features(*args),
        )
        assert "segmenter: stop requested, saved at step 1" in run_expecting_error(*arguments)
    with caplog.at_level(logging.INFO, "forxa"):
        run_forxa(*arguments)
    assert re.findall(r"(segmenter)?: resuming at step", caplog.text) == ["", "segmenter"]
    assert (tmp_path / "tagger" / "segmenter.safetensors").read_bytes() == expected
    assert [path.name for path in tmp_path.iterdir()] == ["tagger"]
