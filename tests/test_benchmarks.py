"""The logic of the benchmark scripts. No test asserts a throughput."""

import subprocess
import sys

import pytest

import gpu_check
from forxa.formats.squad import Question, read_questions, serialize_questions
from forxa.settings import FinetuneSettings, load_defaults
from support import REPOSITORY, write_file
from workloads import FinetuningWorkload, Schedule


@pytest.mark.slow
def test_gpu_check_passes_in_miniature_mode():
    command = [sys.executable, REPOSITORY / "benchmarks/gpu_check.py", "--miniature"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for description in ("packed rows, fp32", "paper recipe: dev loss", "fast recipe: dev UPOS"):
        assert f"ok     {description}" in result.stdout
    assert result.stdout.count("times the fastest baseline") == 2


def test_gpu_check_detects_gradient_mismatch(corpus, monkeypatch):
    vocabulary_directory = corpus[1]
    check = gpu_check.GpuCheck(vocabulary_directory.parent, is_miniature=True)
    compute_gradient = gpu_check.compute_gradient
    scale_factors = iter([1, 1.01])  # the first call computes the expected gradient, and the second an actual one
    monkeypatch.setattr(
        gpu_check, "compute_gradient", lambda *arguments: compute_gradient(*arguments) * next(scale_factors, 1)
    )
    check.check_gradients()
    assert check.failure_count == 1


def list_example_identities(batches):
    return sorted(id(example) for batch in batches for example in batch)


def count_padded_tokens(batches):
    return sum(len(batch) * max(len(example.ids) for example in batch) for batch in batches)


def test_length_sorting_keeps_timed_examples_and_reduces_padding(encoder, generated):
    settings = FinetuneSettings(**load_defaults()["finetune"])
    schedule = Schedule(warmup_steps=2, round_count=3, steps_per_round=3)
    workload = FinetuningWorkload("test", encoder, "upos", generated / "large-train.conllu", settings, schedule)
    timed_steps = slice(schedule.warmup_steps, None)
    unsorted_batches = workload.build_batches(sort_by_length=False)[timed_steps]
    sorted_batches = workload.build_batches(sort_by_length=True)[timed_steps]
    assert list_example_identities(unsorted_batches) == list_example_identities(sorted_batches)
    token_count = sum(workload.count_step_tokens(sort_by_length=False)[timed_steps])
    assert sum(workload.count_step_tokens(sort_by_length=True)[timed_steps]) == token_count
    assert token_count <= count_padded_tokens(sorted_batches) < count_padded_tokens(unsorted_batches)


def write_squad_file(path, passages_by_id):
    questions = [Question(path, question_id, "¿Qué?", passage, []) for question_id, passage in passages_by_id.items()]
    return write_file(path, "".join(serialize_questions(questions)))


@pytest.mark.slow
def test_unseen_passages_removes_translations_of_test_passages(tmp_path):
    test_passages = {"a": "Tesla murió en Nueva York en 1943", "b": "El Rin nace en Suiza y acaba en Holanda"}
    translated_passages = {"a": "Falleció el inventor", "c": "El Rin brota en Suiza y termina en Holanda"}
    unrelated_passages = {f"other{index}": f"En el año {index} llovió" for index in range(20)}
    test_path = write_squad_file(tmp_path / "test.json", test_passages)
    train_path = write_squad_file(tmp_path / "train.json", translated_passages | unrelated_passages)
    script_path, output_path = REPOSITORY / "benchmarks/unseen_passages.py", tmp_path / "output.json"
    subprocess.run([sys.executable, script_path, train_path, test_path, "--out", output_path], check=True)
    assert [question.id for question in read_questions(output_path)] == list(unrelated_passages)
