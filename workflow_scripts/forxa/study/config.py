"""Resolution of the configuration: the effective settings of each model and task, after inheritance and overrides."""

import hashlib
from itertools import product
from typing import Any, Self

from pydantic import field_validator, model_validator

from forxa.settings import DistillSettings, FinetuneSettings, PretrainSettings, VocabularySettings
from forxa.study.cross_references import validate_cross_references
from forxa.study.schema import STUDENT_KEYS, DatasetConfig, ModelConfig, StudySchema
from forxa.study.shorthand import expand_shorthand
from forxa.tasks.registry import TASK_SPECS, TaskSpec


class StudyConfig(StudySchema):
    """A study's configuration. Construction validates all of it, so that errors surface before any job runs."""

    @model_validator(mode="before")
    @classmethod
    def expand_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        return expand_shorthand(values)

    @field_validator("models")
    @classmethod
    def add_external_parents(cls, models: dict[str, ModelConfig]) -> dict[str, ModelConfig]:
        """Replace each `init` that is a Hugging Face name or a directory with a generated `models` entry."""
        resolved_models = dict(models)
        for name, model in models.items():
            if model.init and "/" in model.init:
                parent = "init-" + hashlib.sha256(model.init.encode()).hexdigest()[:8]
                resolved_models[parent] = ModelConfig(encoder=model.init)
                resolved_models[name] = model.model_copy(update={"init": parent})
        return resolved_models

    @model_validator(mode="after")
    def validate_references(self) -> Self:
        validate_cross_references(self)
        return self

    def get_task_dataset(self, task: str) -> DatasetConfig:
        return self.datasets[self.tasks[task].dataset]

    def get_task_spec(self, task: str) -> TaskSpec:
        return TASK_SPECS[self.tasks[task].kind]

    def get_training_task(self, task: str) -> str:
        """Return the task whose taggers are evaluated on `task`: its `trained_as`, or `task` itself."""
        return self.tasks[task].trained_as or task

    def list_auxiliary_datasets(self, model: str, task: str) -> list[str]:
        """Return the other datasets that the taggers of `model` for the training task `task` learn from."""
        return list(dict.fromkeys([*self.tasks[task].auxiliary, *self.models[model].auxiliary.get(task, [])]))

    def list_pretrainable_models(self) -> list[str]:
        """Return the models that the `pretrain` rule can produce, whether or not the study selects them."""
        return [
            name
            for name, model in self.models.items()
            if not (model.encoder or model.init_from or model.distill or model.is_external)
        ]

    def find_segmenter_task(self, task: str) -> str | None:
        """Return the task whose tagger segments the text for a teacher of `task`: itself, or the study's first."""
        candidates = [name for name in (task, *self.study.tasks) if self.get_task_spec(name).has_segmenter]
        return self.get_training_task(candidates[0]) if candidates else None

    def list_grid_points(self, task: str) -> list[dict[str, Any]]:
        """Return the overrides at each point of the task's hyperparameter grid; empty if it has no grid."""
        task_grid = self.tasks[task].grid
        grid = self.grid if task_grid is None else task_grid
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())] if grid else []

    def resolve_vocabulary_owner(self, model: str) -> str | None:
        """Return the imported or trimmed model, or named vocabulary, that `model` uses; None for the study's own."""
        model_config = self.models[model]
        if model_config.encoder or model_config.vocabulary == "trim":
            return model
        if model_config.vocabulary in self.vocabularies:
            return model_config.vocabulary
        if model_config.parent and model_config.vocabulary == "keep":
            return self.resolve_vocabulary_owner(model_config.parent)
        return None

    def resolve_vocabulary_settings(self, name: str | None) -> VocabularySettings:
        overrides = self.vocabularies[name].model_dump(exclude_unset=True, exclude={"folder"}) if name else {}
        return self.vocabulary.model_copy(update=overrides)

    def resolve_pretrain_settings(self, model: str) -> PretrainSettings:
        model_config = self.models[model]
        inherited = self.resolve_pretrain_settings(model_config.init) if model_config.init else self.pretrain
        return PretrainSettings.from_dict(inherited.model_dump() | model_config.pretrain, f"models.{model}.pretrain")

    def resolve_distill_settings(self, model: str) -> DistillSettings:
        overrides = self.models[model].model_dump(include=STUDENT_KEYS, exclude_none=True)
        return DistillSettings.from_dict(self.distill.model_dump() | overrides, f"models.{model}")

    def resolve_finetune_overrides(self, model: str) -> dict[str, Any]:
        """Return the `finetune` overrides of `model`, applied on top of those of its ancestors."""
        model_config = self.models[model]
        inherited = self.resolve_finetune_overrides(model_config.parent) if model_config.parent else {}
        return inherited | model_config.finetune

    def resolve_finetune_settings(
        self, task: str, model: str | None = None, point_index: int | None = None
    ) -> FinetuneSettings:
        """Return `finetune` with the overrides of the kind, task, model and grid point, in rising precedence."""
        task_config = self.tasks[task]
        values = self.finetune.model_dump() | self.finetune_by_kind.get(task_config.kind, {}) | task_config.finetune
        if model:
            values |= self.resolve_finetune_overrides(model)
        if point_index is not None:
            values |= self.list_grid_points(task)[point_index]
        return FinetuneSettings.from_dict(values, f"tasks.{task}.finetune")
