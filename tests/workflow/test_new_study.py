"""A study from `forxa init --web`: text from a loopback Hub, sharded filters, raw-text scores and another system."""

import html
import json
import random
import shutil

import pandas as pd
import pytest
import yaml

from forxa.files import read_json
from forxa.report.writers import read_tsv
from forxa.settings import load_defaults
from hub_server import serve_hub
from support import copy_workflow, count_scheduled_jobs, run_forxa, run_snakemake, write_file

pytestmark = pytest.mark.slow

COMMAND = "snakemake --configfile study.yaml small.yaml"
SMALL_OVERLAY = """
study: {models: [fast, other], baseline: fast, seeds: [1], figures: []}
corpus: {dump: null, shards: 2, vocabulary_size: 100, filters: {other_languages: false}}
pretrain: {layers: 1, width: 16, heads: 2, batch_size: 2, steps: 2, evaluations: 1, dev_tokens: 64}
finetune: {epochs: 1, batch_size: 100, segmenter_epochs: 1}
models: {other: {raw_predictions: {bank: other.conllu}}}
"""


def make_article(seed):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeiokrstz", k=5)) for _ in range(100))


@pytest.fixture
def checkout(tmp_path, generated):
    directory = copy_workflow(tmp_path / "workflow")
    (directory / "bank").mkdir()
    for split in ("train", "test"):
        shutil.copy(generated / f"small-{split}.conllu", directory / "bank")
    run_forxa("init", directory, "--lang", "eu", "--web", "--treebank", directory / "bank")
    # The other system's predictions differ from the test set in one tag.
    test_text = (generated / "small-test.conllu").read_text(encoding="utf-8")
    write_file(directory / "other.conllu", test_text.replace("NOUN", "VERB", 1))
    (directory / "notes").mkdir()
    write_file(directory / "notes/a.jsonl", json.dumps({"body": f"<b> {make_article(0)}"}))
    overlay = yaml.safe_load(SMALL_OVERLAY)
    [web_source] = yaml.safe_load((directory / "study.yaml").read_text())["corpus"]["texts"]
    overlay["corpus"]["texts"] = [web_source | {"max_words": 2000}, {"source": "notes/*.jsonl", "field": "body"}]
    overlay["resources"] = {kind: {"threads": 1, "gpu": 0} for kind in load_defaults()["resources"]}
    write_file(directory / "small.yaml", yaml.safe_dump(overlay))
    return directory


def test_web_study_runs_through_filters_to_raw_text_scores(checkout, monkeypatch):
    parquet_bytes = pd.DataFrame({"text": map(make_article, range(30))}).to_parquet()
    with serve_hub({"HuggingFaceFW/fineweb-2": {"data/eus_Latn/train/000_00000.parquet": parquet_bytes}}) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        job_counts = count_scheduled_jobs(run_snakemake(checkout, COMMAND))
        rules = ("import_hub_text", "import_text", "filter_scan", "filter", "extract", "finetune", "predict")
        assert [job_counts[rule] for rule in rules] == [1, 1, 2, 1, 0, 1, 2]
        write_file(checkout / "notes/b.jsonl", json.dumps({"body": make_article(99)}))
        stale_job_counts = count_scheduled_jobs(run_snakemake(checkout, f"{COMMAND} -n"))
    assert [stale_job_counts[rule] for rule in rules[:4]] == [0, 1, 2, 1]

    results = checkout / "results"
    table = read_tsv(results / "tables/bank.tsv").set_index("model")
    assert table["raw_las"]["fast"] == f"{read_json(results / 'scores/fast/bank/raw/seed1.json')['las']:.2f}"
    assert list(table.loc["other", ["las", "words", "raw_las"]]) == ["", "100.00", "100.00"]
    assert 99 < float(table["raw_upos"]["other"]) < 100
    comparison = read_json(results / "significance/other/raw/bank.json")["las"]
    assert (f"{comparison['b']:.2f}", f"{comparison['p']:.3g}") == (
        table["raw_las"]["fast"],
        table["raw_las_pvalue"]["other"],
    )
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "/*.parquet</td><td>2,000</td><td>2,000</td><td>2,000</td>" in page
    assert "<td>notes/*.jsonl</td><td>101</td><td>0</td><td>0</td>" in page
    assert html.escape(f"<b> {make_article(0)[:50]}") in page and "<b>" not in page
