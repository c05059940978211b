import json
import re
import shutil
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from forxa.files import read_json, write_json
from forxa.settings import RunMetadata
from forxa.storage.card_content import remove_private_locations
from forxa.storage.card_examples import PLACEHOLDER_SOURCE
from forxa.storage.licences import build_licence_metadata
from forxa.storage.model_card import write_model_card
from forxa.study.card_plan import build_card_plans, list_card_inputs
from forxa.study.content_hashes import ContentHasher
from forxa.study.study import Study
from support import FILE_VARIANTS, REPOSITORY, load_overlay, run_expecting_error, run_forxa, write_file

FIXTURES = REPOSITORY / "tests/storage/fixtures"
CARD_PATH = Path("model/README.md")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "format3/joint", "model")


def update_manifest(directory, **sections):
    write_json(Path(directory, "forxa.json"), read_json(Path(directory, "forxa.json")) | sections)


def write_card(directory="model", source=None, **metadata):
    write_model_card(Path(directory), [Path("/data/train.conllu")], RunMetadata(**metadata), None, source)
    return ModelCard.load(Path(directory, "README.md"))


@pytest.mark.parametrize(
    "fixture", ["format3/joint", *(f"format2/{name}" for name in ("joint", "ner", "classify", "qa", "encoder"))]
)
def test_usage_example_runs(fixture, capsys):
    shutil.copytree(FIXTURES / fixture, "copy")
    code = re.search(r"```python\n(.*?)```", write_card("copy").text, re.DOTALL)[1]
    exec(code.replace(PLACEHOLDER_SOURCE, '"copy"'), {})
    assert capsys.readouterr().out.strip()


def test_card_has_title_and_hub_metadata():
    card = write_card(source="FacebookAI/xlm-roberta-base@main", language="gl", data="TreeGal", licence="LGPL-LR")
    assert "# Galician tagger and lemmatizer (TreeGal)\n" in card.text  # its treebank has no trees
    assert (card.data.language, card.data.license) == ("gl", "lgpl-lr")
    assert card.data.base_model == "FacebookAI/xlm-roberta-base"
    shutil.copytree(FIXTURES / "format2/joint", "parser")
    assert "# Tagger, lemmatizer and dependency parser\n" in write_card("parser").text


@pytest.mark.parametrize(
    ("code", "expected"), [("no", "no"), ("pt_BR", "pt"), ("simple", "en"), ("Galego!", None), ("", None)]
)
def test_language_is_an_iso_code_or_absent(code, expected):
    assert write_card(language=code).data.language == expected


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        ("CC BY-NC-SA 3.0", "cc-by-nc-sa-3.0"),
        ("cc by 4", "cc-by-4.0"),
        ("GPLv3", "gpl-3.0"),
        ("Apache License 2.0", "apache-2.0"),
        ("ODC-By 1.0", "odc-by"),
        ("GPL 3 and CC BY-NC-SA 3.0", "other"),
        ("CC BY-SA", "other"),
        ("", "unknown"),
    ],
)
def test_licence_maps_to_hub_identifier(licence, expected):
    metadata = build_licence_metadata(licence)
    assert metadata["license"] == expected
    assert bool(re.fullmatch(r"[a-z0-9.-]+", metadata.get("license_name", ""))) == (expected == "other")


@pytest.mark.parametrize(
    ("imported", "expected"),
    [({"source": "bert-base-cased", "revision": "0" * 40}, "bert-base-cased"), ({"source": "/home/me/bert"}, None)],
)
def test_base_model_is_inherited_through_local_encoders(imported, expected):
    for name in ("imported", "adapted"):
        shutil.copytree(FIXTURES / "format2/encoder", name)
    update_manifest("imported", imported=imported)
    write_card("adapted", "imported")
    assert write_card(source="adapted").data.base_model == expected
    run_forxa("card", "model", "--licence=MIT")
    assert ModelCard.load(CARD_PATH).data.base_model == expected


def test_student_card_mentions_model_labelled_text():
    distillation = {"teacher": "xlmr", "size": "small", "annotated_words": 663_000}
    update_manifest("model", training=read_json(Path("model/forxa.json"))["training"] | {"distillation": distillation})
    text = write_card().text
    assert "# Distilled tagger" in text
    assert re.search("Model-labelled text: .* 663,000 words .* xlmr", text)


def test_update_adds_licence_and_scores_and_keeps_the_model_hash():
    write_card(language="gl", data="Mine")
    hasher = ContentHasher(Path("cache"))
    model_hash = hasher.hash_path(Path("model"))
    gold_path = FIXTURES / "data/treebank-test.conllu"
    run_forxa("tag", "model", gold_path, "--blank", "--out=predicted.conllu")
    run_forxa("score", gold_path, "predicted.conllu", "--out=gold.json")
    run_forxa("score", gold_path, "predicted.conllu", "--raw", "--out=raw.json")
    run_forxa("card", "model", "--scores", "gold.json", "raw.json", "--title=Test set")
    run_forxa("card", "model", "--licence=CC BY 4.0")
    card, upos = ModelCard.load(CARD_PATH), read_json(Path("gold.json"))["upos"]
    results = {(result.dataset_config, result.metric_type): result.metric_value for result in card.data.eval_results}
    assert results[None, "upos"] == results["raw-text", "upos"] == round(upos, 2)
    assert (card.data.language, card.data.license) == ("gl", "cc-by-4.0")
    assert all(text in card.text for text in ("Mine; train.conllu", "Test set, from raw text", f"{upos:.2f}"))
    assert hasher.hash_path(Path("model")) == model_hash


@pytest.mark.parametrize("scores", [{"f1": 90.0}, [1], {"las": "high"}])
def test_scores_of_another_task_are_refused(scores):
    write_json(Path("scores.json"), scores)
    assert "scores.json: expected the output of" in run_expecting_error("card", "model", "--scores=scores.json")


@pytest.mark.parametrize("edit", [lambda text: text + "\nCite me.\n", lambda text: text.replace("unknown", "[", 1)])
def test_edited_card_is_never_rewritten(edit, forxa_json):
    write_card()
    write_file(CARD_PATH, text := edit(CARD_PATH.read_text()))
    assert "has been edited" in run_expecting_error("card", "model", "--licence=MIT")
    write_json(Path("plan.json"), [{"directory": "model", "metadata": {"licence": "MIT"}, "scores": []}])
    assert forxa_json("study-cards", "--plan=plan.json") == {"model": "edited"}
    assert CARD_PATH.read_text() == text


@pytest.mark.parametrize("variant", ["bom", "crlf"])
def test_resaved_card_counts_as_unedited(variant):
    write_card(data="Mine")
    write_file(CARD_PATH, FILE_VARIANTS[variant](CARD_PATH.read_text()))
    run_forxa("card", "model", "--licence=MIT")
    assert "(Mine)" in ModelCard.load(CARD_PATH).text


def test_card_without_checksum_is_backed_up_and_replaced():
    write_file(CARD_PATH, text := "---\nlanguage: eu\ntags:\n- forxa\n---\n\n# A model of the task joint\n")
    run_forxa("card", "model", "--licence=MIT")
    assert "# Basque tagger" in ModelCard.load(CARD_PATH).text
    assert Path("model/.README.md.previous").read_text() == text


def test_trimmed_copy_keeps_the_licence_and_not_the_scores():
    write_json(Path("scores.json"), {"las": 80.0})
    run_forxa("card", "model", "--licence=MIT", "--scores=scores.json")
    run_forxa("trim", "model", "--text", FIXTURES / "format3/input.txt", "--out=trimmed")
    card = ModelCard.load(Path("trimmed/README.md"))
    assert (card.data.license, card.data.eval_results) == ("mit", None)
    assert "trimmed from" in card.text


def test_user_text_stays_text():
    text = "<script>x</script> [a](b)\n---\nlicense: mit --> \u00f1"
    card = write_card(data=text, licence=text)
    assert card.data.license == "other"
    assert not re.search("<script|<a ", MarkdownIt().render(card.text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(corpus: /home/me/texts/, ../me/*.txt, ~/a.txt)", "(corpus: texts/, *.txt, a.txt)"),
        ("https://me:key@texts.invalid/a/b.zip?key=1, and more", "https://texts.invalid/a/b.zip, and more"),
        ("hf://datasets/owner/web, news / blogs, and/or", "hf://datasets/owner/web, news / blogs, and/or"),
    ],
)
def test_private_locations_are_removed(text, expected):
    assert remove_private_locations(text) == expected


def test_study_plan_gives_each_model_its_licence_and_own_scores():
    overlay = {
        "study": {"models": ["mbert", "small"], "tasks": ["treegal_upos"], "seeds": [1, 2], "tables": ["table3"]},
        "corpus": {"licence": "CC0"},
        "datasets": {"treegal": {"licence": "MIT", "title": "Mine"}},
    }
    plans = build_card_plans(Study(load_overlay(json.dumps(overlay))))
    plans_by_directory = {plan["directory"]: plan for plan in plans}
    assert plans_by_directory["results/encoders/small"]["metadata"]["licence"] == "CC0"
    assert "results/encoders/mbert" not in list_card_inputs(plans)
    tagger_plan = plans_by_directory["results/taggers/mbert/treegal_upos/seed2"]
    assert tagger_plan["metadata"] == {"language": "gl", "data": "Mine", "licence": "MIT"}
    assert tagger_plan["scores"] == [("Mine", "results/scores/mbert/treegal_upos/seed2.json")]
