"""Rendering of a page as headings and paragraphs, in which every sentence is complete."""

from collections import Counter
from dataclasses import dataclass

from forxa.corpus.wikitext.blocks import LineKind, classify_lines
from forxa.corpus.wikitext.inline import InlineRenderer
from forxa.corpus.wikitext.language_converter import resolve_converter_markup
from forxa.corpus.wikitext.markers import ANY_OMISSION, BLOCK_OMISSION, FOOTNOTE, OMISSION, RESIDUAL_MARKUP
from forxa.corpus.wikitext.sentences import (
    COLONS,
    COMMAS,
    WORD,
    is_continuation,
    is_terminated,
    remove_damaged_sentences,
)
from forxa.corpus.wikitext.site import Site
from forxa.corpus.wikitext.templates import TemplateExpander

STATISTIC_NAMES = (
    "dropped_sentences",
    "dropped_words",
    "unmended_holes",
    "lines_with_markup",
    "dropped_asides",
    "dropped_blocks",
    "dropped_headings",
    "list_items",
    "tables",
    "images",
    "footnotes",
)


@dataclass
class Block:
    text: str
    heading_level: int = 0  # 0 for a paragraph


class ParagraphBuilder:
    """Joins the lines of a sentence, and marks a sentence that runs into or out of something that is left out."""

    def __init__(self) -> None:
        self.blocks: list[tuple[list[str], int]] = []  # (lines, heading level)
        self.open_lines: list[str] = []  # of the last paragraph, if its last sentence is unterminated
        self.is_adjacent = False  # the next line continues the last paragraph in MediaWiki's rendering
        self.follows_gap = False

    def add_heading(self, text: str, level: int) -> None:
        self.blocks.append(([text], level))
        self.open_lines, self.is_adjacent, self.follows_gap = [], False, False

    def add_gap(self, is_inline: bool) -> None:
        """Record dropped content. `is_inline` says that it may be part of a sentence on the preceding line."""
        if self.open_lines and self.open_lines[-1] != OMISSION:
            is_introduction = self.open_lines[-1].endswith(tuple(COLONS + COMMAS))
            if is_inline or is_introduction:
                self.open_lines.append(OMISSION)
            self.is_adjacent &= not is_introduction
        self.is_adjacent &= is_inline and bool(self.open_lines)
        self.follows_gap = True

    def add_text(self, text: str) -> None:
        continues_sentence = is_continuation(text)
        if self.is_adjacent and (self.open_lines or continues_sentence):
            lines = self.blocks[-1][0]
        else:
            self.blocks.append((lines := [], 0))
            if self.follows_gap and continues_sentence:
                self.add_gap(is_inline=True)
                lines.append(OMISSION)
        lines.append(text)
        self.open_lines = [] if is_terminated(text) else lines
        self.is_adjacent, self.follows_gap = True, False


def render_page(site: Site, title: str, wikitext: str, counts: Counter[str]) -> list[Block]:
    """Return the page's headings and paragraphs, and add what is left out to `counts`, by STATISTIC_NAMES."""
    wikitext = resolve_converter_markup(TemplateExpander(site, title).expand_page(wikitext), site.language)
    counts["footnotes"] += wikitext.count(FOOTNOTE)
    renderer, builder = InlineRenderer(site, counts), ParagraphBuilder()
    for kind, line, heading_level in classify_lines(wikitext, counts):
        if kind is not LineKind.TEXT:
            builder.is_adjacent = False
        if kind is LineKind.BLANK and not builder.blocks:  # the first paragraph does not continue an infobox
            builder.follows_gap = False
        if kind is LineKind.DROPPED:
            builder.add_gap(is_inline=False)
        if not line and not heading_level:
            continue
        text = renderer.render_line(line)
        if kind is LineKind.HEADING:
            builder.add_heading(text, heading_level)
            continue
        after_block = text.lstrip(f" {BLOCK_OMISSION}")
        if text.startswith(BLOCK_OMISSION) and WORD.search(after_block) and not is_continuation(after_block):
            counts["dropped_blocks"] += 1
            builder.add_gap(builder.is_adjacent)
            text = after_block
        if WORD.search(text) or (text and builder.is_adjacent and not ANY_OMISSION.search(text)):
            builder.add_text(text)
        elif ANY_OMISSION.search(text):
            counts["lines_with_markup" if RESIDUAL_MARKUP in text else "dropped_blocks"] += 1
            builder.add_gap(builder.is_adjacent or kind is LineKind.INDENTED)
        builder.is_adjacent &= kind is LineKind.TEXT
    blocks = [Block(remove_damaged_sentences(" ".join(lines), counts), level) for lines, level in builder.blocks]
    return [block for block in blocks if block.heading_level or WORD.search(block.text)]
