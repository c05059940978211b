"""Continued pre-training from an existing encoder."""

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import SentencePieceUnigramTokenizer

from forxa.pretrain.focus_init import MIN_TOKEN_COUNT
from forxa.pretrain.weight_transfer import map_tokens_to_source
from forxa.storage.model_directory import read_manifest
from forxa.tokenization.vocabulary import Vocabulary
from support import run_expecting_error, run_forxa

WORD_EMBEDDINGS_KEY = "bert.embeddings.word_embeddings.weight"
SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
SHORT_RUN_FLAGS = ["--length=32", "--batch-size=4", "--dev-tokens=1000", "--evaluations=1"]


@pytest.fixture(scope="module")
def articles_path(corpus):
    return corpus[3].with_name("dev.jsonl")


@pytest.fixture(scope="module")
def xlmr_directory(articles_path, tmp_path_factory):
    """An XLM-R, whose special tokens, position ids, head names and word-boundary marker all differ from BERT's."""
    directory = tmp_path_factory.mktemp("xlmr")
    tokenizer = SentencePieceUnigramTokenizer()
    special_tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train(str(articles_path), 200, show_progress=False, special_tokens=special_tokens, unk_token="<unk>")
    scored_tokens = [(token, -1.0) for token in sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)]
    transformers.XLMRobertaTokenizer(vocab=scored_tokens).save_pretrained(directory)
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(
        vocab_size=len(scored_tokens), **SHAPE, type_vocab_size=1, layer_norm_eps=1e-2, initializer_range=0.2
    )
    model = transformers.XLMRobertaForMaskedLM(config)
    torch.nn.init.normal_(model.lm_head.bias)
    model.save_pretrained(directory)
    return directory


def test_transfer_with_same_vocabulary_gives_bert_with_same_logits(articles_path, xlmr_directory, tmp_path):
    imported_directory, array_path = tmp_path / "imported", tmp_path / "ids.npy"
    run_forxa("import-encoder", xlmr_directory, "--out", imported_directory)
    run_forxa("tokenize", articles_path, "--vocab", imported_directory, "--out", array_path)
    flags = ["--vocab", imported_directory, "--train", array_path, "--dev", array_path, *SHORT_RUN_FLAGS]
    run_forxa("pretrain", *flags, "--init", xlmr_directory, "--steps=0", "--out", tmp_path / "transferred")
    logits = []
    for directory in (xlmr_directory, tmp_path / "transferred"):
        model = transformers.AutoModelForMaskedLM.from_pretrained(directory)
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
        logits.append(model(**tokenizer("os mábes <mask> en kas", return_tensors="pt")).logits)
    assert type(model) is transformers.BertForMaskedLM
    torch.testing.assert_close(*logits)


def test_shared_or_rare_token_has_the_mean_embedding_of_its_source_subwords(corpus, xlmr_directory, tmp_path):
    source_directory, output_directory = tmp_path / "source", tmp_path / "transferred"
    run_forxa("import-encoder", xlmr_directory, "--out", source_directory)
    run_forxa("pretrain", *corpus, *SHORT_RUN_FLAGS, "--init", source_directory, "--steps=0", "--out", output_directory)
    source, target = Vocabulary.from_directory(source_directory), Vocabulary.from_directory(corpus[1])
    source_ids = map_tokens_to_source(source, target)
    source_texts = {
        token: "".join(map(source.tokenizer.id_to_token, source_ids[token_id]))
        for token, token_id in target.tokenizer.get_vocab().items()
    }
    assert (source_texts["[MASK]"], source_texts["[CLS]"], source_texts["[SEP]"]) == ("<mask>", "<s>", "</s>")
    tokens = [token for token, text in source_texts.items() if token.lstrip("#").isalpha() and "<unk>" not in text]
    assert len(tokens) > 400
    assert all(source_texts[token] == (token[2:] if token.startswith("##") else f"▁{token}") for token in tokens)
    source_embeddings = load_file(xlmr_directory / "model.safetensors")["roberta.embeddings.word_embeddings.weight"]
    expected = torch.stack([source_embeddings[ids].mean(0) for ids in source_ids])
    actual = load_file(output_directory / "model.safetensors")[WORD_EMBEDDINGS_KEY]
    is_frequent = np.bincount(np.load(corpus[3]), minlength=target.size) >= MIN_TOKEN_COUNT
    is_new = [len(ids) > 1 or source.tokenizer.id_to_token(ids[0]) == "<unk>" for ids in source_ids]
    is_blended = ~torch.isclose(actual, expected, atol=1e-6).all(1)
    assert is_blended.tolist() == (is_frequent & is_new).tolist()
    assert 100 < is_blended.sum() < target.size - 20


def test_transfer_to_new_vocabulary_has_lower_loss_than_random_init(articles_path, encoder, tmp_path):
    vocabulary_directory, array_path = tmp_path / "vocab", tmp_path / "ids.npy"
    run_forxa("vocab", articles_path, "--size=400", "--out", vocabulary_directory)
    run_forxa("tokenize", articles_path, "--vocab", vocabulary_directory, "--out", array_path)
    flags = ["--vocab", vocabulary_directory, "--train", array_path, "--dev", array_path, *SHORT_RUN_FLAGS, "--steps=2"]
    run_forxa("pretrain", *flags, "--init", encoder, "--out", tmp_path / "continued")
    run_forxa("pretrain", *flags, "--layers=2", "--width=128", "--heads=2", "--out", tmp_path / "random")
    continued_loss, random_init_loss = (
        read_manifest(tmp_path / name)["pretraining"]["history"][-1]["dev_loss"] for name in ("continued", "random")
    )
    assert continued_loss < random_init_loss - 1


def test_init_and_kept_layers_reject_unsupported_architecture(corpus, encoder, generated, tmp_path):
    electra_directory, output_flags = tmp_path / "electra", ["--out", tmp_path / "output"]
    transformers.ElectraModel(transformers.ElectraConfig(vocab_size=500, **SHAPE)).save_pretrained(electra_directory)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(electra_directory)
    message = run_expecting_error("pretrain", *corpus, "--init", electra_directory, *output_flags)
    assert "--init needs a BERT, RoBERTa or ModernBERT" in message
    flags = ["--task=upos", "--train", generated / "small-train.conllu", "--kept-layers=1", *output_flags]
    message = run_expecting_error("finetune", "--encoder", electra_directory, *flags)
    assert "kept_layers needs a BERT, RoBERTa or ModernBERT" in message
