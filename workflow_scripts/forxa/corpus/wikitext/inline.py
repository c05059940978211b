"""Rendering of one line: links, HTML elements, emphasis and character references."""

import html
import re
import unicodedata
from collections import Counter
from html.entities import html5
from urllib.parse import unquote

import mwparserfromhell
from mwparserfromhell.definitions import URI_SCHEMES
from mwparserfromhell.nodes import ExternalLink, Node, Tag, Wikilink
from mwparserfromhell.wikicode import Wikicode

from forxa.corpus.wikitext.emphasis import remove_emphasis
from forxa.corpus.wikitext.extension_tags import TAG_NAMES
from forxa.corpus.wikitext.markers import (
    BARE_OMISSION,
    BLOCK_OMISSION,
    FOOTNOTE,
    OMISSION,
    RESIDUAL_MARKUP,
    SEPARATOR,
    escape_markup,
)
from forxa.corpus.wikitext.sentences import is_cased
from forxa.corpus.wikitext.site import Site
from forxa.corpus.wikitext.superscripts import render_script

# mwparserfromhell's time is proportional to a line's length times its number of unclosed constructs.
MAX_CONSTRUCTS_PER_LINE = 200
MAX_UNCLOSED_BRACKETS = 10
MAX_GLYPH_PIXELS = 40  # a smaller image inside a sentence stands for a word or a symbol

INLINE_TAGS = (
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins", "kbd"),
    *("mark", "nobr", "q", "rb", "rp", "rt", "rtc", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub"),
    *("sup", "time", "tt", "u", "var", "wbr"),
)
LITERAL_TAGS = ("code", "tt", "kbd", "samp")
HIDDEN_ATTRIBUTE = re.compile(r"display\s*:\s*none|\b(?:noprint|sortkey)\b", re.IGNORECASE)
# Most links have one of these two forms, and resolving them first spares mwparserfromhell most lines.
SIMPLE_LINK = re.compile(r"\[\[(?!//)([^][|:<>{}%]++)(?:\|([^][]++))?\]\]")
PREFIXED_LINK = re.compile(r"\[\[([^][|:]++):[^][|]++(?:\|([^][]*+))?\]\]")
# mwparserfromhell tries two parses of "[[" before a URL, which is exponential under nesting. The first "[" is text.
BRACKET_BEFORE_EXTERNAL_LINK = re.compile(rf"\[(?=\[(?://|(?:{'|'.join(URI_SCHEMES)}):))", re.IGNORECASE)
LINE_BREAK = re.compile(r"</?br\b[^<>]*>", re.IGNORECASE)
UNPAIRED_TAG = re.compile(rf"</?(?:{'|'.join(INLINE_TAGS)})(?:\s++[^<>=]*+=[^<>]*+)?\s*/?>", re.IGNORECASE)
UNRESOLVED_MARKUP = re.compile(
    rf"\[\[|\]\]|\|\||\[(?:https?:|ftp:)?//|</?(?:{'|'.join(TAG_NAMES)}|su[bp])\b|<[a-z]++\s++[\w-]++\s*=",
    re.IGNORECASE,
)
UNRESOLVED_BRACES = re.compile(r"\{\{+|\}\}+|\{\||\|\}")
FILE_EXTENSION = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|webp|xcf|pdf|djvu|og[gav]|webm|mp3|wav|flac|midi?)$", re.I)
IMAGE_SIZE = re.compile(r"(?:^|\|)\s*+(?:[0-9]*x)?([0-9]{1,4}) ?px\s*(?:\||$)")
SWITCH = re.compile(r"(?:__|\uff3f\uff3f)([^\W_](?:[^\W_]|[\u0300-\u0dff\u200c-]|_(?!_)){0,60}+)(?:__|\uff3f\uff3f)")
CASE_INSENSITIVE_SWITCHES = ("toc", "notoc", "forcetoc", "noeditsection", "nogallery")
CHARACTER_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|([A-Za-z0-9]{1,32}));")
SOFT_HYPHEN, BYTE_ORDER_MARK, OBJECT_REPLACEMENT = "\u00ad", "\ufeff", "\ufffc"
FOOTNOTE_RUN = re.compile(f"{FOOTNOTE}[ {FOOTNOTE}]*")


def decode_reference(match: re.Match[str]) -> str:
    return html5.get(f"{match[1]};", match[0]) if match[1] else html.unescape(match[0])


def render_switch(match: re.Match[str]) -> str:
    """Remove a behaviour switch, in any language. Keep what resembles an identifier, such as __init__."""
    name = match[1]
    is_switch = name == name.upper() or name.lower() in CASE_INSENSITIVE_SWITCHES or not name.isascii() or "_" in name
    return "" if is_switch or len(match[0]) == len(match.string) else match[0]


def render_footnotes(match: re.Match[str]) -> str:
    """Return the space, if any, that separates the text on the two sides of a run of footnote marks."""
    previous, following = match.string[match.start() - 1], match.string[match.end() : match.end() + 1]
    if not match.start() or (following in (",", ".", ")", ";", ":") and match[0].endswith(FOOTNOTE)):
        return ""
    is_word_boundary = (is_cased(following) or following.isdigit()) and (is_cased(previous) or previous.isascii())
    return " " if " " in match[0] or (is_word_boundary and previous not in "('\"-/[") else ""


class InlineRenderer:
    def __init__(self, site: Site, counts: Counter[str]) -> None:
        self.site, self.counts = site, counts

    def render_line(self, line: str) -> str:
        """Return the visible text of `line` in NFC, with a marker wherever something cannot be rendered."""
        if "[[" in line:
            line = SIMPLE_LINK.sub(lambda link: SEPARATOR + (link[2] or link[1]).strip() + SEPARATOR, line)
            line = PREFIXED_LINK.sub(self.remove_hidden_link, line)
        if "{" in line or "}" in line:
            line = UNRESOLVED_BRACES.sub(RESIDUAL_MARKUP, line)
        if "[" in line or "<" in line or "]]" in line or "||" in line:
            line = self.render_markup(LINE_BREAK.sub(" ", line))
        if "__" in line or "\uff3f" in line:
            line = SWITCH.sub(render_switch, line)
        line = remove_emphasis(line)
        if "&" in line:
            line = CHARACTER_REFERENCE.sub(decode_reference, line)
        line = line.replace(SEPARATOR, "").replace(SOFT_HYPHEN, "").replace(BYTE_ORDER_MARK, "")
        line = " ".join(line.replace(OBJECT_REPLACEMENT, OMISSION).split())
        if FOOTNOTE in line:
            line = FOOTNOTE_RUN.sub(render_footnotes, line.replace(f" {FOOTNOTE}", f"{FOOTNOTE} {FOOTNOTE}")).strip()
        return unicodedata.normalize("NFC", line)

    def remove_hidden_link(self, link: re.Match[str]) -> str:
        namespace = self.site.get_namespace(link[1])
        if namespace == "File":
            return self.render_image(link[2] or "")
        return SEPARATOR if namespace == "Category" else link[0]

    def render_image(self, options: str) -> str:
        self.counts["images"] += 1
        size = IMAGE_SIZE.search(options)
        return OMISSION if size and int(size[1]) <= MAX_GLYPH_PIXELS else SEPARATOR

    def render_markup(self, line: str) -> str:
        bracket_count = line.count("[")
        construct_count = bracket_count + line.count("<") - line.count("</")
        if construct_count > MAX_CONSTRUCTS_PER_LINE or bracket_count - line.count("]") > MAX_UNCLOSED_BRACKETS:
            return RESIDUAL_MARKUP
        line = BRACKET_BEFORE_EXTERNAL_LINK.sub(escape_markup("["), line)
        # The leading SEPARATOR disables block markup.
        nodes = mwparserfromhell.parse(SEPARATOR + line, skip_style_tags=True).nodes
        fragments = [self.render_node(node) for node in nodes]
        # A link with an unknown prefix after the last text of a line may be a category, so it is not made text.
        for index in reversed(range(len(nodes))):
            if self.has_unknown_prefix(nodes[index]) and fragments[index].strip(SEPARATOR):
                fragments[index] = OMISSION
            elif fragments[index].strip(f" \t{SEPARATOR}{FOOTNOTE}"):
                break
        text = "".join(fragments)
        return UNRESOLVED_MARKUP.sub(RESIDUAL_MARKUP, UNPAIRED_TAG.sub(self.render_unpaired_tag, text))

    @staticmethod
    def render_unpaired_tag(tag: re.Match[str]) -> str:
        return RESIDUAL_MARKUP if tag[0].lower().startswith(("<sup", "<sub")) else SEPARATOR

    def has_unknown_prefix(self, node: Node) -> bool:
        if not isinstance(node, Wikilink):
            return False
        prefix, colon, _ = str(node.title).strip().partition(":")
        return bool(prefix and colon) and not self.site.get_namespace(prefix)

    def render_nodes(self, wikicode: Wikicode | None) -> str:
        return "".join(map(self.render_node, wikicode.nodes)) if wikicode is not None else ""

    def render_node(self, node: Node) -> str:
        if isinstance(node, Wikilink):
            return SEPARATOR + self.render_link(node) + SEPARATOR
        if isinstance(node, ExternalLink) and node.brackets:  # with no label, a reader sees a number in brackets
            return SEPARATOR + (self.render_nodes(node.title).strip() or BARE_OMISSION) + SEPARATOR
        if isinstance(node, Tag) and not node.wiki_markup:
            return SEPARATOR + self.render_element(node) + SEPARATOR
        return str(node)

    def render_link(self, link: Wikilink) -> str:
        title = unquote(str(link.title)).strip()
        prefix, colon, _ = title.partition(":")
        namespace = self.site.get_namespace(prefix) if colon else None
        if namespace == "File":
            return self.render_image(str(link.text or ""))
        if prefix and colon and not namespace and FILE_EXTENSION.search(title):
            return BLOCK_OMISSION  # an image under an unknown alias, or a link to a file on another wiki
        if namespace == "Category":
            return ""
        label = self.render_nodes(link.text).strip()
        if colon and not label and prefix.strip() in self.site.language_codes:
            return OMISSION  # an interlanguage link, which is invisible even if a word was intended
        return label or escape_markup(title.removeprefix(":"))

    def render_element(self, element: Tag) -> str:
        name = str(element.tag).lower()
        if name not in INLINE_TAGS:  # MediaWiki shows an unknown tag as text
            return OMISSION
        attributes = " ".join(map(str, element.attributes))
        if HIDDEN_ATTRIBUTE.search(attributes) or name in ("rt", "rp", "rtc"):
            return ""
        text = self.render_nodes(element.contents)
        if name in ("sup", "sub"):
            content = CHARACTER_REFERENCE.sub(decode_reference, text.replace(SEPARATOR, ""))
            is_footnote = "reference" in attributes or content.replace("''", "").lstrip().startswith("[")
            return FOOTNOTE if is_footnote else render_script(name, content)
        if name in LITERAL_TAGS:
            return text.replace("_", escape_markup("_"))
        return f"“{text}”" if name == "q" else text
