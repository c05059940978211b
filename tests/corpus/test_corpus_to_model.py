"""End-to-end tests from a corpus to a model, with a released vocabulary and with non-Latin scripts."""

import json
import random
import shutil

import pytest
from transformers import BertConfig, BertForMaskedLM

from forxa.files import read_json, write_json
from forxa.tokenization.vocabulary import Vocabulary
from support import (
    TINY_PRETRAIN_FLAGS,
    make_conllu,
    make_dump,
    make_page,
    require_test_data,
    run_expecting_error,
    run_forxa,
    write_file,
)

pytestmark = pytest.mark.slow


def pretrain_one_step(vocabulary_directory, array_path, output_directory, *flags):
    data_flags = ["--vocab", vocabulary_directory, "--train", array_path, "--dev", array_path]
    run_forxa("pretrain", *data_flags, *TINY_PRETRAIN_FLAGS, *flags, "--steps=1", "--out", output_directory)


@pytest.mark.parametrize(
    ("case", "expected_tokens"), [("cased", ["El", "año", "está"]), ("uncased", ["el", "año", "está"])]
)
def test_released_vocabulary_supports_pretraining_and_import(tmp_path, case, expected_tokens):
    text = "El año está"
    vocabulary_directory = require_test_data(f"data/spanish/beto/{case}")
    special_ids = Vocabulary.from_directory(vocabulary_directory).special_ids
    assert (special_ids["mask_token"], special_ids["pad_token"]) == (0, 1)

    articles_path = write_file(tmp_path / "articles.jsonl", (json.dumps({"text": text}) + "\n") * 50)
    array_path = tmp_path / "ids.npy"
    run_forxa("tokenize", articles_path, "--vocab", vocabulary_directory, "--out", array_path)
    pretrain_one_step(vocabulary_directory, array_path, tmp_path / "pretrained", "--width=16", "--whole-words=true")
    assert read_json(tmp_path / "pretrained/config.json")["pad_token_id"] == 1

    hf_directory = tmp_path / "hf"
    hf_config = read_json(vocabulary_directory / "config.json") | {"hidden_size": 24, "num_hidden_layers": 1}
    BertForMaskedLM(BertConfig(**hf_config)).save_pretrained(hf_directory)
    write_json(hf_directory / "config.json", hf_config)
    shutil.copy(vocabulary_directory / "vocab.txt", hf_directory)
    run_forxa("import-encoder", hf_directory, "--out", tmp_path / "imported")

    for name in ("pretrained", "imported"):
        assert Vocabulary.from_directory(tmp_path / name).tokenizer.encode(text).tokens[1:-1] == expected_tokens


@pytest.mark.parametrize(
    ("letters", "marks", "separator"),
    [("กขคงจชดตนบ", "ิี่้", ""), ("中文字語言学生大小人", "", ""), ("אבגדהוזחטי", "ִַָ", " "), ("कखगचजटतदनप", "ािीु्", " ")],
    ids=["thai", "han", "hebrew", "devanagari"],
)
def test_non_latin_script_works_from_dump_to_prediction(
    tmp_path, forxa_json, corpus, encoder, letters, marks, separator
):
    rng = random.Random(1)
    words = [first + rng.choice(marks or [""]) + second for first in letters for second in letters[:2]]
    pages = [make_page("a", separator.join(rng.choices(words, k=90))) for _ in range(20)]
    articles_path, array_path = tmp_path / "articles.jsonl", tmp_path / "ids.npy"
    run_forxa("extract", write_file(tmp_path / "dump.xml", make_dump(*pages)), "--out", articles_path)
    run_forxa("vocab", articles_path, "--size=200", "--out", tmp_path / "vocab")
    assert forxa_json("tokenize", articles_path, "--vocab", tmp_path / "vocab", "--out", array_path)["unknown"] == 0
    pretrain_one_step(tmp_path / "vocab", array_path, tmp_path / "encoder", "--width=32")

    sentences = [make_conllu((word, "B" if word[0] in letters[:5] else "A", 0, "root")) for word in words]
    gold_path = write_file(tmp_path / "gold.conllu", "".join(sentences))
    finetune_command = ["finetune", "--task=upos", "--train", gold_path]
    run_forxa(*finetune_command, "--encoder", tmp_path / "encoder", "--epochs=20", "--out", tmp_path / "tagger")
    run_forxa("tag", tmp_path / "tagger", gold_path, "--out", tmp_path / "predicted")
    assert (tmp_path / "predicted").read_text() == "# predicted_columns = UPOS\n" + gold_path.read_text()

    # The `encoder` and `corpus` fixtures have a Latin-only vocabulary.
    run_forxa(*finetune_command, "--encoder", encoder, "--epochs=1", "--out", tmp_path / "latin_tagger")
    assert "unknown: 100.00%" in (tmp_path / "latin_tagger/README.md").read_text()
    message = run_expecting_error("tokenize", articles_path, "--vocab", corpus[1], "--out", tmp_path / "latin.npy")
    assert "unknown-token rate" in message
