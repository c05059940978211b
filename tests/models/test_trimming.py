"""transformers is the reference: it must load a trimmed model, and give the original's hidden states."""

import random

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerFast, RobertaConfig, RobertaForMaskedLM

from forxa.files import read_json
from support import run_expecting_error, run_forxa, write_file

SPECIAL_TOKENS = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
RNG = random.Random(0)
WORDS = ["".join(RNG.choices(["ka", "lo", "mi", "ñe", "tu", "ra", "sz"], k=RNG.randint(1, 4))) for _ in range(300)]
KEPT_TEXT, OTHER_TEXT = " ".join(WORDS[:12]) + ", ka.", " ".join(WORDS[12:40])


def train_tokenizer(family):
    options = {"vocab_size": 420, "special_tokens": [*SPECIAL_TOKENS.values()]}
    model, pre_tokenizer, trainer = {
        "unigram": (
            models.Unigram(),
            pre_tokenizers.Metaspace(),
            trainers.UnigramTrainer(unk_token="<unk>", **options),
        ),
        "wordpiece": (
            models.WordPiece(unk_token="<unk>"),
            pre_tokenizers.Whitespace(),
            trainers.WordPieceTrainer(**options),
        ),
        "bpe": (models.BPE(), pre_tokenizers.ByteLevel(), trainers.BpeTrainer(**options)),
    }[family]
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.train_from_iterator([*WORDS, ", ."] * 3, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, mask_token="<mask>", **SPECIAL_TOKENS)  # the last id


@pytest.fixture(params=["unigram", "wordpiece", "bpe"])
def source(request, tmp_path):
    torch.manual_seed(0)
    tokenizer = train_tokenizer(request.param)
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = RobertaForMaskedLM(RobertaConfig(vocab_size=len(tokenizer), **shape))
    torch.nn.init.normal_(model.lm_head.bias)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "source")
    return tmp_path / "source"


def test_trimmed_encoder_equals_the_original_on_kept_subwords(source, tmp_path):
    run_forxa("trim", source, "--text", write_file(tmp_path / "text.txt", KEPT_TEXT), "--out", tmp_path / "trimmed")
    original, trimmed = (AutoTokenizer.from_pretrained(path) for path in (source, tmp_path / "trimmed"))
    assert len(trimmed) < 0.7 * len(original)
    assert trimmed.tokenize(KEPT_TEXT + "<mask>") == original.tokenize(KEPT_TEXT + "<mask>")
    assert trimmed.unk_token not in trimmed.tokenize(OTHER_TEXT)
    expected = AutoModelForMaskedLM.from_pretrained(source)(**original(KEPT_TEXT, return_tensors="pt")).logits
    actual = AutoModelForMaskedLM.from_pretrained(tmp_path / "trimmed")(
        **trimmed(KEPT_TEXT, return_tensors="pt")
    ).logits
    original_ids = original.convert_tokens_to_ids(trimmed.convert_ids_to_tokens(range(len(trimmed))))
    torch.testing.assert_close(actual, expected[:, :, original_ids])


def test_trimmed_tagger_predicts_as_before(forxa, taggers, generated, tmp_path):
    lines = (generated / "large-dev.conllu").read_text(encoding="utf-8").splitlines()
    sentence = " ".join(line.split("\t")[1] for line in lines[:30] if "\t" in line)
    text = write_file(tmp_path / "text.txt", sentence)
    forxa("trim", taggers / "joint", "--text", text, "--out", tmp_path / "trimmed")
    assert forxa("tag", tmp_path / "trimmed", text) == forxa("tag", taggers / "joint", text)
    record = read_json(tmp_path / "trimmed" / "forxa.json")["trimmed"]
    assert record["size"] < record["original_size"] / 2 and record["coverage"] == 1


def test_max_size_keeps_the_most_frequent_subwords(encoder, generated, tmp_path):
    arguments = ["trim", encoder, "--text", write_file(tmp_path / "text.txt", (generated / "dump.xml").read_bytes())]
    run_forxa(*arguments, "--max-size=300", "--out", tmp_path / "trimmed")
    record = read_json(tmp_path / "trimmed" / "forxa.json")["trimmed"]
    assert record["size"] == 300 and 0.8 < record["coverage"] < 1
    assert "leaves no room" in run_expecting_error(*arguments, "--max-size=10", "--out", tmp_path / "too-small")
