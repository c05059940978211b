"""Fine-tuning settings that are off by default."""

import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from forxa.finetune.run import REFERENCE_HIDDEN_SIZE, build_parameter_groups
from forxa.formats.reader import read_sentences
from forxa.inference.loading import load_task_model
from forxa.models.examples import Example
from forxa.models.packing import pack_examples
from forxa.settings import FinetuneSettings, load_defaults
from forxa.storage.model_directory import read_manifest
from forxa.tasks.token_classification import TokenClassifier
from forxa.training.trainer import Trainer
from support import TINY_PRETRAIN_FLAGS, make_hardware, run_expecting_error, run_forxa

CPU = torch.device("cpu")


@pytest.fixture
def finetune_command(encoder, generated):
    data_flags = ["--train", generated / "small-train.conllu", "--dev", generated / "large-dev.conllu"]
    return ["finetune", "--encoder", encoder, "--task=upos", *data_flags, "--device=cpu", "--epochs=4"]


@pytest.fixture(scope="module")
def three_layer_encoder(corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("three_layers") / "encoder"
    run_forxa("pretrain", *corpus, *TINY_PRETRAIN_FLAGS, "--layers=3", "--steps=0", "--out", directory)
    return directory


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, 2, 4, 8, 1]), ({"frozen_layers": 2}, [0, 0, 0, 8, 1]), ({"embedding_factor": 3}, [3, 2, 4, 8, 1])],
)
def test_learning_rate_decays_toward_lower_layers(three_layer_encoder, options, expected):
    model = TokenClassifier(three_layer_encoder, make_hardware(), {"task": "upos", "labels": ["a"], "length": 32})
    model.encoder.shape = model.encoder.shape._replace(hidden_size=REFERENCE_HIDDEN_SIZE)  # disables rate scaling
    overrides = {"learning_rate": 8, "head_learning_rate": 1, "layer_decay": 0.5, **options}
    groups = build_parameter_groups(model, FinetuneSettings(**load_defaults()["finetune"] | overrides))
    learning_rates = {parameter: group.learning_rate for group in groups for parameter in group.parameters}
    names = [
        "encoder.body.embeddings.LayerNorm.bias",
        *(f"encoder.body.encoder.layer.{index}.output.dense.bias" for index in range(3)),
        "classifier.weight",
    ]
    assert [learning_rates[model.get_parameter(name)] for name in names] == expected


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_frozen_layers_are_unchanged(finetune_command, encoder, tmp_path, precision):
    flags = ["--epochs=1", "--frozen-layers=1", f"--precision={precision}"]
    run_forxa(*finetune_command, *flags, "--out", tmp_path / "tagger")
    initial, final = (load_file(directory / "model.safetensors") for directory in (encoder, tmp_path / "tagger"))
    unchanged_names = {name for name in initial.keys() & final.keys() if initial[name].half().equal(final[name])}
    assert unchanged_names == {name for name in final if "embeddings" in name or ".layer.0." in name}


@pytest.mark.slow
def test_last_epochs_are_averaged_and_scored_after_resume(
    finetune_command, generated, tmp_path, monkeypatch, forxa_json
):
    tagger_directory, predicted_path = tmp_path / "tagger", tmp_path / "predicted"
    command = [*finetune_command, "--averaged-epochs=3", "--save-minutes=0", "--out", tagger_directory]
    run_evaluation, head_weights, was_interrupted = Trainer.run_evaluation, [], False

    def record_and_evaluate(trainer):
        nonlocal was_interrupted
        if len(head_weights) == 2 and not was_interrupted:
            was_interrupted = True
            sys.exit("interrupted")
        head_weights.append(trainer.weights.master_weights["classifier.weight"].clone())
        return run_evaluation(trainer)

    monkeypatch.setattr(Trainer, "run_evaluation", record_and_evaluate)
    assert run_expecting_error(*command) == "interrupted"
    run_forxa(*command)
    assert len(head_weights) == 4
    saved_head_weight = load_file(tagger_directory / "model.safetensors")["classifier.weight"]
    torch.testing.assert_close(saved_head_weight, sum(head_weights[1:]) / 3)

    dev_path = generated / "large-dev.conllu"
    run_forxa("tag", tagger_directory, dev_path, "--blank", "--out", predicted_path)
    recorded_score = read_manifest(tagger_directory)["training"]["history"][-1]["dev_score"]
    assert forxa_json("score", dev_path, predicted_path)["upos"] == pytest.approx(recorded_score, abs=0.05)


def test_mean_pooling_is_restored_on_load(finetune_command, generated, tmp_path):
    run_forxa(*finetune_command, "--epochs=1", "--task=joint", "--pooling=mean", "--out", tmp_path / "tagger")
    tagger = load_task_model(tmp_path / "tagger", make_hardware())
    sentences = read_sentences(generated / "large-test.conllu")[:1]
    [example] = tagger.build_examples(sentences, tagger.build_word_indices(sentences))
    assert example.pool_sizes.max() > 1
    unpooled_example = example._replace(output_positions=np.arange(1, len(example.ids) - 1), pool_sizes=None)
    word_states = tagger.encode_batch(pack_examples([example], CPU))
    subword_states = tagger.encode_batch(pack_examples([unpooled_example], CPU))
    expected = torch.stack([states.mean(0) for states in subword_states.split(example.pool_sizes.tolist())])
    torch.testing.assert_close(word_states, expected)


def test_truncated_encoder_matches_transformers_hidden_states(three_layer_encoder, finetune_command, tmp_path):
    command = [*finetune_command, "--encoder", three_layer_encoder, "--frozen-layers=3", "--epochs=1"]
    ids = torch.tensor([[2, 40, 41, 42, 3]])
    batch = pack_examples([Example(ids[0].numpy(), np.arange(5), np.zeros(5, int))], CPU)
    hidden_states = AutoModel.from_pretrained(three_layer_encoder)(ids, output_hidden_states=True).hidden_states
    for requested_count, layer_count in [(2, 2), (5, 3)]:
        directory = tmp_path / str(requested_count)
        run_forxa(*command, f"--kept-layers={requested_count}", "--out", directory)
        forxa_output = load_task_model(directory, make_hardware()).encoder(batch)
        hf_output = AutoModel.from_pretrained(directory)(ids).last_hidden_state[0]
        for actual in (forxa_output, hf_output):
            torch.testing.assert_close(actual, hidden_states[layer_count][0], atol=5e-3, rtol=0)  # stored in fp16
        assert read_manifest(directory)["encoder"]["layers"] == layer_count
        assert not any(f".layer.{layer_count}." in name for name in load_file(directory / "model.safetensors"))
