"""Construction of a WordPiece tokenizer from its list of tokens."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from forxa.errors import ForxaError
from forxa.files import read_numbered_lines
from forxa.tokenization.casing import DOTLESS_SMALL_I, DOTTED_CAPITAL_I

VOCAB_FILENAME = "vocab.txt"
UNSPACED_SCRIPT_RANGES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"  # Thai, Lao, Myanmar, Khmer and kana
SPECIAL_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
JOINERS = "\u200c\u200d"  # zero-width non-joiner and joiner
# What BertNormalizer's `clean_text` removes, except JOINERS.
CONTROL_CHARACTER_PATTERN = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}&&[^\t\n\r\x{200C}\x{200D}]]"
FINAL_SIGMA_PATTERN = r"(?<=[\p{L}\p{M}])\x{03A3}(?![\p{L}\p{M}])"


@dataclass(frozen=True)
class Orthography:
    """Properties of a corpus that BERT's normalizer and pre-tokenizer do not handle."""

    unspaced: bool = False  # words are not separated by spaces
    joiners: bool = False  # JOINERS are part of the spelling
    dotted_i: bool = False  # U+0130 occurs; BERT lower-cases it to "i" and a combining dot
    dotless_i: bool = False  # the lower case of "I" is U+0131
    final_sigma: bool = False  # U+03A3 occurs; BERT never lower-cases it to the word-final form


BERT_ORTHOGRAPHY = Orthography()


def build_normalizer(lowercase: bool, orthography: Orthography) -> normalizers.Normalizer:
    replacements: list[tuple[bool, str | Regex, str]] = [
        (orthography.joiners, Regex(CONTROL_CHARACTER_PATTERN), ""),
        (lowercase and (orthography.dotted_i or orthography.dotless_i), DOTTED_CAPITAL_I, "i"),
        (lowercase and orthography.dotless_i, "I", DOTLESS_SMALL_I),
        (lowercase and orthography.final_sigma, Regex(FINAL_SIGMA_PATTERN), "\u03c2"),
    ]
    steps = [normalizers.Replace(pattern, content) for is_needed, pattern, content in replacements if is_needed]
    bert_step = normalizers.BertNormalizer(clean_text=not orthography.joiners, lowercase=lowercase, strip_accents=False)
    return normalizers.Sequence([normalizers.NFC(), *steps, bert_step])


def build_wordpiece_tokenizer(
    tokens: list[str], lowercase: bool = False, orthography: Orthography = BERT_ORTHOGRAPHY
) -> Tokenizer:
    token_ids = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordPiece(token_ids, unk_token="[UNK]"))
    tokenizer.normalizer = build_normalizer(lowercase, orthography)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    if orthography.unspaced:
        # Isolate each character cluster, as BERT does for Chinese, so that raw and segmented text tokenize alike.
        cluster_splitter = pre_tokenizers.Split(Regex(rf"[{UNSPACED_SCRIPT_RANGES}]\p{{M}}*"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([tokenizer.pre_tokenizer, cluster_splitter])
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", token_ids["[SEP]"]), ("[CLS]", token_ids["[CLS]"]))
    return tokenizer


def build_tokenizer_files(
    tokens: list[str], lowercase: bool, orthography: Orthography = BERT_ORTHOGRAPHY
) -> dict[str, str]:
    """Return the content of each file of a Hugging Face tokenizer, by filename."""
    tokenizer = build_wordpiece_tokenizer(tokens, lowercase, orthography)
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # with this class, AutoTokenizer keeps the saved normalizer
        "do_lower_case": lowercase,  # this key and the next are read by BertTokenizer
        "strip_accents": False,
        **SPECIAL_TOKENS,
        "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
    }
    return {
        "tokenizer.json": tokenizer.to_str(pretty=True),
        "tokenizer_config.json": json.dumps(config, indent=2) + "\n",
        VOCAB_FILENAME: "".join(token + "\n" for token in tokens),
    }


def read_vocab_file(directory: Path) -> list[str]:
    tokens = [line for _, line in read_numbered_lines(directory / VOCAB_FILENAME)]
    if missing_tokens := [token for token in SPECIAL_TOKENS.values() if token not in tokens]:
        raise ForxaError(f"{directory / VOCAB_FILENAME} has no {missing_tokens[0]}")
    return tokens


def is_cased(tokens: Collection[str]) -> bool:
    return sum(token[:1].isupper() for token in tokens) > 0.02 * len(tokens)
