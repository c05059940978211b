"""Reports the interrupted runs whose checkpoints the study's current settings cannot continue."""

from collections.abc import Iterator
from pathlib import Path

from forxa.study.model_records import TrainingRun, resolve_run_settings
from forxa.study.study import Study
from forxa.training.checkpoint_lookup import build_run_settings, describe_discarded_progress, get_checkpoint_directory


def list_discarded_progress(study: Study) -> list[str]:
    messages = []
    for run in list_training_runs(study):
        is_interrupted = get_checkpoint_directory(run.output_path).is_dir() and not run.output_path.exists()
        if is_interrupted and (settings := resolve_run_settings(study, run)):
            task_kind = study.config.tasks[run.task].kind if run.task else None
            messages += describe_discarded_progress(run.output_path, build_run_settings(settings, task_kind, run.seed))
    return messages


def list_training_runs(study: Study) -> Iterator[TrainingRun]:
    paths, selection = study.paths, study.selection
    for model in selection.list_pretrained_models():
        yield TrainingRun(Path(paths.get_encoder_directory(model)), model)
    for model in selection.models:
        for task in selection.list_training_tasks(model):
            for seed in selection.seeds:
                yield TrainingRun(Path(paths.get_tagger_directory(model, task, seed)), model, task, seed)
            for point_index, path in enumerate(paths.list_trial_paths(model, task)):
                yield TrainingRun(Path(path), model, task, selection.seeds[0], point_index)
