import subprocess
import sys
from pathlib import Path

import pytest
import torch
from udtools import udeval

from forxa.formats.reader import read_sentences
from forxa.inference.loading import load_task_model
from forxa.tasks.base import TrainingSet
from support import is_tree, make_hardware, run_expecting_error, run_forxa, write_file


def test_every_column_is_learned_and_las_matches_official_scorer(taggers, generated, tmp_path, forxa_json):
    gold_path, predicted_path = generated / "large-test.conllu", tmp_path / "predicted"
    run_forxa("tag", taggers / "joint", gold_path, "--blank", "--out", predicted_path)
    scores = forxa_json("score", gold_path, predicted_path)
    assert set(scores) == {"upos", "xpos", "feats", "lemma", "uas", "las"}
    assert min(scores.values()) > 90
    official_scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path)))
    assert scores["las"] == pytest.approx(100 * official_scores["LAS"].f1)


@pytest.mark.slow
def test_output_for_text_input_passes_ud_validation_level_2(taggers, tmp_path):
    text_path = write_file(tmp_path / "text", "dom Kika bebe un kas .\nSi\n1 # _ de un 0 , x\n" + "o kas e " * 700)
    predicted_path = tmp_path / "predicted.conllu"
    run_forxa("tag", taggers / "joint", text_path, "--out", predicted_path)
    sentences = read_sentences(predicted_path)
    assert [len(sentence) for sentence in sentences] == [6, 1, 8, 2100]
    assert all(is_tree(sentence.get_heads()) for sentence in sentences[:3])
    command = [Path(sys.executable).with_name("udvalidate"), "--lang=ud", "--level=2", predicted_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_sentence_loss_is_independent_of_batch(taggers, generated):
    tagger = load_task_model(taggers / "joint", make_hardware())
    tagger.config["length"] = 12  # splits a sentence into several windows
    sentences = read_sentences(generated / "small-test.conllu")[:9]
    train_set = TrainingSet(sentences, tagger.extract_labels("joint", sentences), tagger.config)
    window_groups = tagger.group_windows(tagger.build_training_examples(train_set))
    assert len(window_groups) == 9
    assert max(map(len, window_groups)) > 1
    with torch.no_grad():
        [batch_loss] = map(tagger, tagger.build_micro_batches(window_groups))
        sentence_losses = [tagger(*tagger.build_micro_batches([group])).item() for group in window_groups]
    assert batch_loss.item() == pytest.approx(sum(sentence_losses), rel=1e-4)


@pytest.mark.parametrize(
    ("empty_columns", "precision"),
    [(["xpos", "lemma"], "bf16"), (["head", "deprel", "feats"], "fp32")],
    ids=["tags", "tree"],
)
def test_unannotated_columns_are_not_predicted(encoder, generated, tmp_path, empty_columns, precision):
    sentences = read_sentences(generated / "small-train.conllu")[:16]
    for column in empty_columns:
        sentences = [sentence.replace_column(column, ["_"] * len(sentence)) for sentence in sentences]
    train_path = write_file(tmp_path / "train", "".join(sentence.serialize() for sentence in sentences))
    tagger_directory = tmp_path / "joint"
    dev_path = write_file(tmp_path / "dev", "".join(sentence.serialize() for sentence in sentences[:8]))
    flags = ["--train", train_path, "--dev", dev_path, "--epochs=1", "--precision", precision]
    run_forxa("finetune", "--encoder", encoder, "--task=joint", *flags, "--out", tagger_directory)
    predicted_columns = load_task_model(tagger_directory, make_hardware()).get_predicted_columns()
    assert set(predicted_columns) == {"upos", "xpos", "feats", "lemma", "head", "deprel"} - set(empty_columns)

    gold_path, predicted_path = generated / "small-test.conllu", tmp_path / "predicted"
    run_forxa("tag", tagger_directory, gold_path, "--precision", precision, "--out", predicted_path)
    for gold, predicted in zip(read_sentences(gold_path), read_sentences(predicted_path), strict=True):
        assert all(gold.get_column(column) == predicted.get_column(column) for column in empty_columns)


def test_sentence_above_word_limit_is_rejected(taggers, tmp_path):
    message = run_expecting_error("tag", taggers / "joint", write_file(tmp_path / "text", "o kas\n" + "o " * 5001))
    assert "text:2: this sentence has more than the 5,000 words" in message


def test_column_file_is_rejected_for_training(encoder, generated, tmp_path):
    flags = ["--train", generated / "pos-train.tsv", "--out", tmp_path / "output"]
    assert "needs CoNLL-U" in run_expecting_error("finetune", "--encoder", encoder, "--task=joint", *flags)
