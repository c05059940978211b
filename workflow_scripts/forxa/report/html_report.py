"""The study as one self-contained HTML page. This module collects the data; templates/ holds the markup."""

import base64
import platform
from importlib import metadata
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from tokenizers import Tokenizer

from forxa import __version__
from forxa.files import read_json, write_text_atomically
from forxa.formats.markdown import TableRows
from forxa.formats.registry import detect_format
from forxa.report.corpus_sources import build_source_report
from forxa.report.display import DisplayTable, format_column_name, format_model_name, format_signed
from forxa.report.error_sections import analyze_tasks, build_heat_map, format_breakdown_rows, get_column_title
from forxa.report.findings import Finding, build_findings, group_leads, summarize_findings
from forxa.report.gain_figure import GainFigure, render_gain_figure
from forxa.report.plans import ReportPlan
from forxa.report.scores import GAIN_MARK, ScoreTable, has_one_sign, read_score_table
from forxa.report.table_notes import build_caveats, build_legend, build_method_notes
from forxa.report.tables import build_score_display, build_test_display
from forxa.report.training_runs import (
    DISTILLATION,
    StoredRun,
    describe_model_cost,
    describe_total_cost,
    dump_training_settings,
    list_training_inputs,
    read_training_runs,
    summarize_training_times,
)
from forxa.report.tree_layout import compute_tree_layout, is_right_to_left
from forxa.report.writers import read_tsv
from forxa.tokenization.vocabulary import Vocabulary
from forxa.tokenization.wordpiece import SPECIAL_TOKENS

MAX_SAMPLE_WORDS = 50_000  # per training set, for the subwords-per-word table
REPORTED_PACKAGES = ("snakemake", "torch", "transformers", "tokenizers")
DOWNLOAD_FIELDS = ("address", "sha256", "verified", "last_modified", "fetched")
STATISTIC_FORMATS: dict[type, str] = {int: ",", float: ".4g"}


class ScoreSection(NamedTuple):
    name: str
    scores: DisplayTable
    method_notes: list[str]
    tests: DisplayTable | None  # None, like `gains`, if no model is tested against the baseline
    gains: GainFigure | None
    has_intervals: bool


def build_template_environment(students: set[str]) -> Environment:
    environment = Environment(
        loader=PackageLoader("forxa.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "markdown": MarkdownIt("commonmark", {"html": False}).enable("table").render,
        "base64": lambda content: base64.b64encode(content).decode(),
        "breakdown_rows": format_breakdown_rows,
        "column_title": get_column_title,
        "heat_map": build_heat_map,
        "model_name": lambda model: format_model_name(model, students),
        "tree_layout": compute_tree_layout,
    }
    environment.tests |= {"one_sign": has_one_sign, "right_to_left": is_right_to_left}
    environment.globals["GAIN_MARK"] = GAIN_MARK
    return environment


def write_html_report(plan: ReportPlan, output_path: Path) -> None:
    runs = list(read_training_runs(plan))
    students = {run.model for run in runs if run.stage == DISTILLATION}
    tables = {path: read_score_table(table_plan) for path, table_plan in plan["score_tables"].items()}
    findings = build_findings(plan, list(tables.values()))
    markdown_paths = [Path(path).with_suffix(".md") for path in plan["tables"] if path not in tables]
    template = build_template_environment(students).get_template("report.html")
    page = template.render(
        plan=plan,
        summary=summarize_findings(findings, students),
        findings=findings,
        lead_columns=group_leads(findings),
        costs=describe_costs(plan, findings, runs),
        score_sections=[build_score_section(Path(path).stem, table) for path, table in tables.items()],
        markdown_tables=[path.read_text(encoding="utf-8") for path in markdown_paths],
        paper_comparisons=read_paper_comparisons(plan),
        sources=build_source_report(plan.get("sources", []), plan.get("filter_statistics")),
        corpus_statistics=read_corpus_statistics(plan),
        subword_rates=compute_subword_rates(plan),
        figures=[Path(path).read_bytes() for path in plan["figures"]],
        task_errors=list(analyze_tasks(plan)),
        training_times=summarize_training_times(runs),
        training_inputs=list_training_inputs(runs),
        training_settings=dump_training_settings(runs),
        versions=get_package_versions(),
        downloads=read_download_records(plan),
    )
    with write_text_atomically(output_path) as file:
        file.write(page)


def describe_costs(plan: ReportPlan, findings: list[Finding], runs: list[StoredRun]) -> list[str]:
    """Return a sentence for each best model, for the baseline or else the runner-up, and for the whole study."""
    if not runs:
        return []
    leads = filter(None, (finding.baseline_lead or finding.runner_up_lead for finding in findings))
    models = dict.fromkeys([*(finding.model for finding in findings), *(lead.other_model for lead in leads)])
    sentences = [describe_model_cost(model, runs, plan["pretrained_ancestors"].get(model, [])) for model in models]
    return [*sentences, describe_total_cost(runs)]


def build_score_section(name: str, table: ScoreTable) -> ScoreSection:
    scores, tests = build_score_display(table, build_legend(table) + build_caveats(table)), build_test_display(table)
    gains = render_gain_figure(table) if tests else None
    return ScoreSection(name, scores, build_method_notes(table.plan), tests, gains, table.has_intervals())


def read_paper_comparisons(plan: ReportPlan) -> dict[str, TableRows]:
    """Return the rows by the name of their table."""
    return {
        path.stem: [
            {
                "Model": row["model"],
                "Score": format_column_name(row["column"]),
                "Measured here": row["measured"],
                "The paper's": row["paper"],
                "Difference": format_signed(float(row["difference"])),
            }
            for row in read_tsv(path).to_dict("records")
        ]
        for path in map(Path, plan["versus_paper"])
    }


def read_corpus_statistics(plan: ReportPlan) -> dict[str, TableRows]:
    return {
        title: [
            {"statistic": name.replace("_", " "), "value": format(value, STATISTIC_FORMATS.get(type(value), ""))}
            for name, value in read_json(Path(path)).items()
            if value is not None
        ]
        for title, path in plan["statistics"].items()
    }


def compute_subword_rates(plan: ReportPlan) -> TableRows:
    """Return subwords per word, with one row per training set and one column per model."""
    tokenizers = {
        model: Vocabulary.from_directory(Path(directory)).tokenizer for model, directory in plan["tokenizers"].items()
    }
    train_paths = {task["title"]: Path(task["train"]) for task in plan["tasks"].values()}
    rows = []
    for title, path in train_paths.items():
        word_lists = (item.get_texts()[0].split() for item in detect_format(path).read(path))
        words = list(islice(chain.from_iterable(word_lists), MAX_SAMPLE_WORDS))
        rates = {model: format_subword_rate(tokenizer, words) for model, tokenizer in tokenizers.items()}
        rows.append({"training set": title} | rates)
    return rows


def format_subword_rate(tokenizer: Tokenizer, words: list[str]) -> str:
    """Return the subwords per word, followed by the unknown-token rate if it is not 0."""
    subwords = tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False).tokens
    unknown_token = getattr(tokenizer.model, "unk_token", SPECIAL_TOKENS["unk_token"])
    unknown_rate = subwords.count(unknown_token) / max(len(subwords), 1)
    text = f"{len(subwords) / max(len(words), 1):.2f}"
    return f"{text} ({unknown_rate:.2%} unknown)" if unknown_rate else text


def get_package_versions() -> dict[str, str]:
    installed = {distribution.name.lower(): distribution.version for distribution in metadata.distributions()}
    versions = {"forxa": __version__, "Python": platform.python_version()}
    return versions | {name: installed[name] for name in REPORTED_PACKAGES if name in installed}


def read_download_records(plan: ReportPlan) -> TableRows:
    records = [read_json(Path(path)) for path in plan["downloads"]]
    return [{field: record.get(field) or "" for field in DOWNLOAD_FIELDS} for record in records]
