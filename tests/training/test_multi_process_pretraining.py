"""Data-parallel pre-training on CPU processes."""

import signal
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file

from forxa.storage.model_directory import read_manifest
from support import TINY_PRETRAIN_FLAGS, run_expecting_error, run_forxa

DETERMINISTIC_FLAGS = ["--width=32", "--dropout=0", "--epsilon=1e-4", "--precision=fp32", "--device=cpu"]


@pytest.mark.slow
def test_two_process_run_resumed_in_one_process_matches_single_process_run(corpus, tmp_path, caplog):
    # Five micro-batches of unequal size, so that the two ranks run different numbers of them.
    arguments = ["pretrain", *corpus, *TINY_PRETRAIN_FLAGS, *DETERMINISTIC_FLAGS]
    arguments += ["--steps=200", "--batch-size=5", "--tokens-per-pass=32", "--evaluations=10"]
    single_directory, distributed_directory = tmp_path / "single", tmp_path / "distributed"
    run_forxa(*arguments, "--out", single_directory)

    command = [sys.executable, "-m", "forxa", *map(str, arguments), "--out", distributed_directory, "--processes=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "dev_loss" in line)
        process.send_signal(signal.SIGTERM)
        assert "stop requested" in process.stderr.read()
    run_forxa(*arguments, "--out", distributed_directory)
    assert "resuming at step" in caplog.text

    directories = (single_directory, distributed_directory)
    torch.testing.assert_close(*(load_file(directory / "model.safetensors") for directory in directories))
    expected, actual = (read_manifest(directory)["pretraining"] for directory in directories)
    assert expected["tokens"] == actual["tokens"]
    assert expected["history"][0]["train_loss"] == pytest.approx(actual["history"][0]["train_loss"], rel=1e-5)


@pytest.mark.slow
def test_two_process_run_locks_its_output_and_saves_on_repeated_sigint(corpus, tmp_path):
    arguments = ["pretrain", *corpus, *TINY_PRETRAIN_FLAGS, *DETERMINISTIC_FLAGS, "--out", tmp_path / "output"]
    command = [sys.executable, "-m", "forxa", *map(str, arguments), "--processes=2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if " on " in line and line.startswith(str(tmp_path)))
        refusal = run_expecting_error(*arguments)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
        log = process.stderr.read()
    assert "another command is writing" in refusal
    assert process.returncode == 130
    assert log.count("the same command continues") == 1
    assert "Traceback" not in log
    assert [path.suffix for path in sorted(tmp_path.rglob("*"))] == [".resume", ".safetensors"]
