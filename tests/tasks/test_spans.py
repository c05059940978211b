from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.scheme import BILOU, IOB2, IOBES, Tokens

from forxa.storage.model_directory import read_manifest
from forxa.tasks.spans import SpanDecoder
from support import make_columns, run_forxa, write_file

LABELS_BY_SCHEME = {
    IOB2: ["O", "B-A", "I-A", "B-B-C", "I-B-C"],
    IOBES: ["O", "B-A", "I-A", "E-A", "S-A", "S-B"],
    BILOU: ["O", "B-A", "I-A", "L-A", "U-A", "U-B"],
}


def is_valid_sequence(labels, scheme):
    """Return whether seqeval assigns every label other than O to an entity."""
    return sum(span.end - span.start for span in Tokens(labels, scheme).entities) == len(labels) - labels.count("O")


@given(st.sampled_from([*LABELS_BY_SCHEME]), st.integers(1, 3), st.integers(0, 10**6))
def test_decoder_matches_exhaustive_search_of_valid_sequences(scheme, word_count, seed):
    labels = LABELS_BY_SCHEME[scheme]
    logits = np.random.default_rng(seed).normal(size=(word_count, len(labels)))
    paths = product(range(len(labels)), repeat=word_count)
    valid_paths = [path for path in paths if is_valid_sequence([labels[index] for index in path], scheme)]
    expected = max(valid_paths, key=lambda path: logits[range(word_count), path].sum())
    assert tuple(SpanDecoder(labels)(logits)) == expected


def test_decoder_closes_bmes_spans():
    logits = np.array([[0, 3, 0, 1], [0, 0, 3, 0], [0, 3, 0, 1]]) * 1.0
    assert SpanDecoder(["B-A", "M-A", "E-A", "S-A"])(logits).tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("labels", "flags", "is_constrained"),
    [("B-A I-A O B-A O I-A", [], True), ("I-A I-A O I-A B-A", [], False), ("B-A I-A", ["--decoding=words"], False)],
    ids=["IOB2 with one invalid label", "IOB1", "word decoding"],
)
def test_decoding_is_constrained_only_for_data_with_begin_tags(encoder, tmp_path, labels, flags, is_constrained):
    train_path, tagger_directory = write_file(tmp_path / "train", make_columns(labels)), tmp_path / "ner"
    command = ["finetune", "--encoder", encoder, "--task=ner", "--train", train_path, "--epochs=1"]
    run_forxa(*command, *flags, "--out", tagger_directory)
    assert read_manifest(tagger_directory)["tagger"]["spans"] == is_constrained

    input_path = write_file(tmp_path / "words", "o\nkas\ndom\nKika\nw1\nw5\n\n" * 2 + "w1\nw1\n")
    run_forxa("tag", tagger_directory, input_path, "--out", tmp_path / "predicted")
    blocks = (tmp_path / "predicted").read_text(encoding="utf-8").strip().split("\n\n")
    assert not is_constrained or all(is_valid_sequence(block.split()[1::2], IOB2) for block in blocks)
