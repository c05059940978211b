"""After import, a word has the subwords that the source's tokenizer gives it in running text."""

import json

import numpy as np
import pytest
import transformers
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from forxa.errors import ForxaError
from forxa.models.huggingface import describe_source, import_encoder, split_revision
from forxa.storage.model_directory import EncoderMetadata
from forxa.tasks.windows import build_word_windows
from forxa.tokenization.vocabulary import Vocabulary
from support import write_file

WORDS = ["an", "unbelievable", "camiño", "Era", "a", "में", "है", "1999", "..."]
SPECIAL_TOKENS = {"pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]", "mask_token": "[MASK]"}
SPLIT_THEN_BYTES = [
    pre_tokenizers.Split(Regex(r" ?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+|\s+"), "isolated"),
    pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
]
# (model, trainer class, normalizer, pre-tokenizer), as in the tokenizer.json of a model of each family.
FAMILIES = {
    "wordpiece": (models.WordPiece(), trainers.WordPieceTrainer, normalizers.NFC(), pre_tokenizers.BertPreTokenizer()),
    "unigram": (models.Unigram(), trainers.UnigramTrainer, normalizers.NFKC(), pre_tokenizers.Metaspace()),
    "byte-level": (models.BPE(), trainers.BpeTrainer, normalizers.NFC(), pre_tokenizers.ByteLevel(False)),
    "split byte-level": (models.BPE(), trainers.BpeTrainer, None, pre_tokenizers.Sequence(SPLIT_THEN_BYTES)),
    "metaspace without prefix": (
        models.BPE(),
        trainers.BpeTrainer,
        normalizers.Replace(" ", "\u2581"),
        pre_tokenizers.Metaspace(prepend_scheme="never"),
    ),
}


def save_model(directory, model_type):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=300, pad_token_id=0, **sizes)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(directory)


def tokenize_after_import(source_directory, output_directory, words):
    output_directory.mkdir()
    import_encoder(str(source_directory), output_directory)
    tokenizer = Vocabulary.from_directory(output_directory).tokenizer
    metadata = EncoderMetadata.from_directory(output_directory)
    [example] = build_word_windows([words], np.arange(len(words)), tokenizer, metadata, 128)
    tokens = list(map(tokenizer.id_to_token, example.ids[1:-1]))
    assert transformers.AutoTokenizer.from_pretrained(output_directory).tokenize(" ".join(words)) == tokens
    return tokens


@pytest.mark.parametrize("family", FAMILIES)
def test_words_have_the_subwords_of_running_text(tmp_path, family):
    model, trainer_class, normalizer, pre_tokenizer = FAMILIES[family]
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    text = " ".join(["start", *WORDS])
    trainer = trainer_class(vocab_size=200, special_tokens=[*SPECIAL_TOKENS.values(), "[UNK]"], show_progress=False)
    tokenizer.train_from_iterator([text] * 5, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    save_model(tmp_path / "source", "modernbert")
    tokenizer.save(str(tmp_path / "source/tokenizer.json"))
    config = SPECIAL_TOKENS | {"tokenizer_class": "PreTrainedTokenizerFast"}
    write_file(tmp_path / "source/tokenizer_config.json", json.dumps(config))
    start, sentence = tokenizer.encode_batch(["start", text], add_special_tokens=False)
    assert tokenize_after_import(tmp_path / "source", tmp_path / "imported", WORDS) == sentence.tokens[len(start) :]


def test_bare_vocabulary_keeps_its_nonspacing_marks(tmp_path):
    save_model(tmp_path / "source", "bert")
    write_file(tmp_path / "source/vocab.txt", "\n".join([*SPECIAL_TOKENS.values(), "[UNK]", "a", "म", "ह", "में", "है"]))
    assert tokenize_after_import(tmp_path / "source", tmp_path / "imported", ["में", "है"]) == ["में", "है"]


def test_revision_resolves_to_a_commit(tmp_path, monkeypatch):
    commits = {"main": "a" * 40, "v1": "b" * 40}
    repository = tmp_path / "models--owner--name"
    (repository / "refs").mkdir(parents=True)
    for reference, commit in commits.items():
        write_file(repository / "refs" / reference, commit)
        (repository / "snapshots" / commit).mkdir(parents=True)
        write_file(repository / "snapshots" / commit / "config.json", "{}")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for suffix, reference in {"": "main", "@v1": "v1", f"@{commits['v1']}": "v1"}.items():
        expected = {"source": "owner/name", "revision": commits[reference]}
        assert describe_source(*split_revision(f"owner/name{suffix}")) == expected


def test_error_for_a_directory_does_not_mention_the_network(tmp_path):
    with pytest.raises(ForxaError, match="cannot load the encoder") as error_info:
        import_encoder(str(tmp_path), tmp_path)
    assert "With no network" not in str(error_info.value)
