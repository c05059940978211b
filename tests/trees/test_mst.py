from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from forxa.trees.mst import decode_mst
from support import is_tree

TREES_BY_SIZE = {size: np.array([*filter(is_tree, product(range(size + 1), repeat=size))]) for size in range(1, 7)}


@given(st.integers(1, 6), st.integers(0, 10**6), st.sampled_from([1, 3, 1000]))
def test_decode_mst_matches_exhaustive_search_of_single_root_trees(word_count, seed, score_limit):
    scores = np.random.default_rng(seed).integers(score_limit, size=(word_count, word_count + 1)).astype(np.float32)
    heads, word_indices = decode_mst(scores), np.arange(word_count)
    assert is_tree(heads)
    assert scores[word_indices, heads].sum() == scores[word_indices, TREES_BY_SIZE[word_count]].sum(1).max()


def test_deeply_nested_cycles_do_not_exceed_recursion_limit():
    positions = np.arange(1501.0)
    assert is_tree(decode_mst(-np.maximum(positions, positions[1:, None])))
