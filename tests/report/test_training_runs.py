import pytest

from forxa.report.training_runs import DISTILLATION, FINETUNING, PRETRAINING, StoredRun, describe_model_cost


@pytest.mark.parametrize(
    ("model", "ancestors", "expected"),
    [
        ("b", ["a", "b"], "b (1.5 MB) took 3.0 h of pre-training and 4 min of fine-tuning per tagger."),
        ("s", [], "s (1.5 MB) took 50 s of distillation per tagger, not counting its teacher and the annotation."),
        ("x", [], "x was not trained here."),
    ],
)
def test_cost_includes_ancestors_and_segmenter(tmp_path, model, ancestors, expected):
    (tmp_path / "model.safetensors").write_bytes(bytes(1_500_000))
    runs = [
        StoredRun(PRETRAINING, "a", tmp_path, {"elapsed": 7200}),
        StoredRun(PRETRAINING, "b", tmp_path, {"elapsed": 3600}),
        StoredRun(PRETRAINING, "unrelated", tmp_path, {"elapsed": 3600}),
        StoredRun(FINETUNING, "b", tmp_path, {"elapsed": 120, "segmenter": {"elapsed": 60}}),
        StoredRun(FINETUNING, "b", tmp_path, {"elapsed": 300}),
        StoredRun(DISTILLATION, "s", tmp_path, {"elapsed": 40, "distillation": {"pretraining_seconds": 10}}),
    ]
    assert describe_model_cost(model, runs, ancestors) == expected
