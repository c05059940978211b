"""Lemmas as rules that replace a word's prefix and suffix, so that a classifier can lemmatize unseen words."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, NamedTuple

from forxa.formats.sentence import EMPTY
from forxa.tokenization.casing import has_dotless_i, lowercase_text

CACHE_SIZE, INDEX_CACHE_SIZE = 100_000, 30_000


class LemmaRule(NamedTuple):
    lowercase: bool = False
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""
    dotless_i: bool = False  # `lowercase` maps I to U+0131

    @classmethod
    def from_list(cls, stored: Sequence[Any]) -> "LemmaRule":
        lowercase, old_prefix, new_prefix, old_suffix, new_suffix, *flags = stored
        return cls(
            lowercase=lowercase,
            old_prefix=old_prefix,
            new_prefix=new_prefix,
            old_suffix=old_suffix,
            new_suffix=new_suffix,
            dotless_i=any(flags),
        )

    def to_list(self) -> list[Any]:
        """Return the form stored in a manifest. `dotless_i` is stored only if it is true."""
        stored = [self.lowercase, self.old_prefix, self.new_prefix, self.old_suffix, self.new_suffix]
        return [*stored, True] if self.dotless_i else stored

    def apply(self, form: str) -> str:
        """Return the lemma, or "" if `form` lacks `old_prefix` or `old_suffix`."""
        word = lowercase_text(form, self.dotless_i) if self.lowercase else form
        start, end = len(self.old_prefix), len(word) - len(self.old_suffix)
        if start > end or not (word.startswith(self.old_prefix) and word.endswith(self.old_suffix)):
            return ""
        return (self.new_prefix + word[start:end] + self.new_suffix).strip()


@lru_cache(CACHE_SIZE)
def derive_lemma_rule(form: str, lemma: str, dotless_i: bool = False) -> LemmaRule:
    lowercase = lemma == lemma.lower()
    word = lowercase_text(form, dotless_i) if lowercase else form
    word_start, lemma_start, size = SequenceMatcher(None, word, lemma, autojunk=False).find_longest_match()
    old_suffix, new_suffix = word[word_start + size :], lemma[lemma_start + size :]
    return LemmaRule(lowercase, word[:word_start], lemma[:lemma_start], old_suffix, new_suffix, lowercase and dotless_i)


def derive_lemma_rules(forms: Sequence[str], lemmas: Sequence[str]) -> list[LemmaRule | None]:
    """Return the rule of each word of a treebank, or None if it has no lemma. Lower-casing follows its alphabet."""
    dotless_i = has_dotless_i("".join([*forms, *lemmas]).count)
    pairs = zip(forms, lemmas, strict=True)
    return [None if lemma == EMPTY else derive_lemma_rule(form, lemma, dotless_i) for form, lemma in pairs]


class LemmaRuleIndex:
    """Rules indexed by the suffix that they remove."""

    def __init__(self, rules: Sequence[LemmaRule]) -> None:
        self.rules = rules
        self.indices_by_suffix: dict[tuple[bool, bool, str], list[int]] = defaultdict(list)
        for index, rule in enumerate(rules):
            self.indices_by_suffix[rule.lowercase, rule.dotless_i, rule.old_suffix].append(index)
        self.casings = sorted({(rule.lowercase, rule.dotless_i) for rule in rules})
        self.max_suffix_length = max(len(rule.old_suffix) for rule in rules)
        self.find_applicable_rules = lru_cache(INDEX_CACHE_SIZE)(self.search_applicable_rules)
        self.find_lemma_rules = lru_cache(INDEX_CACHE_SIZE)(self.search_lemma_rules)

    def match_suffixes(self, form: str) -> list[int]:
        keys = [
            (lowercase, dotless_i, word[start:])
            for lowercase, dotless_i in self.casings
            for word in [lowercase_text(form, dotless_i) if lowercase else form]
            for start in range(max(len(word) - self.max_suffix_length, 0), len(word) + 1)
        ]
        return [index for key in keys for index in self.indices_by_suffix.get(key, [])]

    def search_applicable_rules(self, form: str) -> list[int]:
        return [index for index in self.match_suffixes(form) if self.rules[index].apply(form)]

    def search_lemma_rules(self, form: str, lemma: str) -> list[int]:
        """Return the rules that turn `form` into `lemma`. Testing the new suffix first rejects most of them cheaply."""
        indices = [index for index in self.match_suffixes(form) if self.rules[index].new_suffix.strip() in lemma]
        return [index for index in indices if self.rules[index].apply(form) == lemma]
