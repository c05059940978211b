"""The reference is the torch implementation of the same tagger."""

import inspect
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from forxa import ForxaError, load
from forxa.formats.reader import read_sentences
from forxa.inference import runtimes
from forxa.inference.onnx import graphs
from forxa.inference.onnx.task_models import OnnxModel, get_onnx_model_class
from forxa.tasks.registry import TASK_SPECS
from support import REPOSITORY, run_expecting_error, run_forxa

FIXTURES = REPOSITORY / "tests/storage/fixtures"
SEGMENTING_TAGGER = FIXTURES / "format3/joint"  # with a layer mix, and a segmenter of two layers
STORED_EXPORT = FIXTURES / "onnx1/joint"
FP32 = {"device": "cpu", "precision": "fp32"}


def export_tagger(directory, tmp_path):
    run_forxa("export", directory, "--format=onnx", "--out", tmp_path / "export")
    return tmp_path / "export"


def update_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | values), encoding="utf-8")


def copy_as_student(directory, tmp_path):
    student = shutil.copytree(directory, tmp_path / "student")
    training = json.loads((student / "forxa.json").read_text(encoding="utf-8"))["training"]
    update_json(
        student / "forxa.json",
        training=training | {"distillation": {"teacher": "t", "size": "small", "annotated_words": 1}},
    )
    return student


def list_confidences(document):
    return [list(word.confidences.values()) for word in document.words]


@pytest.fixture(scope="module")
def text(generated):
    sentences = read_sentences(generated / "large-test.conllu")[:60]
    return "".join(" ".join(sentence.get_column("form")) + "\n" for sentence in sentences)


@pytest.mark.parametrize(
    ("task", "filename"),
    [
        *((task, "treebank-test.conllu") for task in ("upos", "parse", "joint")),
        ("ner", "entities-test.tsv"),
        ("classify", "pairs-test.tsv"),
        ("qa", "questions-test.json"),
    ],
)
def test_export_predicts_as_the_stored_tagger(task, filename, tmp_path, forxa):
    export = export_tagger(FIXTURES / "format2" / task, tmp_path)
    expected = (FIXTURES / "format2/predictions" / task).read_text(encoding="utf-8")
    assert forxa("tag", export, FIXTURES / "data" / filename, "--blank") == expected


@pytest.mark.parametrize("has_layer_mix", [False, True])
def test_export_gives_the_same_document(taggers, text, tmp_path, has_layer_mix):
    directory = SEGMENTING_TAGGER if has_layer_mix else taggers / "joint"
    text += "\n" + "x-" * 200 + " \x00 " + "o kas e " * 60  # a word and a sentence that exceed a window
    actual, expected = load(export_tagger(directory, tmp_path))(text), load(directory, **FP32)(text)
    assert actual.to_conllu() == expected.to_conllu()
    np.testing.assert_allclose(list_confidences(actual), list_confidences(expected), atol=1e-3)


def test_segmenter_networks_give_the_same_logits(text, tmp_path):
    windows = [(line := " ".join(text.split()))[:200], "a", line[200:230].strip()]
    feature_ids, lasts = (
        np.random.default_rng(0).integers(50, size=(len("".join(windows)), 12)),
        np.array([3, 200, 205]),
    )
    actual, expected = (
        runtimes.load_segmenter(directory, load(directory, **FP32)._model)
        for directory in (export_tagger(SEGMENTING_TAGGER, tmp_path), SEGMENTING_TAGGER)
    )
    for name, argument in (("compute_logits", feature_ids), ("compute_probe_logits", lasts)):
        np.testing.assert_allclose(*(getattr(item, name)(windows, argument) for item in (actual, expected)), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "gpus", "expected"),
    [({}, [], True), (FP32, ["0"], True), ({}, ["0"], False), ({"precision": "bf16"}, [], False)],
)
def test_student_runs_on_onnx_runtime_on_a_cpu(tmp_path, monkeypatch, options, gpus, expected):
    monkeypatch.setattr(runtimes, "list_visible_gpus", lambda: gpus)
    assert isinstance(load(copy_as_student(SEGMENTING_TAGGER, tmp_path), **options)._model, OnnxModel) == expected


def test_int8_changes_few_labels_and_is_independent_of_the_batch(taggers, text, tmp_path):
    student = copy_as_student(taggers / "joint", tmp_path)
    actual, unbatched, unquantized = (
        [word for words in load(student, device="cpu", **options).tag(text.splitlines()) for word in words]
        for options in ({"int8": "always"}, {"int8": "always", "tokens_per_pass": 1}, {})
    )
    assert actual == unbatched
    assert np.mean([first == second for first, second in zip(actual, unquantized, strict=True)]) > 0.97


@pytest.mark.slow
def test_student_imports_no_torch_and_disables_telemetry(tmp_path):
    program = "import os, sys, forxa.cli; forxa.cli.main(sys.argv[1:])"
    program += "; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    arguments = ["tag", copy_as_student(SEGMENTING_TAGGER, tmp_path), FIXTURES / "format3/input.txt", "--device=cpu"]
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", program, *arguments, "--out", tmp_path / "output"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    is_telemetry_disabled, *module_names = result.stdout.split()
    assert is_telemetry_disabled == "1" and "onnxruntime" in module_names
    assert {"torch", "transformers", "huggingface_hub", "pandas", "scipy"}.isdisjoint(module_names)


def test_segmenter_is_loaded_only_for_running_text(tmp_path):
    directory = shutil.copytree(SEGMENTING_TAGGER, tmp_path / "tagger")
    (directory / "segmenter.safetensors").unlink()
    tagger = load(directory)
    assert [len(words) for words in tagger.tag(["o kas ."])] == [3]
    with pytest.raises(FileNotFoundError):
        tagger("o kas.")


def test_export_is_refused_with_the_cause(tmp_path, monkeypatch):
    def export_expecting_error(directory):
        message = run_expecting_error("export", directory, "--out", tmp_path / "output")
        assert not (tmp_path / "output").exists()
        return message

    assert "is an encoder" in export_expecting_error(FIXTURES / "format2/encoder")
    assert "is an ONNX export" in export_expecting_error(STORED_EXPORT)
    directory = shutil.copytree(SEGMENTING_TAGGER, tmp_path / "tagger")
    update_json(directory / "config.json", model_type="electra")
    assert "electra" in export_expecting_error(directory)
    monkeypatch.setattr(graphs, "MAX_WEIGHT_BYTES", 1000)
    assert "at most 1,000" in export_expecting_error(SEGMENTING_TAGGER)


def test_export_only_tags_on_the_cpu(tmp_path):
    export, data = STORED_EXPORT, FIXTURES / "data/treebank-train.conllu"
    for command in (
        ["trim", export, "--text", data],
        ["finetune", "--encoder", export, "--task=upos", "--train", data],
    ):
        assert "is an ONNX export" in run_expecting_error(*command, "--out", tmp_path / "output")
    with pytest.raises(ForxaError, match="the device is cuda"):
        load(export, device="cuda")
    with pytest.raises(ForxaError, match="needs a distilled tagger"):
        load(export, "always")


def test_export_cannot_read_weights_from_other_files(tmp_path, monkeypatch):
    export = shutil.copytree(STORED_EXPORT, tmp_path / "export")
    graph = onnx.load(export / "heads.onnx")
    onnx.save(graph, tmp_path / "heads.onnx", save_as_external_data=True, location="private", size_threshold=100)
    shutil.copy(tmp_path / "heads.onnx", export)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Exception, match="private"):
        load(export)


def test_damaged_or_newer_export_is_refused(tmp_path):
    export = shutil.copytree(STORED_EXPORT, tmp_path / "export")
    for size in (1000, 0):
        os.truncate(export / "layers.onnx", size)
        with pytest.raises(ForxaError, match=r"layers\.onnx: the file is truncated"):
            load(export)
    update_json(export / "forxa.json", onnx={"format": 2})
    with pytest.raises(ForxaError, match="needs a newer forxa"):
        load(export)


def test_every_task_has_an_onnx_model():
    for task, spec in TASK_SPECS.items():
        onnx_class = get_onnx_model_class(task)
        assert not inspect.isabstract(onnx_class)
        assert onnx_class.tag_file is spec.load_model_class().tag_file
