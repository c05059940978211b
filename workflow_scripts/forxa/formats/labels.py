"""Validating accessors for annotations, used by both training and scoring."""

from collections.abc import Sequence

from forxa.formats.conllu import ConlluSentence
from forxa.formats.entities import ENTITY_LABEL, OUTSIDE, detect_scheme, is_entity_column
from forxa.formats.sentence import EMPTY, Sentence, has_annotation

OMITTED_LABELS = (EMPTY, "*")  # in CoNLL-U, a word without an entity label is outside every entity
SCHEME_SAMPLE_SIZE = 500  # sentences, for the description of a file


def get_entity_labels(sentence: Sentence) -> list[str]:
    labels = sentence.get_column("ner")
    if isinstance(sentence, ConlluSentence):
        labels = [OUTSIDE if label in OMITTED_LABELS else label for label in labels]
    if invalid_labels := {label for label in set(labels) if not ENTITY_LABEL.fullmatch(label)}:
        word_index = min(map(labels.index, invalid_labels))
        raise sentence.make_error(
            word_index, f"{labels[word_index]!r} is not an entity label such as O, B-PER or I-PER"
        )
    return labels


def describe_entity_labels(sentences: Sequence[Sentence]) -> str:
    """Return a suffix for the description of a file's layout that names the scheme; empty if there are no entities."""
    sample, first = sentences[:SCHEME_SAMPLE_SIZE], sentences[0]
    if not has_annotation(sample, "ner"):
        return ""
    sequences = [sentence.get_column("ner") for sentence in sample]
    scheme = detect_scheme(
        [label if ENTITY_LABEL.fullmatch(label) else OUTSIDE for label in labels] for labels in sequences
    )
    if isinstance(first, ConlluSentence):
        location = "their own column" if "ner" in first.layout.indices else "MISC"
        return f"; entity labels in {location} ({scheme})"
    return f" ({scheme})" if is_entity_column(label for labels in sequences for label in labels) else ""


def require_conllu(sentence: Sentence) -> ConlluSentence:
    if not isinstance(sentence, ConlluSentence):
        raise sentence.make_error(0, "this task needs CoNLL-U, but this is a column file")
    return sentence
