"""Applies one change at a time to a finished study, and checks exactly which jobs Snakemake then schedules."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from snakemake.utils import update_config

from forxa.files import compute_sha256
from forxa.settings import load_defaults
from support import copy_workflow, count_scheduled_jobs, run_snakemake, write_file

PACKAGE = "workflow_scripts/forxa"
MODULE_SNAKEFILE = """
configfile: "study.yaml"

module forxa:
    snakefile: "Snakefile"
    config: config

use rule * from forxa as forxa_*

rule own_test_set:
    output: "own/test.conllu"
    shell: "cp data/small-test.conllu {output}"
"""


def format_tagger_jobs(count):
    return f"finetune:{count} predict:{count} score:{count}"


def parse_job_counts(text):
    """Parse space-separated RULE:COUNT entries. The count defaults to 1."""
    entries = (entry.partition(":") for entry in text.split())
    return Counter({rule: int(count or 1) for rule, _, count in entries})


def make_overlay_change(overlay):
    def apply_change(checkout):
        config = yaml.safe_load((checkout / "study.yaml").read_text())
        update_config(config, yaml.safe_load(overlay))
        write_file(checkout / "study.yaml", yaml.safe_dump(config, sort_keys=False))

    return apply_change


def make_file_change(relative_path, pattern, replacement):
    def apply_change(checkout):
        path = checkout / relative_path
        text, match_count = re.subn(pattern, replacement, path.read_text(), count=1)
        assert match_count, f"{pattern!r} does not match in {relative_path}"
        write_file(path, text)

    return apply_change


def touch_tracked_files(checkout):
    """Update modification times, as a fresh checkout would."""
    for path in checkout.rglob("*"):
        if path.relative_to(checkout).parts[0] not in ("results", ".snakemake", "hf_encoder"):
            os.utime(path)


def keep_dates(relative_path, apply_change):
    """Apply a change, and date the file long before the results, as unpacking an old archive would."""

    def apply_backdated_change(checkout):
        apply_change(checkout)
        os.utime(checkout / relative_path, (OLD_TIMESTAMP, OLD_TIMESTAMP))

    return apply_backdated_change


def make_deletion(*patterns):
    def apply_change(checkout):
        for pattern in patterns:
            paths = list(checkout.glob(pattern))
            assert paths, pattern
            for path in paths:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    return apply_change


def swap_train_and_test(checkout):
    train, test, temporary = (checkout / f"data/large-{name}.conllu" for name in ("train", "test", "temporary"))
    for source, destination in ((train, temporary), (test, train), (temporary, test)):
        source.rename(destination)


def rename_training_set(checkout):
    (checkout / "data/large-train.conllu").rename(checkout / "data/renamed.conllu")
    make_overlay_change("datasets: {ctg: {train: data/renamed.conllu}}")(checkout)


def copy_tagger_between_models(checkout):
    taggers = checkout / "results/taggers"
    shutil.copytree(taggers / "mbert/ctg_upos", taggers / "base/ctg_upos", dirs_exist_ok=True)


def touch_all_outputs(checkout):
    run_snakemake(checkout, "snakemake --touch --forceall --configfile study.yaml")


def simulate_killed_vocabulary_job(checkout):
    """Leave what a job with a new size leaves if it is killed: its new record, and no output."""
    make_overlay_change("corpus: {vocabulary_size: 300}")(checkout)
    make_file_change("results/records/vocabulary.json", r"\b200\b", "300")(checkout)
    make_deletion("results/vocabulary")(checkout)


OLD_TIMESTAMP = 1_000_000_000
EPOCHS_CHANGE = make_overlay_change("tasks: {ctg_upos: {finetune: {epochs: 9}}}")
LOCAL_DUMP_CHANGE = make_overlay_change("corpus: {dump: data/dump.xml}")
TEST_SET_CHANGE = make_file_change("data/large-test.conllu", "NOUN", "VERB")
TRAINING_SET_CHANGE = make_file_change("data/large-train.conllu", "NOUN", "VERB")
TABLE_JOBS = "score_table versus_paper model_cards overview"
PRETRAINING_JOBS = (
    f"vocabulary tokenize:2 pretrain {format_tagger_jobs(2)} compare:2 {TABLE_JOBS} figure tokenization_table"
)
NEUTRAL_SOURCE_CHANGES = [
    make_file_change(f"{PACKAGE}/evaluate/metrics.py", r'\A"""', '# A comment.\n"""An edited docstring. '),
    make_file_change(f"{PACKAGE}/training/state.py", "step: int = 0", "step: int = int()"),
    make_file_change(f"{PACKAGE}/progress.py", "= 30", "= 5"),
    make_file_change("rules/pretrain.smk", "job pretrain", "job  pretrain"),
    make_file_change("envs/torch.yaml", "numpy >=2", "numpy >=2.1"),
]
SCORER_CHANGE = make_file_change(f"{PACKAGE}/evaluate/metrics.py", r"100 \*", "100.0 *")
STAGE_VERSION_CHANGE = make_file_change(f"{PACKAGE}/stage_versions.py", r'"finetune": \d+', '"finetune": 999')

# Name -> (changes, expected jobs). Independent changes share a case only if it expects no jobs.
CASES = {
    "no local change, with a newer dump upstream": ([], ""),
    "threads, GPUs, checkpoint interval and cluster account": (
        [
            make_overlay_change(
                "{resources: {pretrain: {threads: 3, gpu: 2}}, machine: {save_minutes: 1}, cluster: {account: a}}"
            )
        ],
        "",
    ),
    "comments, training code, a shell command and a conda environment": (NEUTRAL_SOURCE_CHANGES, ""),
    "fresh checkout": ([touch_tracked_files], ""),
    "fine-tuning settings of a task": (
        [make_overlay_change("tasks: {ctg_upos: {finetune: {epochs: 2}}}")],
        f"{format_tagger_jobs(2)} compare {TABLE_JOBS}",
    ),
    "fine-tuning settings of a model": (
        [make_overlay_change("models: {base: {finetune: {frozen_layers: 1}}}")],
        f"{format_tagger_jobs(2)} compare:2 {TABLE_JOBS}",
    ),
    "new model": (
        [make_overlay_change("study: {models: [mbert, base, small]}")],
        f"pretrain {format_tagger_jobs(2)} compare:2 {TABLE_JOBS} tokenization_table",
    ),
    "new seed": ([make_overlay_change("study: {seeds: [1, 2]}")], f"{format_tagger_jobs(4)} compare:2 {TABLE_JOBS}"),
    "new dataset": (
        [make_overlay_change("study: {tasks: [ctg_upos, ctg_fpos, treegal_upos], tables: [table1, table3, table4]}")],
        f"hold_out overlap {format_tagger_jobs(2)} compare {TABLE_JOBS}",
    ),
    "test set": ([TEST_SET_CHANGE], f"predict:4 score:4 compare:2 overlap {TABLE_JOBS}"),
    "test set with an older date": (
        [keep_dates("data/large-test.conllu", TEST_SET_CHANGE)],
        f"predict:4 score:4 compare:2 overlap {TABLE_JOBS}",
    ),
    "train and test swapped": ([swap_train_and_test], f"{format_tagger_jobs(4)} compare:2 overlap {TABLE_JOBS}"),
    "licence": ([make_overlay_change("datasets: {ctg: {licence: MIT}}")], "model_cards overview"),
    "renamed training set": ([rename_training_set], "overview"),
    "local encoder with an older date": (
        [keep_dates("hf_encoder/config.json", make_file_change("hf_encoder/config.json", "1e-12", "1e-05"))],
        f"import_encoder {format_tagger_jobs(2)} compare:2 {TABLE_JOBS} tokenization_table",
    ),
    "settings, then --touch --forceall": (
        [EPOCHS_CHANGE, touch_all_outputs],
        f"{format_tagger_jobs(2)} compare {TABLE_JOBS}",
    ),
    "settings, with no Snakemake metadata": (
        [make_deletion(".snakemake"), EPOCHS_CHANGE],
        f"{format_tagger_jobs(2)} compare {TABLE_JOBS}",
    ),
    "another model's tagger copied in": ([copy_tagger_between_models], f"{format_tagger_jobs(1)} compare {TABLE_JOBS}"),
    "deleted intermediate files and Snakemake metadata, and an edited model card": (
        [
            make_deletion("results/corpus/*.npy", "results/corpus/articles.jsonl", "results/sources", ".snakemake"),
            make_file_change("results/encoders/base/README.md", "text encoder", "own encoder"),
        ],
        "",
    ),
    "killed job": ([simulate_killed_vocabulary_job], PRETRAINING_JOBS),
    "no records, as after an upgrade": (
        [make_deletion("results/records")],
        f"predict:4 score:4 compare:2 overlap {TABLE_JOBS} figure tokenization_table",
    ),
    "no records or metadata, and other settings": (
        [make_deletion("results/records", ".snakemake"), EPOCHS_CHANGE],
        f"finetune:2 predict:4 score:4 compare:2 overlap {TABLE_JOBS} figure tokenization_table",
    ),
    "no records or metadata, and a training set with an older date": (
        [make_deletion("results/records", ".snakemake"), keep_dates("data/large-train.conllu", TRAINING_SET_CHANGE)],
        f"{format_tagger_jobs(4)} compare:2 overlap {TABLE_JOBS} figure tokenization_table",
    ),
    "scoring code": ([SCORER_CHANGE], f"score:4 compare:2 {TABLE_JOBS}"),
    "stage version": ([STAGE_VERSION_CHANGE], f"{format_tagger_jobs(4)} compare:2 {TABLE_JOBS}"),
    "vocabulary size": ([make_overlay_change("corpus: {vocabulary_size: 300}")], PRETRAINING_JOBS),
    "local copy of the downloaded dump": ([LOCAL_DUMP_CHANGE], f"{TABLE_JOBS} figure tokenization_table"),
    "corpus": (
        [LOCAL_DUMP_CHANGE, make_file_change("data/dump.xml", "Generated 1<", "Edited 1<")],
        f"extract split_corpus overlap {PRETRAINING_JOBS}",
    ),
}


@pytest.fixture(scope="module")
def finished_checkout(tmp_path_factory, generated, encoder):
    """A finished study, whose dump has since changed upstream. Tests change only copies of it."""
    checkout = copy_workflow(tmp_path_factory.mktemp("finished"))
    mirrored_dump = checkout / "mirror/dumps.invalid/latest.xml"
    mirrored_dump.parent.mkdir(parents=True)
    shutil.copytree(generated, checkout / "data")
    shutil.copytree(encoder, checkout / "hf_encoder")
    shutil.copy(generated / "dump.xml", mirrored_dump)
    tasks = ["ctg_upos", "ctg_fpos"]
    config = {
        "results": "results",
        "mirror": "mirror",
        "study": {
            "models": ["mbert", "base"],
            "tasks": tasks,
            "seeds": [1],
            "compare_with_paper": True,
            "figures": ["figure1"],
            "tables": ["table1", "table3"],
        },
        "corpus": {"dump": "https://dumps.invalid/latest.xml", "vocabulary_size": 200},
        "pretrain": {
            "layers": 1,
            "width": 32,
            "heads": 2,
            "batch_size": 2,
            "steps": 2,
            "evaluations": 1,
            "dev_tokens": 100,
        },
        "models": {"mbert": {"encoder": "hf_encoder"}},
        "datasets": {
            "ctg": {split: f"data/large-{split}.conllu" for split in ("train", "dev", "test")},
            "treegal": {split: f"data/small-{split}.conllu" for split in ("train", "test")},
        },
        "tasks": {task: {"finetune": {"epochs": 1, "batch_size": 100}} for task in tasks},
        "resources": {kind: {"threads": 1, "gpu": 0} for kind in load_defaults()["resources"]},
    }
    write_file(checkout / "study.yaml", yaml.safe_dump(config, sort_keys=False))
    run_snakemake(checkout, "snakemake --configfile study.yaml")
    write_file(mirrored_dump, "newer")
    return checkout


def test_source_change_patterns_match(tmp_path):
    """Detects an outdated path or pattern without running a study."""
    checkout = copy_workflow(tmp_path / "workflow")
    for apply_change in [*NEUTRAL_SOURCE_CHANGES, SCORER_CHANGE, STAGE_VERSION_CHANGE]:
        apply_change(checkout)


@pytest.mark.slow
def test_change_reruns_exactly_its_dependent_jobs(finished_checkout, tmp_path):
    def count_stale_jobs(case_index, changes):
        checkout = shutil.copytree(finished_checkout, tmp_path / str(case_index), symlinks=True)
        for apply_change in changes:
            apply_change(checkout)
        output = run_snakemake(checkout, "snakemake -n --cores 5 --resources gpu=3 --configfile study.yaml")
        job_counts = count_scheduled_jobs(output)
        del job_counts["all"]
        return job_counts

    with ThreadPoolExecutor(2) as pool:
        results = pool.map(count_stale_jobs, range(len(CASES)), [changes for changes, _ in CASES.values()])
    actual = dict(zip(CASES, results, strict=True))
    assert actual == {name: parse_job_counts(expected) for name, (_, expected) in CASES.items()}


@pytest.mark.slow
def test_missing_source_of_a_finished_study_is_an_error(finished_checkout, tmp_path):
    checkout = shutil.copytree(finished_checkout, tmp_path / "copy", symlinks=True)
    make_overlay_change("corpus: {texts: [absent.txt]}")(checkout)
    assert "absent.txt" in run_snakemake(checkout, "snakemake --configfile study.yaml", succeeds=False)


@pytest.mark.slow
def test_input_rebuilt_with_identical_content_retrains_nothing(finished_checkout, tmp_path):
    checkout = shutil.copytree(finished_checkout, tmp_path / "copy", symlinks=True)
    make_deletion("results/records/encoders")(checkout)
    command = "snakemake results/encoders/base --configfile study.yaml"
    assert not count_scheduled_jobs(run_snakemake(checkout, command))
    assert (checkout / "results/records/encoders/base.json").exists()
    manifest = (checkout / "results/encoders/base/forxa.json").read_bytes()
    output = run_snakemake(checkout, f"{command} --forcerun split_corpus")
    assert count_scheduled_jobs(output) == {"split_corpus": 1}
    assert (checkout / "results/encoders/base/forxa.json").read_bytes() == manifest
    assert not (checkout / "results/set_aside").exists()


@pytest.mark.slow
def test_report_shows_the_settings_and_inputs_that_the_models_record(finished_checkout):
    report = (finished_checkout / "results/report.html").read_text(encoding="utf-8")
    assert f"train {compute_sha256(finished_checkout / 'data/large-train.conllu')[:12]}" in report
    assert re.search(r"base/ctg_upos:\n(    .*\n)*?    epochs: 1\n", report)


@pytest.mark.slow
def test_module_with_no_hook_backs_up_its_encoder_and_saves_on_sigint(finished_checkout, tmp_path):
    checkout = shutil.copytree(finished_checkout, tmp_path / "copy", symlinks=True)
    write_file(checkout / "main.smk", MODULE_SNAKEFILE)
    weights_hash = compute_sha256(checkout / "results/encoders/base/model.safetensors")
    make_overlay_change("pretrain: {steps: 1000000, evaluations: 100000}")(checkout)
    make_overlay_change("datasets: {ctg: {test: own/test.conllu}}")(checkout)  # missing, but a rule creates it
    command = "snakemake results/encoders/base --snakefile main.smk --workflow-profile none --cores 1"
    with subprocess.Popen(
        [sys.executable, "-m", *command.split()],
        cwd=checkout,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background test run inherits SIG_IGN
    ) as process:
        assert any("dev_loss" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert "saved at step" in output and "the same command" in output
    assert "RuleException" not in output and "Traceback" not in output
    assert list(checkout.glob("results/encoders/base.resume/*.safetensors"))
    assert [compute_sha256(path) for path in checkout.glob("results/set_aside/*/model.safetensors")] == [weights_hash]
    make_overlay_change("pretrain: {steps: 2, learning_rate: 0.5}")(checkout)
    assert "learning_rate" in run_snakemake(checkout, command).partition("rule forxa_pretrain")[0]


@pytest.mark.slow
def test_job_that_fails_after_writing_output_reruns_under_keep_incomplete(tmp_path, generated):
    checkout = copy_workflow(tmp_path / "workflow")
    write_file(checkout / "study.yaml", f"corpus: {{dump: {generated}/dump.xml}}")
    require_marker = make_file_change(
        "rules/text.smk", r"(--statistics \S+ 2>&1 \| tee {log:q})", r"\1; test -e marker"
    )
    require_marker(checkout)
    target = "results/study/corpus/articles.jsonl"
    command = f"snakemake {target} --keep-incomplete --configfile study.yaml"
    run_snakemake(checkout, command, succeeds=False)
    assert (checkout / target).exists()
    write_file(checkout / "marker", "")
    assert count_scheduled_jobs(run_snakemake(checkout, command)) == {"extract": 1}
