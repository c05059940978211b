"""The numbers of a score table: means, tests against the baseline, and what follows from them."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from forxa.evaluate.significance import apply_holm_correction
from forxa.files import read_json
from forxa.report.display import format_model_name
from forxa.report.plans import CellPlan, TablePlan
from forxa.storage.model_directory import read_manifest

SIGNIFICANCE_LEVEL = 0.05
GAIN_MARK, LOSS_MARK = "↑", "↓"

Interval = tuple[float, float]


class Cell(NamedTuple):
    """Statistics as the TSV holds them, so that every derived figure agrees with it. A missing one is ""."""

    mean: str = ""
    std: str = ""
    p_value: str = ""
    holm_p_value: str = ""
    interval_low: str = ""
    interval_high: str = ""

    def get_interval(self) -> Interval | None:
        return clip_interval(float(self.interval_low), float(self.interval_high)) if self.interval_low else None


def clip_interval(low: float, high: float) -> Interval:
    """Round the bounds as the TSV does, and limit them to the possible differences of two percentages."""
    return round(max(low, -100), 2), round(min(high, 100), 2)


def has_one_sign(interval: Interval | None) -> bool:
    """Return whether `interval` exists and excludes 0."""
    return interval is not None and interval[0] * interval[1] > 0


@dataclass(frozen=True)
class ScoreTable:
    plan: TablePlan
    cells: dict[str, dict[str, Cell]]  # by model, then column
    test_names: set[str]
    distillations: dict[str, dict[str, Any]]  # the record in a student's manifest, by model

    def format_model_name(self, model: str) -> str:
        return format_model_name(model, self.distillations)

    def rank_models(self, column: str) -> list[str]:
        """Return the models that have a score in `column`, best first."""
        models = [model for model, row in self.cells.items() if row[column].mean]
        return sorted(models, key=lambda model: -float(self.cells[model][column].mean))

    def is_best(self, model: str, column: str) -> bool:
        ranking = self.rank_models(column)
        return len(ranking) > 1 and self.cells[model][column].mean == self.cells[ranking[0]][column].mean

    def compute_difference(self, model: str, other_model: str, column: str) -> float:
        return round(float(self.cells[model][column].mean) - float(self.cells[other_model][column].mean), 2)

    def compute_gain(self, model: str, column: str) -> float:
        return self.compute_difference(model, str(self.plan["baseline"]), column)

    def list_tested_cells(self) -> list[tuple[str, str]]:
        """Return the (model, column) pairs that have a test against the baseline, ordered by column."""
        columns = self.plan["columns"]
        return [(model, column) for column in columns for model, row in self.cells.items() if row[column].p_value]

    def has_intervals(self) -> bool:
        return any(cell.interval_low for row in self.cells.values() for cell in row.values())

    def get_mark(self, model: str, column: str) -> str:
        """Return an arrow if the interval excludes 0, or one in parentheses if only the Holm p-value is significant."""
        cell = self.cells[model][column]
        if not cell.p_value or not (gain := self.compute_gain(model, column)):
            return ""
        arrow = GAIN_MARK if gain > 0 else LOSS_MARK
        if has_one_sign(cell.get_interval()):
            return arrow
        return f"({arrow})" if float(cell.holm_p_value) < SIGNIFICANCE_LEVEL else ""

    def list_unscored_columns(self) -> list[str]:
        """Return the columns that are not displayed: those that ran and gave no score, and raw ones without any."""
        planned_columns = {column for row in self.plan["rows"].values() for column in row}
        candidates = planned_columns.union(self.plan.get("raw_columns", []))
        return [column for column in self.plan["columns"] if column in candidates and not self.rank_models(column)]


def list_cell_plans(plan: TablePlan) -> list[CellPlan]:
    return [cell_plan for row in plan["rows"].values() for cell_plan in row.values()]


def read_comparison(cell_plan: CellPlan) -> dict[str, Any]:
    """Return the cell's significance test; empty without a baseline, or if the treebank lacks that annotation."""
    if not cell_plan["comparison"]:
        return {}
    return read_json(Path(cell_plan["comparison"])).get(cell_plan["metric"], {})


def read_cell(cell_plan: CellPlan | None, holm_p_values: dict[float, float]) -> Cell:
    """`holm_p_values` maps each p-value in the table to its corrected value."""
    if not cell_plan:
        return Cell()
    scores = [read_json(Path(path)).get(cell_plan["metric"]) for path in cell_plan["scores"]]
    if None in scores:
        return Cell()
    mean = f"{statistics.mean(scores):.2f}"
    std = f"{statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
    comparison = read_comparison(cell_plan)
    if not comparison:
        return Cell(mean, std)
    p_value = comparison["p"]
    low, high = [f"{bound:+.2f}" for bound in comparison["interval"]] if comparison["interval"] else ("", "")
    return Cell(mean, std, f"{p_value:.3g}", f"{holm_p_values[p_value]:.3g}", low, high)


def read_distillations(plan: TablePlan) -> dict[str, dict[str, Any]]:
    return {
        model: record
        for model, row in plan["rows"].items()
        for directory in dict.fromkeys(path for cell_plan in row.values() for path in cell_plan["taggers"][:1])
        if (record := read_manifest(Path(directory))["training"].get("distillation"))
    }


def read_score_table(plan: TablePlan) -> ScoreTable:
    comparisons = [comparison for comparison in map(read_comparison, list_cell_plans(plan)) if comparison]
    holm_p_values = apply_holm_correction([comparison["p"] for comparison in comparisons])
    cells = {
        model: {column: read_cell(row.get(column), holm_p_values) for column in plan["columns"]}
        for model, row in plan["rows"].items()
    }
    return ScoreTable(plan, cells, {comparison["test"] for comparison in comparisons}, read_distillations(plan))
