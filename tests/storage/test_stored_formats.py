"""Models and checkpoints written by earlier releases load and give the same results.

fixtures/format1 was written by commit 8c79498 and fixtures/format2 by commit da87bfa, both through write_fixtures.py.
write_segmenter_fixture.py wrote fixtures/format3, and write_export_fixture.py wrote fixtures/onnx1.
"""

import json
import logging
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

FIXTURES = Path(__file__).with_name("fixtures")
RELEASES = ["format1", "format2"]
PREDICTIONS = sorted(FIXTURES.glob("*/predictions/*"))
TEST_SETS = {"ner": "entities-test.tsv", "classify": "pairs-test.tsv", "qa": "questions-test.json"}
MACHINE_FLAGS = ["--device=cpu", "--precision=fp32"]


@pytest.fixture(params=RELEASES)
def commands(request, tmp_path, monkeypatch):
    """Enter a copy of one release's fixtures, and return the commands that wrote them."""
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "fixtures") / request.param)
    return json.loads(Path("commands.json").read_text())


def read_manifest(directory):
    return json.loads(Path(directory, "forxa.json").read_text(encoding="utf-8"))


def load_weights(directory):
    return {name: weight.float() for name, weight in load_file(Path(directory, "model.safetensors")).items()}


def test_fixtures_cover_every_task_of_each_release():
    assert [read_manifest(FIXTURES / release / "encoder")["format"] for release in RELEASES] == [1, 2]
    assert [sum(release in path.parts for path in PREDICTIONS) for release in RELEASES] == [7, 9]


@pytest.mark.parametrize("expected", PREDICTIONS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_stored_tagger_predicts_as_when_written(forxa, expected):
    test_set = FIXTURES / "data" / TEST_SETS.get(expected.name, "treebank-test.conllu")
    actual = forxa("tag", expected.parents[1] / expected.name, test_set, "--blank", *MACHINE_FLAGS)
    assert actual == expected.read_text(encoding="utf-8")


@pytest.mark.parametrize("release", ["format3", "onnx1"])
def test_stored_segmenter_splits_running_text_as_when_written(forxa, release):
    directory = FIXTURES / release
    expected = (directory / "expected.conllu").read_text(encoding="utf-8")
    assert expected.count("# sent_id") > 1 and re.search(r"\n\d+-\d+\t", expected)
    assert forxa("tag", directory / "joint", FIXTURES / "format3/input.txt", *MACHINE_FLAGS) == expected


def test_stored_encoder_finetunes_to_the_stored_tagger(forxa, commands):
    forxa(*commands["upos"], "--out=retrained")
    torch.testing.assert_close(load_weights("retrained"), load_weights("upos"), atol=0.01, rtol=0)
    assert read_manifest("retrained")["encoder"] == read_manifest("upos")["encoder"]


@pytest.mark.parametrize(("name", "section"), [("encoder", "pretraining"), ("upos", "training")])
def test_stored_checkpoint_resumes_to_the_uninterrupted_result(forxa, commands, caplog, name, section):
    with caplog.at_level(logging.INFO, "forxa"):
        forxa(*commands[name], f"--out=interrupted-{name}")
    actual, expected = read_manifest(f"interrupted-{name}")[section], read_manifest(name)[section]
    assert 0 < int(re.search(r"resuming at step (\d+)", caplog.text)[1]) < expected["step"]
    assert [actual[key] for key in ("step", "best_step", "tokens")] == [
        expected[key] for key in ("step", "best_step", "tokens")
    ]
    torch.testing.assert_close(load_weights(f"interrupted-{name}"), load_weights(name), atol=0.01, rtol=0)
