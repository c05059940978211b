import random
from collections import Counter

from forxa.report.error_sections import MAX_HEAT_MAP_LABELS, build_heat_map


def test_heat_map_has_gold_rows_and_unshaded_diagonal():
    heat_map = build_heat_map(Counter({("a", "a"): 90, ("a", "b"): 4, ("b", "a"): 1}))
    assert heat_map.labels == ["a", "b"]
    assert [[cell[:2] for cell in row] for row in heat_map.rows] == [[(90, 0), (4, 1)], [(1, 0.5), (0, 0)]]


def test_heat_map_of_many_labels_counts_every_error_once():
    rng = random.Random(1)
    pairs = [(str(rng.randrange(40)), str(rng.randrange(40))) for _ in range(2000)]
    heat_map = build_heat_map(Counter(pairs))
    assert len(heat_map.rows) == MAX_HEAT_MAP_LABELS + 1
    displayed_count = sum(cell.item_count for row in heat_map.rows for cell in row if not cell.is_diagonal)
    assert displayed_count == heat_map.error_count == sum(gold != predicted for gold, predicted in pairs)
