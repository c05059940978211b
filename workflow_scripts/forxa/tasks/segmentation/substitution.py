"""Generated multiword tokens: an attested one, with its stem replaced by another word that has the same tags.

A small treebank has few tokens such as verbs with clitics, which a network would otherwise memorize.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import chain

import numpy as np

from forxa.formats.conllu import normalize_form
from forxa.formats.sentence import Sentence
from forxa.formats.tokens import Token
from forxa.tasks.segmentation.edits import strip_marks

MIN_STEM_LENGTH = 3
MAX_ATTEMPTS = 5


class StemSubstituter:
    def __init__(self, treebank: Sequence[Sentence], tokens: Sequence[Token]) -> None:
        words_by_tags: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        self.tags_by_word: dict[str, tuple[str, ...]] = {}
        for sentence in treebank:
            forms = map(normalize_form, sentence.get_column("form"))
            for form, *tags in zip(forms, *map(sentence.get_column, ("upos", "xpos", "feats")), strict=True):
                words_by_tags[tuple(tags)][form] = None
                self.tags_by_word[form] = tuple(tags)
        self.words_by_tags = {tags: list(words) for tags, words in words_by_tags.items()}
        self.simple_forms = {token.form.lower() for token in tokens if not token.words}
        self.characters = set(chain.from_iterable(token.form for token in tokens))

    def substitute_stem(self, token: Token, rng: np.random.Generator) -> Token:
        """Return `token` itself if no replacement fits."""
        word = max(token.words, key=len)
        candidates = self.words_by_tags[self.tags_by_word[word]]
        matcher = SequenceMatcher(None, strip_marks(token.form), strip_marks(word), autojunk=False)
        start, word_start, length = matcher.find_longest_match()
        if word_start or length < MIN_STEM_LENGTH:
            return token
        for index in rng.integers(len(candidates), size=MAX_ATTEMPTS):
            new_word = candidates[index][0].upper() + candidates[index][1:] if word[0].isupper() else candidates[index]
            if len(new_word) < MIN_STEM_LENGTH + len(word) - length or not new_word.endswith(word[length:]):
                continue
            stem = transfer_marks(
                word[:length], token.form[start : start + length], new_word.removesuffix(word[length:])
            )
            form = token.form[:start] + stem + token.form[start + length :]
            if stem and self.characters.issuperset(form) and form.lower() not in self.simple_forms:
                return token._replace(form=form, words=tuple(new_word if old == word else old for old in token.words))
        return token


def transfer_marks(stem: str, surface: str, new_stem: str) -> str:
    """Change the diacritics of `new_stem` as `surface` changes those of `stem`, counting from the end; else ""."""
    characters = list(new_stem)
    for offset in range(-len(stem), 0):
        if stem[offset] != surface[offset]:
            if -offset > len(new_stem) or get_marks(new_stem[offset]) != get_marks(stem[offset]):
                return ""
            characters[offset] = strip_marks(new_stem[offset]) + get_marks(surface[offset])
    return unicodedata.normalize("NFC", "".join(characters))


def get_marks(character: str) -> str:
    return unicodedata.normalize("NFD", character)[1:]
