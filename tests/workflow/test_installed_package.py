"""The workflow outside a checkout: install, init, plan, run and report, and its use as a Snakemake module."""

import html
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from forxa.formats.reader import read_sentences
from support import REPOSITORY, copy_workflow, count_scheduled_jobs, run_snakemake, write_file

pytestmark = pytest.mark.slow

MARKUP_LABEL = "<b>&_=<\\"


@pytest.fixture(scope="module")
def run_installed_forxa(tmp_path_factory):
    """Install the package, delete its source tree, and return a function that runs its CLI."""
    root = tmp_path_factory.mktemp("installed")
    source_directory, site_directory = copy_workflow(root / "source"), root / "site"
    for filename in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / filename, source_directory)
    pip_flags = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet", "--target", site_directory]
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_flags, source_directory], check=True)
    shutil.rmtree(source_directory)

    def run_command(working_directory, *arguments):
        environment = {"PYTHONPATH": str(site_directory), "PATH": "/usr/bin:/bin", "HOME": str(root)}
        command = [sys.executable, "-m", "forxa", *map(str, arguments)]
        result = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
        return result.stdout + result.stderr

    return run_command


def write_treebank_release(release_directory, generated):
    """Write a treebank with no dev set, no XPOS, and a UPOS label that requires HTML escaping."""
    release_directory.mkdir(parents=True)
    for split in ("train", "test"):
        sentences = read_sentences(generated / f"small-{split}.conllu")
        text = "".join(sentence.replace_column("xpos", ["_"] * len(sentence)).serialize() for sentence in sentences)
        write_file(release_directory / f"eu_bdt-ud-{split}.conllu", text.replace("ADJ", MARKUP_LABEL))


def test_run_resolves_packaged_experiment(run_installed_forxa, tmp_path):
    output = run_installed_forxa(tmp_path, "run", "-n", "--configfile", "experiments/demo.yaml")
    assert count_scheduled_jobs(output)["finetune"] == 64
    assert str(REPOSITORY / "Snakefile") not in output


def test_init_plan_and_run_produce_a_report(run_installed_forxa, tmp_path, generated, encoder, server):
    write_treebank_release(server.directory / "UD_Basque-BDT/r2.14", generated)
    study_directory = tmp_path / "nire ikerketa é"
    run_installed_forxa(tmp_path, "init", study_directory, "--lang", "eu", "--treebank", "UD_Basque-BDT@r2.14")
    overlay = {
        "treebank_files": server.url + "/{repository}/{release}/{language}_{name}-ud-{split}.conllu",
        "study": {"models": ["xlmr", "adapted"], "seeds": [1]},
        # The generated language is not Basque.
        "corpus": {"dump": str(generated / "dump.xml"), "filters": {"other_languages": False}},
        "models": {"xlmr": {"encoder": str(encoder)}},
        "pretrain": {"batch_size": 2, "steps": 4, "dev_tokens": 100},
        "finetune": {"epochs": 1, "batch_size": 100, "segmenter_epochs": 1},
    }
    config_flags = ["--configfile", "study.yaml", write_file(study_directory / "small.yaml", yaml.safe_dump(overlay))]
    plan_output = run_installed_forxa(study_directory, "plan", *config_flags)
    assert re.search(r"finetune +2\n.*pre-training adapted +0\.0.*unknown.*eu_bdt-ud-train", plan_output, re.DOTALL)
    assert not server.requests
    run_installed_forxa(study_directory, "run", *config_flags)

    results = study_directory / "results"
    table = pd.read_csv(results / "tables/bdt.tsv", sep="\t", index_col="model")
    assert table[["upos", "las"]].notna().all(axis=None)
    assert table["xpos"].isna().all()
    assert len(read_sentences(results / "data/bdt/dev.conllu")) == 15

    report = (results / "report.html").read_text()
    assert html.escape(MARKUP_LABEL) in report
    assert "<b>" not in report
    assert not re.search("(src|href)=.(?!data:|#)", report)
    assert all(text in report for text in ("LAS by arc length", "Subwords per word", "fine-tuning", "eu_bdt-ud-test"))
    model_card = (results / "taggers/adapted/bdt/seed1/README.md").read_text()
    assert all(text in model_card for text in ("language: eu", "BDT r2.14", "dev_score"))
    study_text = (study_directory / "study.yaml").read_text()
    assert not re.search("(?i)galician|treegal|ctag[ _]|glwiki|bertinho", report + model_card + study_text)
    assert len(EventAccumulator(str(results / "tensorboard/adapted")).Reload().Tensors("dev_loss")) == 4

    run_installed_forxa(study_directory, "run", "--report", "report.html", *config_flags)
    assert "the whole study" in (study_directory / "report.html").read_text()


def test_documented_snakemake_module_runs(tmp_path):
    page = (REPOSITORY / "docs/your-language.md").read_text(encoding="utf-8")
    write_file(tmp_path / "Snakefile", re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    shutil.copy(REPOSITORY / "experiments/demo.yaml", tmp_path / "study.yaml")
    assert count_scheduled_jobs(run_snakemake(tmp_path, "snakemake -n -c1"))["forxa_finetune"] == 64
    run_snakemake(tmp_path, "snakemake -c1 results/corpus/articles.jsonl")
    assert (tmp_path / "results/corpus/articles.jsonl").stat().st_size
