import pytest

from forxa.study.evaluation_modes import Mode
from forxa.study.study import Study
from forxa.study.table_plan import build_table_plan
from support import load_overlay


def test_notes_list_own_and_inherited_finetune_overrides():
    config = load_overlay("{models: {base: {finetune: {epochs: 77, frozen_layers: 2}}}, grid: {frozen_layers: [3]}}")
    notes = build_table_plan(Study(config), "table3")["notes"]
    assert [note.split()[0] for note in notes if "epochs 77" in note] == ["base", "base-2ph"]


def test_cell_without_a_baseline_run_has_no_comparison():
    plan = build_table_plan(Study(load_overlay("study: {leave_out: {mbert: [ctag_pos]}}")), "table2")
    assert "pos" not in plan["rows"]["mbert"]
    assert plan["rows"]["base"]["pos"]["comparison"] is None
    assert plan["rows"]["base"]["ner_f1"]["comparison"] == "results/significance/base/ctag_ner.json"


EXTERNAL_OVERLAY = """
study: {models: [mbert, gold, raw], datasets: [treegal]}
models:
  gold: {predictions: {treegal: [a.conllu, b.conllu, c.conllu]}}
  raw: {raw_predictions: {treegal: raw.conllu}}
"""


def test_external_rows_fill_only_the_columns_of_their_mode():
    study = Study(load_overlay(EXTERNAL_OVERLAY))
    plan = build_table_plan(study, "treegal")
    rows = plan["rows"]
    assert {"sentences", "words", "raw_las"} <= set(plan["raw_columns"]) == set(rows["raw"])
    assert [*rows["gold"], *rows["raw"]] == list(rows["mbert"]) == plan["columns"]
    assert rows["raw"]["raw_las"]["scores"] == ["results/scores/raw/treegal/raw/seed1.json"]
    assert len(rows["gold"]["las"]["scores"]) == 3
    assert [note.split()[0] for note in plan["notes"] if "paired with every seed" in note] == ["raw"]
    assert not study.selection.list_pretrained_models()


@pytest.mark.parametrize(
    ("model", "mode", "expected"),
    [("gold", Mode.GOLD_WORDS, ["a.conllu", "b.conllu", "c.conllu"]), ("raw", Mode.RAW_TEXT, ["raw.conllu"] * 3)],
)
def test_external_files_are_paired_with_each_seed_of_the_baseline(model, mode, expected):
    paths = Study(load_overlay(EXTERNAL_OVERLAY)).paths.list_paired_prediction_paths(model, "treegal", mode)
    assert paths[::2] == expected
    assert paths[1::2] == [f"results/predictions/mbert/treegal/{mode}seed{seed}.conllu" for seed in (1, 2, 3)]


def test_auxiliary_dataset_is_an_input_and_a_note_of_its_model_only():
    study = Study(load_overlay("models: {base: {auxiliary: {treegal_parse: [ctg]}}}"))
    auxiliary_paths = [study.paths.list_auxiliary_paths(model, "treegal_parse") for model in ("base", "small")]
    assert auxiliary_paths == [[study.paths.get_task_split_path("ctg_parse", "train")], []]
    [note] = [note for note in build_table_plan(study, "table4")["notes"] if "extra labelled data" in note]
    assert note.startswith("base ") and note.endswith("UD Galician-CTG r2.6")


def test_student_names_its_teacher_and_inherits_its_extra_data():
    overlay = """
    study: {models: [mbert, tiny], datasets: [treegal]}
    models: {base: {auxiliary: {treegal: [ctg]}}, tiny: {distill: base}}
    """
    plan = build_table_plan(Study(load_overlay(overlay)), "treegal")
    assert plan["teachers"] == {"tiny": "base"}
    [note] = [note for note in plan["notes"] if "extra labelled data" in note]
    assert note.startswith("tiny ") and note.endswith("its teacher was trained together with UD Galician-CTG r2.6")
