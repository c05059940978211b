"""Validation across sections of the configuration: every name is declared, and every override resolves."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import TYPE_CHECKING

from forxa.errors import ForxaError
from forxa.settings import SHAPE_FIELDS, FinetuneSettings
from forxa.study.evaluation_modes import SEGMENTING_KINDS, list_modes, list_table_metrics
from forxa.study.schema import DISTILLED_KINDS, PREDICTION_KEYS
from forxa.tasks.registry import TASK_SPECS

if TYPE_CHECKING:
    from forxa.study.config import StudyConfig

MAX_GRID_POINTS = 500
VOCABULARY_KEYWORDS = ("keep", "trim", "replace")


def validate_cross_references(config: StudyConfig) -> None:
    """Raise ForxaError at the first inconsistency. Each step relies on those before it."""
    validate_selection(config)
    validate_model_references(config)
    validate_model_overrides(config)
    validate_tasks(config)
    validate_auxiliary_datasets(config)
    validate_external_models(config)
    validate_students(config)
    validate_tables(config)


def validate_selection(config: StudyConfig) -> None:
    selection = config.study
    for section in ("models", "tasks", "tables", "figures"):
        require_known_names(f"study.{section}", getattr(selection, section), getattr(config, section))
    if selection.baseline:
        require_known_names("study.baseline", [selection.baseline], selection.models)
    require_known_names("study.leave_out", selection.leave_out, config.models)
    for model, tasks in selection.leave_out.items():
        require_known_names(f"study.leave_out.{model}", tasks, config.tasks)
    for figure, models in config.figures.items():
        require_known_names(f"figures.{figure}", models, config.models)


def validate_model_references(config: StudyConfig) -> None:
    if conflicts := config.vocabularies.keys() & {*config.models, *VOCABULARY_KEYWORDS}:
        raise ForxaError(
            f"vocabularies.{min(conflicts)}: the name must not be a model name, 'keep', 'trim' or 'replace'"
        )
    # A model with `init_from` has no encoder directory, so pre-training cannot continue from it.
    trained_models = [name for name, model in config.models.items() if not (model.is_external or model.distill)]
    models_with_encoder = [name for name in trained_models if not config.models[name].init_from]
    vocabulary_names = [*VOCABULARY_KEYWORDS, *config.vocabularies]
    for name, model in config.models.items():
        if model.parent:
            valid_parents = models_with_encoder if model.init else trained_models
            require_known_names(f"models.{name}.init", [model.parent], valid_parents)
        require_known_names(f"models.{name}.vocabulary", [model.vocabulary], vocabulary_names)
        if model.distill:
            require_known_names(f"models.{name}.distill", [model.distill], trained_models)
            config.resolve_distill_settings(name)
        if model.init_from:
            require_known_names(f"models.{name}.init_from", [model.init_from[1]], config.tasks)


def validate_model_overrides(config: StudyConfig) -> None:
    parents = {name: [model.parent] if model.parent else [] for name, model in config.models.items()}
    try:
        # Parents first, so that an invalid override is reported under the model that declares it.
        ordered_names = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise ForxaError(f"models: init and init_from form a cycle: {', '.join(error.args[1])}") from None
    for name in ordered_names:
        config.resolve_pretrain_settings(name)
        finetune_values = config.finetune.model_dump() | config.resolve_finetune_overrides(name)
        FinetuneSettings.from_dict(finetune_values, f"models.{name}.finetune")
        model = config.models[name]
        if model.parent and (shape_overrides := SHAPE_FIELDS & model.pretrain.keys()):
            raise ForxaError(
                f"models.{name}.pretrain.{min(shape_overrides)}: "
                f"cannot override the shape inherited from {model.parent}"
            )


def validate_tasks(config: StudyConfig) -> None:
    require_known_names("finetune_by_kind", config.finetune_by_kind, TASK_SPECS)
    for kind, overrides in config.finetune_by_kind.items():
        FinetuneSettings.from_dict(config.finetune.model_dump() | overrides, f"finetune_by_kind.{kind}")
    for name, task in config.tasks.items():
        require_known_names(f"tasks.{name}.dataset", [task.dataset], config.datasets)
        require_known_names(f"tasks.{name}.kind", [task.kind], TASK_SPECS)
        dataset_format, supported_formats = config.get_task_dataset(name).format, config.get_task_spec(name).formats
        if dataset_format not in supported_formats:
            raise ForxaError(
                f"tasks.{name}: kind {task.kind} requires a dataset in the {' or '.join(supported_formats)} format, "
                f"got {dataset_format}"
            )
        if task.trained_as:
            compatible_tasks = [
                other_name
                for other_name, other_task in config.tasks.items()
                if other_task.kind == task.kind and not other_task.trained_as
            ]
            require_known_names(f"tasks.{name}.trained_as", [task.trained_as], compatible_tasks)
        point_count = math.prod(len(values) for values in (task.grid or config.grid).values())
        if point_count > MAX_GRID_POINTS:
            raise ForxaError(f"tasks.{name}: the grid has {point_count:,} points (maximum {MAX_GRID_POINTS})")
        config.resolve_finetune_settings(name)
        if name in config.study.tasks:
            for point_index in range(len(config.list_grid_points(name))):
                config.resolve_finetune_settings(name, point_index=point_index)


def validate_auxiliary_datasets(config: StudyConfig) -> None:
    entries = [(f"tasks.{name}.auxiliary", name, task.auxiliary) for name, task in config.tasks.items()]
    for name, model in config.models.items():
        entries += [(f"models.{name}.auxiliary", task, datasets) for task, datasets in model.auxiliary.items()]
    training_tasks = [name for name, task in config.tasks.items() if not task.trained_as]
    for key_path, task, datasets in entries:
        if datasets:
            require_known_names(key_path, [task], training_tasks)
            formats = config.get_task_spec(task).formats
            compatible_datasets = {name for name, dataset in config.datasets.items() if dataset.format in formats}
            require_known_names(key_path, datasets, compatible_datasets - {config.tasks[task].dataset})


def validate_external_models(config: StudyConfig) -> None:
    seed_count = len(config.study.seeds)
    for name, (mode, key) in product(config.study.models, PREDICTION_KEYS.items()):
        for task, sources in config.models[name].get_prediction_sources(mode).items():
            key_path = f"models.{name}.{key}"
            require_known_names(key_path, [task], config.tasks)
            if mode not in list_modes(kind := config.tasks[task].kind):
                raise ForxaError(f"{key_path}.{task}: expected a {' or '.join(SEGMENTING_KINDS)} task, got {kind}")
            if len(sources) not in (1, seed_count):
                raise ForxaError(
                    f"{key_path}.{task}: expected one file, or one for each of study.seeds ({seed_count}), "
                    f"got {len(sources)}"
                )


def validate_students(config: StudyConfig) -> None:
    tasks = [task for task in config.study.tasks if config.tasks[task].kind in DISTILLED_KINDS]
    for name in config.study.models:
        if config.models[name].distill and not (tasks and all(map(config.find_segmenter_task, tasks))):
            raise ForxaError(
                f"models.{name}.distill: study.tasks must include a {' or '.join(SEGMENTING_KINDS)} task, "
                "since its teacher's segmenter splits the corpus into sentences and words"
            )


def validate_tables(config: StudyConfig) -> None:
    for name, table in config.tables.items():
        if bool(table.sentence) == bool(table.columns):
            raise ForxaError(f"tables.{name}: exactly one of sentence and columns is required")
        for column, (task, metric) in table.columns.items():
            key_path = f"tables.{name}.columns.{column}"
            require_known_names(key_path, [task], config.tasks)
            require_known_names(key_path, [metric], list_table_metrics(config.tasks[task].kind))
        for model, paper_scores in table.paper.items():
            require_known_names(f"tables.{name}.paper.{model}", paper_scores, table.columns)


def require_known_names(key_path: str, names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            choices = ", ".join(sorted(known_names))
            raise ForxaError(f"invalid settings:\n  {key_path}: {name!r} is not one of: {choices}")
