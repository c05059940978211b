import pytest

from forxa.settings import FinetuneSettings, load_defaults
from forxa.storage.model_directory import read_manifest
from forxa.study.overlays import merge_overlays
from forxa.study.study import Study
from forxa.study.workload import build_bert_shape, estimate_finetuning_flops, infer_encoder_shape
from support import load_overlay


def test_finetuning_flops_account_for_removed_and_frozen_layers():
    def estimate_flops(**overrides):
        settings = FinetuneSettings(**load_defaults()["finetune"] | overrides)
        return estimate_finetuning_flops(settings, build_bert_shape(24, 1024, 1000), example_count=500)

    assert estimate_flops(kept_layers=18, frozen_layers=6) / estimate_flops() == pytest.approx((6 + 12 * 3) / (24 * 3))
    assert estimate_flops(kept_layers=30, frozen_layers=30) / estimate_flops() == pytest.approx(1 / 3)


def test_encoder_shape_is_read_from_local_config_or_inferred_from_name(encoder, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large").symlink_to(encoder)
    sources = {"hub-large": "maker/BERT-Large-cased", "hub-base": "large-labs/bert", "local": "large"}
    study = Study(merge_overlays([{"models": {model: {"encoder": source} for model, source in sources.items()}}]))
    hidden_sizes = [infer_encoder_shape(study.paths, model).hidden_size for model in sources]
    assert hidden_sizes == [1024, 768, read_manifest(encoder)["encoder"]["width"]]


@pytest.mark.parametrize(("vocabulary", "expected_size"), [("keep", 250_002), ("trim", 48_000), ("replace", 30_000)])
def test_continued_model_has_the_layers_of_its_source(vocabulary, expected_size):
    config = load_overlay(f"models: {{adapted: {{init: maker/bert-large, vocabulary: {vocabulary}}}}}")
    assert infer_encoder_shape(Study(config).paths, "adapted") == build_bert_shape(24, 1024, expected_size)


def test_stale_encoder_does_not_determine_the_shape(encoder, tmp_path):
    (tmp_path / "encoders").mkdir()
    (tmp_path / "encoders/base").symlink_to(encoder)
    paths = Study(merge_overlays([{"results": str(tmp_path)}])).paths
    assert infer_encoder_shape(paths, "base") == build_bert_shape(12, 768, 30_000)
