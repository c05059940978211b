"""Checks of a stored model or trial against the settings and input hashes that it records itself."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.finetune.grid_search import select_best_settings
from forxa.settings import SHAPE_FIELDS, FinetuneSettings, PretrainSettings
from forxa.storage.model_directory import WEIGHTS_FILENAME, read_manifest
from forxa.study.content_hashes import ContentHasher
from forxa.study.job_records import JobDescription
from forxa.study.study import Study
from forxa.tokenization.defects import has_defect
from forxa.tokenization.vocabulary import Vocabulary


class TrainingRun(NamedTuple):
    """A job that trains: pre-training if `task` is None, a trial if it has a `point_index`, else fine-tuning."""

    output_path: Path
    model: str
    task: str | None = None
    seed: int | None = None
    point_index: int | None = None


def find_training_run(study: Study, job: JobDescription) -> TrainingRun | None:
    paths, wildcards, output_path = study.paths, job.wildcards, job.outputs[0]
    model, task = wildcards.get("model", ""), wildcards.get("task")
    if task and "point" in wildcards:
        return TrainingRun(output_path, model, task, study.selection.seeds[0], int(wildcards["point"]))
    if task and "seed" in wildcards and output_path == Path(paths.tagger_pattern.format(**wildcards)):
        return TrainingRun(output_path, model, task, int(wildcards["seed"]))
    if model in study.config.list_pretrainable_models() and output_path == Path(paths.get_encoder_directory(model)):
        return TrainingRun(output_path, model)
    return None


def resolve_run_settings(study: Study, run: TrainingRun) -> PretrainSettings | FinetuneSettings | None:
    """Return the settings of `run`, or None if `forxa distill` or trials that have not run determine them."""
    if run.task is None:
        return study.config.resolve_pretrain_settings(run.model)
    if study.config.models[run.model].distill:
        return None
    trial_paths = [Path(path) for path in study.paths.list_trial_paths(run.model, run.task)]
    if run.point_index is not None or not trial_paths:
        return study.config.resolve_finetune_settings(run.task, run.model, run.point_index)
    return select_best_settings(trial_paths) if all(map(Path.exists, trial_paths)) else None


def read_training_record(run: TrainingRun) -> dict[str, Any]:
    if run.point_index is not None:
        return read_json(run.output_path)
    return read_manifest(run.output_path)["training" if run.task else "pretraining"]


def has_defective_tokenizer(study: Study, job: JobDescription) -> bool:
    """Return whether `job` imports an encoder whose stored tokenizer has a defect that importing now repairs.

    A new stage version would also retrain the taggers of every other imported encoder.
    """
    model, directory = job.wildcards.get("model", ""), job.outputs[0]
    if directory != Path(study.paths.get_encoder_directory(model)) or not study.config.models[model].encoder:
        return False
    try:
        # Imports have repaired tokenizers for as long as they have recorded their source.
        return "imported" not in read_manifest(directory) and has_defect(Vocabulary.from_directory(directory).tokenizer)
    except (ForxaError, OSError, ValueError):
        return False


def find_model_changes(study: Study, run: TrainingRun, job: JobDescription, hasher: ContentHasher) -> Iterator[str]:
    """Yield each difference between the stored result of `run`, if it exists, and what the study asks for."""
    if not run.output_path.exists():
        return
    try:
        record = read_training_record(run)
    except (ForxaError, KeyError, ValueError):
        yield "it has no readable training record"
        return
    if settings := resolve_run_settings(study, run):
        expected = settings.model_dump()
        if run.task:
            expected |= {"task": study.config.tasks[run.task].kind, "seed": run.seed}
        elif study.config.models[run.model].init:  # the shape is inherited, whatever the settings say
            expected = {name: value for name, value in expected.items() if name not in SHAPE_FIELDS}
        defaults = {name: field.default for name, field in type(settings).model_fields.items()}
        recorded = defaults | record["settings"]
        for name, value in expected.items():
            if recorded.get(name) != value:
                yield f"it was trained with {name} {recorded.get(name)}, but the study has {value}"
    for role in ("train", "dev", "encoder", "init"):
        for path in job.named_inputs.get(role, []):
            hashes = (
                record.get("inputs", {}).get(role),
                hasher.hash_path(path / WEIGHTS_FILENAME if path.is_dir() else path),
            )
            if all(hashes) and hashes[0] != hashes[1]:
                yield f"it was trained on another {role} than {path}"
