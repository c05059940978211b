"""Builds the plan that `forxa study-cards` reads: each trained model, with its metadata and its score files."""

from forxa.report.model_cards import CardPlan
from forxa.study.evaluation_modes import Mode
from forxa.study.study import Study
from forxa.study.table_plan import build_table_plan, list_table_inputs


def build_card_plans(study: Study) -> list[CardPlan]:
    config, paths, selection = study.config, study.paths, study.selection
    plans = {
        paths.get_encoder_directory(model): build_card_plan(study, paths.get_encoder_directory(model), model, None)
        for model in selection.list_pretrained_models()
    }
    table_inputs = collect_table_inputs(study)
    for model, task in selection.list_runs():
        if config.models[model].is_external:
            continue
        for mode in selection.list_run_modes(model, task):
            directories = paths.list_tagger_directories(model, task)
            for directory, score_path in zip(directories, paths.list_score_paths(model, task, mode), strict=True):
                if directory not in plans:
                    plans[directory] = build_card_plan(study, directory, model, config.get_training_task(task))
                if mode is Mode.GOLD_WORDS or score_path in table_inputs:  # a card triggers no prediction of its own
                    plans[directory]["scores"].append((config.get_task_dataset(task).title, score_path))
    return list(plans.values())


def build_card_plan(study: Study, directory: str, model: str, task: str | None) -> CardPlan:
    metadata = study.build_run_metadata(model, task).model_dump(exclude={"tensorboard"})
    return {"directory": directory, "metadata": metadata, "scores": []}


def collect_table_inputs(study: Study) -> set[str]:
    names = [name for name in study.selection.table_names if study.selection.tables[name].columns]
    return {path for name in names for path in list_table_inputs(build_table_plan(study, name))}


def list_card_inputs(plans: list[CardPlan]) -> list[str]:
    return [plan["directory"] for plan in plans] + [path for plan in plans for _, path in plan["scores"]]
