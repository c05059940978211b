"""The line structure of a page: tables, lists, headings and paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from forxa.corpus.wikitext.inline import HIDDEN_ATTRIBUTE
from forxa.corpus.wikitext.markers import BLOCK_OMISSION, FOOTNOTE, OMISSIONS, RESIDUAL_MARKUP

DROPPED_TAGS = ("table", "ul", "ol", "dl")
BLOCK_TAG = re.compile(
    r"<(/?)(table|ul|ol|dl|div|p|center|blockquote|poem|hr|h[1-6]|li|dt|dd|t[rdh]|tbody|caption)(\s[^<>]*|/)?>",
    re.IGNORECASE | re.ASCII,
)
LIST_MARKER = re.compile(r":*+[*#;]")
LINK_WITH_PREFIX = re.compile(r"\[\[[^][|:]++:")
HEADING_SUFFIXES = f" {OMISSIONS}{FOOTNOTE}"
MAX_CAPTION_LINES = 20
MAX_HEADING_LEVEL = 6


class LineKind(Enum):
    TEXT = auto()
    INDENTED = auto()
    HEADING = auto()
    BLANK = auto()
    DROPPED = auto()  # a table or a list item


class Line(NamedTuple):
    kind: LineKind
    wikitext: str = ""
    heading_level: int = 0


BLANK_LINE, DROPPED_LINE = Line(LineKind.BLANK), Line(LineKind.DROPPED)


def resolve_block_tags(wikitext: str) -> str:
    """Replace HTML tables, lists and hidden elements by a marker, and other block-level tags by a paragraph break."""
    fragments, position = [], 0
    open_elements: dict[str, list[tuple[int, bool]]] = {}  # by tag name: (index in `fragments`, whether it is dropped)
    for tag in BLOCK_TAG.finditer(wikitext):
        fragments += [wikitext[position : tag.start()], "\n\n"]
        name, position = tag[2].lower(), tag.end()
        stack = open_elements.setdefault(name, [])
        if not tag[1]:
            is_dropped = name in DROPPED_TAGS or bool(HIDDEN_ATTRIBUTE.search(tag[3] or ""))
            stack.append((len(fragments) - 1, is_dropped))
            if name in ("li", "td", "th"):  # outside a dropped element, so its container is unclosed or absent
                fragments.append("*")
        elif stack:
            start, is_dropped = stack.pop()
            if is_dropped:
                fragments[start:] = [f"\n{BLOCK_OMISSION}\n\n"]
    return "".join(fragments) + wikitext[position:]


def join_captions(lines: list[str]) -> Iterator[str]:
    """Yield `lines`, with an image link that spans several of them joined into one."""
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        if "[[" in line and (depth := line.count("[[") - line.count("]]")) > 0 and LINK_WITH_PREFIX.search(line):
            for next_end, next_line in enumerate(lines[end : end + MAX_CAPTION_LINES], end + 1):
                depth += next_line.count("[[") - next_line.count("]]")
                if depth <= 0:
                    line, end = " ".join(lines[index:next_end]), next_end
                    break
        yield line
        index = end


def classify_lines(wikitext: str, counts: Counter[str]) -> Iterator[Line]:
    table_depth = 0
    for line in join_captions(resolve_block_tags(wikitext).split("\n")):
        content = line.strip()
        if not content:
            yield BLANK_LINE
        elif line[0] == "=" and content.rstrip(HEADING_SUFFIXES).endswith("=") and content.strip("="):
            content = content.rstrip(HEADING_SUFFIXES)
            level = min(len(content) - len(content.lstrip("=")), len(content) - len(content.rstrip("=")))
            table_depth = 0  # the table was closed by a template that is not defined
            yield Line(LineKind.HEADING, content[level:-level], min(level, MAX_HEADING_LEVEL))
        elif "{|" in content and content.lstrip(f": {OMISSIONS}").startswith("{|"):
            counts["tables"] += not table_depth
            table_depth += 1
            yield DROPPED_LINE
        elif table_depth:
            table_depth -= content.startswith("|}")
        elif content.startswith(("|", "!")):  # a row of a table that an undefined template opened
            counts["lines_with_markup"] += 1
            yield DROPPED_LINE
        elif LIST_MARKER.match(line):
            counts["list_items"] += 1
            yield DROPPED_LINE
        elif line.startswith("=="):  # a heading with text after it
            yield Line(LineKind.TEXT, RESIDUAL_MARKUP + content)
        elif line.startswith("----"):
            yield BLANK_LINE
            yield Line(LineKind.TEXT, content.lstrip("-"))
        else:
            yield Line(LineKind.INDENTED if line.startswith(":") else LineKind.TEXT, line.lstrip(":").strip())
