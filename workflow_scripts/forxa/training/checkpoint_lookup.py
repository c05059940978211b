"""Finds the checkpoint that a run continues from, and explains why it cannot use the others. Imports no torch."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from forxa.settings import SHAPE_FIELDS, FinetuneSettings, PretrainSettings
from forxa.stage_versions import get_version_params
from forxa.training.schedule import compute_extra_masking, compute_lr_multiplier, estimate_total_steps
from forxa.training.state import TrainingState

LATEST_SUFFIX, PREVIOUS_SUFFIX = ".safetensors", ".previous"
SCHEDULE_SETTINGS = {"steps", "tokens", "epochs", "max_epochs", "warmup"}


class StoredRun(NamedTuple):
    path: Path  # of its latest checkpoint, which a crash during rotation may have left absent
    state: TrainingState
    max_steps: int
    corpus_token_count: int | None  # None for fine-tuning, or if the checkpoint's release did not store it
    settings: dict[str, Any] | None  # None if the checkpoint's release did not store them
    input_hashes: dict[str, str]


def build_run_settings(
    settings: PretrainSettings | FinetuneSettings, task: str | None = None, seed: int | None = None
) -> dict[str, Any]:
    """Return the settings that are hashed into a checkpoint's name. `task` is None for pre-training."""
    if task is None:
        return settings.dump_non_defaults() | get_version_params("pretrain")
    return {"task": task, "seed": seed, **settings.dump_non_defaults(), **get_version_params("finetune")}


def get_checkpoint_directory(output_path: Path) -> Path:
    return Path(f"{output_path.resolve()}.resume")  # outside the output, which Snakemake deletes on failure


def get_checkpoint_path(output_path: Path, input_hashes: dict[str, str], settings: dict[str, Any]) -> Path:
    """The name depends on the order of `input_hashes`, and not on its keys."""
    run_identity = json.dumps([[*input_hashes.values()], settings], sort_keys=True)
    key = hashlib.sha256(run_identity.encode()).hexdigest()[:20]
    return get_checkpoint_directory(output_path) / f"{key}{LATEST_SUFFIX}"


def list_stored_runs(directory: Path) -> list[StoredRun]:
    """Return the runs that have a checkpoint with a readable header, the most advanced first."""
    runs: dict[str, StoredRun] = {}
    for path in (*directory.glob(f"*{PREVIOUS_SUFFIX}"), *directory.glob(f"*{LATEST_SUFFIX}")):
        with suppress(SafetensorError, OSError, ValueError, KeyError), safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            record = json.loads(metadata["record"])
            runs[path.stem] = StoredRun(
                path.with_suffix(LATEST_SUFFIX),
                TrainingState.from_dict(record),
                record.get("max_steps", 0),
                record.get("corpus_tokens"),
                json.loads(metadata.get("settings", "null")),
                json.loads(metadata.get("inputs", "{}")),
            )
    return sorted(runs.values(), key=lambda run: (-run.state.step, run.path))


def has_same_schedule(run: StoredRun, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Return whether the settings `new` would have trained the steps that `run` completed as `old` did."""
    step, elapsed_seconds = run.state.step, run.state.elapsed_seconds
    if "epochs" in new:
        if not (old["epochs"] and new["epochs"]) or "auxiliary 1" in run.input_hashes:
            return False  # the epoch count is not recorded, or the batches depend on the total steps
        max_steps = run.max_steps // old["epochs"] * new["epochs"]
        unaveraged_epochs = min(old["epochs"], new["epochs"]) - old.get("averaged_epochs", 0)
        if "averaged_epochs" in old and len(run.state.history) > max(unaveraged_epochs, 0):
            return False
    elif "max_epochs" in new and run.corpus_token_count is None:
        return False
    else:
        max_steps = PretrainSettings.model_construct(**new).get_max_steps(run.corpus_token_count)
    max_seconds = 3600 * old.get("hours", 0) or math.inf
    old_total, new_total = (
        estimate_total_steps(step, elapsed_seconds, limit, max_seconds) for limit in (run.max_steps, max_steps)
    )
    return max_steps >= step and all(
        get_step_values(index, old_total, old) == get_step_values(index, new_total, new) for index in range(step)
    )


def get_step_values(step: int, total_steps: int, settings: dict[str, Any]) -> tuple[float, float]:
    return (
        compute_lr_multiplier(step, total_steps, settings["warmup"]),
        compute_extra_masking(step, total_steps, settings.get("extra_masking", 0)),
    )


def describe_conflicts(run: StoredRun, input_hashes: dict[str, str], settings: dict[str, Any]) -> Iterator[str]:
    """Yield each change that prevents a run with `input_hashes` and `settings` from continuing `run`."""
    if (old := run.settings) is None:
        yield "a setting or an input (the checkpoint's release did not record which)"
        return
    for role in run.input_hashes | input_hashes:
        if run.input_hashes.get(role) != input_hashes.get(role):
            yield f"the {role} input"
    names = {name for name in old | settings if old.get(name) != settings.get(name)} - {"evaluations"}
    if not settings.get("keep_best"):  # which compares dev losses across the interruption
        names.discard("dev_tokens")
    if "init" in run.input_hashes:  # the shape is inherited from that input
        names -= SHAPE_FIELDS
    if not 0 < 3600 * settings.get("hours", 0) < run.state.elapsed_seconds:
        names.discard("hours")
    if names and names <= SCHEDULE_SETTINGS and has_same_schedule(run, old, settings):
        return
    for name in sorted(names):
        yield f"{name} from {old.get(name, 'its default')} to {settings.get(name, 'its default')}"


def select_checkpoint(
    output_path: Path, input_hashes: dict[str, str] | None, settings: dict[str, Any]
) -> tuple[Path | None, list[str]]:
    """Return the most advanced checkpoint that the run can continue, and a message for each more advanced one.

    If `input_hashes` is None, the inputs are assumed unchanged, as are settings that a checkpoint does not record.
    """
    messages: list[str] = []
    for run in list_stored_runs(get_checkpoint_directory(output_path)):
        hashes = run.input_hashes if input_hashes is None else input_hashes
        is_same_run = run.path == get_checkpoint_path(output_path, hashes, settings)
        is_undecidable = run.settings is None and input_hashes is None
        if is_same_run or is_undecidable or not (conflicts := list(describe_conflicts(run, hashes, settings))):
            return run.path, messages
        messages.append(
            f"{output_path}: changing {' and '.join(conflicts)} discards {run.state.step:,} steps "
            f"({run.state.elapsed_seconds / 60:,.1f} minutes) of an interrupted run. "
            f"Its checkpoint stays in {run.path.parent}; undo the change to continue it."
        )
    return None, messages


def describe_discarded_progress(output_path: Path, settings: dict[str, Any]) -> list[str]:
    """Return a message for each interrupted run that `settings`, from `build_run_settings`, cannot continue."""
    return select_checkpoint(output_path, None, settings)[1]
