"""Expansion of templates and parser functions. What needs Lua, the clock or another page becomes an omission marker."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from forxa.corpus.wikitext.braces import Call, Nodes, Part, parse_braces
from forxa.corpus.wikitext.common_templates import find_common_template
from forxa.corpus.wikitext.expressions import evaluate_expression
from forxa.corpus.wikitext.extension_tags import TAG_NAMES, render_extension_tag, resolve_extension_tags
from forxa.corpus.wikitext.markers import ANY_OMISSION, BARE_OMISSION, BLOCK_OMISSION, OMISSION, escape_markup
from forxa.corpus.wikitext.site import CANONICAL_NAME_BY_KEY, Site

MAX_DEPTH = 80  # of nested expansions; each takes up to five Python frames
# Work is measured in output characters, plus NODE_COST per node, so the limits give the same text on any machine.
NODE_COST = 20
MAX_CALL_COST = 1_000_000
MAX_PAGE_COST, MAX_PAGE_COST_PER_CHARACTER = 4_000_000, 100
MAX_PADDED_LENGTH = 500
PARSE_CACHE_SIZE = 4096

SUBSTITUTION_PREFIX = re.compile(r"^(?:safe)?subst:\s*", re.IGNORECASE)
INVALID_TITLE_CHARACTER = re.compile(r"[][{}<>\n]")
# MediaWiki's variables that depend on the clock or on the state of the wiki.
DYNAMIC_VARIABLE = re.compile(r"(?:CURRENT|LOCAL|REVISION|NUMBEROF|SITE|SERVER)[A-Z0-9]*")
BOX_START = re.compile(r"\s*(?:<div\b|:)", re.IGNORECASE)  # of a banner, a navigation box or a hatnote
BLOCK_STARTS = ("{|", "*", ";")
NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)")
EXPRESSION_ERROR = f'<strong class="error">{OMISSION}</strong>'
CONSTANT_VARIABLES = {"!": "|", "=": "=", "NAMESPACE": "", "NAMESPACENUMBER": "0"}
TITLE_VARIABLES = ("PAGENAME", "FULLPAGENAME", "BASEPAGENAME", "SUBPAGENAME", "ROOTPAGENAME")
STRING_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "formatnum": str,  # digit grouping depends on the language, so the number stays as it is written
    "lc": str.lower,
    "uc": str.upper,
    "lcfirst": lambda text: text[:1].lower() + text[1:],
    "ucfirst": lambda text: text[:1].upper() + text[1:],
    "ns": lambda key: {"0": "", **CANONICAL_NAME_BY_KEY}.get(key, OMISSION),
    **dict.fromkeys(["defaultsort", "displaytitle"], lambda _: ""),
}


class ExpansionLimitError(Exception):
    """A call exceeded MAX_DEPTH or its cost limit, as a template loop or an exponential expansion does."""


@dataclass
class Frame:
    """The arguments of a template call. Each is expanded in `parent` when it is first used."""

    parent: "Frame | None" = None
    arguments: dict[str, tuple[Nodes, bool]] = field(default_factory=dict)  # (value, whether it is named)
    values: dict[str, str] = field(default_factory=dict)


@lru_cache(PARSE_CACHE_SIZE)
def parse_definition(wikitext: str) -> Nodes:
    return parse_braces(resolve_extension_tags(wikitext, is_transcluded=True))


def is_equal(left: str, right: str) -> bool:
    """Compare as #ifeq and #switch do: numerically if both are numbers."""
    if NUMBER.fullmatch(left) and NUMBER.fullmatch(right):
        return float(left) == float(right)
    return html.unescape(left) == html.unescape(right)


class TemplateExpander:
    """Expands the calls of one page."""

    def __init__(self, site: Site, title: str) -> None:
        self.site = site
        self.variables = CONSTANT_VARIABLES | dict.fromkeys(TITLE_VARIABLES, escape_markup(title))
        self.depth = self.cost = self.cost_limit = 0

    def expand_page(self, wikitext: str) -> str:
        page_cost_limit = MAX_PAGE_COST + MAX_PAGE_COST_PER_CHARACTER * len(wikitext)
        fragments = []
        for node in parse_braces(resolve_extension_tags(wikitext)):
            if isinstance(node, str):
                fragments.append(node)
                continue
            self.depth, self.cost_limit = 0, min(self.cost + MAX_CALL_COST, page_cost_limit)
            try:
                text = self.expand_nodes([node], Frame())
            except ExpansionLimitError:
                text = OMISSION
            if BOX_START.match(text) and len(text.strip()) > 1:
                text = BLOCK_OMISSION
            fragments.append(BLOCK_OMISSION if node.is_multiline and text in (OMISSION, BARE_OMISSION) else text)
        return "".join(fragments)

    def add_cost(self, cost: int) -> None:
        self.cost += cost
        if self.cost > self.cost_limit or self.depth > MAX_DEPTH:
            raise ExpansionLimitError

    def expand_nodes(self, nodes: Nodes, frame: Frame) -> str:
        self.depth += 1
        self.add_cost(NODE_COST * (len(nodes) + 1))
        fragments = []
        for node in nodes:
            if isinstance(node, Call):
                node = self.expand_parameter(node, frame) if node.is_parameter else self.expand_call(node, frame)
            self.add_cost(len(node))
            fragments.append(node)
        self.depth -= 1
        return "".join(fragments)

    def expand_part(self, parts: list[Part], index: int, frame: Frame) -> str:
        return self.expand_nodes(parts[index].nodes, frame).strip() if index < len(parts) else ""

    def expand_parameter(self, call: Call, frame: Frame) -> str:
        name = self.expand_part(call.parts, 0, frame)
        if frame.parent and name in frame.arguments:
            if name not in frame.values:
                nodes, is_named = frame.arguments[name]
                value = self.expand_nodes(nodes, frame.parent)
                frame.values[name] = value.strip() if is_named else value
            return frame.values[name]
        if ANY_OMISSION.search(name):
            return OMISSION
        return self.expand_nodes(call.parts[1].nodes, frame) if call.parts[1:] else "{{{" + name + "}}}"

    def expand_call(self, call: Call, frame: Frame) -> str:
        title = SUBSTITUTION_PREFIX.sub("", self.expand_part(call.parts, 0, frame))
        if title in self.variables:
            return self.variables[title]
        function, colon, argument = title.partition(":")
        function = function.lower()
        if colon and (function.startswith("#") or function in (*STRING_FUNCTIONS, "padleft", "padright")):
            return self.call_function(function, argument.strip(), call.parts[1:], frame)
        if ANY_OMISSION.search(title) or DYNAMIC_VARIABLE.fullmatch(title):
            return OMISSION
        if INVALID_TITLE_CHARACTER.search(title):  # not a call, so a reader sees the braces and all between them
            return "{{" + "|".join([title, *(self.expand_nodes(part.nodes, frame) for part in call.parts[1:])]) + "}}"
        return self.expand_template(self.site.normalize_template_name(title), call.parts[1:], frame)

    def expand_template(self, name: str, parts: list[Part], frame: Frame) -> str:
        self.add_cost(NODE_COST * len(parts))
        target_name = self.site.template_redirects.get(name, name)
        definitions = [self.site.templates.get(target_name), *map(find_common_template, {name: 0, target_name: 0})]
        has_text_argument = ":" in name or any(part.equals_index is None for part in parts)
        text = OMISSION if has_text_argument else BARE_OMISSION
        template_frame = None
        for definition in (definition for definition in definitions if definition is not None):
            template_frame = template_frame or self.build_frame(parts, frame)
            text = self.expand_nodes(parse_definition(definition), template_frame)
            if not ANY_OMISSION.search(text):
                break
        return "\n" + text if text.startswith(BLOCK_STARTS) and len(text) > 1 else text

    def build_frame(self, parts: list[Part], parent: Frame) -> Frame:
        frame, positional_count = Frame(parent), 0
        for nodes, equals_index in parts:
            if equals_index is None:
                positional_count += 1
                frame.arguments[str(positional_count)] = (nodes, False)
            else:
                self.add_cost(len(nodes))
                name = self.expand_nodes(nodes[:equals_index], parent).strip()
                frame.arguments[name] = (nodes[equals_index + 1 :], True)
        return frame

    def call_function(self, function: str, argument: str, parts: list[Part], frame: Frame) -> str:
        def expand_operand(index: int) -> str:
            return self.expand_part(parts, index, frame)

        if function in STRING_FUNCTIONS:
            return STRING_FUNCTIONS[function](argument)
        if function == "#iferror" and 'class="error"' in argument:
            return expand_operand(0)
        if ANY_OMISSION.search(argument) and not (function == "#if" and ANY_OMISSION.sub("", argument).strip()):
            return OMISSION
        match function:
            case "#if":
                return expand_operand(0 if argument else 1)
            case "#iferror":
                return expand_operand(1) if parts[1:] else argument
            case "#ifeq":
                other = expand_operand(0)
                return OMISSION if ANY_OMISSION.search(other) else expand_operand(1 if is_equal(argument, other) else 2)
            case "#expr" | "#ifexpr":
                if (value := evaluate_expression(argument)) is None:
                    return EXPRESSION_ERROR
                return value if function == "#expr" else expand_operand(1 if value in ("", "0") else 0)
            case "#switch":
                return self.select_case(argument, parts, frame)
            case "#tag" if (tag := argument.lower()) in TAG_NAMES:
                return render_extension_tag(tag, "", expand_operand(0))
            case "#tag":
                return f"<{argument}>{expand_operand(0)}</{argument}>"
            case "padleft" | "padright" if re.fullmatch("[0-9]{1,9}", length := expand_operand(0)):
                padding_length = max(min(int(length), MAX_PADDED_LENGTH) - len(argument), 0)
                pattern = expand_operand(1)[:padding_length] if parts[1:] else "0"
                padding = (pattern * padding_length)[:padding_length]
                return padding + argument if function == "padleft" else argument + padding
        return OMISSION

    def select_case(self, value: str, parts: list[Part], frame: Frame) -> str:
        is_matched = is_default = False
        default_nodes: Nodes = []
        for nodes, equals_index in parts:
            self.add_cost(len(value) + len(nodes))
            case = self.expand_nodes(nodes[:equals_index], frame).strip()
            if ANY_OMISSION.search(case) and equals_index is not None:
                return OMISSION
            is_matched, is_default = is_matched or is_equal(value, case), is_default or case == "#default"
            if equals_index is not None and is_matched:
                return self.expand_nodes(nodes[equals_index + 1 :], frame).strip()
            if equals_index is not None and is_default:
                default_nodes, is_default = nodes[equals_index + 1 :], False
        if parts and parts[-1].equals_index is None:
            return case
        return self.expand_nodes(default_nodes, frame).strip()
