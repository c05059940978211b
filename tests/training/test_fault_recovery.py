"""Training resumes from its last checkpoint after a signal, a corrupt file or resource exhaustion."""

import multiprocessing
import os
import random
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from forxa.files import compute_sha256
from forxa.training.trainer import Trainer
from support import TINY_PRETRAIN_FLAGS, run_expecting_error, run_forxa, write_file

PRETRAIN_FLAGS = [*TINY_PRETRAIN_FLAGS, "--width=32", "--batch-size=4", "--device=cpu"]
KILL_COUNT = 20
MEMORY_MAPS_PATH = Path("/proc/self/maps")
COMPLETE_PATTERN, PARTIAL_PATTERN = "[!.]*", ".*.partial"  # of the files in a checkpoint directory


@pytest.fixture(scope="module")
def start_forxa():
    """Start a command in a process that has already imported torch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["support", "forxa.pretrain.run", "forxa.finetune.run", "forxa.tasks.token_classification"]
    )

    def start_process(*arguments):
        process = context.Process(target=run_forxa, args=arguments)
        process.start()
        return process

    return start_process


@pytest.fixture
def call_before_step(monkeypatch):
    """Register a callback, which receives the trainer once, before the given step."""
    run_step = Trainer.run_step

    def register_callback(step, callback):
        def run_step_with_callback(trainer):
            if trainer.state.step == step:
                monkeypatch.setattr(Trainer, "run_step", run_step)
                callback(trainer)
            run_step(trainer)

        monkeypatch.setattr(Trainer, "run_step", run_step_with_callback)

    return register_callback


@pytest.fixture
def pretrain_command(corpus, tmp_path):
    return ["pretrain", *corpus, *PRETRAIN_FLAGS, "--steps=50", "--out", tmp_path / "output"]


@pytest.fixture
def finetune_command(encoder, generated):
    data_flags = ["--train", generated / "small-train.conllu", "--dev", generated / "large-dev.conllu"]
    return ["finetune", "--encoder", encoder, "--task=upos", *data_flags]


def wait_until(condition, process):
    while not condition() and process.is_alive():
        time.sleep(0.0002)


def list_checkpoints(output_directory, pattern="*.safetensors"):
    return list(Path(f"{output_directory}.resume").glob(pattern))


def has_checkpoint_since(output_directory, time_ns):
    with suppress(FileNotFoundError):  # a concurrent save renames the file
        return any(path.stat().st_mtime_ns > time_ns for path in list_checkpoints(output_directory, COMPLETE_PATTERN))


def is_modified_since(path, time_ns):
    return path.exists() and path.stat().st_mtime_ns > time_ns


def send_sigterm(_):
    os.kill(os.getpid(), signal.SIGTERM)


def limit_file_size(_):
    """Simulate a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))


def exhaust_memory(_):
    torch.empty(2**60)


def inject_nan(trainer):
    trainer.optimizer.state["exp_avg"]["cls.predictions.bias"].fill_(torch.nan)  # this step's loss is still finite


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["pretrain", "finetune"])
def test_resume_after_sigkill_is_bitwise_identical(start_forxa, stage, corpus, finetune_command, tmp_path):
    command = {
        "pretrain": ["pretrain", *corpus, *PRETRAIN_FLAGS, "--steps=500"],
        "finetune": [*finetune_command, "--epochs=6", "--batch-size=2", "--device=cpu"],
    }[stage]
    output_directory, reference_directory = tmp_path / "killed", tmp_path / "uninterrupted"
    checkpoint_directory = tmp_path / "killed.resume"
    generator, interrupted_save_count = random.Random(1), 0
    for kill_index in range(KILL_COUNT):
        start_ns = time.time_ns()
        process = start_forxa(*command, "--save-minutes=0", "--out", output_directory)
        wait_until(lambda since=start_ns: is_modified_since(checkpoint_directory, since), process)
        if kill_index % 3 == 1:  # guarantees progress on a slow disk
            wait_until(lambda since=start_ns: has_checkpoint_since(output_directory, since), process)
        time.sleep(generator.uniform(0, 0.02))
        if kill_index % 3 == 0:
            wait_until(lambda: list_checkpoints(output_directory, PARTIAL_PATTERN), process)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        interrupted_save_count += bool(list_checkpoints(output_directory, PARTIAL_PATTERN))
    assert interrupted_save_count
    assert list_checkpoints(output_directory, COMPLETE_PATTERN)

    for directory in (output_directory, reference_directory):
        start_forxa(*command, "--out", directory).join()
    expected_sha256 = compute_sha256(reference_directory / "model.safetensors")
    assert compute_sha256(output_directory / "model.safetensors") == expected_sha256
    assert not checkpoint_directory.exists()


def test_sigterm_checkpoint_resumes_only_with_same_settings(pretrain_command, call_before_step, caplog, tmp_path):
    call_before_step(29, send_sigterm)
    assert "saved at step 30" in run_expecting_error(*pretrain_command)
    run_forxa(*pretrain_command, "--seed=2")
    assert "resuming" not in caplog.text
    (tmp_path / "output").rename(tmp_path / "other_seed")
    run_forxa(*pretrain_command)
    assert "resuming at step 30" in caplog.text


@pytest.mark.skipif(not MEMORY_MAPS_PATH.exists(), reason="requires Linux's /proc/self/maps")
def test_checkpoint_is_memory_mapped_only_while_restored(finetune_command, call_before_step, monkeypatch, tmp_path):
    command = [*finetune_command, "--epochs=3", "--batch-size=10000", "--out", tmp_path / "output"]
    call_before_step(1, send_sigterm)
    run_expecting_error(*command)
    [checkpoint_path] = list_checkpoints(tmp_path / "output")
    restore_checkpoint, mapping_states = Trainer.restore_checkpoint, []

    def record_mapping_state(_):
        mapping_states.append(str(checkpoint_path.resolve()) in MEMORY_MAPS_PATH.read_text())

    def record_and_restore(trainer, checkpoint):
        assert checkpoint.tensor_groups["best"]
        record_mapping_state(trainer)
        restore_checkpoint(trainer, checkpoint)

    monkeypatch.setattr(Trainer, "restore_checkpoint", record_and_restore)
    call_before_step(2, record_mapping_state)
    run_forxa(*command)
    assert mapping_states == [True, False]


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: data[:-9], lambda data: b"", lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]],
    ids=["truncated", "empty", "bit flip"],
)
def test_corrupt_checkpoint_falls_back_to_previous(pretrain_command, call_before_step, caplog, tmp_path, corrupt_bytes):
    call_before_step(4, send_sigterm)
    run_expecting_error(*pretrain_command, "--save-minutes=0")
    [latest_path] = list_checkpoints(tmp_path / "output")
    write_file(latest_path, corrupt_bytes(latest_path.read_bytes()))
    run_forxa(*pretrain_command)
    assert "is corrupt" in caplog.text
    assert "resuming at step 4" in caplog.text


@pytest.mark.parametrize(
    ("inject_fault", "expected_message"),
    [(limit_file_size, "File too large"), (exhaust_memory, "out of memory"), (inject_nan, "diverged")],
)
def test_fault_reports_cause_and_keeps_last_valid_checkpoint(
    pretrain_command, call_before_step, caplog, tmp_path, inject_fault, expected_message
):
    call_before_step(7, inject_fault)
    try:
        assert expected_message in run_expecting_error(*pretrain_command, "--save-minutes=0")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    run_forxa(*pretrain_command)
    assert "resuming at step 7" in caplog.text
    assert all(weight.isfinite().all() for weight in load_file(tmp_path / "output/model.safetensors").values())
