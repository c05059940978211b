"""Partitions a tree's arcs into two planes, so that no two arcs of a plane cross in the same direction."""

from bisect import bisect_left, bisect_right, insort


def build_crossing_graph(heads: list[int], include_root_arc: bool) -> dict[int, list[int]]:
    """Map each word to the words whose arcs cross its arc in the same direction. Keys are ordered by left endpoint."""
    arcs = [(min(word, head), max(word, head), word) for word, head in enumerate(heads, 1) if head or include_root_arc]
    graph: dict[int, list[int]] = {}
    visited_arcs: dict[bool, list[tuple[int, int]]] = {False: [], True: []}  # by direction: (right endpoint, word)
    for left, right, word in sorted(arcs, key=lambda arc: (arc[0], -arc[1])):
        earlier_arcs = visited_arcs[word == right]
        # An earlier arc crosses this one if its right endpoint is strictly between `left` and `right`.
        start, stop = bisect_right(earlier_arcs, (left, len(heads))), bisect_left(earlier_arcs, (right, 0))
        graph[word] = [neighbor for _, neighbor in earlier_arcs[start:stop]]
        for neighbor in graph[word]:
            graph[neighbor].append(word)
        insort(earlier_arcs, (right, word))
    return graph


def assign_planes(heads: list[int], include_root_arc: bool) -> list[int]:
    """Return the plane of each word's arc: a 2-coloring of the crossing graph if one exists, preferring plane 0."""
    graph = build_crossing_graph(heads, include_root_arc)
    plane_by_word: dict[int, int] = {}
    for start_word in graph:
        stack = [(start_word, 0)]
        while stack:
            word, plane = stack.pop()
            if word not in plane_by_word:
                plane_by_word[word] = plane
                stack += [(neighbor, 1 - plane) for neighbor in graph[word]]
    return [plane_by_word.get(word, 0) for word in range(1, len(heads) + 1)]
