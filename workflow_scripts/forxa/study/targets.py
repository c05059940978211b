"""The files that the workflow's targets `all` and `data` request."""

from forxa.study.evaluation_modes import Mode
from forxa.study.split_usage import collect_task_kinds
from forxa.study.study import Study


def list_default_targets(study: Study) -> list[str]:
    selection = study.selection
    # Raw text is scored only for the tables that show it.
    runs = [run for run in selection.list_runs() if Mode.GOLD_WORDS in selection.list_run_modes(*run)]
    return [
        *list_table_paths(study),
        *list_paper_comparison_paths(study),
        *list_figure_paths(study),
        *(path for run in runs for path in study.paths.list_score_paths(*run, Mode.GOLD_WORDS)),
        study.paths.cards_path,
        study.paths.report_path,
    ]


def list_dataset_paths(study: Study) -> list[str]:
    """Return the labelled files that the selected runs read, and other systems' predictions."""
    inputs = study.paths.inputs
    split_paths = [inputs.get_split_path(*dataset_split) for dataset_split in collect_task_kinds(study)]
    prediction_paths = [inputs.get_source_path(source) for *_, source in study.selection.list_prediction_sources()]
    return sorted({*split_paths, *prediction_paths})


def list_table_paths(study: Study) -> list[str]:
    return [f"{study.paths.root}/tables/{name}.tsv" for name in study.selection.table_names]


def list_paper_comparison_paths(study: Study) -> list[str]:
    if not study.config.study.compare_with_paper:
        return []
    names = [name for name in study.selection.table_names if study.selection.tables[name].paper]
    return [f"{study.paths.root}/versus_paper/{name}.tsv" for name in names]


def list_figure_paths(study: Study) -> list[str]:
    names = [name for name in study.config.study.figures if study.selection.list_figure_models(name)]
    return [f"{study.paths.root}/figures/{name}.png" for name in names]
