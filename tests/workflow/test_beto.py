"""The BETO study: its real tagging files, and a scaled-down run of the whole study on generated data."""

import csv
import gzip
import io
import shutil
import tarfile
import zipfile

import pandas as pd
import pytest
import yaml

from forxa.files import read_json
from forxa.formats.reader import read_sentences
from forxa.formats.registry import DATASET_FORMATS
from forxa.sources.urls import get_mirror_path, is_url, split_archive_member
from support import (
    REPOSITORY,
    copy_workflow,
    count_scheduled_jobs,
    load_overlay,
    require_test_data,
    run_forxa,
    run_snakemake,
    write_file,
)

BETO_OVERLAY = (REPOSITORY / "experiments/beto.yaml").read_text(encoding="utf-8")
GENERATED_FILENAME_BY_FORMAT = {
    "records": "pairs-train.tsv",
    "squad": "questions-train.json",
    "columns": "ner-train.tsv",
    "conllu": "large-train.conllu",
}
ITEM_RANGE_BY_SPLIT = {"train": slice(0, 100), "dev": slice(100, 140), "test": slice(140, 200)}


def test_prepare_transcodes_conll2002_from_latin1(tmp_path):
    original_path = require_test_data(
        "mirror/raw.githubusercontent.com/teropa/nlp/master/resources/corpora/conll2002/esp.train"
    )
    latin1_path = write_file(tmp_path / "latin1", original_path.read_text().encode("latin-1"))
    run_forxa("prepare", latin1_path, "--encoding=latin-1", "--out", tmp_path / "utf8")
    expected, actual = read_sentences(original_path), read_sentences(tmp_path / "utf8")
    assert [sentence.rows for sentence in actual] == [sentence.rows for sentence in expected]
    assert max(map(len, expected)) == 1238


def test_prepare_concatenates_spanish_treebanks(tmp_path):
    filenames = ("ud_v1.4/es-ud-test.conllu", "ud_v2.2/es_gsd-ud-test.conllu")
    paths = [require_test_data(f"data/spanish/{filename}") for filename in filenames]
    run_forxa("prepare", *paths, "--out", tmp_path / "joined")
    assert len(read_sentences(tmp_path / "joined")) == sum(len(read_sentences(path)) for path in paths)


def test_parsing_inherits_no_default_of_the_joint_task():
    config = load_overlay(BETO_OVERLAY)
    expected = config.finetune.model_dump() | config.tasks["ud_parse"].finetune
    assert config.resolve_finetune_settings("ud_parse").model_dump() == expected


def populate_mirror(mirror_directory, config, generated):
    """Write generated data at the mirror path of each dataset URL in `config`."""
    members_by_url = {}
    for dataset in map(config.get_task_dataset, config.study.tasks):
        dataset_format = DATASET_FORMATS[dataset.format]
        items = dataset_format.read(generated / GENERATED_FILENAME_BY_FORMAT[dataset.format])
        for split, item_range in ITEM_RANGE_BY_SPLIT.items():
            content = "".join(dataset_format.serialize(items[item_range])).encode()
            for url, member in map(split_archive_member, filter(is_url, dataset.get_split_sources(split))):
                members_by_url.setdefault(url, {})[member] = content
    for url, members in members_by_url.items():
        write_container(mirror_directory / get_mirror_path(url), members)


def write_container(path, members):
    """Write a zip or tar archive of `members`, or a Parquet or plain file from the member named ""."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    elif path.suffix == ".gz":
        with tarfile.open(path, "w:gz") as archive:
            for name, content in members.items():
                member_info = tarfile.TarInfo(name)
                member_info.size = len(content)
                archive.addfile(member_info, io.BytesIO(content))
    elif path.suffix == ".parquet":
        rows = pd.read_csv(io.BytesIO(members[""]), sep="\t", quoting=csv.QUOTE_NONE)
        rows.set_axis(["sentence1", "sentence2", "label"], axis=1).rename_axis("id").reset_index().to_parquet(path)
    else:
        write_file(path, members[""])


def build_small_overlay(tasks):
    phase = {"pretrain": {"batch_size": 2, "length": 32, "steps": 2}}
    return {
        "results": "results",
        "mirror": "mirror",
        "study": {
            "models": ["beto-uncased", "beto-cased"],
            "baseline": "beto-uncased",
            "seeds": [1],
            "leave_out": {"beto-uncased": ["pawsx", "conll", "ud_pos", "ud_parse", "mlqa", "tar_mlqa"]},
        },
        "corpus": {
            "dump": "dump.xml",
            "texts": ["opus.txt.gz"],
            "shards": 2,
            "deduplicate": True,
            "vocabulary_size": 300,
        },
        "vocabulary": {"placeholders": 10},
        "pretrain": {"layers": 1, "width": 16, "heads": 2, "evaluations": 1, "dev_tokens": 64},
        "models": {f"beto-{casing}{suffix}": phase for casing in ("cased", "uncased") for suffix in ("", "-128")},
        "finetune": {"epochs": 1, "batch_size": 100},
        "tasks": {task: {"grid": {"learning_rate": [1e-9, 1e-3]} if task == "conll" else {}} for task in tasks},
        "resources": {kind: {"threads": 1, "gpu": 0} for kind in ("corpus", "pretrain", "finetune", "predict")},
    }


@pytest.mark.slow
def test_scaled_down_study_runs_offline(tmp_path, generated, server):
    checkout = copy_workflow(tmp_path / "workflow")
    overlay_text = BETO_OVERLAY.replace("https://", f"{server.url}/")
    config = load_overlay(overlay_text)
    populate_mirror(checkout / "mirror", config, generated)
    write_file(checkout / "beto.yaml", overlay_text[: overlay_text.index("checksums:")])
    write_file(checkout / "small.yaml", yaml.safe_dump(build_small_overlay(config.study.tasks)))
    shutil.copy(generated / "dump.xml", checkout)
    write_file(checkout / "opus.txt.gz", gzip.compress(b"O kas en vil .\n" * 3000))
    job_counts = count_scheduled_jobs(run_snakemake(checkout, "snakemake --configfile beto.yaml small.yaml"))
    assert [job_counts[rule] for rule in ("pretrain", "trial", "finetune", "predict")] == [4, 2, 9, 10]
    assert not server.requests

    results = checkout / "results"
    table1, table2, parsing_table = (
        pd.read_csv(results / f"tables/{name}.tsv", sep="\t") for name in ("table1", "table2", "parsing")
    )
    assert table1[["xnli", "pawsx", "ner", "pos", "xnli_pvalue"]].iloc[1].notna().all()
    assert table1["mldoc"].isna().all()
    assert "agreement with NIST" in (results / "tables/table1.md").read_text()
    assert table2.iloc[1, 1:7].notna().all()
    assert table2["tar_xquad_f1_pvalue"][1] > 0
    assert parsing_table["uas"][1] > 0
    trials = [read_json(path) for path in results.glob("trials/beto-cased/conll/*.json")]
    best_trial = max(trials, key=lambda trial: trial["history"][0]["dev_score"])
    manifest = read_json(results / "taggers/beto-cased/conll/seed1/forxa.json")
    assert manifest["training"]["settings"] == best_trial["settings"]

    def count_stale_jobs(overlay):
        write_file(checkout / "change.yaml", overlay)
        output = run_snakemake(checkout, "snakemake -n --configfile beto.yaml small.yaml change.yaml")
        return count_scheduled_jobs(output)

    job_counts = count_stale_jobs("{results: fresh, study: {models: [mbert, released-cased], baseline: mbert}}")
    assert (job_counts["import_encoder"], job_counts["pretrain"]) == (2, 0)
    job_counts = count_stale_jobs(
        "{study: {models: [staged], baseline: null}, models: {staged: {init_from: [beto-cased, ud_pos]}}}"
    )
    assert (job_counts["pretrain"], job_counts["finetune"]) == (0, 7)
    (checkout / "mldoc").mkdir()
    for suffix in ("train.10000", "dev", "test"):
        write_file(checkout / f"mldoc/spanish.{suffix}", "ECAT\tb'o kas'\n")
    assert count_stale_jobs("{}\n")["finetune"] == 2
