import json
import unicodedata

import pytest
from transformers import AutoTokenizer, BertTokenizer

from forxa.tokenization.vocabulary import Vocabulary
from support import run_expecting_error, run_forxa, write_file

TEXTS = ["Camiño está aquí.\nO camiño, [MASK] e 中文 a\u00a0b x\u00ady", "Está  o Camiño; vén!"]
NFC_TEXT = "Camiño está"
NFD_TEXT = unicodedata.normalize("NFD", NFC_TEXT)


@pytest.fixture
def articles_path(tmp_path):
    return write_file(tmp_path / "articles.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in TEXTS))


@pytest.fixture
def vocabulary_directory(articles_path, tmp_path):
    run_forxa("vocab", articles_path, "--size", 90, "--out", tmp_path / "vocab")
    return tmp_path / "vocab"


def test_wordpiece_training_is_deterministic(corpus, tmp_path):
    distinct_outputs = set()
    for run_index in range(20):
        output_directory = tmp_path / str(run_index)
        run_forxa("vocab", corpus[1].with_name("dev.jsonl"), "--size", 250, "--out", output_directory)
        distinct_outputs.add(tuple(path.read_bytes() for path in sorted(output_directory.iterdir())))
    assert len(distinct_outputs) == 1
    assert len((output_directory / "vocab.txt").read_text(encoding="utf-8").splitlines()) == 250


def test_bpe_training_is_deterministic_and_applies_settings(corpus, tmp_path):
    flags = ["--size=400", "--algorithm=bpe", "--lowercase=true", "--placeholders=20"]
    for name in ("a", "b"):
        run_forxa("vocab", corpus[1].with_name("train.jsonl"), *flags, "--out", tmp_path / name)
    assert (tmp_path / "a/tokenizer.json").read_bytes() == (tmp_path / "b/tokenizer.json").read_bytes()
    hf_tokenizer = AutoTokenizer.from_pretrained(tmp_path / "a")
    assert len(hf_tokenizer) == 400
    assert "[unused19]" in hf_tokenizer.vocab and "kas" in hf_tokenizer.vocab
    assert hf_tokenizer.decode(hf_tokenizer.encode("KAS Ñábe", add_special_tokens=False)) == "kas ñábe"


def test_hf_tokenizers_preserve_case_and_accents(vocabulary_directory):
    auto_tokenizer = AutoTokenizer.from_pretrained(vocabulary_directory)
    bert_tokenizer = BertTokenizer.from_pretrained(vocabulary_directory)
    assert auto_tokenizer.encode(NFC_TEXT) == auto_tokenizer.encode(NFD_TEXT) == bert_tokenizer.encode(NFC_TEXT)
    for tokenizer in (auto_tokenizer, bert_tokenizer):
        added_tokens = sorted(token.content for token in tokenizer.added_tokens_decoder.values())
        assert added_tokens == ["[CLS]", "[MASK]", "[PAD]", "[SEP]", "[UNK]"]
        for text in (NFC_TEXT, NFD_TEXT):
            decoded = tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True)
            assert unicodedata.normalize("NFC", decoded) == NFC_TEXT


@pytest.mark.xfail(strict=True, reason="BertTokenizer replaces the saved normalizer with one that does not apply NFC")
def test_bert_tokenizer_encodes_nfd_and_nfc_identically(vocabulary_directory):
    bert_tokenizer = BertTokenizer.from_pretrained(vocabulary_directory)
    assert bert_tokenizer.encode(NFD_TEXT) == bert_tokenizer.encode(NFC_TEXT)


def test_vocab_rejects_size_smaller_than_alphabet(articles_path, tmp_path):
    message = run_expecting_error("vocab", articles_path, "--size", 10, "--out", tmp_path / "vocab")
    assert "more than the vocabulary size of 10" in message


def test_vocab_reports_line_of_invalid_article(tmp_path):
    path = write_file(tmp_path / "invalid.jsonl", '{"text": "a"}\n\n{"text": 3}\n')
    assert "invalid.jsonl:3" in run_expecting_error("vocab", path, "--out", tmp_path / "vocab")


def train_hf_tokenizer(tmp_path, text, *flags):
    path = write_file(tmp_path / "text.jsonl", json.dumps({"text": text}) + "\n")
    run_forxa("vocab", path, "--size", 300, *flags, "--out", tmp_path / "vocab")
    return AutoTokenizer.from_pretrained(tmp_path / "vocab")


@pytest.mark.parametrize("algorithm", ["wordpiece", "bpe"])
@pytest.mark.parametrize("word", ["نامه\u200cای", "ශ්\u200dරී"])  # noqa: RUF001
def test_joiners_survive_where_the_corpus_uses_them(tmp_path, word, algorithm):
    unjoined_word = word.replace("\u200c", "").replace("\u200d", "")
    tokenizer = train_hf_tokenizer(tmp_path, f"{word} {unjoined_word} " * 20, f"--algorithm={algorithm}")
    token_ids = tokenizer.encode(word, add_special_tokens=False)
    assert tokenizer.decode(token_ids) == word
    assert token_ids != tokenizer.encode(unjoined_word, add_special_tokens=False)
    assert token_ids == Vocabulary.from_directory(tmp_path / "vocab").tokenizer.encode(word).ids[1:-1]
    assert tokenizer.encode(f"\u200f{word}\u00ad\0\ufffd\t{word}", add_special_tokens=False) == token_ids * 2


def test_joiners_are_removed_where_the_corpus_has_none(vocabulary_directory):
    tokenizer = AutoTokenizer.from_pretrained(vocabulary_directory)
    assert tokenizer.encode("Cami\u200cño") == tokenizer.encode("Camiño")


@pytest.mark.parametrize(
    ("corpus_text", "text", "expected"),
    [
        ("İnce bir yol. Il\u0131k su, \u0131l\u0131k.", "İnce I\u0307nce ILIK", "ince ince \u0131l\u0131k"),
        ("Inicio da illa de İzmir, inicio difícil. ", "Illa İzmir", "illa izmir"),
        ("Σοφός δρόμος. ", "ΣΟΦΌΣ", "σοφός"),
    ],
    ids=["dotless_i", "quoted_name", "final_sigma"],
)
def test_lower_casing_follows_alphabet_of_corpus(tmp_path, corpus_text, text, expected):
    tokenizer = train_hf_tokenizer(tmp_path, corpus_text * 20, "--lowercase=true")
    assert tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)) == expected
    assert "\u0307" not in "".join(tokenizer.vocab)
