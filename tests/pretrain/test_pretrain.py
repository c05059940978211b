import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import pipeline

from forxa.storage.model_directory import read_manifest
from support import TINY_PRETRAIN_FLAGS, run_expecting_error, run_forxa


@pytest.fixture
def pretrain_command(corpus):
    return ["pretrain", *corpus, *TINY_PRETRAIN_FLAGS]


def read_dev_losses(encoder_directory):
    return [evaluation["dev_loss"] for evaluation in read_manifest(encoder_directory)["pretraining"]["history"]]


def test_encoder_learns_and_runs_in_fill_mask_pipeline(encoder):
    dev_losses = read_dev_losses(encoder)
    assert dev_losses[-1] < dev_losses[0] < np.log(500) - 1
    assert pipeline("fill-mask", str(encoder))("o [MASK] .")[0]["score"] > 2 / 500


def test_dev_masks_are_fixed_and_init_starts_from_parent_weights(pretrain_command, encoder, tmp_path):
    flags = ["--steps=2", "--learning-rate=1e-12", "--seed=5", "--layers=7", "--precision=fp32"]
    run_forxa(*pretrain_command, *flags, "--init", encoder, "--out", tmp_path / "continued")
    first_loss, second_loss = read_dev_losses(tmp_path / "continued")
    parent_loss = read_dev_losses(encoder)[-1]
    assert first_loss == pytest.approx(second_loss, abs=1e-5) == pytest.approx(parent_loss, abs=0.02)


@pytest.fixture
def small_train_path(corpus, tmp_path):
    """Two sequences, which a model overfits within a few steps."""
    np.save(tmp_path / "small.npy", np.load(corpus[3])[:64])
    return tmp_path / "small.npy"


@pytest.mark.parametrize(
    ("flags", "expected_steps"),
    [(["--max-epochs=3.5"], 3), (["--max-epochs=0.1"], 1), (["--max-epochs=9", "--tokens=128"], 2)],
)
def test_max_epochs_limits_the_steps(pretrain_command, small_train_path, tmp_path, flags, expected_steps):
    run_forxa(*pretrain_command, "--train", small_train_path, "--batch-size=2", *flags, "--out", tmp_path / "output")
    assert read_manifest(tmp_path / "output")["pretraining"]["step"] == expected_steps


def test_keep_best_saves_the_weights_with_the_lowest_dev_loss(pretrain_command, encoder, small_train_path, tmp_path):
    command = [*pretrain_command, "--train", small_train_path, "--batch-size=2", "--precision=fp32"]
    run_forxa(*command, "--init", encoder, "--steps=30", "--keep-best=true", "--out", tmp_path / "best")
    run_forxa(*command, "--init", tmp_path / "best", "--steps=1", "--learning-rate=1e-12", "--out", tmp_path / "copy")
    dev_losses, [saved_loss] = read_dev_losses(tmp_path / "best"), read_dev_losses(tmp_path / "copy")
    assert saved_loss == pytest.approx(min(dev_losses), abs=1e-5)
    assert saved_loss < dev_losses[-1] - 0.01
    assert read_manifest(tmp_path / "best")["pretraining"]["best_step"] == 10 * (1 + np.argmin(dev_losses))


def test_gradient_accumulation_matches_single_micro_batch(pretrain_command, tmp_path):
    flags = ["--steps=3", "--dropout=0", "--epsilon=1e-4", "--precision=fp32"]
    for name, micro_batch_tokens in (("single", 1000), ("accumulated", 100)):
        run_forxa(*pretrain_command, *flags, f"--tokens-per-pass={micro_batch_tokens}", "--out", tmp_path / name)
    single, accumulated = (load_file(tmp_path / name / "model.safetensors") for name in ("single", "accumulated"))
    torch.testing.assert_close(single, accumulated)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_loss_is_close_to_fp32(pretrain_command, tmp_path, precision):
    flags = ["--steps=6", "--batch-size=2", "--dropout=0", "--save-minutes=0"]
    for name in (precision, "fp32"):
        run_forxa(*pretrain_command, *flags, f"--precision={name}", "--out", tmp_path / name)
    actual, expected = read_dev_losses(tmp_path / precision), read_dev_losses(tmp_path / "fp32")
    assert actual != expected
    assert actual == pytest.approx(expected, abs=0.1)


def test_divergence_raises_error(pretrain_command, tmp_path):
    message = run_expecting_error(*pretrain_command, "--steps=9", "--learning-rate=1e30", "--out", tmp_path / "output")
    assert "diverged" in message


def test_existing_encoder_is_not_overwritten(pretrain_command, encoder):
    assert "already exists" in run_expecting_error(*pretrain_command, "--steps=1", "--out", encoder)
