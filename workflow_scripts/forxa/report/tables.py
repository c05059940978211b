"""The study's score tables. Measured and published scores are never written to the same column."""

from pathlib import Path

import pandas as pd

from forxa.report.display import (
    DisplayCell,
    DisplayTable,
    format_column_name,
    format_interval,
    format_p_value,
    format_signed,
)
from forxa.report.plans import TablePlan
from forxa.report.scores import Cell, ScoreTable, read_score_table
from forxa.report.table_notes import build_legend, build_score_notes, build_test_notes
from forxa.report.writers import TEXT_BOLD_MARK, format_text_table, read_tsv, write_latex, write_markdown, write_tsv

COLUMN_SUFFIXES = ("", "_sd", "_pvalue", "_holm", "_low", "_high")  # in the order of the fields of Cell
MAX_SCORE_COLUMNS = 5  # a table with more is displayed with a column per model, if that is narrower
STUDENT_DATA_NOTE = "distilled: also trained on model-labelled text"


def write_score_table(plan: TablePlan, output_path: Path) -> None:
    """Write the table to `output_path` as TSV, and sibling .md, .tex and .tests.tex files."""
    table = read_score_table(plan)
    records = [
        {"model": model, **flatten_cells(row), "seeds": count_runs(plan, model), "data": describe_data(table, model)}
        for model, row in table.cells.items()
    ]
    write_tsv(pd.DataFrame(records), output_path)
    score_display, test_display = build_score_display(table, build_score_notes(table)), build_test_display(table)
    test_displays = [test_display] if test_display else []
    write_markdown([score_display, *test_displays], output_path.with_suffix(".md"))
    write_latex([score_display], output_path.with_suffix(".tex"))
    write_latex(test_displays, output_path.with_suffix(".tests.tex"))


def format_score_table(plan: TablePlan, table_path: Path) -> str:
    """Return the TSV at `table_path` and its legend as text for a terminal. Its inputs may have been deleted."""
    cells = {
        row["model"]: {
            column: Cell(*(row[column + suffix] for suffix in COLUMN_SUFFIXES)) for column in plan["columns"]
        }
        for row in read_tsv(table_path).to_dict("records")
    }
    distillations = {
        model: {"teacher": name} for model, name in plan.get("teachers", {}).items() if plan["rows"][model]
    }
    table = ScoreTable(plan, cells, set(), distillations)
    notes = [*build_legend(table, TEXT_BOLD_MARK), f"Study: {plan['data']}."]
    return format_text_table(build_score_display(table, notes))


def describe_data(table: ScoreTable, model: str) -> str:
    student_notes = [STUDENT_DATA_NOTE] if model in table.distillations else []
    return "; ".join([*table.plan["datasets"], table.plan["data"], *student_notes])


def count_runs(plan: TablePlan, model: str) -> int:
    """Return the fewest runs behind a cell of `model`. Another system may have one in a study with several seeds."""
    return min((len(cell_plan["scores"]) for cell_plan in plan["rows"][model].values()), default=len(plan["seeds"]))


def flatten_cells(row: dict[str, Cell]) -> dict[str, str]:
    """Return one TSV column per field of each cell, grouped by field so that the means come first."""
    return {
        column + suffix: cell[field_index]
        for field_index, suffix in enumerate(COLUMN_SUFFIXES)
        for column, cell in row.items()
    }


def build_score_cell(table: ScoreTable, model: str, column: str) -> DisplayCell:
    cell = table.cells[model][column]
    return DisplayCell(cell.mean or "not run", table.is_best(model, column), cell.std, table.get_mark(model, column))


def build_score_display(table: ScoreTable, notes: list[str]) -> DisplayTable:
    unscored_columns = table.list_unscored_columns()
    columns = [column for column in table.plan["columns"] if column not in unscored_columns]
    grid = [[build_score_cell(table, model, column) for column in columns] for model in table.cells]
    corner, row_names = "Model", list(map(table.format_model_name, table.cells))
    column_names = list(map(format_column_name, columns))
    if len(columns) > max(MAX_SCORE_COLUMNS, len(grid)):
        corner, row_names, column_names = "Score", column_names, row_names
        grid = list(map(list, zip(*grid, strict=True)))
    rows = [[DisplayCell(name), *cells] for name, cells in zip(row_names, grid, strict=True)]
    return DisplayTable(table.plan["title"], [corner, *column_names], rows, notes)


def build_test_display(table: ScoreTable) -> DisplayTable | None:
    """Return one row per test against the baseline; None if there is no test."""
    if not (tested_cells := table.list_tested_cells()):
        return None
    has_intervals = table.has_intervals()
    rows = []
    for model, column in tested_cells:
        cell = table.cells[model][column]
        interval = cell.get_interval()
        interval_texts = [format_interval(interval) if interval else "none"] if has_intervals else []
        statistic_texts = [*interval_texts, format_p_value(cell.p_value), format_p_value(cell.holm_p_value)]
        gain = DisplayCell(format_signed(table.compute_gain(model, column)), mark=table.get_mark(model, column))
        names = [format_column_name(column), table.format_model_name(model)]
        rows.append([*map(DisplayCell, names), gain, *map(DisplayCell, statistic_texts)])
    header = ["Score", "Model", "Gain", *(["95% interval"] if has_intervals else []), "p", "Holm p"]
    title = f"{table.plan['title']}. Tests against {table.plan['baseline']}"
    return DisplayTable(title, header, rows, build_test_notes(table), text_column_count=2)


def write_paper_comparison(table_path: Path, paper_scores: dict[str, dict[str, float]], output_path: Path) -> None:
    """Write one row per measured cell that has a published score. `paper_scores` is keyed by model, then column."""
    records = []
    for row in read_tsv(table_path).to_dict("records"):
        for column, published in paper_scores.get(row["model"], {}).items():
            if measured := row[column]:
                difference = float(measured) - published
                records.append((row["model"], column, measured, f"{published:.2f}", f"{difference:.2f}", row["data"]))
    columns = ["model", "column", "measured", "paper", "difference", "measured_on"]
    write_tsv(pd.DataFrame(records, columns=columns), output_path)
