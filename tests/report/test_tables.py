import json
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from forxa.files import write_json
from forxa.report.display import MINUS
from forxa.report.plans import CellPlan, TablePlan
from forxa.report.scores import Cell, ScoreTable
from forxa.report.tables import build_score_display, format_score_table
from forxa.report.writers import read_tsv
from support import run_forxa


def list_markdown_rows(markdown):
    """Return the cells of every table, as CommonMark parses them, with emphasis left as it is written."""
    rows = []
    for previous, token in pairwise(MarkdownIt().enable("table").parse(markdown)):
        if token.type == "tr_open":
            rows.append([])
        elif previous.type in ("th_open", "td_open"):
            rows[-1].append(token.content.replace("\\", ""))
    return rows


def test_table_reports_mean_sample_std_and_significance(tmp_path):
    score_paths = [tmp_path / f"seed{seed}.json" for seed in (1, 2, 3)]
    for path, score in zip(score_paths, [70, 72, 77], strict=True):
        write_json(path, {"las": score})
    comparison_path, overlap_path = tmp_path / "comparison.json", tmp_path / "overlap.json"
    write_json(comparison_path, {"las": {"p": 0.00012345, "interval": [-0.5, 2.25], "test": "stratified shuffling"}})
    write_json(overlap_path, {"sentences": 9, "in_train": 2})
    cell_plan = CellPlan(metric="las", scores=[*map(str, score_paths)], taggers=[], comparison=str(comparison_path))
    baseline_plan = cell_plan | {"scores": [str(score_paths[1])] * 3, "comparison": None}
    plan = TablePlan(
        title="T",
        data="generated",
        datasets=["D"],
        seeds=[1, 2, 3],
        baseline="a",
        columns=["las"],
        rows={"NA": {}, "a": {"las": baseline_plan}, "b": {"las": cell_plan}},
        overlaps=[str(overlap_path)],
        ceilings=[],
        notes=[],
    )
    table_path = tmp_path / "table.tsv"
    run_forxa("table", "--plan", json.dumps(plan), "--out", table_path)
    assert table_path.read_text().splitlines() == [
        "model\tlas\tlas_sd\tlas_pvalue\tlas_holm\tlas_low\tlas_high\tseeds\tdata",
        "NA\t\t\t\t\t\t\t3\tD; generated",
        "a\t72.00\t0.00\t\t\t\t\t3\tD; generated",
        "b\t73.00\t3.61\t0.000123\t0.000123\t-0.50\t+2.25\t3\tD; generated",
    ]
    markdown = table_path.with_suffix(".md").read_text(encoding="utf-8")
    assert list_markdown_rows(markdown) == [
        ["Model", "LAS"],
        ["NA", "not run"],
        ["a", "72.00 ± 0.00"],
        ["b", "**73.00** ± 3.61 (↑)"],
        ["Score", "Model", "Gain", "95% interval", "p", "Holm p"],
        ["LAS", "b", "+1.00 (↑)", f"{MINUS}0.50 to +2.25", "< 0.001", "< 0.001"],
    ]
    assert r"\textbf{73.00}" in table_path.with_suffix(".tex").read_text(encoding="utf-8")
    assert "$-$0.50 to +2.25" in table_path.with_suffix(".tests.tex").read_text(encoding="utf-8")

    output_path = tmp_path / "versus_paper.tsv"
    run_forxa("versus-paper", table_path, "--paper", '{"b": {"las": 75}, "NA": {"las": 1}}', "--out", output_path)
    assert output_path.read_text().splitlines()[1:] == ["b\tlas\t73.00\t75.00\t-2.00\tD; generated"]


def test_raw_columns_without_a_score_are_omitted_from_markdown(tmp_path):
    write_json(tmp_path / "gold.json", {"las": 70})
    write_json(tmp_path / "raw.json", {})
    row = {
        column: CellPlan(metric="las", scores=[str(tmp_path / filename)], taggers=[], test="", comparison=None)
        for column, filename in {"las": "gold.json", "raw_las": "raw.json"}.items()
    }
    plan = {"title": "T", "data": "D", "datasets": [], "overlaps": [], "ceilings": [], "notes": []}
    plan |= {"seeds": [1, 2], "baseline": None, "columns": list(row), "raw_columns": ["raw_las"], "rows": {"a": row}}
    run_forxa("table", "--plan", json.dumps(plan), "--out", tmp_path / "table.tsv")
    [record] = read_tsv(tmp_path / "table.tsv").to_dict("records")
    assert (record["las"], record["raw_las"], record["seeds"]) == ("70.00", "", "1")
    markdown = (tmp_path / "table.md").read_text(encoding="utf-8")
    assert "raw text, which needs" in markdown and "not run" not in markdown and "Fine-tuned" not in markdown


@pytest.mark.parametrize(
    ("mean", "holm_p_value", "interval", "expected"),
    [
        ("72.00", "0.01", ("+1.00", "+3.00"), "↑"),
        ("68.00", "0.01", ("-3.00", "-1.00"), "↓"),
        ("68.00", "0.01", ("-5.00", "+1.00"), "(↓)"),
        ("72.00", "0.01", ("", ""), "(↑)"),
        ("72.00", "0.05", ("+0.00", "+4.00"), ""),
        ("70.00", "0.01", ("", ""), ""),
    ],
)
def test_mark_shows_the_direction_and_the_kind_of_evidence(mean, holm_p_value, interval, expected):
    cells = {"a": {"las": Cell("70.00")}, "b": {"las": Cell(mean, "", "0.01", holm_p_value, *interval)}}
    assert ScoreTable({"baseline": "a"}, cells, set(), {}).get_mark("b", "las") == expected


def test_wide_table_has_a_column_per_model_and_ties_are_bold():
    columns = ["upos", "xpos", "feats", "lemma", "las", "raw_las"]
    means = {"a": "9.00", "b": "10.00", "c": "10.00"}
    cells = {model: dict.fromkeys(columns, Cell(mean)) for model, mean in means.items()}
    display = build_score_display(ScoreTable({"title": "T", "columns": columns, "rows": {}}, cells, set(), {}), [])
    assert display.header == ["Score", "a", "b", "c"]
    assert [cell[:2] for cell in display.rows[-1]] == [("Raw LAS", False), ("9.00", False), *[("10.00", True)] * 2]


def test_every_format_says_that_a_student_learnt_from_model_labelled_text(tmp_path):
    training = {"hardware": "CPU", "distillation": {"teacher": "seed1", "size": "small", "annotated_words": 12345}}
    write_json(tmp_path / "student/forxa.json", {"format": 3, "tagger": {}, "training": training})
    write_json(tmp_path / "score.json", {"las": 70})
    cell = {"metric": "las", "scores": [str(tmp_path / "score.json")], "comparison": None}
    rows = {"big": {"las": cell | {"taggers": []}}, "tiny": {"las": cell | {"taggers": [str(tmp_path / "student")]}}}
    plan = {"title": "T", "data": "D", "datasets": [], "overlaps": [], "ceilings": [], "notes": [], "seeds": [1]}
    plan |= {"baseline": None, "columns": ["las"], "rows": rows, "teachers": {"tiny": "big"}}
    run_forxa("table", "--plan", json.dumps(plan), "--out", tmp_path / "table.tsv")
    assert ["model-labelled" in note for note in read_tsv(tmp_path / "table.tsv")["data"]] == [False, True]
    markdown, latex = ((tmp_path / name).read_text(encoding="utf-8") for name in ("table.md", "table.tex"))
    for text in (markdown, latex.replace("-{}", "-")):
        assert "tiny (distilled)" in text and "big: it also learnt from 12,345 words of model-labelled text" in text
    (tmp_path / "score.json").unlink()
    assert "big: it also learnt from model-labelled text" in format_score_table(plan, tmp_path / "table.tsv")
