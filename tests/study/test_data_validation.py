"""The problems that `forxa plan` reports in a study's input files."""

import gzip
import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

from forxa.errors import ForxaError
from forxa.study import data_validation
from forxa.study.overlays import merge_overlays
from forxa.study.study import Study
from support import REPOSITORY, make_conllu, make_dump, make_page, run_expecting_error, write_file

ENCODER = REPOSITORY / "tests/storage/fixtures/format2/encoder"
BASE_OVERLAY = """
study: {models: [mbert], baseline: null, tasks: [t], tables: []}
datasets: {d: {format: conllu, train: train.conllu, dev: dev.conllu, test: test.conllu}}
tasks: {t: {dataset: d, kind: upos}}
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def list_plan_problems(datasets):
    """Run `forxa plan` on a study of `datasets`, and return its sorted problems."""
    selection = {"models": ["mbert"], "tasks": [], "tables": [], "datasets": list(datasets)}
    write_file(Path("study.yaml"), yaml.safe_dump({"datasets": datasets, "study": selection}))
    _, *problems = run_expecting_error("plan").splitlines()
    return sorted(problem.strip() for problem in problems)


def test_plan_reports_all_problems_in_one_run(tmp_path):
    write_file(tmp_path / "train.conllu", "1\tshort\n\n" + make_conllu(("a", "X", 7, "root")) + "1\talso short\n")
    write_file(tmp_path / "test.conllu", make_conllu(("año", "X", 0, "root")).encode("latin-1"))
    write_file(tmp_path / "ner.tsv", "a\tB-PER\nb\tPER\n")
    datasets = {
        "treebank": {"treebank": "."},
        "entities": {"title": "N", "format": "columns", "kind": "ner", "train": "ner.tsv", "test": "absent.tsv"},
    }
    problems = list_plan_problems(datasets)
    assert [problem.split()[0] for problem in problems] == [
        "absent.tsv:",
        "ner.tsv:2:",
        "test.conllu:1:",
        "train.conllu:1:",
        "train.conllu:3:",
        "train.conllu:5:",
    ]
    assert "`encoding`" in "".join(problems)


def test_plan_reports_missing_labels_and_answers(tmp_path):
    write_file(tmp_path / "rows.tsv", "text\tlabel\tlanguage\na\tx\tes\nb\t\tes\nc\t\ten\nd\t_\tes\n")
    write_file(tmp_path / "valid.tsv", "text\tlabel\na\tx\n")
    unlabelled_question = {"id": "q", "question": "?"}
    questions = [unlabelled_question | {"answers": [{"text": "a", "answer_start": 0}]}, unlabelled_question]
    for filename in ("train.json", "test.json"):
        write_file(tmp_path / filename, json.dumps({"data": [{"paragraphs": [{"context": "a", "qas": questions}]}]}))
    datasets = {
        "records": {
            "title": "R",
            "format": "records",
            "kind": "classify",
            "train": "rows.tsv",
            "test": "valid.tsv",
            "keep": {"language": "es"},
        },
        "questions": {"title": "Q", "format": "squad", "kind": "qa", "train": "train.json", "test": "test.json"},
    }
    assert list_plan_problems(datasets) == [
        "rows.tsv:3: this row has no label",
        "rows.tsv:5: this row has no label",
        "test.json: question q: another question has the same id",
        'test.json: question q: it has no gold answer; mark an unanswerable question with "is_impossible": true',
    ]


def test_problem_shared_by_two_task_kinds_is_reported_once(tmp_path):
    write_file(tmp_path / "train.conllu", make_conllu(("a", "X", 7, "root")))
    write_file(tmp_path / "test.conllu", make_conllu(("a", "X", 0, "root")))
    tasks = {kind: {"dataset": "treebank", "kind": kind} for kind in ("parse", "parse-7bit")}
    overlay = {
        "datasets": {"treebank": {"treebank": "."}},
        "tasks": tasks,
        "study": {"models": ["mbert"], "tasks": list(tasks), "tables": []},
    }
    write_file(tmp_path / "study.yaml", yaml.safe_dump(overlay))
    assert run_expecting_error("plan").count("train.conllu:1:") == 1


def make_treebank(numbers):
    return "".join(make_conllu(("word", "X", 0, "root"), (f"w{number}", "X", 1, "dep")) for number in numbers)


@pytest.fixture
def treebank():
    for split, numbers in {"train": range(100), "dev": range(100, 130), "test": range(200, 230)}.items():
        write_file(Path(f"{split}.conllu"), make_treebank(numbers))


def list_problems(overlay="{}", should_read_datasets=True):
    study = Study(merge_overlays(map(yaml.safe_load, (BASE_OVERLAY, overlay))))
    try:
        data_validation.validate_study(study, should_read_datasets)
    except ForxaError as error:
        return [line.strip() for line in str(error).splitlines()[1:]]
    return []


@pytest.mark.parametrize("should_read_datasets", [False, True])
def test_every_unusable_input_is_reported(treebank, should_read_datasets):
    for name in ("texts", "incomplete"):
        Path(name).mkdir()
    write_file(Path("empty.txt"), "")
    write_file(Path("blank.txt.gz"), gzip.compress(b"\n"))
    write_file(Path("page.xml"), "<html></html>")
    write_file(shutil.copytree(ENCODER, Path("clone")) / "model.safetensors", "version https://git-lfs.github.com")
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("a.conllu", "")
    overlay = """
    study: {models: [a, b, c, d, e]}
    corpus: {dump: [absent.xml, page.xml], texts: [absent.txt, texts, empty.txt, blank.txt.gz]}
    vocabularies: {v: {folder: absent_vocabulary}}
    models:
      {a: {encoder: my_bert}, b: {init: texts/bert, vocabulary: v}, c: {encoder: incomplete}, d: {encoder: empty.txt},
       e: {encoder: clone}}
    datasets: {d: {train: [texts, 'data.zip::b.conllu'], test: absent.conllu}}
    """
    expected = [
        "texts: expected a file, got a directory",
        "data.zip has no file b.conllu; it contains a.conllu",
        "absent.conllu: no such file",
        "my_bert: no such directory, and it is not a Hugging Face name (NAMESPACE/NAME)",
        "texts/bert: no such directory, and it is not a Hugging Face name (NAMESPACE/NAME)",
        "incomplete: the directory has no configuration (config.json) "
        "and no weights (model*.safetensors or pytorch_model*.bin) "
        "and no tokenizer (tokenizer.json or vocab.txt or vocab.json or *.model or *.spm)",
        "empty.txt: expected a directory, got a file",
        "clone/model.safetensors: the file is a Git LFS pointer; run git lfs pull",
        "absent.xml: no such file",
        "page.xml: expected a dump, got an HTML page, probably an error response from a server",
        "absent.txt: no such file",
        "texts: the directory or glob has no file with text",
        "empty.txt: the file is empty",
        "blank.txt.gz: the source has no text",
        "absent_vocabulary: no such directory",
    ]
    assert sorted(list_problems(overlay, should_read_datasets)) == sorted(expected)


@pytest.mark.parametrize(
    "overlay",
    [
        "{corpus: {dump: absent.xml}, models: {unused: {encoder: ./absent}}, datasets: {unused: {treebank: absent}}}",
        "{study: {models: [base]}, generate: generated, corpus: {dump: generated/dump.xml}}",
        "{study: {models: [base]}, corpus: {dump: parts}, datasets: {d: {treebank: UD_Basque-BDT@r2.14}}}",
        "datasets: {d: {test: absent.conllu, optional: it is licensed}}",
        "models: {mbert: {encoder: bert-base-cased}}",
        f"models: {{mbert: {{encoder: {ENCODER}}}}}",
    ],
)
def test_valid_unused_or_pending_inputs_pass(treebank, overlay):
    Path("parts").mkdir()
    write_file(Path("parts/1.xml"), make_dump(make_page("A", "Text.")))
    assert list_problems(overlay) == []


def test_missing_treebank_directory_is_reported_with_other_problems():
    problems = list_problems("{datasets: {d: {treebank: absent}}, models: {mbert: {encoder: ./bert}}}", False)
    assert [problem.split(":")[0] for problem in problems] == ["absent/train.conllu", "absent/test.conllu", "bert"]


@pytest.mark.parametrize("source", ["test.conllu", "https://example.org/test.conllu"])
def test_one_source_in_two_splits_is_reported_without_reading(treebank, source):
    assert list_problems(f"datasets: {{d: {{treebank: ., dev: '{source}', test: '{source}'}}}}", False) == [
        f"{source}: the file is in both datasets.d.dev and datasets.d.test"
    ]


@pytest.mark.parametrize("keys", ["dev: other.gz", "train: [train.conllu, other.gz]"])
@pytest.mark.parametrize(
    ("text", "is_leak"),
    [
        ("\ufeff" + make_treebank(range(200, 230)).replace("\n", "\r\n"), True),
        ("# sent_id = 1\n" + make_treebank(reversed(range(200, 230))), True),
        (make_treebank(range(190, 240)), True),
        (make_treebank(range(220, 250)), False),
        (make_treebank([205]), False),
    ],
    ids=["resaved", "reordered", "concatenated", "overlapping", "one sentence"],
)
def test_copy_of_the_test_file_is_an_error_but_overlap_is_not(treebank, keys, text, is_leak):
    write_file(Path("other.gz"), gzip.compress(text.encode()))
    problems = list_problems(f"datasets: {{d: {{{keys}}}}}")
    expected = f"other.gz in datasets.d.{keys.split(':')[0]} and test.conllu in datasets.d.test"
    assert [problem.split(":")[0] for problem in problems] == [expected] * is_leak


@pytest.mark.parametrize(
    "keys",
    [
        "tasks: {t: {trained_as: u}, u: {dataset: e, kind: upos}}",
        "study: {models: [m]}, models: {m: {init_from: [mbert, u]}}, tasks: {u: {dataset: e, kind: upos}}",
    ],
)
def test_test_file_in_another_training_stage_is_an_error(treebank, keys):
    shutil.copy("test.conllu", "copy.conllu")
    [problem] = list_problems(f"{{{keys}, datasets: {{e: {{format: conllu, train: copy.conllu, test: unused}}}}}}")
    assert problem.startswith("copy.conllu in datasets.e.train and test.conllu in datasets.d.test")


def test_treebank_with_no_text_and_label_set_as_large_as_the_data_are_reported(treebank):
    write_file(Path("dev.conllu"), make_conllu(("_", "X", 0, "root"), ("_", "X", 1, "dep")) * 30)
    write_file(Path("train.conllu"), "".join(make_conllu(("a", f"X{index}", 0, "root")) for index in range(2000)))
    assert [problem.split(":")[0] for problem in list_problems()] == ["train.conllu", "dev.conllu"]


def test_dev_lines_beyond_the_training_file_are_reported(treebank):
    assert list_problems("datasets: {d: {dev: null, dev_lines: 1000}}") == [
        "train.conllu: 100 examples are too few to hold out this dev set"
    ]


def test_file_that_passed_is_read_again_only_if_it_changes(treebank, monkeypatch):
    assert list_problems() == []
    with monkeypatch.context() as patch:
        patch.delattr(data_validation, "summarize_file")
        assert list_problems() == []
    status = Path("dev.conllu").stat()
    shutil.copy("test.conllu", "dev.conllu")
    os.utime("dev.conllu", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert len(list_problems()) == 1


def test_text_collections_are_read_with_their_field(treebank):
    Path("texts").mkdir()
    write_file(Path("texts/a.jsonl"), '{"body": "A text."}\n')
    overlay = "{study: {models: [small]}, corpus: {dump: null, texts: [%s]}}"
    assert not list_problems(overlay % "{source: texts, field: body}, {source: 'texts/*.jsonl', field: body}")
    assert not list_problems(overlay % "'hf://datasets/owner/name/*.parquet'")
    for texts, expected in {"texts": "a.jsonl:1", "'*.absent'": "no file", ".": "own outputs", "": "required"}.items():
        [problem] = list_problems(overlay % texts)
        assert expected in problem


def test_auxiliary_copy_of_the_test_set_is_refused(treebank):
    shutil.copy("test.conllu", "copy.conllu")
    overlay = "{datasets: {a: {format: conllu, train: copy.conllu, test: dev.conllu}}, tasks: {t: {auxiliary: [a]}}}"
    [problem] = list_problems(overlay)
    assert problem.startswith("copy.conllu in datasets.a.train and test.conllu in datasets.d.test")


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("predictions", make_conllu(("a", "Y", 0, "root"), ("b", "X", 1, "dep")), None),
        ("raw_predictions", make_conllu(("ab", "X", 0, "root")), None),
        ("predictions", make_conllu(("ab", "X", 0, "root")), "list it under raw_predictions"),
        ("raw_predictions", make_conllu(("ac", "X", 0, "root")), "cannot be scored on t"),
        ("predictions", make_conllu(("a", "X", 0, "root"), ("b", "X", 1, "dep")), "a copy of the test set"),
        ("predictions", make_conllu(("a", "_", "_", "_"), ("b", "_", "_", "_")), "other.conllu"),
        ("predictions", "", "the file is empty"),
    ],
)
def test_external_predictions_are_scored_before_any_job(treebank, key, text, expected):
    write_file(Path("test.conllu"), make_conllu(("a", "X", 0, "root"), ("b", "X", 1, "dep")))
    write_file(Path("other.conllu"), text)
    overlay = {
        "study": {"models": ["o"]},
        "tasks": {"t": {"kind": "joint"}},
        "models": {"o": {key: {"t": "other.conllu"}}},
    }
    problems = list_problems(yaml.safe_dump(overlay))
    assert [expected in problem for problem in problems] == ([True] if expected else [])
