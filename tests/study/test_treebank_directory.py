from pathlib import Path

import pytest

from forxa.errors import ForxaError
from forxa.study.treebank_directory import find_treebank_files

PLAIN_NAMES = ["train.conllu", "dev.conllu", "test.conllu"]
UD_NAMES = [f"gl_test-ud-{name}" for name in PLAIN_NAMES]
DERIVED_NAMES = [
    *("train.conllu~", "dev.conllu.bak", "train (copy).conllu", "Copy of dev.conllu", "test.pred.conllu"),
    *("gl_test-ud-test-pred.conllu", "._train.conllu", "#train.conllu#", "gl_test-ud-train.txt", "README.md"),
]


def find_filenames(directory, filenames):
    for filename in filenames:
        (directory / filename).touch()
    return [[Path(path).name for path in paths] for paths in find_treebank_files(directory).values()]


@pytest.mark.parametrize("extra_names", [[], DERIVED_NAMES])
@pytest.mark.parametrize(
    "filenames",
    [
        PLAIN_NAMES,
        UD_NAMES,
        ["TRAIN.CoNLLU", "Dev.conllu.GZ", "test.conllup"],
        ["train_set.conllu", "my dev.conllu.txt", "test-2024.conllu"],
        ["test_bank.train.conllu", "test_bank.dev.conllu", "test_bank.test.conllu"],
    ],
)
def test_each_split_gets_only_its_own_file(tmp_path, filenames, extra_names):
    assert find_filenames(tmp_path, filenames + extra_names) == [[filename] for filename in filenames]


@pytest.mark.parametrize("parts", [("a", "b", "c"), ("a-1", "a-2", "b-1"), ("ca", "lt")])
def test_ud_parts_are_joined_in_order(tmp_path, parts):
    train_names = [f"de_hdt-ud-train-{part}.conllu" for part in parts]
    test_names = ["de_hdt-ud-test.conllu"]
    assert find_filenames(tmp_path, train_names + test_names) == [train_names, [], test_names]


@pytest.mark.parametrize(
    "ambiguous_names",
    [
        ["train.conllu", "train (1).conllu"],
        ["train.conllu", "train.conllu.gz"],
        ["train.conllu", "train-a.conllu"],
        ["train-v1.conllu", "train-v2.conllu"],
        ["gl_ctg-ud-train-a.conllu", "gl_treegal-ud-train-b.conllu"],
        ["gl_ctg-ud-train.conllu", "gl_ctg-ud-train-old.conllu"],
        ["train+dev.conllu"],
        ["train.pred.conllu"],
    ],
)
def test_ambiguous_files_are_listed_in_the_error(tmp_path, ambiguous_names):
    with pytest.raises(ForxaError) as error:
        find_filenames(tmp_path, [*ambiguous_names, "test.conllu"])
    assert all(name in str(error.value) for name in ambiguous_names)
