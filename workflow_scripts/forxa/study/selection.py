"""Run selection: the (model, task) pairs, pre-training runs, tables and figures that a study includes."""

from forxa.study.config import StudyConfig
from forxa.study.evaluation_modes import Mode, list_modes
from forxa.study.inputs import find_missing_files
from forxa.study.schema import DISTILLED_KINDS, DatasetConfig


class RunSelection:
    def __init__(self, config: StudyConfig) -> None:
        self.config = config
        self.rows = config.study.models
        self.students = [name for name in self.rows if config.models[name].distill]
        # Those whose encoder is fine-tuned.
        self.models = [name for name in self.rows if not (config.models[name].is_external or name in self.students)]
        self.seeds = config.study.seeds
        self.baseline = config.study.baseline
        # By task, for the selected tasks whose optional dataset is missing.
        self.skip_reasons = {
            task: reason for task in config.study.tasks if (reason := get_skip_reason(config.get_task_dataset(task)))
        }
        self.table_names = [config.tables[name].saved_as or name for name in config.study.tables]
        # Every declared table by its output name. A selected table takes precedence over another of that name.
        selected_tables = [config.tables[name] for name in config.study.tables]
        self.tables = config.tables | dict(zip(self.table_names, selected_tables, strict=True))

    def list_run_modes(self, model: str, task: str) -> list[Mode]:
        """Return the modes in which `model` is evaluated on `task`; empty if that run is not selected."""
        study, model_config = self.config.study, self.config.models[model]
        if task not in study.tasks or task in self.skip_reasons or task in study.leave_out.get(model, []):
            return []
        if model_config.distill and self.config.tasks[task].kind not in DISTILLED_KINDS:
            return []
        modes = list_modes(self.config.tasks[task].kind)
        return [
            mode for mode in modes if not model_config.is_external or task in model_config.get_prediction_sources(mode)
        ]

    def is_run_selected(self, model: str, task: str) -> bool:
        return bool(self.list_run_modes(model, task))

    def has_baseline_comparison(self, model: str, task: str, mode: Mode) -> bool:
        return self.baseline is not None and model != self.baseline and mode in self.list_run_modes(self.baseline, task)

    def list_runs(self) -> list[tuple[str, str]]:
        """Return the (model, task) pairs to evaluate."""
        tasks = self.config.study.tasks
        return [(model, task) for model in self.rows for task in tasks if self.is_run_selected(model, task)]

    def list_prediction_sources(self) -> list[tuple[str, Mode, str]]:
        """Return (task, mode, source) for each prediction file of another system."""
        return [
            (task, mode, source)
            for model, task in self.list_runs()
            for mode in self.list_run_modes(model, task)
            for source in self.config.models[model].get_prediction_sources(mode).get(task, [])
        ]

    def list_tasks(self) -> list[str]:
        """Return the tasks on which at least one model is evaluated."""
        return list(dict.fromkeys(task for _, task in self.list_runs()))

    def list_training_tasks(self, model: str) -> list[str]:
        """Return the sorted tasks on which `model` is fine-tuned, following `trained_as`."""
        tasks = [task for task in self.config.study.tasks if self.is_run_selected(model, task)]
        return sorted({self.config.get_training_task(task) for task in tasks})

    def list_required_models(self) -> list[str]:
        """Return the sorted models that the study fine-tunes, as rows or as teachers, and their ancestors."""
        required_models = set()
        pending = [*self.models, *(str(self.config.models[name].distill) for name in self.students)]
        while pending:
            required_models.add(name := pending.pop())
            model = self.config.models[name]
            if model.parent and not model.encoder:
                pending.append(model.parent)
        return sorted(required_models)

    def list_pretrained_models(self) -> list[str]:
        """Return the sorted models that the study pre-trains."""
        pretrainable_models = self.config.list_pretrainable_models()
        return [name for name in self.list_required_models() if name in pretrainable_models]

    def list_figure_models(self, figure: str) -> list[str]:
        """Return the models of `figure` that the study pre-trains anyway: a figure never triggers pre-training."""
        pretrained_models = self.list_pretrained_models()
        return [model for model in self.config.figures[figure] if model in pretrained_models]


def get_skip_reason(dataset: DatasetConfig) -> str | None:
    """Return the table note for an optional dataset with missing files, or None if its tasks can run."""
    if dataset.optional and (missing_files := find_missing_files(dataset.list_sources())):
        return f"{dataset.title} was not run, since {missing_files[0]} is missing: {dataset.optional}"
    return None
