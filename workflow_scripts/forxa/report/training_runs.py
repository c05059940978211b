"""What the study's models record about their training: its time, inputs and settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from forxa.files import read_json
from forxa.formats.markdown import TableRows
from forxa.report.display import format_duration, join_phrases
from forxa.report.plans import ReportPlan
from forxa.storage.model_directory import read_manifest

SHORT_HASH_LENGTH = 12
PRETRAINING, FINETUNING, DISTILLATION, GRID_SEARCH = "pre-training", "fine-tuning", "distillation", "grid search"


class StoredRun(NamedTuple):
    stage: str
    model: str
    path: Path
    record: dict[str, Any]  # as the run itself stored it

    @property
    def seconds(self) -> float:
        segmenter_seconds = self.record.get("segmenter", {}).get("elapsed", 0)
        student_pretraining_seconds = self.record.get("distillation", {}).get("pretraining_seconds", 0)
        return self.record["elapsed"] + segmenter_seconds + student_pretraining_seconds

    @property
    def is_tagger(self) -> bool:
        return self.stage in (FINETUNING, DISTILLATION)


def read_training_runs(plan: ReportPlan) -> Iterator[StoredRun]:
    for path in map(Path, plan["encoders"]):
        yield StoredRun(PRETRAINING, path.name, path, read_manifest(path)["pretraining"])
    for model, directories in plan["taggers"].items():
        for path in map(Path, directories):
            record = read_manifest(path)["training"]
            yield StoredRun(DISTILLATION if "distillation" in record else FINETUNING, model, path, record)
        for path in map(Path, plan["trials"][model]):
            yield StoredRun(GRID_SEARCH, model, path, read_json(path))


def list_training_inputs(runs: list[StoredRun]) -> TableRows:
    """Return the input hashes that each model records. A model from an earlier release records none."""
    rows = []
    for run in runs:
        hashes = [f"{role} {digest[:SHORT_HASH_LENGTH]}" for role, digest in run.record.get("inputs", {}).items()]
        rows.append({"model": str(run.path), "SHA-256 of its inputs": ", ".join(hashes) or "not recorded"})
    return rows


def dump_training_settings(runs: list[StoredRun]) -> str:
    """Return, as YAML, the settings that the models record. The seeds of a tagger share theirs."""
    sections: dict[str, dict[str, Any]] = {}
    for run in runs:
        if run.stage == PRETRAINING:
            sections.setdefault("pretrain", {})[run.model] = run.record["settings"]
        elif run.is_tagger:
            settings = {name: value for name, value in run.record["settings"].items() if name != "seed"}
            sections.setdefault("finetune", {})[f"{run.model}/{run.path.parent.name}"] = settings
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True) if sections else ""


def summarize_training_times(runs: list[StoredRun]) -> TableRows:
    """Return the job count, time and subwords for each stage, model and hardware."""
    if not runs:
        return []
    frame = pd.DataFrame({**run.record, "stage": run.stage, "model": run.model, "time": run.seconds} for run in runs)
    groups = frame.groupby(["stage", "model", "hardware"], sort=False, as_index=False)
    totals = groups.agg(jobs=("time", "size"), time=("time", "sum"), subwords=("tokens", "sum"))
    totals = totals.assign(time=totals["time"].map(format_duration), subwords=totals["subwords"].map("{:,}".format))
    return totals[["stage", "model", "jobs", "time", "subwords", "hardware"]].to_dict("records")


def describe_total_cost(runs: list[StoredRun]) -> str:
    hardware = "; ".join(sorted({run.record["hardware"] for run in runs}))
    return f"The training jobs add up to {format_duration(sum(run.seconds for run in runs))} on {hardware}."


def describe_model_cost(model: str, runs: list[StoredRun], pretrained_ancestors: list[str]) -> str:
    """`pretrained_ancestors` are the pre-training runs that `model` depends on, including its own."""
    tagger_runs = [run for run in runs if run.model == model and run.is_tagger]
    if not tagger_runs:
        return f"{model} was not trained here."
    stage = tagger_runs[0].stage
    seconds_by_stage = {
        PRETRAINING: sum(run.seconds for run in runs if run.stage == PRETRAINING and run.model in pretrained_ancestors),
        GRID_SEARCH: sum(run.seconds for run in runs if run.stage == GRID_SEARCH and run.model == model),
    }
    phrases = [f"{format_duration(seconds)} of {name}" for name, seconds in seconds_by_stage.items() if seconds]
    mean_seconds = sum(run.seconds for run in tagger_runs) / len(tagger_runs)
    phrases.append(f"{format_duration(mean_seconds)} of {stage} per tagger")
    exclusion = ", not counting its teacher and the annotation" if stage == DISTILLATION else ""
    megabytes = max(sum(path.stat().st_size for path in run.path.iterdir()) for run in tagger_runs) / 1e6
    return f"{model} ({megabytes:,.{0 if megabytes >= 10 else 1}f} MB) took {join_phrases(phrases)}{exclusion}."
