"""A study with a distilled model, from the dump to its tables."""

import re

import pandas as pd
import pytest

from forxa.formats.reader import read_sentences
from forxa.storage.model_directory import has_segmenter, read_manifest
from support import copy_workflow, count_scheduled_jobs, run_snakemake, write_file

STUDY = """
language: art
study: {{models: [student], baseline: null, tasks: [], datasets: [trees, names], seeds: [1], tables: [], figures: []}}
corpus: {{dump: null, texts: [text.txt], shards: 2}}
models:
  teacher: {{encoder: {encoder}}}
  student: {{distill: teacher, size: small, max_words: 100000, epochs: {epochs}}}
finetune: {{epochs: 1}}
resources: {{finetune: {{threads: 1, gpu: 0}}, predict: {{threads: 1, gpu: 0}}}}
datasets:
  trees: {{format: conllu, train: {generated}/small-train.conllu, test: {generated}/small-test.conllu}}
  names: {{format: columns, kind: ner, train: {generated}/ner-train.tsv, test: {generated}/ner-test.tsv}}
"""


def read_texts(path):
    return [" ".join(sentence.get_column("form")) for sentence in read_sentences(path)]


def remove_spaces(text):
    return "".join(text.split())


@pytest.mark.slow
def test_student_learns_from_annotation_without_test_sentences(tmp_path, encoder, generated):
    checkout, command = copy_workflow(tmp_path / "workflow"), "snakemake --configfile study.yaml"
    results = checkout / "results/study"
    defaults = (checkout / "config.yaml").read_text(encoding="utf-8")
    write_file(checkout / "config.yaml", re.sub(r"segmenter_epochs: [1-9]\d*", "segmenter_epochs: 2", defaults))
    test_texts = [*read_texts(generated / "small-test.conllu"), *read_texts(generated / "ner-test.tsv")]
    write_file(checkout / "text.txt", "\n\n".join([*read_texts(generated / "large-dev.conllu"), *test_texts]))
    write_file(checkout / "study.yaml", STUDY.format(encoder=encoder, generated=generated, epochs=1))
    job_counts = count_scheduled_jobs(run_snakemake(checkout, command))
    assert [job_counts[rule] for rule in ("finetune", "annotate", "distill")] == [2, 4, 2]

    long_test_texts = {remove_spaces(text) for text in test_texts if text.count(" ") >= 8}
    for task in ("trees", "names"):
        annotated_texts = read_texts(results / f"annotations/teacher/{task}/100000/shard1.conllu.gz")
        assert annotated_texts and not long_test_texts & set(map(remove_spaces, annotated_texts))
        assert read_manifest(results / f"taggers/student/{task}/seed1")["training"]["distillation"]["size"] == "small"
        assert "model-labelled" in pd.read_csv(results / f"tables/{task}.tsv", sep="\t")["data"][0]
    assert has_segmenter(results / "taggers/student/trees/seed1")

    assert "Nothing to be done" in run_snakemake(checkout, f"{command} -n")
    write_file(checkout / "study.yaml", STUDY.format(encoder=encoder, generated=generated, epochs=2))
    job_counts = count_scheduled_jobs(run_snakemake(checkout, f"{command} -n"))
    assert [job_counts[rule] for rule in ("finetune", "annotate", "distill")] == [0, 0, 2]
