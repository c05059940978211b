"""Builds the plan that `forxa report` reads, and the summary that `forxa run` prints."""

from itertools import starmap
from pathlib import Path
from typing import Any

import yaml

from forxa.report.plans import CorpusSource, ReportPlan, TablePlan, TaskFiles
from forxa.sources.urls import get_mirror_path, is_url, split_archive_member
from forxa.study.evaluation_modes import Mode
from forxa.study.split_usage import collect_task_kinds
from forxa.study.study import Study, abbreviate_source
from forxa.study.table_plan import build_table_plan, list_table_inputs
from forxa.study.targets import list_figure_paths, list_paper_comparison_paths, list_table_paths


def build_report_plan(study: Study) -> ReportPlan:
    paths, selection = study.paths, study.selection
    training_tasks = {model: selection.list_training_tasks(model) for model in (*selection.models, *selection.students)}
    is_filtered = is_corpus_used(study) and study.config.corpus.filters.list_enabled_filters()
    return {
        "language": study.config.language,
        "data": study.describe_data(),
        "baseline": selection.baseline,
        "seed": selection.seeds[0],
        "settings": dump_effective_settings(study),
        "tables": list_table_paths(study),
        "score_tables": build_score_table_plans(study),
        "versus_paper": list_paper_comparison_paths(study),
        "figures": list_figure_paths(study),
        "sources": list_corpus_sources(study),
        "filter_statistics": paths.corpus.filter_statistics_path if is_filtered else None,
        "statistics": collect_statistics_paths(study),
        "downloads": list_provenance_paths(study),
        "encoders": [paths.get_encoder_directory(model) for model in selection.list_pretrained_models()],
        "pretrained_ancestors": {model: list_pretrained_ancestors(study, model) for model in selection.models},
        "tokenizers": {model: paths.get_tokenizer_directory(model) for model in selection.models},
        "taggers": {
            model: [directory for task in tasks for directory in paths.list_tagger_directories(model, task)]
            for model, tasks in training_tasks.items()
        },
        "trials": {
            model: [path for task in tasks for path in paths.list_trial_paths(model, task)]
            for model, tasks in training_tasks.items()
        },
        "tasks": {task: collect_task_files(study, task) for task in selection.list_tasks()},
    }


def is_corpus_used(study: Study) -> bool:
    return bool(study.selection.list_pretrained_models() or study.selection.students)


def build_score_table_plans(study: Study) -> dict[str, TablePlan]:
    names_by_path = dict(zip(list_table_paths(study), study.selection.table_names, strict=True))
    tables = study.selection.tables
    return {path: build_table_plan(study, name) for path, name in names_by_path.items() if tables[name].columns}


def format_run_summary(study: Study) -> str:
    """Return the first table that has scores, and the path of the report. Both must be up to date."""
    from forxa.report.tables import format_score_table  # imports pandas, which Snakemake does not need

    plans = [(plan, Path(path)) for path, plan in build_score_table_plans(study).items() if any(plan["rows"].values())]
    return "\n".join([*starmap(format_score_table, plans[:1]), f"Report: {study.paths.report_path}\n"])


def list_pretrained_ancestors(study: Study, model: str) -> list[str]:
    """Return the models whose pre-training `model` depends on, including itself."""
    model_config = study.config.models[model]
    has_parent = model_config.parent and not model_config.encoder
    ancestors = list_pretrained_ancestors(study, str(model_config.parent)) if has_parent else []
    return [*ancestors, model] if model in study.selection.list_pretrained_models() else ancestors


def dump_effective_settings(study: Study) -> str:
    """Return, as YAML, the study's selection and data. The report reads training settings from the models."""
    config, selection = study.config, study.selection
    tasks = sorted(selection.list_tasks())
    sections: dict[str, Any] = {"study": config.study.model_dump()}
    if is_corpus_used(study):
        sections["corpus"] = config.corpus.model_dump()
    if selection.list_pretrained_models():
        sections["vocabulary"] = config.vocabulary.model_dump()
    if selection.students:
        sections["distill"] = config.distill.model_dump()
    sections |= {
        "models": {
            model: config.models[model].model_dump(mode="json", exclude_defaults=True) for model in selection.rows
        },
        "datasets": {
            config.tasks[task].dataset: config.get_task_dataset(task).model_dump(exclude_defaults=True)
            for task in tasks
        },
        "significance": config.significance.model_dump(),
    }
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)


def list_corpus_sources(study: Study) -> list[CorpusSource]:
    """Return the sources in the order of the filters' inputs; empty if no model learns from the corpus."""
    if not is_corpus_used(study):
        return []
    corpus = study.paths.corpus
    dump_name = ", ".join(map(abbreviate_source, study.config.corpus.dump))
    sources = [CorpusSource(name=dump_name, statistics=corpus.dump_statistics_path)] if dump_name else []
    return sources + [
        CorpusSource(name=text.source, statistics=corpus.text_statistics_pattern.format(text=name))
        for name, text in corpus.texts.items()
    ]


def collect_statistics_paths(study: Study) -> dict[str, str]:
    """Return the corpus statistics files by their heading in the report."""
    pretrained_models = study.selection.list_pretrained_models()
    paths_by_heading = {}
    if is_corpus_used(study) and study.config.corpus.dump:
        paths_by_heading["The dump"] = study.paths.corpus.dump_statistics_path
    for model in pretrained_models:
        heading = f"Dev text, in the vocabulary of {study.config.resolve_vocabulary_owner(model) or 'the study'}"
        token_array_path = study.paths.get_token_array_path(model, "dev")
        paths_by_heading[heading] = token_array_path.removesuffix(".npy") + ".statistics.json"
    return paths_by_heading


def list_provenance_paths(study: Study) -> list[str]:
    """Return the provenance record of each URL that the selected runs download."""
    config, selection = study.config, study.selection
    sources = [
        source for name, split in collect_task_kinds(study) for source in config.datasets[name].get_split_sources(split)
    ]
    sources += [source for *_, source in selection.list_prediction_sources()]
    if is_corpus_used(study):
        sources += config.corpus.list_sources()
    containers = dict.fromkeys(split_archive_member(source)[0] for source in sources)
    return [f"{study.paths.root}/provenance/{get_mirror_path(url)}.json" for url in filter(is_url, containers)]


def collect_task_files(study: Study, task: str) -> TaskFiles:
    config, paths, selection = study.config, study.paths, study.selection
    return {
        "title": config.get_task_dataset(task).title,
        "train": paths.get_task_split_path(config.get_training_task(task), "train"),
        "test": paths.get_task_split_path(task, "test"),
        "articles": [article.lower() for article in config.get_task_dataset(task).articles],
        "predictions": {
            model: paths.get_prediction_path(model, task, selection.seeds[0])
            for model in selection.rows
            if Mode.GOLD_WORDS in selection.list_run_modes(model, task)
        },
    }


def list_report_inputs(plan: ReportPlan) -> list[str]:
    paths = [*plan["tables"], *plan["versus_paper"], *plan["figures"], *plan["downloads"], *plan["encoders"]]
    paths += [*plan["statistics"].values(), *plan["tokenizers"].values()]
    paths += filter(None, [*(source["statistics"] for source in plan["sources"]), plan["filter_statistics"]])
    for model_paths in (*plan["taggers"].values(), *plan["trials"].values()):
        paths += model_paths
    for task_files in plan["tasks"].values():
        paths += [task_files["train"], task_files["test"], *task_files["predictions"].values()]
    for table_plan in plan["score_tables"].values():
        paths += list_table_inputs(table_plan)
        paths += [path for row in table_plan["rows"].values() for cell in row.values() for path in cell["predictions"]]
    return list(dict.fromkeys(paths))
