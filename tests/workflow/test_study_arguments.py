"""`forxa run` and `forxa plan` with an overlay beside study.yaml."""

import shutil
import subprocess
import sys

import pytest

from forxa.files import read_json
from forxa.study import cost_estimate, discarded_progress
from support import REPOSITORY, count_scheduled_jobs, make_columns, write_file

pytestmark = pytest.mark.slow

STUDY = """
results: results
study: {models: [mbert], tasks: [], datasets: [mine], tables: [], figures: [], seeds: [1]}
datasets:
  mine: {format: columns, kind: ner, train: absent.tsv, dev: absent-dev.tsv, test: absent-test.tsv}
"""
BRACES_OVERLAY = """
results: "results{b}"
models: {mbert: {encoder: "./encoder{1}"}}
datasets: {mine: {train: "data{a}/{0}a.tsv", test: "data{a}/{0}b.tsv"}}
finetune: {epochs: 1}
"""


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path / "study.yaml", STUDY)
    write_file(tmp_path / "more.yaml", "{study: {seeds: [1, 2]}, datasets: {mine: {train: a.tsv, test: b.tsv}}}")
    write_file(tmp_path / "a.tsv", make_columns(*["B-PER O O"] * 10))
    write_file(tmp_path / "b.tsv", make_columns("B-PER O"))


def test_run_applies_the_overlay_and_keeps_the_target():
    target = "results/taggers/mbert/mine/seed2"
    command = [sys.executable, "-m", "forxa", "run", "-n", "--configfile", "more.yaml", target]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert count_scheduled_jobs(result.stdout) == {"hold_out": 1, "import_encoder": 1, "finetune": 1}, result.stdout


def test_plan_prints_layouts_and_discarded_progress_before_its_estimates(forxa, monkeypatch):
    monkeypatch.setattr(cost_estimate, "measure_training_throughput", lambda *_: 1e12)
    monkeypatch.setattr(discarded_progress, "list_discarded_progress", lambda _: ["30 steps are discarded"])
    output = forxa("plan", "--configfile=more.yaml")
    expected_texts = ["a.tsv: tab-separated", "b.tsv: tab-separated", "30 steps", "fine-tuning mbert, 2 taggers"]
    positions = [output.index(text) for text in expected_texts]
    assert positions == sorted(positions)


def test_study_paths_may_contain_braces(tmp_path):
    shutil.copytree(REPOSITORY / "tests/storage/fixtures/format2/encoder", tmp_path / "encoder{1}")
    (tmp_path / "data{a}").mkdir()
    for name in ("a.tsv", "b.tsv"):
        (tmp_path / name).rename(tmp_path / "data{a}" / f"{{0}}{name}")
    write_file(tmp_path / "more.yaml", BRACES_OVERLAY)
    command = [sys.executable, "-m", "forxa", "run", "--configfile", "more.yaml", "--until=score"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    assert "f1" in read_json(tmp_path / "results{b}/scores/mbert/mine/seed1.json")
