import pytest

from forxa.study import cost_estimate
from forxa.study.study import Study
from support import load_overlay, write_file

OVERLAY = """
study: {models: [adapted, student], baseline: null, tasks: [joint], seeds: [1], tables: [], figures: []}
corpus: {dump: null, texts: %s}
tasks: {joint: {dataset: treegal, kind: joint}}
machine: {device: cpu}
pretrain: {max_epochs: 20}
models: {adapted: {init: maker/bert, vocabulary: trim}, student: {distill: mbert}}
"""


@pytest.fixture
def estimate_hours(monkeypatch, tmp_path):
    monkeypatch.setattr(cost_estimate, "measure_training_throughput", lambda *_: 1e11)
    monkeypatch.chdir(tmp_path)

    def estimate_hours_by_description(source):
        estimates = cost_estimate.estimate_costs(Study(load_overlay(OVERLAY % source)), {})
        return {estimate.description: estimate.hours for estimate in estimates}

    return estimate_hours_by_description


def test_hours_are_proportional_to_a_local_corpus(estimate_hours, tmp_path):
    small = estimate_hours(write_file(tmp_path / "small.txt", "word " * 10**5))
    large = estimate_hours(write_file(tmp_path / "large.txt", "word " * 10**6))
    for description in ("pre-training adapted", "distilling student, 1 taggers"):
        assert large[description] == pytest.approx(10 * small[description], rel=0.01)
    # 20 epochs of 1.2M subwords, at 6 FLOPs for each of the layers' 85M parameters.
    assert large["pre-training adapted"] == pytest.approx(20 * 1.2e6 * 6 * 85e6 / 1e11 / 3600, rel=0.1)


def test_remote_corpus_gives_an_upper_bound_and_a_teacher_is_counted(estimate_hours):
    hours = estimate_hours("https://example.org/text.txt")
    assert hours["pre-training adapted, at most"] > 30_000
    assert "fine-tuning mbert, 1 taggers" in hours
