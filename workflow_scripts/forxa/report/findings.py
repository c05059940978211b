"""The opening of the report: the best model at each task, its lead, and whether the interval supports that lead."""

from collections import Counter
from collections.abc import Collection
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from forxa.evaluate.scoring import count_file_matches
from forxa.evaluate.significance import compute_confidence_interval
from forxa.report.display import format_column_name, format_interval, format_model_name, format_p_value, join_phrases
from forxa.report.plans import ReportPlan
from forxa.report.scores import Interval, ScoreTable, clip_interval, has_one_sign

MAIN_METRICS = ("las", "f1", "accuracy", "upos", "xpos")  # the first of these that a task has represents it


class Lead(NamedTuple):
    """The difference between the best model and `other_model`."""

    other_model: str
    points: float
    interval: Interval | None
    holm_p_value: str  # empty unless one of the two is the baseline

    def get_verdict(self) -> str:
        if not self.points:
            return "A tie"
        return "Supported" if has_one_sign(self.interval) else "Not established"

    def describe_evidence(self) -> str:
        if self.interval:
            return f"interval {format_interval(self.interval)}"
        if self.holm_p_value:
            p_value = format_p_value(self.holm_p_value)
            return f"one run, Holm p {p_value if p_value.startswith('<') else '= ' + p_value}"
        return "one run, no interval"


class Finding(NamedTuple):
    task: str
    subject: str  # the score and the test set
    model: str
    score: str
    runner_up_lead: Lead | None  # None if no other model has a score
    baseline_lead: Lead | None  # None if the baseline is the best model or has no score


def select_main_columns(tables: list[ScoreTable]) -> list[tuple[ScoreTable, str]]:
    """Return one scored column for each task on gold words, and one for each task on raw text."""
    selected: dict[tuple[str, bool], tuple[int, ScoreTable, str]] = {}
    for table in tables:
        for column in table.plan["columns"]:
            if ranking := table.rank_models(column):
                cell_plan = table.plan["rows"][ranking[0]][column]
                key = cell_plan["task"], column in table.plan.get("raw_columns", [])
                priority = (*MAIN_METRICS, cell_plan["metric"]).index(cell_plan["metric"])
                if key not in selected or priority < selected[key][0]:
                    selected[key] = priority, table, column
    return [(table, column) for _, table, column in selected.values()]


def compute_interval(plan: ReportPlan, table: ScoreTable, column: str, models: tuple[str, str]) -> Interval | None:
    """Return the interval of the first of `models` minus the second, from their predictions."""
    cell_plans = [table.plan["rows"][model][column] for model in models]
    seed_count = max(len(cell_plan["predictions"]) for cell_plan in cell_plans)
    if seed_count < 2:
        return None
    # Another system's single file is paired with every seed.
    paths = [Path(path) for cell_plan in cell_plans for path in (cell_plan["predictions"] * seed_count)[:seed_count]]
    files, is_raw = plan["tasks"][cell_plans[0]["task"]], column in table.plan.get("raw_columns", [])
    runs = count_file_matches(Path(files["test"]), paths, files["articles"], is_raw=is_raw)
    counts = [run[cell_plans[0]["metric"]] for run in runs]
    interval = compute_confidence_interval(counts[:seed_count], counts[seed_count:])
    return clip_interval(interval[0], interval[1]) if interval else None


def measure_lead(plan: ReportPlan, table: ScoreTable, column: str, model: str, other_model: str) -> Lead:
    """A comparison with the baseline is read from `table`. The workflow makes no other, so that one is computed."""
    points = table.compute_difference(model, other_model, column)
    if other_model == plan["baseline"]:
        cell = table.cells[model][column]
        return Lead(other_model, points, cell.get_interval(), cell.holm_p_value)
    if model == plan["baseline"]:
        cell = table.cells[other_model][column]
        interval = cell.get_interval()
        return Lead(other_model, points, (-interval[1], -interval[0]) if interval else None, cell.holm_p_value)
    return Lead(other_model, points, compute_interval(plan, table, column, (model, other_model)), "")


def build_finding(plan: ReportPlan, table: ScoreTable, column: str) -> Finding:
    model, *other_models = table.rank_models(column)
    leads = {
        other_model: measure_lead(plan, table, column, model, other_model)
        for other_model in other_models
        if other_model in (other_models[0], plan["baseline"])
    }
    task = table.plan["rows"][model][column]["task"]
    return Finding(
        task=task,
        subject=f"{format_column_name(column)} on {plan['tasks'][task]['title']}",
        model=model,
        score=table.cells[model][column].mean,
        runner_up_lead=next(iter(leads.values()), None),
        baseline_lead=leads.get(plan["baseline"] or ""),
    )


def build_findings(plan: ReportPlan, tables: list[ScoreTable]) -> list[Finding]:
    findings = [build_finding(plan, table, column) for table, column in select_main_columns(tables)]
    subject_counts = Counter(finding.subject for finding in findings)
    return [
        finding._replace(subject=f"{finding.subject} ({finding.task})")
        if subject_counts[finding.subject] > 1
        else finding
        for finding in findings
    ]


def format_task_scope(count: int, total: int) -> str:
    """Return the end of a clause that holds for `count` of `total` tasks; empty if there is only one."""
    if count < total:
        return f" on {count} of {total} tasks"
    return {1: "", 2: " on both tasks"}.get(total, f" on all {total} tasks")


def describe_support(name: str, leads: list[Lead]) -> str:
    """Return a sentence on the size of `leads` over `name`, and on how many of them the intervals support."""
    points = sorted(lead.points for lead in leads)
    text = f"The lead over {name} is {' to '.join(dict.fromkeys(f'{points[index]:.2f}' for index in (0, -1)))} points"
    if not any(lead.interval for lead in leads):
        return f"{text}."
    if supported_count := sum(has_one_sign(lead.interval) for lead in leads):
        return f"{text}, which the 95% interval supports{format_task_scope(supported_count, len(leads))}."
    return f"{text}, which the 95% interval does not support{' on any task' if len(leads) > 1 else ''}."


def group_leads(findings: list[Finding]) -> dict[str, list[Lead | None]]:
    """Return each finding's lead over the runner-up and over the baseline, unless a group is empty or a duplicate."""
    groups = {"the runner-up": [finding.runner_up_lead for finding in findings]}
    baseline_leads = [finding.baseline_lead for finding in findings]
    if baseline_leads == groups["the runner-up"]:
        groups.clear()
    return {name: leads for name, leads in (groups | {"the baseline": baseline_leads}).items() if any(leads)}


def summarize_findings(findings: list[Finding], students: Collection[str]) -> list[str]:
    """Return the opening sentences; none unless a task has the scores of two models."""
    compared = [(finding.model, finding.runner_up_lead) for finding in findings if finding.runner_up_lead]
    if not compared:
        return []
    win_counts = Counter(format_model_name(model, students) for model, lead in compared if lead.points)
    clauses = [
        f"{name} on {count}" if index else f"{name} scores highest{format_task_scope(count, len(compared))}"
        for index, (name, count) in enumerate(win_counts.most_common())
    ]
    if tie_count := len(compared) - win_counts.total():
        subject = "the best models" if clauses else "The best models"
        clauses.append(f"{subject} tie{format_task_scope(tie_count, len(compared))}")
    groups = {name: list(filter(None, leads)) for name, leads in group_leads(findings).items()}
    sentences = [f"{join_phrases(clauses)}.", *starmap(describe_support, groups.items())]
    if not any(lead.interval for leads in groups.values() for lead in leads):
        sentences.append("One run gives no interval, so no lead is established: other seeds may change the order.")
    return sentences
