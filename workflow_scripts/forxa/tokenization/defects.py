"""Defects of Hugging Face tokenizers that an import repairs, since forxa tokenizes each word by itself."""

import unicodedata
from collections.abc import Collection

from tokenizers import Tokenizer

MIN_MARKED_TOKEN_FRACTION = 0.02  # a vocabulary that was trained on text with its accents stripped has none


def needs_prefix_space(tokenizer: Tokenizer) -> bool:
    """Return whether a lone word has other subwords than it has after a space."""
    word, phrase = (tokenizer.encode(text, add_special_tokens=False) for text in ("a", "a a"))
    return phrase.ids != 2 * word.ids


def has_marked_tokens(tokens: Collection[str]) -> bool:
    return sum(map(is_changed_by_accent_stripping, tokens)) > MIN_MARKED_TOKEN_FRACTION * len(tokens)


def is_changed_by_accent_stripping(token: str) -> bool:
    """Stripping decomposes the text and removes its nonspacing marks, which include the vowels of Indic scripts."""
    return not unicodedata.is_normalized("NFD", token) or "Mn" in map(unicodedata.category, token)


def has_defect(tokenizer: Tokenizer) -> bool:
    strips_accents = bool(tokenizer.normalizer) and tokenizer.normalizer.normalize_str("é") == "e"
    return needs_prefix_space(tokenizer) or (strips_accents and has_marked_tokens(tokenizer.get_vocab()))
