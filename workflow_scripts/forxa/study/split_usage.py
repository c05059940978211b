"""The dataset splits that a study's selected runs read, and the pairs of them that must not share a file."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from forxa.study.config import StudyConfig
from forxa.study.schema import SPLITS
from forxa.study.study import Study


class DatasetSplit(NamedTuple):
    dataset: str
    split: str

    def __str__(self) -> str:
        return f"datasets.{self.dataset}.{self.split}"


def list_training_stages(config: StudyConfig, model: str, task: str) -> Iterator[tuple[str, str]]:
    """Yield each (model, task) that trains the tagger of (`model`, `task`), teachers included."""
    yield model, config.get_training_task(task)
    if teacher := config.models[model].distill:
        for teacher_task in dict.fromkeys([task, config.find_segmenter_task(task) or task]):
            yield from list_training_stages(config, teacher, teacher_task)
    if init_from := config.models[model].init_from:
        yield from list_training_stages(config, *init_from)


def list_auxiliary_splits(config: StudyConfig, model: str, task: str) -> list[DatasetSplit]:
    return [DatasetSplit(dataset, "train") for dataset in config.list_auxiliary_datasets(model, task)]


def collect_task_kinds(study: Study) -> dict[DatasetSplit, set[str]]:
    """Return, for each split that the workflow reads, the kinds of the tasks that use it."""
    config = study.config
    task_kinds: dict[DatasetSplit, set[str]] = {}
    for model, task in study.selection.list_runs():
        usages = [(DatasetSplit(config.tasks[task].dataset, split), task) for split in SPLITS]
        for stage_model, stage in list_training_stages(config, model, task):
            usages += [(DatasetSplit(config.tasks[stage].dataset, split), stage) for split in SPLITS[:2]]
            usages += [(split, stage) for split in list_auxiliary_splits(config, stage_model, stage)]
        for dataset_split, name in usages:
            task_kinds.setdefault(dataset_split, set()).add(config.tasks[name].kind)
    return task_kinds


def list_evaluation_paths(study: Study, task: str) -> list[str]:
    """Return every dev and test set that the study reads, and those of `task`, which it need not select."""
    splits = {*collect_task_kinds(study), *(DatasetSplit(study.config.tasks[task].dataset, split) for split in SPLITS)}
    return [study.paths.inputs.get_split_path(*split) for split in sorted(splits) if split.split != "train"]


def list_disjoint_splits(study: Study) -> list[tuple[DatasetSplit, DatasetSplit]]:
    """Return the pairs (a split that a tagger learns from or is selected on, a split that it is then evaluated on)."""
    tasks = study.config.tasks
    pairs = []
    for model, task in study.selection.list_runs():
        test = DatasetSplit(tasks[task].dataset, "test")
        for stage_model, stage in list_training_stages(study.config, model, task):
            train, dev = (DatasetSplit(tasks[stage].dataset, split) for split in ("train", "dev"))
            pairs += [(train, dev), (train, test), (dev, test)]
            pairs += product(list_auxiliary_splits(study.config, stage_model, stage), [dev, test])
    return list(dict.fromkeys(pairs))
