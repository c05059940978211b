"""The labelled files of a fine-tuning run, read and checked before any encoder is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forxa.errors import ForxaError
from forxa.evaluate.overlap import count_overlapping_items, get_full_text
from forxa.formats.column_names import ColumnNames
from forxa.progress import log
from forxa.tasks.registry import TASK_SPECS


@dataclass(frozen=True, kw_only=True)
class FinetuningData:
    task: str
    paths: dict[str, Path]  # by role, in the order in which a checkpoint's name hashes them
    columns: ColumnNames | None
    train_items: list[Any]
    dev_items: list[Any]
    auxiliary_sets: list[list[Any]]
    # A teacher's annotation and more copies of `train_items`. They add no label.
    extra_items: list[Any] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)  # added to the training record


def read_finetuning_data(
    task: str,
    train_path: Path,
    dev_path: Path | None = None,
    columns: ColumnNames | None = None,
    auxiliary_paths: Sequence[Path] = (),
) -> FinetuningData:
    dataset_format = TASK_SPECS[task].load_model_class().dataset_format
    train_items = dataset_format.read(train_path, columns)
    dev_items = dataset_format.read(dev_path, columns) if dev_path else []
    if len(dev_items) == len(train_items):
        train_text, dev_text = ("".join(dataset_format.serialize(items)) for items in (train_items, dev_items))
        if train_text == dev_text:
            raise ForxaError(
                f"--dev {dev_path} has the same content as --train {train_path}; "
                "omit --dev to keep the last epoch, or split a dev set off with forxa hold-out"
            )
    paths = {"train": train_path} | ({"dev": dev_path} if dev_path else {})
    return FinetuningData(
        task=task,
        paths=paths | {f"auxiliary {number}": path for number, path in enumerate(auxiliary_paths, 1)},
        columns=columns,
        train_items=train_items,
        dev_items=dev_items,
        auxiliary_sets=[read_auxiliary_set(path, task, dev_items, columns) for path in auxiliary_paths],
    )


def read_auxiliary_set(path: Path, task: str, dev_items: list[Any], columns: ColumnNames | None) -> list[Any]:
    task_spec = TASK_SPECS[task]
    items = task_spec.load_model_class().dataset_format.read(path, columns)
    if problem := next(task_spec.find_problems(items, True), None):
        raise ForxaError(problem)
    if overlap_count := count_overlapping_items(dev_items, map(get_full_text, items)):
        log.warning("%s: contains %d of the dev examples, which inflates the dev score", path, overlap_count)
    return items
