import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities
from seqeval.scheme import BILOU, IOB2, IOBES, Tokens

from forxa.formats.entities import detect_scheme, extract_spans, is_well_formed, split_entity_label
from support import make_columns, write_file

# By scheme, the same gold and predicted entities.
EXAMPLES = {
    "IOB1": ("I-PER I-PER I-PER O I-LOC", "I-PER I-PER I-PER O O"),
    "IOB2": ("B-PER I-PER I-PER O B-LOC", "B-PER I-PER I-PER O O"),
    "IOBES": ("B-PER I-PER E-PER O S-LOC", "B-PER I-PER E-PER O O"),
    "BILOU": ("B-PER I-PER L-PER O U-LOC", "B-PER I-PER L-PER O O"),
    "BMES": ("B-PER M-PER E-PER O S-LOC", "B-PER M-PER E-PER O O"),
}


def draw_labels(data, prefixes):
    labels = ["O", *(f"{prefix}-{entity_type}" for prefix in prefixes for entity_type in ("A", "B-C"))]
    return data.draw(st.lists(st.sampled_from(labels), max_size=8))


@given(st.data())
def test_spans_match_seqeval_in_the_conll_convention(data):
    labels = draw_labels(data, "BIES")
    assert extract_spans(labels) == get_entities(labels)


@given(st.sampled_from([(IOB2, "BI"), (IOBES, "BIES"), (BILOU, "BILU")]), st.data())
def test_well_formed_spans_match_strict_seqeval(scheme_and_prefixes, data):
    scheme, prefixes = scheme_and_prefixes
    labels = draw_labels(data, prefixes)
    expected = [(entity.tag, entity.start, entity.end - 1) for entity in Tokens(labels, scheme).entities]
    assert [span for span in extract_spans(labels) if is_well_formed(span, labels, scheme.__name__)] == expected


@pytest.mark.parametrize("scheme", EXAMPLES)
def test_every_scheme_gives_the_same_scores_and_errors(tmp_path, forxa_json, scheme):
    gold, predicted = EXAMPLES[scheme]
    paths = write_file(tmp_path / "gold", make_columns(gold)), write_file(tmp_path / "pred", make_columns(predicted))
    scores = forxa_json("score", *paths)
    assert detect_scheme([gold.split()]) == scheme
    assert [scores[name] for name in ("precision", "recall", "strict_precision", "strict_recall")] == [100, 50, 100, 50]
    table = forxa_json("errors", *paths)["Entities by type and capitalisation"]
    assert [(row["type"], row["right"], row["missed"]) for row in table] == [("LOC", 0, 1), ("PER", 1, 0)]


@pytest.mark.parametrize(
    ("label", "label_set", "expected"),
    [
        ("O", "OBI", "O O O"),
        ("B-X", "OBI", "B-X I-X I-X"),
        ("I-X", "OBI", "I-X I-X I-X"),
        ("S-X", "OBIES", "B-X I-X E-X"),
        ("L-X", "OBILU", "I-X I-X L-X"),
        ("U-X", "OBILU", "B-X I-X L-X"),
        ("S-X", "OBMES", "B-X M-X E-X"),
    ],
)
def test_split_entity_label_follows_the_scheme(label, label_set, expected):
    assert split_entity_label(label, 3, label_set) == expected.split()
    assert split_entity_label(label, 1, label_set) == [label]
