"""Splits multiword tokens by suffix rules that are counted in a treebank, for a system that cannot learn to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix

TOKEN_START = " "  # prefixed to a token, so that its longest suffix matches only the whole token
# (characters to remove from the end, text to append in their place, the words after the first)
Rule = tuple[int, str, tuple[str, ...]]
NO_CHANGE: Rule = (0, "", ())


def iterate_tokens(conllu: str) -> Iterator[tuple[str, list[str]]]:
    """Yield (form, word forms) for each token."""
    rows = (line.split("\t") for line in conllu.splitlines() if line[:1].isdigit())
    rows = (row for row in rows if "." not in row[0])
    for identifier, form, *_ in rows:
        first, _, last = identifier.partition("-")
        yield form, [next(rows)[1] for _ in range(int(first), int(last) + 1)] if last else [form]


def count_rules(tokens: Iterable[tuple[str, list[str]]]) -> dict[str, Rule]:
    """Return the most frequent rule of each suffix, among those that change nothing before it."""
    counts: dict[str, Counter[Rule]] = defaultdict(Counter)
    for form, words in tokens:
        form, first_word, *other_words = (text.lower() for text in (form, *words))
        kept_length = len(commonprefix([form, first_word]))  # noqa: RUF071
        rule = (len(form) - kept_length, first_word[kept_length:], tuple(other_words))
        for start in range(kept_length + 1):
            counts[(TOKEN_START + form)[start:]][rule] += 1
    return {suffix: rules.most_common(1)[0][0] for suffix, rules in counts.items()}


def split_token(form: str, rules: dict[str, Rule]) -> list[str]:
    """Apply the rule of the longest known suffix."""
    key = TOKEN_START + form.lower()
    matches = (rules[key[start:]] for start in range(len(key)) if key[start:] in rules)
    removed_length, appended_text, other_words = next(matches, NO_CHANGE)
    first_word = form[: len(form) - removed_length] + appended_text
    return [first_word, *other_words] if first_word and other_words else [form]
