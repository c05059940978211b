"""The documented Snakemake commands, run verbatim in a copy of the workflow whose URLs point to a loopback server."""

import bz2
import shutil
import tarfile
from collections import Counter

import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config
from transformers import AutoModelForMaskedLM, AutoTokenizer

from forxa.files import compute_sha256, read_json
from forxa.formats.reader import read_sentences
from forxa.runtime.cpu import count_usable_cores
from forxa.settings import load_defaults
from support import REPOSITORY, copy_workflow, count_scheduled_jobs, run_snakemake

pytestmark = pytest.mark.slow

# Special characters of spreadsheets, the shell, HTML, Snakemake wildcards, Markdown and LaTeX.
DATA_NOTE = "=generated $(touch x) <b>{data}</b> | a_ 'é'"


@pytest.fixture
def checkout(tmp_path, server, generated):
    """A copy of the workflow with the default study, whose URLs point to `server`."""
    directory = copy_workflow(tmp_path / "a forxa é")
    text = (REPOSITORY / "config.yaml").read_text(encoding="utf-8")
    (directory / "config.yaml").write_text(text.replace("https://", f"{server.url}/"), encoding="utf-8")
    shutil.copytree(generated, server.directory, dirs_exist_ok=True)
    (server.directory / "dump.xml.bz2").write_bytes(bz2.compress((generated / "dump.xml").read_bytes()))
    with tarfile.open(server.directory / "ner.tar.gz", "w:gz") as archive:
        for split in ("train", "test"):
            archive.add(generated / f"ner-{split}.tsv", f"ner/{split}")
    return directory


def write_small_config(checkout, server, encoder):
    """Replace config.yaml with a study of the demo's size that downloads its data from `server`."""
    demo = (REPOSITORY / "experiments/demo.yaml").read_text(encoding="utf-8")
    config = load_defaults()
    update_config(config, yaml.safe_load(demo.replace("results/demo/generated", server.url)))
    hf_encoder_directory = checkout / "hf encoder"
    for loader in (AutoModelForMaskedLM, AutoTokenizer):
        loader.from_pretrained(encoder).save_pretrained(hf_encoder_directory)
    archive_url = f"{server.url}/ner.tar.gz"
    overrides = {
        "generate": None,
        "study": {"models": ["mbert", "base-2ph"], "baseline": "mbert", "data": DATA_NOTE, "compare_with_paper": True},
        "corpus": {"dump": f"{server.url}/dump.xml.bz2"},
        "pretrain": {"steps": 200},
        "models": {"mbert": {"encoder": str(hf_encoder_directory)}},
        "datasets": {"ctag_ner": {"train": f"{archive_url}::ner/train", "test": f"{archive_url}::ner/test"}},
        "checksums": {archive_url: compute_sha256(server.directory / "ner.tar.gz")},
    }
    update_config(config, overrides)
    config["study"] |= {"seeds": [1], "leave_out": {"mbert": ["ctag_pos", "ctg_fpos", "treegal_upos", "treegal_fpos"]}}
    (checkout / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")


def test_study_runs_from_dump_to_tables(checkout, server, encoder, generated):
    write_small_config(checkout, server, encoder)
    results = checkout / "results"

    run_snakemake(checkout, "snakemake results/tables/table3.tsv")
    assert {path for path, _ in server.requests} == {"/dump.xml.bz2"} | {
        f"/large-{split}.conllu" for split in ("train", "dev", "test")
    }
    assert {path.name for path in results.glob("taggers/*/*")} == {"ctg_upos", "ctg_fpos", "ctg_parse"}
    assert {path.name for path in results.glob("encoders/*")} == {"mbert", "base", "base-2ph"}
    assert {path.name for path in results.glob("tables/*")} == {
        f"table3.{suffix}" for suffix in ("tsv", "md", "tex", "tests.tex")
    }

    output = run_snakemake(checkout, "snakemake --cores 8 --resources gpu=1")
    job_counts = count_scheduled_jobs(output)
    assert [job_counts[rule] for rule in ("pretrain", "finetune", "extract", "figure")] == [0, 7, 0, 1]
    assert f"Provided cores: {min(8, count_usable_cores())}" in output
    assert "Table 2" in output and "Report: results/report.html" in output
    for command, has_summary in {
        "snakemake --cores 8 --resources gpu=1": True,
        "snakemake results/tables/table3.tsv": False,
    }.items():
        output = run_snakemake(checkout, command)
        assert "Nothing to be done" in output and ("Report: " in output) == has_summary
    assert "## Test scores" in (results / "taggers/mbert/ctg_upos/seed1/README.md").read_text(encoding="utf-8")

    table = pd.read_csv(results / "tables/table3.tsv", sep="\t", index_col="model")
    assert list(table.columns[:4]) == ["upos", "fpos", "las", "uas"]
    assert table["las"]["base-2ph"] == round(read_json(results / "scores/base-2ph/ctg_parse/seed1.json")["las"], 2)
    assert 0 < table["las_pvalue"]["base-2ph"] <= 1
    assert table["fpos_pvalue"].isna().all()
    assert table["data"]["mbert"].endswith(f"{DATA_NOTE} (corpus: dump.xml.bz2)")
    assert not (checkout / "x").exists()
    test_sentences = read_sentences(generated / "large-test.conllu")
    tag_counts = Counter(tag for sentence in test_sentences for tag in sentence.get_column("upos"))
    majority_class_accuracy = 100 * max(tag_counts.values()) / tag_counts.total()
    assert table["upos"].min() > majority_class_accuracy + 40
    assert set(read_json(results / "scores/mbert/ctg_upos/seed1.json")) == {"upos"}
    assert pd.read_csv(results / "versus_paper/table3.tsv", sep="\t")["paper"][0] == 95.41
    [provenance_path] = results.glob("provenance/*/dump.xml.bz2.json")
    assert read_json(provenance_path)["sha256"] == compute_sha256(server.directory / "dump.xml.bz2")
    assert all((results / f"tables/table{number}.tsv").exists() for number in (1, 2, 4))
    assert (results / "figures/figure1.png").read_bytes().startswith(b"\x89PNG")

    def count_stale_jobs(overlay):
        (checkout / "change.yaml").write_text(f"results: results\n{overlay}")
        return count_scheduled_jobs(run_snakemake(checkout, "snakemake -n --configfile change.yaml"))

    assert not count_stale_jobs("mirror: elsewhere")
    original_sha256 = compute_sha256(results / "encoders/base-2ph/model.safetensors")
    assert count_stale_jobs("models: {base-2ph: {pretrain: {steps: 2}}}")["pretrain"] == 1
    run_snakemake(checkout, "snakemake results/encoders/base-2ph --configfile change.yaml")
    assert [compute_sha256(path) for path in results.glob("set_aside/base-2ph-*/model.safetensors")] == [
        original_sha256
    ]


def test_imported_encoder_continues_pretraining_with_kept_trimmed_or_replaced_vocabulary(checkout, server, encoder):
    write_small_config(checkout, server, encoder)
    pretrain_overrides = {"steps": 3, "learning_rate": 1e-5, "evaluations": 1}
    models = {
        "kept": {"init": str(checkout / "hf encoder"), "pretrain": pretrain_overrides},
        "trimmed": {"init": "kept", "vocabulary": "trim"},
        "replaced": {"init": "trimmed", "vocabulary": "replace"},
    }
    (checkout / "more.yaml").write_text(yaml.safe_dump({"models": models, "corpus": {"vocabulary_size": 400}}))
    job_counts = count_scheduled_jobs(
        run_snakemake(checkout, "snakemake results/more/encoders/replaced --configfile more.yaml")
    )
    rules = ("import_encoder", "trim", "tokenize_for_encoder", "tokenize", "pretrain")
    assert [job_counts[rule] for rule in rules] == [1, 1, 4, 2, 3]
    kept, trimmed, replaced = (checkout / "results/more/encoders" / name for name in models)
    assert [read_json(directory / "config.json")["vocab_size"] for directory in (kept, replaced)] == [500, 400]
    assert read_json(trimmed / "config.json")["vocab_size"] < 500
    original_loss, continued_loss = (
        read_json(directory / "forxa.json")["pretraining"]["history"][-1]["dev_loss"] for directory in (encoder, kept)
    )
    assert continued_loss == pytest.approx(original_loss, abs=0.3)


def test_full_size_pretraining_without_gpu_fails_before_any_download(checkout, server):
    message = run_snakemake(checkout, "snakemake --cores 8 --resources gpu=1", succeeds=False)
    assert all(text in message for text in ("days", "experiments/laptop.yaml", "max_cpu_hours"))
    assert not server.requests
    assert count_scheduled_jobs(run_snakemake(checkout, "snakemake -n"))["finetune"] == 96
    assert "pretrain" not in count_scheduled_jobs(
        run_snakemake(checkout, "snakemake -n --configfile experiments/published.yaml")
    )
    assert "cannot download" in run_snakemake(checkout, "snakemake results/ceilings/treegal_parse.json", succeeds=False)


def test_unknown_config_key_fails_the_workflow(checkout):
    assert "miror: unknown key" in run_snakemake(checkout, "snakemake --config miror=x", succeeds=False)
