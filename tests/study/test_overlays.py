"""What an overlay inherits from the defaults and from earlier overlays."""

import pytest
import yaml

from forxa.errors import ForxaError
from forxa.study.overlays import merge_overlays, read_study, recover_overlays
from forxa.study.study import Study
from forxa.study.targets import list_paper_comparison_paths
from support import REPOSITORY, load_overlay

NEW_CTG = "datasets: {ctg: {train: a.conllu, test: b.conllu}}"
RECORDS = (
    "datasets: {r: {title: R, licence: MIT, format: records, train: a, dev: b, test: c, keep: {language: es}, "
    "encoding: latin-1, columns: {text: 2}}}"
)


def load_overlays(*texts):
    return merge_overlays(map(yaml.safe_load, texts))


def test_new_sources_replace_all_of_a_default_dataset():
    dataset = load_overlay(NEW_CTG).datasets["ctg"]
    assert dataset.list_sources() == ["a.conllu", "b.conllu"]
    assert (dataset.title, dataset.licence, dataset.format) == ("ctg", "", "conllu")
    config = load_overlay("datasets: {ctag_ner: {train: a, test: b}}")
    assert config.datasets["ctag_ner"].build_dev_size_flag() == "--share=0.1"


def test_treebank_replaces_a_default_dataset(tmp_path):
    for split in ("train", "test"):
        (tmp_path / f"{split}.conllu").touch()
    dataset = load_overlay(f"datasets: {{ctag_pos: {{treebank: {tmp_path}}}}}").datasets["ctag_pos"]
    assert (dataset.title, dataset.format, dataset.dev, dataset.dev_lines) == (tmp_path.name, "conllu", [], None)


@pytest.mark.parametrize(("split", "other_split"), [("train", "test"), ("test", "train")])
def test_one_new_split_does_not_inherit_the_other_from_the_defaults(split, other_split):
    with pytest.raises(ForxaError, match=f"datasets.ctg: .*{other_split} is required"):
        load_overlay(f"datasets: {{ctg: {{{split}: a.conllu}}}}")


def test_overriding_one_key_keeps_the_others():
    datasets = load_overlay("datasets: {ctg: {dev: a.conllu}, ctag_pos: {dev_share: 0.2}}").datasets
    assert (datasets["ctg"].title, datasets["ctg"].dev) == ("UD Galician-CTG r2.6", ["a.conllu"])
    assert datasets["ctg"].train[0].endswith("gl_ctg-ud-train.conllu")
    assert datasets["ctag_pos"].build_dev_size_flag() == "--share=0.2"


def test_later_overlay_replaces_an_earlier_one():
    dataset = load_overlays(RECORDS, "datasets: {r: {train: d, test: e}}").datasets["r"]
    assert (dataset.title, dataset.licence, dataset.list_sources()) == ("r", "", ["d", "e"])
    assert dataset.build_prepare_flags() == ["--format=records", "--encoding=utf-8"]
    dataset = load_overlays(RECORDS, "datasets: {r: {test: e}}").datasets["r"]
    assert (dataset.title, dataset.list_sources()) == ("R (with another test set)", ["a", "b", "e"])


def test_explicit_split_overrides_that_of_a_treebank():
    config = load_overlays("datasets: {t: {treebank: UD_Basque-BDT@r2.14}}", "datasets: {t: {dev: a.conllu}}")
    assert Study(config).paths.inputs.get_split_path("t", "dev") == "a.conllu"


@pytest.mark.parametrize(
    ("overlays", "table_numbers"),
    [
        (["datasets: {treegal: {dev_share: 0.2}}"], [2, 3, 4]),
        ([NEW_CTG, "mirror: m"], [2, 4]),
        ([NEW_CTG, "study: {compare_with_paper: true}"], [2, 3, 4]),
        (["tasks: {ctag_pos: {dataset: ctg}, ctag_ner: {dataset: ctg}}"], [3, 4]),
    ],
)
def test_paper_scores_are_not_compared_with_other_data(overlays, table_numbers):
    paths = list_paper_comparison_paths(Study(load_overlays(*overlays)))
    assert paths == [f"results/versus_paper/table{number}.tsv" for number in table_numbers]


def test_default_dump_follows_the_language():
    url = "https://dumps.wikimedia.org/cywiki/latest/cywiki-latest-pages-articles-multistream.xml.bz2"
    assert load_overlay("{language: cy, corpus: {texts: [a.txt]}}").corpus.list_sources() == [url, "a.txt"]
    assert load_overlays("corpus: {dump: a.xml}", "language: cy").corpus.dump == ["a.xml"]


def test_new_model_source_replaces_the_default_one():
    models = load_overlay("models: {mbert: {init: base}, base-2ph: {encoder: a/b}}").models
    assert (models["mbert"].encoder, models["mbert"].init, models["base-2ph"].init) == (None, "base", None)


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("models: {m: {encoder: a/b, init: base}}", "encoder and init are mutually exclusive"),
        ("{study: {datasets: [ctg_upos]}, datasets: {ctg_upos: {treebank: a}}}", "tasks.ctg_upos, with dataset: ctg"),
        ("{study: {datasets: [ctag_pos]}, datasets: {ctag_pos: {kind: ner}}}", "tasks.ctag_pos, with kind: xpos"),
        ("datasets: {ctag_pos: {columns: {text: 1}}}", "columns.text: .*form, label"),
        ("datasets: {ctag_pos: {drop: [a]}}", "only to the records format"),
        ("datasets: {t: {treebank: UD_Basque-BDT}}", "REPOSITORY@RELEASE"),
        ("datasets: {ctg: 3}", "datasets.ctg"),
        ("tables: {table3: {columns: {las: [[a], b]}}}", "tables.table3.columns.las"),
    ],
)
def test_conflicting_keys_are_rejected(overlay, message):
    with pytest.raises(ForxaError, match=message):
        load_overlay(overlay)


def test_overlays_are_recovered_only_if_they_explain_the_merged_config():
    candidates = [{"a": {"b": 1, "c": 2}}, {"a": {"b": 3}}]
    assert recover_overlays({"a": {"b": 3, "c": 2}}, candidates) == candidates
    assert recover_overlays({"a": {"b": 4}}, candidates) == [{"a": {"b": 4}}]


def test_reduced_reference_study_keeps_its_filters_and_has_no_grid():
    config = read_study(
        [REPOSITORY / "experiments/beto.yaml", REPOSITORY / "results/reference/glues/reduced.yaml"]
    ).config
    assert config.datasets["xnli"].build_prepare_flags()[2:4] == [
        "--keep=language=es",
        "--rename=contradictory=contradiction",
    ]
    assert config.datasets["tar_mlqa"].build_scoring_flags() == ["--articles=un,una,unos,unas,el,la,los,las"]
    assert config.list_grid_points("xnli") == []


@pytest.mark.parametrize(
    ("keys", "expected_path"),
    [
        ("test: a.tsv", "a.tsv"),
        ("test: a.tsv, columns: {form: 2, label: NER}", "results/data/ctag_ner/prepared/test.tsv"),
        ("test: a.JSONL.gz", "results/data/ctag_ner/prepared/test.tsv"),
        ("test: 'a.zip::b.xlsx'", "results/data/ctag_ner/prepared/test.tsv"),
        ("test: 'https://example.org/a.parquet?download=true'", "results/data/ctag_ner/prepared/test.tsv"),
    ],
)
def test_only_files_that_are_not_plain_columns_are_prepared(keys, expected_path):
    config = load_overlay(f"datasets: {{ctag_ner: {{train: b.tsv, {keys}}}}}")
    assert Study(config).paths.inputs.get_split_path("ctag_ner", "test") == expected_path
    expected_flags = ["--column=form=2", "--column=label=NER"] if "columns" in keys else []
    assert config.datasets["ctag_ner"].build_prepare_flags()[2:] == expected_flags
