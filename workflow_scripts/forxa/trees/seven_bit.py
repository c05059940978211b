"""The 7-bit encoding of Gómez-Rodríguez, Roca and Vilares (2023), which has a bounded label set.

Bit 0: the word is to the right of its head.
Bit 1: the plane of its arc.
Bit 2: it is its head's outermost dependent on that side in that plane.
Bits 3 and 4: it has left dependents in plane 0, and in plane 1.
Bits 5 and 6: it has right dependents in plane 0, and in plane 1.
"""

from forxa.trees.planes import assign_planes
from forxa.trees.repair import LABEL_SEPARATOR, repair_tree

DIRECTION_BIT, PLANE_BIT, OUTERMOST_BIT, FIRST_DEPENDENT_BIT = range(4)


def encode_tree(heads: list[int], relations: list[str]) -> list[str]:
    planes = assign_planes(heads, include_root_arc=True)
    arcs = [(head, word > head, plane) for word, (head, plane) in enumerate(zip(heads, planes, strict=True), 1)]
    outermost_dependents: dict[tuple[int, bool, int], int] = {}
    for word, (head, is_right_arc, plane) in enumerate(arcs, 1):
        if is_right_arc or (head, is_right_arc, plane) not in outermost_dependents:
            outermost_dependents[head, is_right_arc, plane] = word
    labels = []
    for word, ((head, is_right_arc, plane), relation) in enumerate(zip(arcs, relations, strict=True), 1):
        bits = [is_right_arc, plane, outermost_dependents[head, is_right_arc, plane] == word]
        bits += [(word, side, side_plane) in outermost_dependents for side in (False, True) for side_plane in (0, 1)]
        labels.append("".join(str(int(bit)) for bit in bits) + LABEL_SEPARATOR + relation)
    return labels


def decode_labels(labels: list[str]) -> tuple[list[int], list[str]]:
    label_parts = [label.partition(LABEL_SEPARATOR) for label in labels]
    word_bits = [(word, [bit == "1" for bit in bits]) for word, (bits, _, _) in enumerate(label_parts, 1)]
    heads = [0] * len(labels)
    for is_right_arc in (True, False):
        head_stacks: list[list[int]] = [[0] if is_right_arc else [], []]  # by plane: heads with pending dependents
        for word, bits in word_bits if is_right_arc else reversed(word_bits):
            if bits[DIRECTION_BIT] == is_right_arc and (stack := head_stacks[bits[PLANE_BIT]]):
                heads[word - 1] = stack.pop() if bits[OUTERMOST_BIT] else stack[-1]
            for plane, stack in enumerate(head_stacks):
                if bits[FIRST_DEPENDENT_BIT + 2 * is_right_arc + plane]:
                    stack.append(word)
    return repair_tree(heads, [relation for _, _, relation in label_parts])
