import subprocess
import sys

import pytest

from forxa.errors import ForxaError
from forxa.study import cost_estimate, cpu_time_limit
from forxa.study.cpu_time_limit import check_pretraining_time
from forxa.study.study import Study
from support import REPOSITORY, load_overlay, write_file

CHECK_OVERLAY_PROGRAM = """
import sys
from pathlib import Path
from forxa.study import hooks
from forxa.study.overlays import read_study

study = read_study([Path(sys.argv[1])])
hooks.check_pretraining_time(study.paths, study.selection.list_pretrained_models())
assert "torch" not in sys.modules
"""


@pytest.fixture
def cpu_only_machine(monkeypatch):
    monkeypatch.setattr(cost_estimate, "measure_training_throughput", lambda *_: 1e11)
    monkeypatch.setattr(cpu_time_limit, "has_gpu", lambda: False)


def check_overlay(overlay, model="base"):
    check_pretraining_time(Study(load_overlay(overlay)).paths, [model])


def test_full_size_pretraining_exceeds_the_default_limit(cpu_only_machine):
    with pytest.raises(ForxaError, match=r"about 3\d,\d\d\d hours"):
        check_overlay("{}")


def test_continued_model_is_timed_with_the_shape_of_its_source(cpu_only_machine):
    overlay = "{pretrain: {layers: 1, width: 12}, models: {adapted: {init: maker/bert-large, vocabulary: trim}}}"
    with pytest.raises(ForxaError, match=r"about 1\d\d,\d\d\d hours"):
        check_overlay(overlay, "adapted")


def test_epoch_budget_is_timed_from_a_local_corpus(cpu_only_machine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path / "small.txt", "word " * 10_000)
    check_overlay("{pretrain: {max_epochs: 20}, corpus: {dump: null, texts: small.txt}}")
    with pytest.raises(ForxaError, match=r"up to 3\d,\d\d\d hours"):
        check_overlay("{pretrain: {max_epochs: 20}, corpus: {texts: small.txt}}")


@pytest.mark.parametrize("overlay", ["max_cpu_hours: 40000", "pretrain: {hours: 8}"])
def test_higher_limit_or_time_budget_passes(cpu_only_machine, overlay):
    check_overlay(overlay)


def test_limit_does_not_apply_with_a_gpu(cpu_only_machine, monkeypatch):
    monkeypatch.setattr(cpu_time_limit, "has_gpu", lambda: True)
    check_overlay("{}")


@pytest.mark.slow
@pytest.mark.parametrize("experiment", ["demo", "laptop"])
def test_small_study_passes_without_importing_torch(experiment):
    overlay_path = REPOSITORY / f"experiments/{experiment}.yaml"
    subprocess.run([sys.executable, "-c", CHECK_OVERLAY_PROGRAM, overlay_path], check=True)


def test_unusable_gpu_is_an_error_unless_the_study_selects_the_cpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cpu_time_limit, "list_visible_gpus", lambda: ["0"])
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("forxa.runtime.cuda_build.query_gpus", lambda *_: [("Tesla V100", "7.0", "535.1")])
    cpu_time_limit.check_gpu_support(load_overlay("machine: {device: cpu}"))
    with pytest.raises(ForxaError, match="cannot use the Tesla V100"):
        cpu_time_limit.check_gpu_support(load_overlay("{}"))
