"""Expansion of a multiword token as one edit per character, which applies to forms that training never saw.

An edit is the text that replaces a character. It may refer to that character, and may contain word separators.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from forxa.formats.tokens import Token

# These are stored in segmenter.json. No normalized form contains them, since all three are whitespace.
COPY, COPY_BASE, SEPARATOR = "\x1c", "\x1d", "\t"
MIN_UNAMBIGUOUS_COUNT, MAX_UNAMBIGUOUS_FORMS = 2, 20_000
Edits = tuple[str, ...]


def lower_characters(text: str) -> str:
    """Unlike `str.lower`, this keeps the length."""
    return text.translate({ord(character): character.lower()[0] for character in set(text)})


def strip_marks(text: str) -> str:
    """Replace each character with its base character, such as "á" with "a"."""
    return "".join(unicodedata.normalize("NFD", character)[0] for character in text)


@lru_cache(100_000)
def derive_edits(form: str, words: tuple[str, ...]) -> Edits:
    source, target = lower_characters(form), lower_characters(SEPARATOR.join(words))
    edits, prefix = [""] * len(source), ""
    matcher = SequenceMatcher(None, strip_marks(source), strip_marks(target), autojunk=False)
    for operation, start, end, target_start, target_end in matcher.get_opcodes():
        replacement = target[target_start:target_end]
        if operation == "equal":
            edits[start:end] = [
                COPY if new == old else COPY_BASE if new == strip_marks(old) else new
                for old, new in zip(source[start:end], replacement, strict=True)
            ]
        elif operation != "insert":
            edits[start] = replacement
        elif start:
            edits[start - 1] += replacement
        else:
            prefix = replacement
    return (prefix + edits[0], *edits[1:])


def apply_edits(form: str, edits: Sequence[str]) -> tuple[str, ...]:
    """Return the words, in the letter case of `form`, or () if the edits do not give at least two."""
    moves_capital = form[0].isupper() and not edits[0].startswith((COPY, COPY_BASE))
    characters = lower_characters(form[0]) + form[1:] if moves_capital else form
    text = "".join(
        character if edit == COPY else edit.replace(COPY, character).replace(COPY_BASE, strip_marks(character))
        for character, edit in zip(characters, edits, strict=True)
    )
    if len(form) > 1 and form.isupper():
        text = text.upper()
    elif moves_capital:
        text = text[:1].upper() + text[1:]
    words = tuple(filter(None, map(str.strip, unicodedata.normalize("NFC", text).split(SEPARATOR))))
    return words if len(words) > 1 else ()


def find_unambiguous_forms(tokens: Iterable[Token]) -> dict[str, bool]:
    """Return, for the frequent lower-case forms that are always or never multiword tokens, which of the two."""
    counts = Counter((lower_characters(token.form), bool(token.words)) for token in tokens)
    return {
        form: is_multiword
        for (form, is_multiword), count in counts.most_common(MAX_UNAMBIGUOUS_FORMS)
        if count >= MIN_UNAMBIGUOUS_COUNT and (form, not is_multiword) not in counts
    }


def build_lexicon(tokens: Iterable[Token]) -> dict[str, list[Edits]]:
    """Return the expansions of each lower-case multiword token, the most frequent first."""
    counts: dict[str, Counter[Edits]] = defaultdict(Counter)
    for token in tokens:
        if token.words:
            counts[lower_characters(token.form)][derive_edits(token.form, token.words)] += 1
    return {form: [edits for edits, _ in counter.most_common()] for form, counter in counts.items()}
