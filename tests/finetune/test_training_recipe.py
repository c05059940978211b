"""Word masking, auxiliary data, the layer mix, sentence context and the size-dependent epoch count."""

import sys

import numpy as np
import pytest
import torch

from forxa.cli.options import load_finetune_defaults
from forxa.errors import ForxaError
from forxa.files import compute_sha256
from forxa.finetune.sampling import StepSampler, get_mask_id
from forxa.formats.reader import read_sentences
from forxa.settings import FinetuneSettings
from forxa.storage.model_directory import read_manifest
from forxa.tasks.joint import JointTagger
from forxa.tasks.losses import IGNORE_INDEX
from forxa.training.trainer import Trainer
from support import make_conllu, make_hardware, run_expecting_error, run_forxa, write_file


def make_settings(**overrides):
    return FinetuneSettings.from_dict(load_finetune_defaults("joint") | overrides)


def write_sentences(path, sentences):
    return write_file(path, "".join(sentence.serialize() for sentence in sentences))


@pytest.fixture(scope="module")
def sentences(generated):
    return read_sentences(generated / "small-train.conllu")[:40]


@pytest.fixture
def build_tagger(encoder, sentences):
    def build_tagger_and_examples(settings):
        train_set = JointTagger.prepare_training_set("joint", sentences, [], settings)
        tagger = JointTagger(encoder, make_hardware(), train_set.config)
        return tagger, tagger.build_training_examples(train_set)

    return build_tagger_and_examples


@pytest.mark.parametrize(("example_count", "expected"), [(10, 80), (1000, 40), (4000, 20), (100_000, 4), (10**9, 1)])
def test_epoch_count_follows_training_set_size_unless_explicit(example_count, expected):
    assert make_settings(epochs=0, reference_epochs=40).get_epoch_count(example_count) == expected
    assert make_settings(epochs=7, reference_epochs=40).get_epoch_count(example_count) == 7


@pytest.mark.parametrize(("probability", "is_deterministic"), [(0, True), (0.33, False)])
def test_biaffine_dropout_reaches_the_parser(build_tagger, probability, is_deterministic):
    tagger, _ = build_tagger(make_settings(biaffine_dropout=probability))
    hidden_states = torch.ones(5, tagger.metadata.hidden_size)
    first, second = (tagger.classifier["deprel"].train()(hidden_states, [5])[1] for _ in range(2))
    assert torch.equal(first, second) == is_deterministic


def test_zero_epochs_need_reference_epochs():
    with pytest.raises(ForxaError, match="epochs must be greater than 0"):
        make_settings(epochs=0, reference_epochs=0)


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_masking_replaces_whole_words_and_ignores_their_lemmas(build_tagger, pooling):
    tagger, examples = build_tagger(make_settings(pooling=pooling))
    mask_id, generator, flags = get_mask_id(tagger), np.random.default_rng(0), []
    assert tagger.vocabulary.tokenizer.id_to_token(mask_id) == "[MASK]"
    for example in examples:
        masked = tagger.mask_words(example, 0.3, mask_id, generator)
        is_masked = masked.ids[example.output_positions] == mask_id
        subword_flags = np.repeat(is_masked, np.diff([*example.output_positions, len(example.ids) - 1]))
        assert masked.ids.tolist() == np.where([False, *subword_flags, False], mask_id, example.ids).tolist()
        expected_targets = example.targets.copy()
        expected_targets[is_masked, 2 + list(tagger.labels).index("lemma")] = IGNORE_INDEX
        assert masked.targets.tolist() == expected_targets.tolist()
        assert mask_id not in example.ids
        flags += is_masked.tolist()
    assert np.mean(flags) == pytest.approx(0.3, abs=0.08)


def test_auxiliary_examples_decay_and_leave_epochs_complete(build_tagger):
    settings = make_settings(word_masking=0, batch_size=4, auxiliary_ratio=2)
    sampler = StepSampler(build_tagger(settings)[0], list(range(8)), ["auxiliary"], settings, seed=1)
    steps = [sampler.sample_groups(step, 10) for step in range(10)]
    assert [groups.count("auxiliary") for groups in steps] == [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]
    assert sorted(steps[0][:4] + steps[1][:4]) == list(range(8))


def test_auxiliary_treebank_has_targets_only_for_shared_labels(build_tagger, tmp_path):
    tagger, _ = build_tagger(make_settings())
    upos, relation = tagger.labels["upos"][1], tagger.labels["deprel"][1]
    text = make_conllu(("a", upos, 0, "root"), ("b", "OTHER", 1, f"{relation}:subtype"), ("c", upos, 1, "other"))
    [sentence] = read_sentences(write_file(tmp_path / "auxiliary.conllu", text))
    for column in ("xpos", "feats"):
        sentence = sentence.replace_column(column, [tagger.labels[column][-1]] * 3)
    [example] = tagger.build_auxiliary_examples([sentence.replace_column("lemma", list("abc"))])
    targets = dict(zip(["index", "head", *tagger.labels], example.targets.T.tolist(), strict=True))
    expected = {"index": [0, 1, 2], "head": [0, 1, 1], "upos": [1, IGNORE_INDEX, 1]}
    expected |= {"deprel": [IGNORE_INDEX, 1, IGNORE_INDEX]}
    assert targets == expected | {column: [IGNORE_INDEX] * 3 for column in ("xpos", "feats", "lemma")}


def test_loss_is_finite_if_a_word_is_its_own_gold_head(build_tagger):
    tagger, [example, *_] = build_tagger(make_settings(mask_self_arcs=True))
    example.targets[0, 1] = 1
    assert torch.isfinite(tagger(*tagger.build_micro_batches([[example]])))


def test_resumed_training_is_bitwise_exact(encoder, sentences, tmp_path, monkeypatch, forxa):
    auxiliary = [sentence.replace_column("upos", ["OTHER"] * len(sentence)) for sentence in sentences[16:]]
    train_path = write_sentences(tmp_path / "train.conllu", sentences[:16])
    command = ["finetune", "--encoder", encoder, "--task=joint", "--train", train_path, "--device=cpu"]
    command += ["--auxiliary", write_sentences(tmp_path / "auxiliary.conllu", auxiliary), "--layer-mix=true"]
    command += ["--reference-epochs=2", "--batch-size=8", "--segmenter-epochs=0", "--kept-layers=1"]
    run_forxa(*command, "--out", tmp_path / "uninterrupted")
    run_step = Trainer.run_step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run_step", lambda self: sys.exit("stop") if self.state.step == 3 else run_step(self))
        assert run_expecting_error(*command, "--save-minutes=0", "--out", tmp_path / "resumed") == "stop"
    run_forxa(*command, "--out", tmp_path / "resumed")
    assert len({compute_sha256(tmp_path / name / "model.safetensors") for name in ("uninterrupted", "resumed")}) == 1
    manifest = read_manifest(tmp_path / "resumed")
    assert manifest["training"]["step"] == 8
    assert "OTHER" not in manifest["tagger"]["labels"]["upos"]
    assert forxa("tag", tmp_path / "resumed", train_path, "--blank").count("\troot\t") == 16
