"""In fp32, packed ModernBERT gives the losses and gradients of transformers, beyond its local window too."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from forxa.files import read_json
from forxa.inference.loading import load_task_model
from forxa.inference.onnx.encoder_graphs import create_encoder_builder
from forxa.inference.onnx.session import Session
from forxa.models.examples import Example
from forxa.models.huggingface import import_encoder
from forxa.models.loading import load_encoder
from forxa.models.packing import pack_examples
from forxa.pretrain.model import ModernMaskedLanguageModel
from forxa.storage.model_directory import read_manifest
from support import make_hardware, run_forxa

FIXTURES = Path(__file__).parents[1] / "storage/fixtures"
SIZES = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 64}
BIASES = ("norm_bias", "attention_bias", "mlp_bias", "classifier_bias")
CPU = torch.device("cpu")


def import_random_model(directory, **overrides):
    torch.manual_seed(0)
    config = transformers.ModernBertConfig(vocab_size=160, pad_token_id=0, local_attention=8, **SIZES, **overrides)
    hf_model = transformers.AutoModelForMaskedLM.from_config(config)
    for parameter in hf_model.parameters():  # large enough that attention is not uniform
        parameter.data += 0.2 * torch.randn_like(parameter)
    hf_model.save_pretrained(directory / "source")
    transformers.AutoTokenizer.from_pretrained(FIXTURES / "format2/encoder").save_pretrained(directory / "source")
    import_encoder(str(directory / "source"), directory)
    return hf_model


@pytest.fixture(scope="module")
def modern_encoder(tmp_path_factory):
    import_random_model(directory := tmp_path_factory.mktemp("modernbert"))
    return directory


def make_examples(lengths):
    sequences = [np.random.default_rng(length).integers(5, 160, length) for length in lengths]
    return [Example(ids, np.arange(0, len(ids), 2), ids[::-1][::2].copy()) for ids in sequences]


@pytest.mark.parametrize(
    ("lengths", "has_biases"),
    [([20, 20], False), ([3, 31, 6, 12, 1, 9], False), ([3, 17, 9], True), ([5, 2], False)],
    ids=["equal", "packed", "biases", "within the window"],
)
def test_loss_and_gradients_match_transformers(tmp_path, lengths, has_biases):
    hf_model = import_random_model(tmp_path, **dict.fromkeys(BIASES, has_biases))
    model = ModernMaskedLanguageModel(read_json(tmp_path / "config.json"))
    model.load_state_dict(load_file(tmp_path / "model.safetensors"))
    examples = make_examples(lengths)
    batch = pack_examples(examples, CPU)
    logits = [hf_model(torch.from_numpy(item.ids)[None]).logits[0, item.output_positions] for item in examples]
    expected_loss = torch.nn.functional.cross_entropy(torch.cat(logits), batch.targets)
    loss = model(batch) / len(batch.targets)
    (loss + expected_loss).backward()
    torch.testing.assert_close(loss, expected_loss)
    for name, parameter in hf_model.named_parameters():
        torch.testing.assert_close(model.get_parameter(name).grad, parameter.grad, atol=2e-5, rtol=1e-3, msg=name)


def test_lower_layers_match_transformers_after_the_final_norm(modern_encoder):
    encoder, hf_model = load_encoder(modern_encoder), transformers.AutoModel.from_pretrained(modern_encoder)
    batch = pack_examples(make_examples([21]), CPU)
    states = hf_model(batch.ids[None], output_hidden_states=True).hidden_states
    expected = hf_model.final_norm(states[2][0, batch.output_positions])
    torch.testing.assert_close(encoder.encode_lower_layers(batch, 2), expected)
    torch.testing.assert_close(encoder.encode_all_layers(batch)[1], expected)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_truncated_tagger_loads_in_transformers_and_quantizes(modern_encoder, tmp_path, precision):
    flags = ["--task=joint", "--train", FIXTURES / "data/treebank-train.conllu", "--epochs=1", "--segmenter-epochs=1"]
    flags += ["--kept-layers=3", "--device=cpu", f"--precision={precision}"]
    run_forxa("finetune", "--encoder", modern_encoder, *flags, "--out", tmp_path / "tagger")
    batch = pack_examples(make_examples([21]), CPU)
    hf_states = transformers.AutoModel.from_pretrained(tmp_path / "tagger")(batch.ids[None]).last_hidden_state
    expected = hf_states[0, batch.output_positions]
    torch.testing.assert_close(load_task_model(tmp_path / "tagger", make_hardware()).encoder(batch), expected)
    with torch.no_grad():
        quantized_states = load_task_model(tmp_path / "tagger", make_hardware(), "always").encoder(batch)
    assert 0 < (quantized_states - expected).norm() < 0.15 * expected.norm()


@pytest.mark.parametrize("has_biases", [False, True])
def test_onnx_graphs_match_transformers(tmp_path, has_biases):
    hf_model = import_random_model(tmp_path, **dict.fromkeys(BIASES, has_biases))
    ids, is_token = np.random.default_rng(0).integers(5, 160, (2, 21)), np.arange(21) < np.array([[21], [3]])
    inputs = {"input_ids": ids[is_token], "position_ids": is_token.nonzero()[1], "token_type_ids": 0 * ids[is_token]}
    embeddings = Session(create_encoder_builder(tmp_path).build_embeddings()).run_graph(**inputs)
    layers = Session(create_encoder_builder(tmp_path).build_layers(SIZES["num_hidden_layers"]))
    actual = layers.run_graph(**embeddings, attention_mask=is_token)["hidden_states"][:, 0]
    expected = hf_model.model(torch.from_numpy(ids), torch.from_numpy(is_token)).last_hidden_state[is_token]
    np.testing.assert_allclose(actual, expected.detach(), atol=1e-4)


def test_continued_pretraining_with_a_new_vocabulary_loads_in_transformers(modern_encoder, corpus, tmp_path):
    flags = ["--init", modern_encoder, "--steps=20", "--length=16", "--batch-size=8", "--learning-rate=1e-2"]
    run_forxa("pretrain", *corpus, *flags, "--evaluations=2", "--dev-tokens=500", "--out", tmp_path / "continued")
    first, last = read_manifest(tmp_path / "continued")["pretraining"]["history"]
    assert last["dev_loss"] < first["dev_loss"]
    hf_model, info = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "continued", output_loading_info=True)
    assert not any(info.values())
    batch = pack_examples(make_examples([21]), CPU)
    expected = hf_model.model(batch.ids[None]).last_hidden_state[0, batch.output_positions]
    torch.testing.assert_close(load_encoder(tmp_path / "continued").eval()(batch), expected)
