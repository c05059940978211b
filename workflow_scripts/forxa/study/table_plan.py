"""Builds the plan that `forxa table` reads: the files behind each cell, and the table's notes."""

from pathlib import Path

from forxa.report.plans import CellPlan, TablePlan
from forxa.study.evaluation_modes import Mode, parse_table_metric
from forxa.study.study import Study


def build_table_plan(study: Study, table_name: str) -> TablePlan:
    config, paths, selection = study.config, study.paths, study.selection
    table = selection.tables[table_name]
    requested_tasks = list(dict.fromkeys(task for task, _ in table.columns.values() if task in config.study.tasks))
    tasks = [task for task in requested_tasks if task not in selection.skip_reasons]
    skip_notes = [selection.skip_reasons[task] for task in requested_tasks if task in selection.skip_reasons]
    dataset_titles = {config.tasks[task].dataset: config.get_task_dataset(task).title for task in tasks}
    columns = {column: (task, *parse_table_metric(metric)) for column, (task, metric) in table.columns.items()}
    return {
        "title": table.title,
        "data": study.describe_data(),
        "datasets": list(dataset_titles.values()),
        "seeds": selection.seeds,
        "baseline": selection.baseline,
        "columns": list(columns),
        "raw_columns": [column for column, (_, mode, _) in columns.items() if mode is Mode.RAW_TEXT],
        "rows": {
            model: {
                column: build_cell_plan(study, model, task, mode, metric)
                for column, (task, mode, metric) in columns.items()
                if mode in selection.list_run_modes(model, task)
            }
            for model in selection.rows
        },
        "teachers": {student: str(config.models[student].distill) for student in selection.students},
        "overlaps": [paths.overlap_pattern.format(dataset=dataset) for dataset in dataset_titles],
        "ceilings": [
            paths.ceiling_pattern.format(task=task) for task in tasks if config.get_task_spec(task).tree_encoding
        ],
        "notes": [
            *skip_notes,
            *list_model_notes(study, tasks),
            *list_external_notes(study, tasks),
            *list_task_notes(study, tasks),
        ],
    }


def build_cell_plan(study: Study, model: str, task: str, mode: Mode, metric: str) -> CellPlan:
    config, paths = study.config, study.paths
    has_comparison = study.selection.has_baseline_comparison(model, task, mode)
    return {
        "task": task,
        "metric": config.get_task_spec(task).get_score_key(metric, config.get_task_dataset(task).format),
        "scores": paths.list_score_paths(model, task, mode),
        "predictions": [
            paths.get_prediction_path(model, task, seed, mode) for seed in paths.list_run_seeds(model, task, mode)
        ],
        "taggers": [] if config.models[model].is_external else paths.list_tagger_directories(model, task),
        "test": paths.get_task_split_path(task, "test"),
        "comparison": paths.comparison_pattern.format(model=model, task=task, mode=mode) if has_comparison else None,
    }


def list_model_notes(study: Study, tasks: list[str]) -> list[str]:
    """Return a note for each way in which a model's training differs from that of the other rows."""
    notes = []
    for model in study.selection.models:
        notes += list_extra_data_notes(study, model, tasks)
        if overrides := study.config.resolve_finetune_overrides(model):
            description = ", ".join(f"{key} {value}" for key, value in overrides.items())
            notes.append(f"{model} has fine-tuning settings of its own: {description}")
    for student in study.selection.students:
        if any(study.selection.is_run_selected(student, task) for task in tasks):
            notes += list_extra_data_notes(study, student, tasks)
            if len(study.selection.seeds) > 1:
                notes.append(f"Every seed of {student} has the same teacher, whose seed variance an interval omits")
    return notes


def list_extra_data_notes(study: Study, model: str, tasks: list[str]) -> list[str]:
    """A student uses the labelled data of its teacher."""
    config, teacher = study.config, study.config.models[model].distill
    subject, notes = "its teacher" if teacher else "it", []
    if init_from := config.models[teacher or model].init_from:
        title = config.get_task_dataset(init_from[1]).title
        notes.append(f"{model} uses extra labelled data: {subject} was first trained on {title}")
    for task in tasks:
        names = config.list_auxiliary_datasets(teacher or model, config.get_training_task(task))
        if names and study.selection.is_run_selected(model, task):
            titles = ", ".join(config.datasets[name].title for name in names)
            notes.append(f"{model} uses extra labelled data for {task}: {subject} was trained together with {titles}")
    return notes


def list_external_notes(study: Study, tasks: list[str]) -> list[str]:
    notes = []
    for model in study.selection.rows:
        source_lists = [
            study.config.models[model].get_prediction_sources(mode).get(task, [])
            for task in tasks
            for mode in study.selection.list_run_modes(model, task)
        ]
        if filenames := dict.fromkeys(Path(source).name for sources in source_lists for source in sources):
            note = f"{model} is another system, not trained here: its predictions are {', '.join(filenames)}"
            if min(map(len, source_lists)) < len(study.selection.seeds):
                note += ". A single file is paired with every seed, so an interval omits that system's seed variance"
            notes.append(note)
    return notes


def list_task_notes(study: Study, tasks: list[str]) -> list[str]:
    config = study.config
    notes = []
    if tuned_tasks := [task for task in tasks if config.list_grid_points(config.get_training_task(task))]:
        subject = "each undistilled model" if study.selection.students else "each model"
        notes.append(f"For {', '.join(tuned_tasks)}, {subject}'s settings were chosen from the same grid, on dev")
    spec_notes = dict.fromkeys(config.get_task_spec(task).table_note for task in tasks)
    return notes + [note for note in spec_notes if note]


def list_table_inputs(plan: TablePlan) -> list[str]:
    paths = []
    for row in plan["rows"].values():
        for cell in row.values():
            paths += [*cell["scores"], *cell["taggers"], cell["test"]]
            if cell["comparison"]:
                paths.append(cell["comparison"])
    return list(dict.fromkeys(paths + plan["ceilings"] + plan["overlaps"]))
