"""An interrupted run continues under other settings if they would have trained its completed steps identically."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from forxa.files import compute_sha256, read_json
from forxa.settings import FinetuneSettings, PretrainSettings, load_defaults
from forxa.training import checkpoint
from forxa.training.checkpoint import CheckpointManager
from forxa.training.checkpoint_lookup import build_run_settings, describe_discarded_progress
from forxa.training.state import TrainingState
from forxa.training.trainer import Trainer
from support import REPOSITORY, run_expecting_error, run_forxa

FIXTURES = REPOSITORY / "tests/storage/fixtures"
DATA = FIXTURES / "data"
PRETRAIN_COMMAND = [
    *("pretrain", "--vocab", DATA / "vocab", "--train", DATA / "train.npy", "--dev", DATA / "dev.npy", "--device=cpu"),
    *("--layers=1", "--width=16", "--heads=2", "--length=32", "--batch-size=4", "--dev-tokens=200", "--evaluations=2"),
    *("--steps=10", "--warmup=0.6", "--out=output"),
]
FINETUNE_COMMAND = [
    *("finetune", "--encoder", FIXTURES / "format2/encoder", "--task=upos", "--train", DATA / "treebank-train.conllu"),
    *("--dev", DATA / "treebank-dev.conllu", "--device=cpu", "--batch-size=10000"),  # one step per epoch
    *("--epochs=10", "--warmup=0.6", "--out=output"),
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def interrupt_at_step(step, *command):
    """Send SIGINT during `step`, and again while the checkpoint is written."""
    run_step, write_weights = Trainer.run_step, checkpoint.write_weights

    def run_step_and_interrupt(trainer):
        run_step(trainer)
        if trainer.state.step == step:
            os.kill(os.getpid(), signal.SIGINT)

    def interrupt_and_write(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        write_weights(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(Trainer, "run_step", run_step_and_interrupt)
        patch.setattr(checkpoint, "write_weights", interrupt_and_write)
        run_forxa(*command)
    assert exit_info.value.code == 130


def build_settings(values):
    if "epochs" in values:
        return build_run_settings(FinetuneSettings(**load_defaults()["finetune"] | values), "upos", 1)
    return build_run_settings(PretrainSettings(**load_defaults()["pretrain"] | values))


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (PRETRAIN_COMMAND, []),
        (PRETRAIN_COMMAND, ["--hours=9", "--dev-tokens=100"]),
        (PRETRAIN_COMMAND, ["--steps=20", "--warmup=0.3"]),
        (FINETUNE_COMMAND, ["--epochs=12", "--warmup=0.5"]),
        ([*PRETRAIN_COMMAND, "--keep-best=true", "--evaluations=10", "--learning-rate=0.3"], ["--max-epochs=1000"]),
    ],
    ids=["same", "hours", "steps", "epochs", "keep_best"],
)
def test_run_continues_after_sigint_to_the_uninterrupted_weights(command, flags, caplog):
    interrupt_at_step(4, *command)
    assert "output: interrupted, saved at step 4; the same command continues" in caplog.text
    interrupt_at_step(7, *command, *flags)
    assert len([*Path("output.resume").glob("*.safetensors")]) == 1
    run_forxa(*command, *flags)
    assert "resuming at step 4" in caplog.text
    assert "resuming at step 7" in caplog.text
    assert [*Path().iterdir()] == [Path("output")]
    run_forxa(*command, *flags, "--out=expected")
    assert compute_sha256(Path("output/model.safetensors")) == compute_sha256(Path("expected/model.safetensors"))


def test_changed_input_is_reported_first_and_keeps_the_checkpoint(caplog):
    interrupt_at_step(4, *PRETRAIN_COMMAND)
    caplog.clear()
    run_forxa(*PRETRAIN_COMMAND, "--train", DATA / "dev.npy")
    assert caplog.messages[0].startswith("output: changing the train input discards 4 steps (0.0 minutes)")
    shutil.rmtree("output")
    run_forxa(*PRETRAIN_COMMAND)
    assert "resuming at step 4" in caplog.text


def test_checkpoint_of_another_shape_is_refused():
    interrupt_at_step(1, *PRETRAIN_COMMAND)
    [path] = Path("output.resume").iterdir()
    interrupt_at_step(1, *PRETRAIN_COMMAND, "--width=32", "--out=wider")
    next(Path("wider.resume").iterdir()).replace(path)
    assert "its tensor shapes differ from the model's" in run_expecting_error(*PRETRAIN_COMMAND)


def test_checkpoint_without_stored_settings_is_reported_only_by_the_command(caplog):
    shutil.copytree(FIXTURES / "format2/interrupted-encoder.resume", "output.resume")
    assert describe_discarded_progress(Path("output"), build_settings({})) == []
    run_forxa(*PRETRAIN_COMMAND)
    assert "changing a setting or an input" in caplog.messages[0]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"hours": 8}, {"hours": 9}, None),
        ({"hours": 8}, {"hours": 2.5}, None),
        ({"hours": 8}, {"hours": 0}, None),
        ({"hours": 8}, {"hours": 1.5}, "hours from 8.0 to 1.5"),
        ({"hours": 8}, {"hours": 9, "seed": 7}, "seed from 1 to 7"),
        ({"hours": 8}, {"steps": 2000}, None),  # 8 hours allow 400 steps, so neither limit binds
        ({}, {"steps": 2000}, "steps from 1000 to 2000"),
        ({}, {"steps": 2000, "warmup": 0.1}, None),
        ({"warmup": 0.05}, {"steps": 2000, "warmup": 0.025}, "steps from 1000 to 2000 and warmup from 0.05 to 0.025"),
        ({"extra_masking": 0.1}, {"steps": 500, "warmup": 0.4}, "steps from 1000 to 500 and warmup from 0.2 to 0.4"),
        ({}, {"tokens": 10**12}, None),
        ({}, {"tokens": 1}, "tokens from 0 to 1"),
        ({}, {"evaluations": 3, "dev_tokens": 5}, None),
        ({"keep_best": True, "dev_tokens": 9}, {"evaluations": 3, "dev_tokens": 5}, "dev_tokens from 9 to 5"),
        ({"max_epochs": 2, "steps": 5000}, {"steps": 9000}, None),  # an epoch has 500 steps
        ({"max_epochs": 2, "steps": 5000}, {"max_epochs": 4}, "max_epochs from 2.0 to 4.0"),
        ({"max_epochs": 2, "steps": 5000}, {"max_epochs": 4, "warmup": 0.1}, None),
        ({}, {"max_epochs": 3}, None),
        ({}, {"masks": 2}, "masks from its default to 2"),
        ({"epochs": 10}, {"epochs": 20}, "epochs from 10 to 20"),
        ({"epochs": 10}, {"epochs": 20, "warmup": 0.1}, None),
        (
            {"epochs": 10, "averaged_epochs": 10},
            {"epochs": 20, "warmup": 0.1},
            "epochs from 10 to 20 and warmup from 0.2 to 0.1",
        ),
    ],
)
def test_describe_discarded_progress(tmp_path, old, new, expected):
    pretrain_values = {"steps": 1000, "hours": 0, "tokens": 0, "extra_masking": 0, "seed": 1}
    old = ({} if "epochs" in old else pretrain_values) | {"warmup": 0.2} | old
    record = TrainingState(step=100, elapsed_seconds=7200, history=[{"step": 100}]).to_dict()
    record |= {"max_steps": 1000, "corpus_tokens": 500 * 96 * 128}
    CheckpointManager(Path("output"), {"train": "0"}, build_settings(old)).save(
        {"weights": {"a": torch.ones(1)}}, record
    )
    expected_message = (
        f"output: changing {expected} discards 100 steps (120.0 minutes) of an interrupted run. "
        f"Its checkpoint stays in {tmp_path}/output.resume; undo the change to continue it."
    )
    assert describe_discarded_progress(Path("output"), build_settings(old | new)) == [expected_message] * bool(expected)


def test_trained_models_record_the_hashes_of_their_inputs():
    def hash_files(**paths):
        return {role: compute_sha256(path) for role, path in paths.items()}

    encoder = FIXTURES / "format2/encoder"
    weights, tokenizer = encoder / "model.safetensors", encoder / "tokenizer.json"
    run_forxa(*PRETRAIN_COMMAND, "--steps=1", "--init", encoder, "--vocab", encoder)
    expected = hash_files(vocabulary=tokenizer, train=DATA / "train.npy", dev=DATA / "dev.npy", init=weights)
    assert read_json(Path("output/forxa.json"))["pretraining"]["inputs"] == expected
    run_forxa(*FINETUNE_COMMAND, "--epochs=1", "--out=tagger")
    run_forxa(*FINETUNE_COMMAND, "--epochs=1", "--trial", "--out=trial.json")
    data_paths = {split: DATA / f"treebank-{split}.conllu" for split in ("train", "dev")}
    expected = hash_files(encoder=weights, vocabulary=tokenizer, **data_paths)
    assert read_json(Path("tagger/forxa.json"))["training"]["inputs"] == expected
    assert read_json(Path("trial.json"))["inputs"] == expected


@pytest.mark.slow
def test_lookup_imports_no_torch():
    interrupt_at_step(1, *PRETRAIN_COMMAND)
    script = (
        "import json, pathlib, sys;"
        "from forxa.training.checkpoint_lookup import describe_discarded_progress as describe;"
        "assert describe(pathlib.Path('output'), json.loads(sys.argv[1])) and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, json.dumps(build_settings({}))], check=True)
