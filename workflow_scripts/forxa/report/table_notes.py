"""The notes under a score table and under its table of tests."""

import statistics
from pathlib import Path

from forxa.files import read_json
from forxa.report.display import format_column_name, join_phrases
from forxa.report.plans import TablePlan
from forxa.report.scores import GAIN_MARK, LOSS_MARK, SIGNIFICANCE_LEVEL, ScoreTable, list_cell_plans
from forxa.storage.model_directory import read_manifest
from forxa.tasks.truncation import describe_all_truncations

OVERLAP_CLAUSES = {"in_train": "occur in train", "in_dev": "in dev", "in_corpus": "in the pre-training corpus"}


def build_mark_notes(table: ScoreTable) -> list[str]:
    baseline, notes = table.plan["baseline"], []
    marks = {table.get_mark(model, column) for model, column in table.list_tested_cells()}
    if table.has_intervals():
        notes.append(f"{GAIN_MARK} {LOSS_MARK}: above or below {baseline}, with a 95% interval that excludes 0.")
    if marks - {"", GAIN_MARK, LOSS_MARK}:
        notes.append(
            f"({GAIN_MARK}) ({LOSS_MARK}): above or below {baseline} for these trained models only "
            f"(Holm p < {SIGNIFICANCE_LEVEL}); other seeds may disagree."
        )
    return notes


def build_legend(table: ScoreTable, best_label: str = "Bold") -> list[str]:
    """Return the notes without which the cells cannot be read. `best_label` says how the best score is shown."""
    plan = table.plan
    seeds = ", ".join(map(str, plan["seeds"]))
    has_multiple_seeds = len(plan["seeds"]) > 1
    notes = [f"Mean ± standard deviation over seeds {seeds}." if has_multiple_seeds else f"One run, with seed {seeds}."]
    if any(len(table.rank_models(column)) > 1 for column in plan["columns"]):
        notes.append(f"{best_label}: the best score.")
    notes += build_mark_notes(table)
    for model, record in table.distillations.items():
        teacher = plan.get("teachers", {}).get(model, record["teacher"])
        size = f"{record['annotated_words']:,} words of " if "annotated_words" in record else ""
        notes.append(f"{model} is distilled from {teacher}: it also learnt from {size}model-labelled text.")
    return notes


def build_score_notes(table: ScoreTable) -> list[str]:
    return build_legend(table) + build_caveats(table) + build_method_notes(table.plan)


def build_caveats(table: ScoreTable) -> list[str]:
    """Return the notes that qualify particular rows, columns or cells."""
    return [f"{note}." for note in table.plan["notes"]] + build_column_notes(table) + build_cell_notes(table.plan)


def build_test_notes(table: ScoreTable) -> list[str]:
    notes = [f"Gain: the model's score minus that of {table.plan['baseline']}, in points."]
    if table.has_intervals():
        notes.append("The interval covers the variation between seeds and between test sentences, and is uncorrected.")
    return [
        *notes,
        f"p: two-sided, for these trained models ({'; '.join(sorted(table.test_names))}).",
        "Holm p: corrected for all the tests in this table.",
        *build_mark_notes(table),
    ]


def build_method_notes(plan: TablePlan) -> list[str]:
    """Return the notes on the test sets and the hardware."""
    directories = {directory for cell_plan in list_cell_plans(plan) for directory in cell_plan["taggers"]}
    hardware = {read_manifest(Path(directory))["training"]["hardware"] for directory in directories}
    exception = ", unless a score is from raw text" if plan.get("raw_columns") else ""
    notes = [
        f"Test sets: {'; '.join(plan['datasets']) or 'none'}. "
        f"Scores are in percent; tags and trees are on gold words{exception}.",
        f"Study: {plan['data']}.",
    ]
    if hardware:
        notes.append(f"Fine-tuned on: {'; '.join(sorted(hardware))}.")
    return notes + build_data_notes(plan)


def build_column_notes(table: ScoreTable) -> list[str]:
    """Return the notes on columns that are scored from raw text, and on those that are not displayed."""
    raw_columns, unscored_columns = table.plan.get("raw_columns", []), table.list_unscored_columns()
    notes = []
    if names := [format_column_name(column) for column in unscored_columns if column not in raw_columns]:
        notes.append(f"Not scored, since the test set or the predictions lack the annotation: {', '.join(names)}.")
    if names := [format_column_name(column) for column in raw_columns if column not in unscored_columns]:
        notes.append(f"From raw text, which each system segments itself, as CoNLL 2018 F1: {', '.join(names)}.")
    elif raw_columns:
        notes.append("No score is from raw text, which needs a segmenter, and # text or SpaceAfter in train and test.")
    return notes


def build_data_notes(plan: TablePlan) -> list[str]:
    """Return the notes on test set overlap and on the ceilings of tree encodings."""
    notes = []
    for title, path in zip(plan["datasets"], plan["overlaps"], strict=True):
        overlap = read_json(Path(path))
        clauses = [f"{overlap[key]} {clause}" for key, clause in OVERLAP_CLAUSES.items() if key in overlap]
        notes.append(f"{title}: of {overlap['sentences']} test sentences, {join_phrases(clauses)}.")
    for path in plan["ceilings"]:
        ceiling = read_json(Path(path))
        notes.append(
            f"The {ceiling['encoding']} encoding changes {ceiling['changed_sentences']} of {ceiling['sentences']} "
            f"gold trees: its ceiling is LAS {ceiling['las']:.2f}, UAS {ceiling['uas']:.2f}."
        )
    return notes


def build_cell_notes(plan: TablePlan) -> list[str]:
    """Return the notes on a classifier's truncated texts, and on answer F1 where the official script's differs."""
    notes = []
    for model, row in plan["rows"].items():
        for column, cell_plan in row.items():
            for directory in map(Path, cell_plan["taggers"][:1]):  # every seed has the same vocabulary and length
                is_classifier = "texts" in read_manifest(directory)["tagger"]
                if is_classifier and (truncations := describe_all_truncations(directory, Path(cell_plan["test"]))):
                    notes.append(f"{model}, {column}: {truncations}, and were truncated.")
            scores = [read_json(Path(path)) for path in cell_plan["scores"]]
            if cell_plan["metric"] == "f1" and any("official_f1" in score for score in scores):
                official_f1 = statistics.mean(score.get("official_f1", score["f1"]) for score in scores)
                notes.append(f"{model}, {column}: F1 is by character; the official script gives {official_f1:.2f}.")
    return notes
