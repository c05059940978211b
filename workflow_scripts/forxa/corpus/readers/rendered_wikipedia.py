"""The prose of Wikipedia articles that are already rendered: FineWiki, and Wikimedia's search index."""

import re
from collections.abc import Collection
from typing import Any

FINEWIKI_FIELDS = {"wikiname", "page_id", "text"}
CODE_BLOCK = re.compile(r"^```.*?(^```[^\n]*$|\Z)", re.MULTILINE | re.DOTALL)
HEADING_OR_TABLE_ROW = re.compile(r"^[ \t]*(#{1,6} |\|).*", re.MULTILINE)
LIST_MARKER = re.compile(r"^[ \t]*([-*+>]|\d{1,3}\.) +", re.MULTILINE)
FORMULA_START = re.compile(r"\\(display|text|script)style")
FORMULA_PART = re.compile(r"[\\{}]")
SENTENCE_BOUNDARY = re.compile("(?<=[.!?\u061f\u0964] )|(?<=[\n\u3002\uff01\uff1f])")


def is_finewiki_record(field_names: Collection[str]) -> bool:
    return FINEWIKI_FIELDS.issubset(field_names)


def is_bulk_action(record: dict[str, Any]) -> bool:
    """The search index is in Elasticsearch's bulk format: such a record precedes each page."""
    return record.keys() == {"index"} and isinstance(record["index"], dict)


def extract_finewiki_prose(markdown: str) -> str:
    text = HEADING_OR_TABLE_ROW.sub("", CODE_BLOCK.sub("", markdown))
    return remove_formula_sentences(LIST_MARKER.sub("", text))


def extract_search_index_prose(page: dict[str, Any]) -> str:
    """Return "" for a redirect, which has no text, and for a page outside the article namespace."""
    is_article = page.get("namespace", 0) == 0 and isinstance(page.get("text"), str)
    return remove_formula_sentences(page["text"]) if is_article else ""


def remove_formula_sentences(text: str) -> str:
    """Both sources give a formula as LaTeX source. Removing only the formula would leave an incomplete sentence."""
    if not FORMULA_START.search(text):
        return text
    sentences = SENTENCE_BOUNDARY.split(text)
    return "".join("\n" * part.endswith("\n") if FORMULA_PART.search(part) else part for part in sentences)
