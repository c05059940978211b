"""A tagger loads in transformers only as a class that gives forxa's logits."""

from pathlib import Path

import pytest
import torch
import transformers

from forxa.inference.loading import load_task_model
from forxa.models.huggingface import import_encoder
from forxa.storage.model_directory import read_manifest
from forxa.tasks.registry import TASK_SPECS
from support import make_hardware, run_forxa

FIXTURES = Path(__file__).parents[1] / "storage/fixtures"
STORED_ENCODER = FIXTURES / "format2/encoder"
HEADS = ("TokenClassification", "SequenceClassification", "QuestionAnswering", "MultipleChoice", "MaskedLM")
TWO_LABELS = ["a", "b"]  # the default of transformers, so the shape of the head matches
TASK_CONFIGS = {
    "upos": {"task": "upos", "labels": TWO_LABELS},
    "mean pooling": {"task": "upos", "labels": TWO_LABELS, "pooling": "mean"},
    "joint": {"task": "joint", "labels": {"upos": TWO_LABELS}, "root": ""},
    "classify": {"task": "classify", "labels": TWO_LABELS, "texts": 1},
    "qa": {"task": "qa", "overlap": 0},
}


@pytest.fixture(scope="module", params=["bert", "xlm-roberta", "distilbert", "albert", "modernbert"])
def family_encoder(request, tmp_path_factory):
    source, directory = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp(request.param)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(request.param, vocab_size=500, pad_token_id=0, **sizes)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(source)
    transformers.AutoTokenizer.from_pretrained(STORED_ENCODER).save_pretrained(source)
    import_encoder(str(source), directory)
    return directory


def list_loadable_heads(directory):
    heads = []
    for head in HEADS:
        try:
            getattr(transformers, f"AutoModelFor{head}").from_pretrained(directory)
            heads.append(head)
        except (RuntimeError, ValueError) as error:
            assert "ignore_mismatched_sizes" in str(error) or "num_labels should be 2" in str(error)
    return heads


@pytest.mark.parametrize("name", TASK_CONFIGS)
def test_only_a_trained_head_loads(family_encoder, tmp_path, name):
    config = TASK_CONFIGS[name] | {"length": 32}
    model = TASK_SPECS[config["task"]].load_model_class()(family_encoder, make_hardware(), config)
    model.save(tmp_path, {})
    is_loadable = name == "upos" and model.encoder.config["model_type"] != "modernbert"  # whose head has two layers
    assert list_loadable_heads(tmp_path) == ["TokenClassification"] * is_loadable
    assert model.get_pipeline_tag() == ("token-classification" if is_loadable else None)
    transformers.AutoModel.from_pretrained(tmp_path)
    loaded_model = load_task_model(tmp_path, make_hardware())
    torch.testing.assert_close(loaded_model.classifier.state_dict(), model.classifier.state_dict())


@pytest.mark.parametrize(
    ("task", "train", "pipeline_name"),
    [
        ("classify", "pairs-train.tsv", "text-classification"),
        ("joint", "treebank-train.conllu", "token-classification"),
    ],
)
def test_pipeline_refuses_tagger_that_still_serves_as_encoder(tmp_path, task, train, pipeline_name):
    flags = [f"--task={task}", "--train", FIXTURES / "data" / train, "--epochs=1"]
    run_forxa("finetune", "--encoder", STORED_ENCODER, *flags, "--out", tmp_path / "first")
    with pytest.raises(ValueError, match="Could not load model"):
        transformers.pipeline(pipeline_name, str(tmp_path / "first"))
    assert "pipeline_tag" not in (tmp_path / "first/README.md").read_text(encoding="utf-8")
    run_forxa("import-encoder", tmp_path / "first", "--out", tmp_path / "imported")
    transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "imported")
    run_forxa("finetune", "--encoder", tmp_path / "first", *flags, "--out", tmp_path / "second")
    assert read_manifest(tmp_path / "second")["training"]["encoder"] == "first"
