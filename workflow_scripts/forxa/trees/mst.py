"""The maximum spanning tree with a single root: Chu-Liu/Edmonds, in quadratic time and without recursion.

A node is a word or a contracted cycle.
"""

import numpy as np
from numpy.typing import NDArray

# Indexed by head: the score of the best arc into a node, and the word at which that arc enters the node.
IncomingArcs = tuple[NDArray[np.float64], NDArray[np.int32]]
ROOT_MARGIN_FRACTION = 0.01  # any value in (0, 1) gives the same tree


def decode_mst(scores: NDArray[np.floating]) -> list[int]:
    """Return each word's head. `scores[word - 1, head]` must be finite; words count from 1, and head 0 is the root."""
    size = scores.shape[1]
    arc_scores = np.vstack([np.zeros(size), scores])  # [word, head]
    max_penalty = size * np.ptp(arc_scores) + 1  # exceeds the score difference of any two trees
    np.fill_diagonal(arc_scores, -np.inf)
    if size == 2:
        return [0]
    # Under any penalty on root arcs, a best tree that has one root arc is the best such tree. `max_penalty` guarantees
    # one, but contracts every word, so first try a penalty that leaves the root as the best head of a single word.
    *_, second_margin, best_margin = np.sort(arc_scores[1:, 0] - arc_scores[1:, 1:].max(1))
    arc_scores[:, 0] -= (penalty := best_margin - ROOT_MARGIN_FRACTION * (best_margin - second_margin))
    heads = arc_scores[1:].argmax(1).tolist()
    if has_cycle(heads):
        heads = decode_arborescence(arc_scores)
    if heads.count(0) == 1:
        return heads
    arc_scores[:, 0] -= max_penalty - penalty
    return decode_arborescence(arc_scores)


def has_cycle(heads: list[int]) -> bool:
    ancestors = [0, *heads]
    for _ in range(len(heads).bit_length()):  # each round doubles the distance to the ancestor
        ancestors = [ancestors[ancestor] for ancestor in ancestors]
    return any(ancestors)


def decode_arborescence(arc_scores: NDArray[np.float64]) -> list[int]:
    """Return the heads of the best tree with any number of root arcs. `arc_scores` is indexed by [word, head]."""
    size = len(arc_scores)
    # Contraction: follow best incoming arcs until the path reaches a node that is connected to the root.
    node_by_word = np.arange(size)
    entry_matrix = np.broadcast_to(node_by_word.astype(np.int32)[:, None], (size, size))
    incoming_arcs = dict(enumerate(zip(arc_scores, entry_matrix, strict=True)))
    enclosing_cycle: dict[int, int] = {}
    selected_arcs: dict[int, tuple[int, int]] = {}  # (word, head) by node
    connected_nodes = {0}
    node_count = size
    for start_word in range(1, size):
        path: list[int] = []
        node = int(node_by_word[start_word])
        while node not in connected_nodes:
            if node in selected_arcs:  # `node` is already on the path, which closes a cycle
                cycle = [path.pop()]
                while cycle[-1] != node:
                    cycle.append(path.pop())
                node = node_count
                node_count += 1
                is_member = np.zeros(node_count, np.bool_)
                is_member[cycle] = True
                cycle_mask = is_member[node_by_word]
                incoming_arcs[node] = merge_incoming_arcs([incoming_arcs.pop(member) for member in cycle], cycle_mask)
                node_by_word[cycle_mask] = node
                enclosing_cycle.update((member, node) for member in cycle)
            head_scores, entry_words = incoming_arcs[node]
            head = int(head_scores.argmax())
            selected_arcs[node] = int(entry_words[head]), head
            path.append(node)
            node = int(node_by_word[head])
        connected_nodes.update(path)

    # Expansion, outermost node first: a node's arc supersedes those of the nested nodes that contain its entry word.
    heads = [0] * size
    superseded_nodes = set()
    for node in range(node_count - 1, 0, -1):
        if node not in superseded_nodes:
            inner_node, head = selected_arcs[node]
            heads[inner_node] = head
            while inner_node != node:
                superseded_nodes.add(inner_node)
                inner_node = enclosing_cycle[inner_node]
    return heads[1:]


def merge_incoming_arcs(member_arcs: list[IncomingArcs], cycle_mask: NDArray[np.bool_]) -> IncomingArcs:
    """Return a contracted cycle's arcs. An arc into a member is scored relative to the best arc, which it replaces."""
    best_scores, best_words = member_arcs[0]
    best_scores = best_scores - best_scores[best_scores.argmax()]
    for scores, words in member_arcs[1:]:
        scores = scores - scores[scores.argmax()]
        best_scores, best_words = np.maximum(scores, best_scores), np.where(scores > best_scores, words, best_words)
    best_scores[cycle_mask] = -np.inf
    return best_scores, best_words
