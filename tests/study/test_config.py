from argparse import ArgumentParser

import pytest

from forxa.cli.options import add_settings_arguments, parse_finetune_arguments, parse_settings
from forxa.errors import ForxaError
from forxa.settings import FinetuneSettings, format_flags, load_defaults
from forxa.study.config import StudyConfig
from forxa.study.overlays import merge_overlays
from forxa.study.study import Study
from forxa.study.targets import list_default_targets
from support import REPOSITORY, load_overlay


def test_default_study_matches_the_bertinho_paper():
    config = StudyConfig.from_dict(load_defaults())
    runs = {model: config.resolve_pretrain_settings(model) for model in config.list_pretrainable_models()}
    assert {model: (run.layers, run.batch_size, run.length, run.steps) for model, run in runs.items()} == {
        "small": (6, 128, 128, 1_500_000),
        "base": (12, 96, 128, 2_000_000),
        "base-2ph": (12, 12, 512, 1_400_000),
    }
    shared = {(run.width, run.masking, run.learning_rate, run.weight_decay, run.epsilon) for run in runs.values()}
    assert shared == {(768, 0.15, 1e-4, 0.01, 1e-8)}
    assert sum("/scores/" in target for target in list_default_targets(Study(config))) == 96


def test_beto_study_matches_the_beto_paper():
    config = load_overlay((REPOSITORY / "experiments/beto.yaml").read_text(encoding="utf-8"))
    for casing in ("cased", "uncased"):
        phases = [config.resolve_pretrain_settings(model) for model in (f"beto-{casing}-128", f"beto-{casing}")]
        assert [(run.steps, run.batch_size, run.length) for run in phases] == [
            (900_000, 2048, 128),
            (1_100_000, 256, 512),
        ]
        assert {(round(run.warmup * run.steps), run.masks, run.whole_words) for run in phases} == {(10_000, 10, True)}
        vocabulary_settings = config.resolve_vocabulary_settings(config.resolve_vocabulary_owner(f"beto-{casing}"))
        assert vocabulary_settings.lowercase == (casing == "uncased")
    assert all(len(config.list_grid_points(task)) == 18 for task in config.study.tasks)


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("experiments/*.yaml")), ids=lambda path: path.stem)
def test_experiment_is_valid_and_has_its_own_results_directory(path):
    study = Study(load_overlay(path.read_text(encoding="utf-8")), [path])
    assert f"results/{path.stem}/tables/table2.tsv" in list_default_targets(study)


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("miror: x", "miror: unknown key"),
        ("finetune: {epocs: 3}", "finetune.epocs: unknown key"),
        ("models: {small: {pretrain: {layer: 3}}}", "models.small.pretrain.layer: unknown key"),
        ("models: {mbert: {pretrain: {layer: 3}}}", "models.mbert.pretrain.layer: unknown key"),
        ("tasks: {ctg_upos: {finetune: {epochs: 0}}}", "tasks.ctg_upos.finetune: epochs"),
        ("finetune_by_kind: {joint: {epocs: 3}}", "finetune_by_kind.joint.epocs: unknown key"),
        ("finetune_by_kind: {jont: {}}", "finetune_by_kind: 'jont' is not one of"),
        ("tasks: {ctg_parse: {auxiliary: [ctag_ner]}}", "auxiliary: 'ctag_ner' is not one of: treegal"),
        ("tables: {table3: {columns: {las: [ctg_parse, raw_las]}}}", "'raw_las' is not one of"),
        ("models: {mbert: {predictions: {ctg_upos: a}}}", "models.mbert: .* takes no encoder"),
        ("models: {base: {predictions: {ctg_upos: a}}}", "models.base-2ph.init: 'base' is not one of"),
        ("{study: {models: [mbert, o]}, models: {o: {predictions: {ctg_upos: [a, b]}}}}", "one for each of"),
        ("{study: {models: [mbert, o]}, models: {o: {raw_predictions: {ctg_upos: a}}}}", "expected a joint task"),
        ("corpus: {texts: [{source: a, words: 5}]}", "corpus.texts.0.words: unknown key"),
        ("corpus: {texts: [a, {source: a, max_words: 5}]}", "a is listed twice"),
        ("models: {mbert: {finetune: {epocs: 3}}}", "models.mbert.finetune.epocs: unknown key"),
        ("study: {models: [mbert, smal]}", "study.models: 'smal' is not one of"),
        ("study: {models: [small]}", "study.baseline: 'mbert'"),
        ("study: {seeds: [1, 1]}", "duplicate entry 1"),
        ("models: {base: {init: base-2ph}}", "form a cycle"),
        ("models: {mbert: {vocabulary: trim}}", "trim requires init"),
        ("models: {base: {init: mbrt}}", "models.base.init: 'mbrt' is not one of"),
        ("pretrain: {extra_masking: 0.9}", r"masking \+ extra_masking must be less than 1"),
        ("models: {base-2ph: {pretrain: {layers: 3}}}", "models.base-2ph.pretrain.layers: .*shape"),
        ("models: {'a b; c': {}}", "should match pattern"),
        ("pretrain: {heads: 7}", "not a multiple"),
        ("tables: {table3: {columns: {las: [ctg_upos, las]}}}", "tables.table3.columns.las"),
        ("datasets: {treegal: {dev_share: null}}", "datasets.treegal: dev is required"),
    ],
)
def test_invalid_overlay_error_names_the_problem(overlay, message):
    with pytest.raises(ForxaError, match=message):
        load_overlay(overlay)


def test_finetune_overrides_are_inherited_and_the_grid_takes_precedence():
    config = load_overlay("{models: {base: {finetune: {epochs: 77, frozen_layers: 2}}}, grid: {frozen_layers: [3]}}")
    epochs = {model: config.resolve_finetune_settings("ctg_upos", model).epochs for model in config.study.models}
    assert epochs["base"] == epochs["base-2ph"] == 77
    assert epochs["small"] != 77
    assert config.resolve_finetune_settings("ctg_upos", "base", point_index=0).frozen_layers == 3


def test_kind_defaults_yield_to_an_overlay_and_reach_no_other_kind():
    def resolve_smoothing(task, *overlays):
        base_overlay = {"finetune_by_kind": {"joint": {"label_smoothing": 0.3}}, "study": {"datasets": ["treegal"]}}
        return merge_overlays([base_overlay, *overlays]).resolve_finetune_settings(task).label_smoothing

    general = {"finetune": {"label_smoothing": 0.2}}
    assert [resolve_smoothing(task) for task in ("treegal", "treegal_parse")] == [0.3, 0]
    assert [resolve_smoothing(task, general) for task in ("treegal", "treegal_parse")] == [0.2, 0.2]
    assert resolve_smoothing("treegal", general | {"finetune_by_kind": {"joint": {"label_smoothing": 0.4}}}) == 0.4
    assert resolve_smoothing("treegal", {"tasks": {"treegal": {"finetune": {"label_smoothing": 0.5}}}}, general) == 0.5


@pytest.mark.parametrize("task", ["treegal", "treegal_parse"])
@pytest.mark.parametrize("overrides", [{}, {"epochs": 3, "pooling": "first"}])
def test_command_line_resolves_the_same_settings_as_a_study(task, overrides):
    config = merge_overlays([{"study": {"datasets": ["treegal"]}, "finetune": overrides}])
    parser = ArgumentParser()
    parser.add_argument("--task")
    add_settings_arguments(parser, "finetune", FinetuneSettings)
    flags = [*format_flags(overrides | config.tasks[task].finetune), "--task", config.tasks[task].kind]
    settings = parse_settings(parse_finetune_arguments(parser, flags), FinetuneSettings)
    assert settings == config.resolve_finetune_settings(task)
