"""The report of a study of other systems' predictions, which needs no training."""

import html
import json
import random
import re
from pathlib import Path

import pytest

from forxa.files import write_json
from forxa.report.display import format_interval
from forxa.study.evaluation_modes import Mode
from forxa.study.report_plan import build_report_plan, format_run_summary, list_pretrained_ancestors
from forxa.study.study import Study
from support import load_overlay, make_conllu, run_forxa, write_file

USER_TEXT = "<b>&$_{שלום\x1b"
FORM, TAG, RELATION = "<b>w", "<b>T", "<b>r"
SENTENCE_COUNT = 60


def write_predictions(path, error_rate):
    rng = random.Random(str(path))
    words = [
        [(FORM, "X", 0, "root"), ("b", TAG, 1, RELATION), ("c", "X", 1, "dep") if is_wrong else ("c", TAG, 2, RELATION)]
        for is_wrong in (rng.random() < error_rate for _ in range(SENTENCE_COUNT))
    ]
    return str(write_file(path, "".join(make_conllu(*sentence) for sentence in words)))


def run_study(error_rates, baseline, seeds):
    """Run the commands that the workflow would, and return the study and its report."""
    gold = write_predictions(Path("gold.conllu"), 0)
    predictions = {
        model: [write_predictions(Path(f"{model}{seed}.conllu"), rate) for seed in seeds]
        for model, rate in error_rates.items()
    }
    selection = {"models": list(error_rates), "baseline": baseline, "seeds": seeds, "data": USER_TEXT}
    overlay = {
        "study": selection | {"datasets": ["bank"], "tasks": [], "tables": [], "figures": []},
        "datasets": {"bank": {"title": USER_TEXT, "format": "conllu", "train": gold, "test": gold}},
        "models": {model: {"predictions": {"bank": paths}} for model, paths in predictions.items()},
    }
    study = Study(load_overlay(json.dumps(overlay)))
    plan = build_report_plan(study)
    plan["tasks"]["bank"]["train"] = gold
    [(table_path, table_plan)] = plan["score_tables"].items()
    for model, row in table_plan["rows"].items():
        for prediction_path, score_path in zip(row["las"]["predictions"], row["las"]["scores"], strict=True):
            run_forxa("score", gold, prediction_path, "--out", score_path)
        if comparison_path := row["las"]["comparison"]:
            paths = study.paths.list_paired_prediction_paths(model, "bank", Mode.GOLD_WORDS)
            run_forxa("compare", gold, *paths, "--rounds=2000", "--out", comparison_path)
    write_json(Path(table_plan["overlaps"][0]), {"sentences": SENTENCE_COUNT, "in_train": 0})
    run_forxa("table", "--plan", json.dumps(table_plan), "--out", table_path)
    write_json(Path("plan.json"), plan)
    run_forxa("report", "--plan", "plan.json", "--out", study.paths.report_path)
    return study, Path(study.paths.report_path).read_text(encoding="utf-8")


def get_findings_text(page):
    section = page.partition(">Findings</h2>")[2].partition("<h2")[0]
    return html.unescape(" ".join(re.sub("<.*?>", "", section).split()))


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_report_opens_with_leads_whose_intervals_equal_those_of_compare(forxa_json):
    study, page = run_study({"weak": 0.9, "good": 0.12, "better": 0.08}, "weak", [1, 2, 3])
    findings = get_findings_text(page)
    assert findings.startswith("better scores highest")
    assert re.search(r"runner-up is [\d.]+ points, which the 95% interval does not support\.", findings)
    assert re.search(r"baseline is [\d.]+ points, which the 95% interval supports\.", findings)
    for other, verdict in (("good", "Not established"), ("weak", "Supported")):
        paths = [f"{model}{seed}.conllu" for seed in (1, 2, 3) for model in ("better", other)]
        expected = forxa_json("compare", "gold.conllu", *paths, "--rounds=1")["las"]
        match = re.search(rf"([\d.]+) over {other} (.*?): interval (\S+ to \S+)", findings)
        assert float(match[1]) == pytest.approx(expected["difference"], abs=0.011)
        assert match.groups()[1:] == (verdict, format_interval(expected["interval"]))

    sections = re.findall(r'<h2 id="(\w+)">(.*?)</h2>', page)
    assert [title for _, title in sections] == ["Findings", "Results", "Errors", "Provenance"]
    assert re.findall(r'<a href="#(\w+)">(.*?)</a>', page) == sections
    assert page.startswith("<!doctype html>") and "<b>" not in page and "&amp;lt;" not in page
    assert not re.search("(src|href)=.(?!data:|#)", page)
    for text in (FORM, RELATION):
        assert f">{html.escape(text)}</text>" in page
    assert f"<th><span>{html.escape(TAG)}</span></th>" in page

    summary = format_run_summary(study)
    assert re.search(r"^better +[\d.]+ ± [\d.]+ ↑ \* ", summary, re.MULTILINE)
    assert summary.endswith("\nReport: results/report.html\n") and "\x1b" not in summary


def test_lead_of_the_baseline_has_the_negated_interval(forxa_json):
    _, page = run_study({"weak": 0.9, "good": 0.1}, "good", [1, 2, 3])
    paths = [f"{model}{seed}.conllu" for seed in (1, 2, 3) for model in ("good", "weak")]
    interval = format_interval(forxa_json("compare", "gold.conllu", *paths, "--rounds=1")["las"]["interval"])
    assert f"over weak Supported: interval {interval}" in get_findings_text(page)


@pytest.mark.parametrize(
    ("error_rates", "expected", "unexpected"),
    [
        ({"a": 0.9, "b": 0.1}, "no lead is established", "support"),
        ({"a": 0, "b": 0}, "0.00 over b A tie", "highest"),
        ({"a": 0.5}, "a, ", "over"),
    ],
)
def test_findings_claim_no_lead_without_evidence(error_rates, expected, unexpected):
    findings = get_findings_text(run_study(error_rates, None, [1])[1])
    assert expected in findings and unexpected not in findings


def test_pretrained_ancestors_include_the_first_phase_and_no_imported_encoder():
    study = Study(load_overlay("{}"))
    assert [list_pretrained_ancestors(study, model) for model in ("mbert", "base-2ph")] == [[], ["base", "base-2ph"]]
