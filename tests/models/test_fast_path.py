"""In fp32, the fast path gives the same losses, gradients and optimizer steps as transformers."""

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch.nn.utils.rnn import pad_sequence

from forxa.files import read_json
from forxa.finetune.run import build_finetuning_spec
from forxa.inference.loading import load_task_model
from forxa.inference.onnx.task_models import OnnxTokenClassifier
from forxa.models.bert_encoder import BertEncoder
from forxa.models.examples import Example
from forxa.models.huggingface import import_encoder
from forxa.models.packing import pack_examples
from forxa.pretrain.model import MaskedLanguageModel
from forxa.settings import FinetuneSettings, load_defaults
from forxa.tasks.token_classification import TokenClassifier
from forxa.training.checkpoint import CheckpointManager
from forxa.training.trainer import Trainer
from support import make_hardware

CPU = torch.device("cpu")
IGNORE_INDEX = -100
TASK_CONFIG = {"task": "upos", "labels": ["a", "b", "c"], "length": 128}
SHAPE = {"vocab_size": 500, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def make_random_examples(lengths, class_count):
    generator = np.random.default_rng(0)
    position_arrays = [np.sort(generator.choice(length, length // 2 + 1, replace=False)) for length in lengths]
    return [
        Example(generator.integers(5, 100, length), positions, generator.integers(class_count, size=len(positions)))
        for length, positions in zip(lengths, position_arrays, strict=True)
    ]


def compute_reference_loss(hf_model, examples):
    label_rows = [torch.full((len(example.ids),), IGNORE_INDEX) for example in examples]
    for row, example in zip(label_rows, examples, strict=True):
        row[example.output_positions] = torch.from_numpy(example.targets)
    pad_token_id = hf_model.config.pad_token_id
    id_rows = [torch.from_numpy(example.ids) for example in examples]
    ids = pad_sequence(id_rows, batch_first=True, padding_value=pad_token_id)
    labels = pad_sequence(label_rows, batch_first=True, padding_value=IGNORE_INDEX)
    return hf_model(input_ids=ids, attention_mask=(ids != pad_token_id).long(), labels=labels).loss


def unpack_examples(batch):
    start = 0
    for length in batch.lengths:
        end, positions = start + length, batch.output_positions
        is_in_sequence = (start <= positions) & (positions < end)
        targets = batch.targets[is_in_sequence].numpy()
        yield Example(batch.ids[start:end].numpy(), positions[is_in_sequence].numpy() - start, targets)
        start = end


def assert_same_loss_and_gradients(model, parameters, hf_model, examples):
    batch = pack_examples(examples, CPU)
    loss, expected_loss = model(batch) / len(batch.targets), compute_reference_loss(hf_model, examples)
    (loss + expected_loss).backward()
    torch.testing.assert_close(loss, expected_loss)
    for name, hf_parameter in hf_model.named_parameters():
        torch.testing.assert_close(parameters[name].grad, hf_parameter.grad, atol=2e-6, rtol=1e-4, msg=name)


def get_parameters_by_hf_name(tagger):
    encoder_parameters = dict(tagger.encoder.body.named_parameters(tagger.metadata.weight_prefix))
    return encoder_parameters | dict(tagger.classifier.named_parameters("classifier"))


@pytest.fixture
def make_model_pair(tmp_path, encoder):
    """Build a transformers token classifier and a TokenClassifier with the same weights."""

    def build_model_pair(architecture, hardware):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(
            architecture, **SHAPE, **NO_DROPOUT, intermediate_size=48, num_labels=3, initializer_range=0.2
        )
        hf_directory, imported_directory = tmp_path / "huggingface", tmp_path / "imported"
        hf_model = transformers.AutoModelForTokenClassification.from_config(config)
        hf_model.save_pretrained(hf_directory)
        transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(hf_directory)
        imported_directory.mkdir()
        import_encoder(str(hf_directory), imported_directory)
        tagger = TokenClassifier(imported_directory, hardware, TASK_CONFIG)
        tagger.classifier.load_state_dict(hf_model.classifier.state_dict())
        return hf_model, tagger

    return build_model_pair


@pytest.mark.parametrize("lengths", [[12, 12, 12], [3, 17, 5, 9, 1, 17, 4]], ids=["equal", "packed"])
def test_masked_language_model_matches_transformers(encoder, lengths):
    model = MaskedLanguageModel(read_json(encoder / "config.json")).eval()
    model.load_state_dict(load_file(encoder / "model.safetensors"))
    hf_model, loading_info = transformers.AutoModelForMaskedLM.from_pretrained(encoder, output_loading_info=True)
    assert not any(loading_info.values())
    assert_same_loss_and_gradients(model, dict(model.named_parameters()), hf_model, make_random_examples(lengths, 300))


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta", "electra"])
def test_token_classifier_matches_transformers(make_model_pair, architecture):
    hf_model, tagger = make_model_pair(architecture, make_hardware())
    assert isinstance(tagger.encoder, BertEncoder) == (architecture != "electra")
    examples = make_random_examples([3, 17, 5, 9, 1, 4], 3)
    assert_same_loss_and_gradients(tagger, get_parameters_by_hf_name(tagger), hf_model, examples)


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_onnx_model_matches_torch(make_model_pair, tmp_path, architecture):
    _, tagger = make_model_pair(architecture, make_hardware())
    (directory := tmp_path / "tagger").mkdir()
    tagger.save(directory, {})
    examples = make_random_examples([3, 17, 5, 9, 1, 4], 3)
    actual = OnnxTokenClassifier(directory, TASK_CONFIG, is_int8=False, micro_batch_tokens=0).predict_logits(examples)
    np.testing.assert_allclose(actual, load_task_model(directory, make_hardware()).predict_logits(examples), atol=1e-4)


@pytest.mark.parametrize("micro_batch_tokens", [1000, 12], ids=["one micro-batch", "accumulated"])
def test_training_with_frozen_unused_embeddings_matches_torch_adamw(make_model_pair, tmp_path, micro_batch_tokens):
    hardware = make_hardware(tokens_per_pass=micro_batch_tokens)
    hf_model, tagger = make_model_pair("bert", hardware)
    examples = make_random_examples([3, 17, 5, 9, 1, 4], 3)
    learning_rate = 2.4e-3  # the encoder's default at this hidden size: 1e-4 * 768 / 32
    overrides = {"epochs": 2, "batch_size": 3, "warmup": 0.5, "weight_decay": 0.5, "epsilon": 1e-4}
    settings = FinetuneSettings(**load_defaults()["finetune"] | overrides | {"head_learning_rate": learning_rate})
    used_ids = np.unique(np.concatenate([example.ids for example in examples]))
    with tagger.encoder.freeze_unused_embeddings(examples):
        spec = build_finetuning_spec("test", tagger, examples, [], settings, seed=1)
        trainer = Trainer(spec, hardware)
        trained_embeddings = trainer.weights.master_weights["encoder.body.embeddings.word_embeddings.weight"]
        assert len(trained_embeddings) == len(used_ids) < 40
        trainer.run_training(CheckpointManager(tmp_path / "output", {}, {}))

    parameter_groups = [
        {"params": [parameter], "weight_decay": 0.5 * (parameter.ndim > 1 and "embeddings" not in name)}
        for name, parameter in hf_model.named_parameters()
    ]
    optimizer = torch.optim.AdamW(parameter_groups, eps=1e-4)
    for step, lr_multiplier in enumerate([0.5, 1, 1, 0.5]):
        for group in optimizer.param_groups:
            group["lr"] = learning_rate * lr_multiplier
        step_examples = [example for batch in spec.get_micro_batches(step, 4) for example in unpack_examples(batch)]
        compute_reference_loss(hf_model, step_examples).backward()
        torch.nn.utils.clip_grad_norm_(hf_model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    expected = dict(hf_model.named_parameters())
    torch.testing.assert_close(get_parameters_by_hf_name(tagger), expected, atol=1e-5, rtol=1e-4)


def test_frozen_embeddings_are_used_for_tokens_absent_from_training(make_model_pair):
    _, tagger = make_model_pair("bert", make_hardware())
    batch = pack_examples(make_random_examples([9, 4], 3), CPU)
    expected = tagger.compute_logits(batch)
    with tagger.encoder.freeze_unused_embeddings(make_random_examples([3], 3)):
        assert torch.equal(tagger.compute_logits(batch), expected)


@pytest.mark.parametrize("architecture", ["xlm-roberta", "electra"])
def test_intermediate_layers_match_transformers(make_model_pair, architecture):
    hf_model, tagger = make_model_pair(architecture, make_hardware())
    examples = make_random_examples([3, 17, 5], 3)
    outputs = [hf_model(torch.from_numpy(example.ids)[None], output_hidden_states=True) for example in examples]
    states = [torch.cat(output.hidden_states) for output in outputs]
    expected = torch.cat(
        [layers[:, example.output_positions] for layers, example in zip(states, examples, strict=True)], 1
    )
    batch = pack_examples(examples, CPU)
    torch.testing.assert_close(tagger.encoder.encode_all_layers(batch), expected[1:])
    assert tagger.encoder.encode_lower_layers(batch, 0).shape == expected[0].shape
    for layer_count in (1, 2):
        torch.testing.assert_close(tagger.encoder.encode_lower_layers(batch, layer_count), expected[layer_count])
