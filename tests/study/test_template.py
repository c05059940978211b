"""`forxa init`."""

import shutil

import pytest

from forxa.study.overlays import read_study
from support import REPOSITORY, run_expecting_error, run_forxa


def test_init_quotes_ambiguous_yaml_scalars(tmp_path, generated):
    treebank_directory = tmp_path / "my: #bank"
    treebank_directory.mkdir()
    for split in ("train", "dev", "test"):
        shutil.copy(generated / f"large-{split}.conllu", treebank_directory)
    run_forxa("init", tmp_path, "--lang", "no", "--treebank", treebank_directory)
    study = read_study([tmp_path / "study.yaml"])
    assert study.config.language == "no"
    assert "/nowiki/" in study.config.corpus.dump[0]
    assert study.paths.get_task_split_path("my_bank", "dev") == str(treebank_directory / "large-dev.conllu")


def test_init_does_not_overwrite_a_study(tmp_path):
    run_forxa("init", tmp_path, "--lang", "no")
    assert "already exists" in run_expecting_error("init", tmp_path, "--lang", "eu")


def test_plan_rejects_a_study_initialized_without_a_treebank(tmp_path):
    run_forxa("init", tmp_path, "--lang", "eu")
    assert "no task" in run_expecting_error("plan", "--configfile", tmp_path / "study.yaml")


@pytest.mark.parametrize(
    ("code", "treebank", "expected_path"),
    [
        ("nn", "UD_Norwegian-Nynorsk@2.14", "UD_Norwegian-Nynorsk/r2.14/no_nynorsk-ud-test.conllu"),
        (
            "zh-classical",
            "UD_Classical_Chinese-Kyoto@v2.14",
            "UD_Classical_Chinese-Kyoto/r2.14/lzh_kyoto-ud-test.conllu",
        ),
        ("se", "UD_North_Sami-Giella@master", "UD_North_Sami-Giella/master/sme_giella-ud-test.conllu"),
        ("gl", "UD_Portuguese-Bosque@r2.14", "UD_Portuguese-Bosque/r2.14/pt_bosque-ud-test.conllu"),
        ("simple", "UD_Newer-Name@r2.99", "UD_Newer-Name/r2.99/en_name-ud-test.conllu"),
    ],
)
def test_treebank_url_has_the_language_code_of_its_repository(tmp_path, code, treebank, expected_path):
    run_forxa("init", tmp_path, "--lang", code, "--treebank", treebank)
    config = read_study([tmp_path / "study.yaml"]).config
    [url] = config.get_task_dataset(config.study.tasks[0]).test
    assert url == f"https://raw.githubusercontent.com/UniversalDependencies/{expected_path}"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--lang", "welsh"], "language code"),
        (["--lang", "eu", "--treebank", "UD_Basque-BTD@r2.14"], "the closest are UD_Basque-BDT"),
        (["--lang", "eu", "--treebank", "UD_Basque-BDT@latest"], "expected a release"),
        (["--lang", "akk", "--web"], "FineWeb-2 has no text"),
    ],
)
def test_init_refuses_a_wrong_name_and_writes_nothing(tmp_path, arguments, expected):
    assert expected in run_expecting_error("init", tmp_path, *arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("code", "expected_vocabulary"),
    [
        *((code, "trim") for code in ("eu", "se", "sr", "ja", "ko", "zh-classical", "am", "simple", "be-tarask")),
        *((code, "replace") for code in ("bo", "chr", "dv", "iu", "sat", "shi-Tfng")),
    ],
)
def test_study_adapts_xlmr_and_replaces_a_vocabulary_that_lacks_the_script(tmp_path, code, expected_vocabulary):
    run_forxa("init", tmp_path, "--lang", code)
    config = read_study([tmp_path / "study.yaml"]).config
    assert (config.study.models, config.study.baseline) == (["xlmr", "adapted", "fast"], "xlmr")
    assert (config.models["adapted"].init, config.models["adapted"].vocabulary) == ("xlmr", expected_vocabulary)
    for settings in map(config.resolve_pretrain_settings, ["adapted", "fast"]):
        assert settings.keep_best
        assert settings.get_max_steps(10**6) * settings.batch_size * settings.length == pytest.approx(2e7, rel=0.01)


@pytest.mark.parametrize(("flags", "expected_models"), [([], []), (["--web"], ["adapted", "fast"])])
def test_language_without_a_wikipedia_pretrains_only_on_the_web(tmp_path, forxa, flags, expected_models):
    assert "contact" not in forxa("init", tmp_path, "--lang", "grc", *flags).replace(str(tmp_path), "")
    study = read_study([tmp_path / "study.yaml"])
    assert not study.config.corpus.dump
    assert study.selection.list_pretrained_models() == expected_models


def test_init_asks_for_contact_unless_it_is_given(tmp_path, forxa):
    assert "Set contact" in forxa("init", tmp_path / "a", "--lang", "eu")
    assert "Set contact" not in forxa("init", tmp_path / "b", "--lang", "eu", "--contact", "Me <me@example.org> #1")
    assert read_study([tmp_path / "b/study.yaml"]).config.contact == "Me <me@example.org> #1"


def test_filters_are_on_in_a_new_study_and_off_in_the_papers(tmp_path):
    run_forxa("init", tmp_path, "--lang", "eu")
    overlay_lists = [[tmp_path / "study.yaml"], [], [REPOSITORY / "experiments/beto.yaml"]]
    filter_counts = [len(read_study(paths).config.corpus.filters.list_enabled_filters()) for paths in overlay_lists]
    assert filter_counts == [3, 0, 0]
