"""The bracketing encoding of Strzyz, Vilares and Gómez-Rodríguez (2019), and its 2-planar variant (2020).

A plane has one stack per arc direction, so it cannot represent arcs that cross in the same direction.
"""

from bisect import bisect_right

from forxa.trees.planes import assign_planes
from forxa.trees.repair import LABEL_SEPARATOR, ROOT_RELATION, repair_tree

BRACKET_ORDER = "</\\>"
NO_BRACKETS = "."
PLANE_SEPARATOR = "*"  # precedes the brackets of the second plane


def encode_tree(heads: list[int], relations: list[str], two_planes: bool = False) -> list[str]:
    planes = assign_planes(heads, include_root_arc=False) if two_planes else [0] * len(heads)
    brackets: list[tuple[list[str], list[str]]] = [([], []) for _ in range(len(heads) + 1)]  # by word, then plane
    for word, (head, plane) in enumerate(zip(heads, planes, strict=True), 1):
        if head > word:
            brackets[word + 1][plane].append("<")
            brackets[head][plane].append("\\")
        elif 0 < head < word:
            brackets[head + 1][plane].append("/")
            brackets[word][plane].append(">")
    return [
        format_brackets(brackets_by_plane) + LABEL_SEPARATOR + relation
        for brackets_by_plane, relation in zip(brackets[1:], relations, strict=True)
    ]


def format_brackets(brackets_by_plane: tuple[list[str], list[str]]) -> str:
    plane_strings = ("".join(sorted(brackets, key=BRACKET_ORDER.index)) for brackets in brackets_by_plane)
    return PLANE_SEPARATOR.join(plane_strings).removesuffix(PLANE_SEPARATOR) or NO_BRACKETS


def decode_labels(labels: list[str]) -> tuple[list[int], list[str]]:
    heads = [0] * (len(labels) + 1)
    relations = []
    dependent_stacks: list[list[int]] = [[], []]  # by plane: words whose head is to their right
    head_stacks: list[list[int]] = [[], []]  # by plane: words with a dependent to their right
    for word, label in enumerate(labels, 1):
        brackets, _, relation = label.partition(LABEL_SEPARATOR)
        relations.append(relation)
        if word == 1:  # an opening bracket refers to the previous word, so the first word has no valid bracket
            continue
        plane = 0
        for bracket in brackets:
            if bracket == PLANE_SEPARATOR:
                plane = 1
            elif bracket == "<" and not heads[word - 1] and relations[word - 2] != ROOT_RELATION:
                dependent_stacks[plane].append(word - 1)
            elif bracket == "/":
                head_stacks[plane].append(word - 1)
            elif bracket == "\\" and dependent_stacks[plane]:
                heads[dependent_stacks[plane].pop()] = word
            elif bracket == ">" and head_stacks[plane]:
                heads[word] = head_stacks[plane].pop()
    # Predicted brackets may be unbalanced. Attach each unmatched dependent to the next word with a left dependent.
    left_arc_heads = [word for word, label in enumerate(labels, 1) if "\\" in label]
    for word in dependent_stacks[0] + dependent_stacks[1]:
        index = bisect_right(left_arc_heads, word)
        if index < len(left_arc_heads):
            heads[word] = left_arc_heads[index]
    return repair_tree(heads[1:], relations)
