from itertools import combinations, product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from forxa.trees.bracket import decode_labels, encode_tree
from forxa.trees.encodings import ENCODINGS
from support import is_tree, require_treegal, run_forxa


def make_relations(heads):
    return ["nmod:poss" if head else "root" for head in heads]


@st.composite
def draw_tree(draw):
    words = draw(st.permutations(range(1, draw(st.integers(1, 8)) + 1)))
    head_by_word = {word: draw(st.sampled_from(words[:index])) if index else 0 for index, word in enumerate(words)}
    return [head_by_word[word] for word in sorted(words)]


def list_arcs(heads, include_root_arc):
    """Return the sorted (left endpoint, right endpoint, is right arc) triples."""
    return sorted(
        (min(word, head), max(word, head), head < word)
        for word, head in enumerate(heads, 1)
        if head or include_root_arc
    )


def find_crossings(arcs):
    """Return the index pairs of the sorted `arcs` that cross in the same direction."""
    return [(i, j) for (i, a), (j, b) in combinations(enumerate(arcs), 2) if a[2] == b[2] and a[0] < b[0] < a[1] < b[1]]


def is_two_planar(heads, include_root_arc):
    arcs = list_arcs(heads, include_root_arc)
    crossings = find_crossings(arcs)
    return any(all(planes[i] != planes[j] for i, j in crossings) for planes in product((0, 1), repeat=len(arcs)))


@pytest.mark.parametrize(
    ("heads", "expected_brackets", "decoded_heads"),
    [
        ([0], ".", None),
        ([2, 0, 4, 2], r". <\ / <\>", None),
        ([3, 0, 2, 2], r". < //\> >", None),
        ([2, 0, 2, 1], ". </\\ /> >", None),
        ([3, 4, 0, 3], r". < <\ /\>", [4, 3, 0, 3]),
        ([0, 1, 1, 2], ". //> /> >", [0, 1, 2, 1]),
    ],
)
def test_bracket_encoding_of_known_trees(heads, expected_brackets, decoded_heads):
    labels = encode_tree(heads, make_relations(heads))
    assert [label.split("@")[0] for label in labels] == expected_brackets.split()
    assert decode_labels(labels) == (decoded_heads or heads, make_relations(heads))


@given(draw_tree())
def test_bracket_round_trip_is_lossless_iff_no_same_direction_crossing(heads):
    decoded_heads, _ = decode_labels(encode_tree(heads, make_relations(heads)))
    assert (decoded_heads == heads) == (not find_crossings(list_arcs(heads, include_root_arc=False)))


@pytest.mark.parametrize("encoding_name", ["2planar", "7bit"])
@given(heads=draw_tree())
@example(heads=[4, 5, 6, 7, 7, 7, 0])  # three mutually crossing arcs
@example(heads=[0, 1, 1, 2, 3, 4, 5])  # a chain of crossings
def test_two_plane_round_trip_is_lossless_iff_tree_is_two_planar(encoding_name, heads):
    encoding, tree = ENCODINGS[encoding_name], (heads, make_relations(heads))
    is_lossless = encoding.decode(encoding.encode(*tree)) == tree
    assert is_lossless == is_two_planar(heads, include_root_arc=encoding_name == "7bit")


@pytest.mark.parametrize(
    ("encoding_name", "head_codes"),
    [("2planar", st.text("</\\>.*", max_size=5)), ("7bit", st.text("01", min_size=7, max_size=7))],
)
@given(data=st.data())
def test_arbitrary_labels_decode_to_single_rooted_tree(encoding_name, head_codes, data):
    labels = data.draw(st.lists(st.tuples(head_codes, st.sampled_from(["root", "obj"])), min_size=1, max_size=12))
    heads, relations = ENCODINGS[encoding_name].decode(["@".join(label) for label in labels])
    assert is_tree(heads)
    assert [relation == "root" for relation in relations] == [head == 0 for head in heads]


def test_bracket_upper_bound_on_treegal(tmp_path, forxa_json):
    gold_path, decoded_path = require_treegal("test"), tmp_path / "decoded.conllu"
    scores = forxa_json("trees", gold_path, "--encoding", "bracket", "--out", decoded_path)
    assert (scores["changed_sentences"], scores["sentences"]) == (24, 400)
    assert forxa_json("score", gold_path, decoded_path)["las"] == scores["las"]


def test_missing_closing_bracket_is_repaired_locally():
    labels = [".@root", "/@case", "<@det", r"<\>@obl"]  # the last label lacks a second backslash
    assert decode_labels(labels)[0] == [0, 4, 4, 1]


@pytest.mark.slow
@pytest.mark.parametrize("encoding_name", ["2planar", "7bit"])
def test_parser_learns_two_plane_encoding(encoding_name, encoder, generated, tmp_path, forxa_json):
    train_path, test_path = generated / "large-train.conllu", generated / "large-test.conllu"
    model_directory, predicted_path = tmp_path / "parser", tmp_path / "predicted.conllu"
    task = f"parse-{encoding_name}"
    run_forxa("finetune", "--encoder", encoder, "--task", task, "--train", train_path, "--out", model_directory)
    run_forxa("tag", model_directory, test_path, "--blank", "--out", predicted_path)
    assert forxa_json("trees", test_path, "--encoding", encoding_name)["las"] == 100
    assert forxa_json("score", test_path, predicted_path)["las"] > 70
