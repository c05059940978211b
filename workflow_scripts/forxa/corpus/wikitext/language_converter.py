"""Language-converter markup, -{...}-, which wikis with several scripts or regional variants use."""

import re

from forxa.corpus.wikitext.markers import RESIDUAL_MARKUP, SEPARATOR

INNERMOST_RULE = re.compile(r"-\{((?:(?!-\{|\}-).)*+)\}-", re.DOTALL)
UNMATCHED_DELIMITER = re.compile(r"-\{(?!\{)|(?<!\})\}-")
FLAGS = re.compile(r"\s*+([A-Z-]|[a-z]{2,3}(?:-[a-z]+)*)?\s*+(?:;[\w\s;-]*)?\|")
INVISIBLE_FLAGS = ("H", "T", "-")  # these define a rule or set the title
VARIANT = re.compile(r"(?:^|;)(?:[^;:=]*=>)?\s*+([a-z]{2,3}(?:-[a-z]+)*)\s*:", re.IGNORECASE)
MAX_NESTING_DEPTH = 4


def resolve_converter_markup(wikitext: str, language: str) -> str:
    """Replace each rule by the text of its first variant."""

    def render_rule(rule: re.Match[str]) -> str:
        text, flag = rule[1], ""
        if flags := FLAGS.match(text):
            text, flag = text[flags.end() :], flags[1]
        if flag in INVISIBLE_FLAGS:
            return SEPARATOR
        first = VARIANT.match(text)
        if flag != "R" and first and ("-" in first[1] or first[1] == language):
            second = VARIANT.search(text, first.end())
            text = text[first.end() : second.start() if second else None].strip().removesuffix(";")
        return text or SEPARATOR

    if "-{" not in wikitext:
        return wikitext
    for _ in range(MAX_NESTING_DEPTH):
        wikitext = INNERMOST_RULE.sub(render_rule, wikitext)
    return UNMATCHED_DELIMITER.sub(RESIDUAL_MARKUP, wikitext)
