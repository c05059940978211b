"""The report's error analysis of each task. templates/errors.html holds the markup."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from forxa.evaluate.error_analysis import ErrorAnalysis, analyze_errors
from forxa.evaluate.label_scores import Confusions
from forxa.formats.markdown import TableRows
from forxa.formats.registry import QUESTIONS, detect_format
from forxa.report.plans import ReportPlan

MAX_HEAT_MAP_LABELS = 14
COLUMN_TITLES = {"upos": "UPOS tags", "xpos": "XPOS tags", "deprel": "relations", "ner": "entity types"}
NUMBER_FORMATS: dict[type, str] = {int: ",", float: ".1f"}


class HeatMapCell(NamedTuple):
    item_count: int
    intensity: float  # from 0 to 1; 0 on the diagonal, so that the correct labels do not hide the errors
    is_diagonal: bool = False


class HeatMap(NamedTuple):
    labels: list[str]  # of the rows and of the columns
    rows: list[list[HeatMapCell]]  # by gold label, then predicted label; one more of each if labels were merged
    error_count: int


class LabelRow(NamedTuple):
    label: str
    gold_count: int
    f1_scores: list[float | None]  # by model; None for a label that is neither in gold nor in its predictions


class LabelTable(NamedTuple):
    models: list[str]
    rows: list[LabelRow]


class TaskErrors(NamedTuple):
    task: str
    title: str
    label_tables: dict[str, LabelTable]  # by column
    analyses: dict[str, ErrorAnalysis]  # by model


def get_column_title(column: str) -> str:
    return COLUMN_TITLES.get(column, "labels")


def build_heat_map(confusions: Confusions) -> HeatMap:
    """Show the labels that take part in the most errors. The others are merged into a last row and column."""
    errors = Counter({pair: count for pair, count in confusions.items() if pair[0] != pair[1]})
    involvement = Counter(dict.fromkeys(sorted({label for pair in confusions for label in pair}), 0))
    for pair, count in errors.items():
        involvement.update(dict.fromkeys(pair, count))
    labels = [label for label, _ in involvement.most_common(MAX_HEAT_MAP_LABELS)]
    size = min(len(involvement), len(labels) + 1)
    indices = {label: index for index, label in enumerate(labels)}
    merged_errors: Counter[tuple[int, int]] = Counter()
    for (gold, predicted), count in errors.items():
        merged_errors[indices.get(gold, len(labels)), indices.get(predicted, len(labels))] += count
    max_count = max((count for pair, count in merged_errors.items() if len(labels) not in pair), default=1)

    def build_cell(row: int, column: int) -> HeatMapCell:
        if row == column < len(labels):
            return HeatMapCell(confusions[labels[row], labels[row]], 0, is_diagonal=True)
        count = merged_errors[row, column]
        return HeatMapCell(count, 0 if len(labels) in (row, column) else round(math.sqrt(count / max_count), 2))

    return HeatMap(labels, [[build_cell(row, column) for column in range(size)] for row in range(size)], errors.total())


def build_label_table(scores_by_model: dict[str, TableRows]) -> LabelTable:
    gold_counts = {row["label"]: row["count"] for rows in scores_by_model.values() for row in rows}
    f1_by_model = [{row["label"]: row["f1"] for row in rows} for rows in scores_by_model.values()]
    rows = [LabelRow(label, count, [f1.get(label) for f1 in f1_by_model]) for label, count in gold_counts.items()]
    return LabelTable(list(scores_by_model), rows)


def analyze_tasks(plan: ReportPlan) -> Iterator[TaskErrors]:
    """Yield the analysis of each task that has predictions on gold words, except question answering."""
    for task, files in plan["tasks"].items():
        dataset_format = detect_format(Path(files["test"]))
        if dataset_format is QUESTIONS or not files["predictions"]:
            continue
        gold, train = dataset_format.read(Path(files["test"])), dataset_format.read(Path(files["train"]))
        predictions = {model: dataset_format.read(Path(path)) for model, path in files["predictions"].items()}
        analyses = {}
        for model, predicted in predictions.items():
            other = predictions.get(plan["baseline"] or "") if model != plan["baseline"] else None
            analyses[model] = analyze_errors(gold, predicted, train, other)
        scores_by_column: dict[str, dict[str, TableRows]] = {}
        for model, analysis in analyses.items():
            for column, scores in analysis.label_scores.items():
                scores_by_column.setdefault(column, {})[model] = scores
        label_tables = {column: build_label_table(scores) for column, scores in scores_by_column.items()}
        yield TaskErrors(task, files["title"], label_tables, analyses)


def format_breakdown_rows(rows: TableRows) -> TableRows:
    """Format the numbers of a table of `forxa errors`, in which a float is a percentage."""
    return [
        {
            f"{name} (%)" if isinstance(value, float) else name: format(value, NUMBER_FORMATS.get(type(value), ""))
            for name, value in row.items()
        }
        for row in rows
    ]
