"""The tree of template calls and parameters, built with a stack as MediaWiki's preprocessor does.

mwparserfromhell does not serve here: its time is quadratic in the number of unclosed braces, and it pairs HTML tags
across the branches of a parser function.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

# The first alternative skips a link that contains no brace, together with its pipes.
TOKEN = re.compile(r"\[\[[^][{}]*+\]\]|\{\{+|\}\}+|\[\[|\]\]|-\{(?!\{)|\}-|\||=")
OPENING_BRACES = re.compile(r"\{\{+")
Nodes: TypeAlias = "list[str | Call]"


class Part(NamedTuple):
    nodes: Nodes
    equals_index: int | None  # of the "=" in `nodes` that ends the name of a named argument


class Call(NamedTuple):
    is_parameter: bool  # {{{name|default}}}, as opposed to {{name|argument}}
    parts: list[Part]
    is_multiline: bool


@dataclass
class OpenCall:
    brace_count: int
    source_offset: int
    part_starts: list[int]  # indices into the list of nodes
    equals_indices: dict[int, int] = field(default_factory=dict)  # by part start
    bracket_depth: int = 0  # of links and converter markup, inside which "|" and "=" are text


def parse_braces(wikitext: str) -> Nodes:
    """Return text and calls in source order. Unmatched braces remain as text."""
    nodes: Nodes = []
    stack: list[OpenCall] = []
    position, last_newline = 0, -1
    while match := (TOKEN if stack else OPENING_BRACES).search(wikitext, position):
        token, start = match[0], match.start()
        if start > position:
            nodes.append(wikitext[position:start])
            last_newline = max(last_newline, wikitext.rfind("\n", position, start))
        position = match.end()
        if token[0] == "{":
            nodes += token  # one node per brace
            stack.append(OpenCall(len(token), start, [len(nodes)]))
        elif token.startswith("}}"):
            close_calls(nodes, stack, len(token), last_newline)
        else:
            call = stack[-1]
            if token == "|" and not call.bracket_depth:
                call.part_starts.append(len(nodes) + 1)
            elif token == "=" and not call.bracket_depth:
                call.equals_indices.setdefault(call.part_starts[-1], len(nodes) - call.part_starts[-1])
            elif token in ("[[", "-{"):
                call.bracket_depth += 1
            elif token in ("]]", "}-") and call.bracket_depth:
                call.bracket_depth -= 1
            nodes.append(token)
    nodes.append(wikitext[position:])
    return nodes


def close_calls(nodes: Nodes, stack: list[OpenCall], brace_count: int, last_newline: int) -> None:
    """Replace the trailing nodes by the calls that a run of `brace_count` closing braces completes."""
    while stack and brace_count >= 2:
        call = stack.pop()
        matched_count = min(call.brace_count, brace_count, 3)
        ends = [*(start - 1 for start in call.part_starts[1:]), len(nodes)]
        spans = zip(call.part_starts, ends, strict=True)
        parts = [Part(nodes[start:end], call.equals_indices.get(start)) for start, end in spans]
        del nodes[call.part_starts[0] - matched_count :]
        if call.brace_count - matched_count >= 2:
            stack.append(OpenCall(call.brace_count - matched_count, call.source_offset, [len(nodes)]))
        nodes.append(Call(matched_count == 3, parts, last_newline > call.source_offset))
        brace_count -= matched_count
    if brace_count:
        nodes.append("}" * brace_count)
