"""Pairs a gold file with its predictions, and decides which columns were predicted."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from forxa.errors import ForxaError
from forxa.formats.column_layout import ColumnLayout, make_ambiguity_error
from forxa.formats.columns import ColumnSentence
from forxa.formats.conllu import ConlluSentence
from forxa.formats.entities import is_entity_column
from forxa.formats.labels import require_conllu
from forxa.formats.predicted_columns import SCORED_COLUMNS, find_predicted_columns
from forxa.formats.sentence import Sentence, has_annotation

SentencePairs = Sequence[tuple[Sentence, Sentence]]  # (gold, predicted)


def require_same_forms(gold: Sentence, predicted: Sentence) -> None:
    gold_forms, predicted_forms = gold.get_column("form"), predicted.get_column("form")
    if gold_forms == predicted_forms:
        return
    for word_index, forms in enumerate(zip_longest(gold_forms, predicted_forms)):
        if forms[0] != forms[1]:
            expected, actual = (repr(form) if form else "the end of the sentence" for form in forms)
            gold_location = gold.get_location(min(word_index, len(gold) - 1))
            message = f"found {actual} where {gold_location} has {expected}"
            raise predicted.make_error(min(word_index, len(predicted) - 1), message)


class SegmentationError(ForxaError):
    """The words or sentences of two CoNLL-U files differ, so only their characters can be aligned."""


def apply_gold_layout(gold: Sentence, predicted: Sequence[Any]) -> Sequence[Sentence]:
    """Read `predicted` with the column indices of `gold` if it has the same columns, whatever its labels suggest."""
    if not isinstance(gold, ColumnSentence) or not has_same_columns(gold.layout, predicted[0].layout):
        return predicted
    if gold.layout.indices == predicted[0].layout.indices:
        return predicted
    layout = replace(predicted[0].layout, indices=gold.layout.indices)
    converted = [replace(sentence, layout=layout) for sentence in predicted]
    return converted if converted[0].get_column("form") == gold.get_column("form") else predicted


def has_same_columns(gold: ColumnLayout, predicted: ColumnLayout) -> bool:
    return gold.column_count == predicted.column_count and predicted.header in ((), gold.header)


def align_sentences(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> SentencePairs:
    """Pair the sentences in order. Raise if the formats, the words or the sentence counts differ."""
    if isinstance(gold[0], ConlluSentence) != isinstance(predicted[0], ConlluSentence):
        raise ForxaError(f"{gold[0].path} and {predicted[0].path} must both be CoNLL-U, or both column files")
    pairs = list(zip(gold, apply_gold_layout(gold[0], predicted), strict=False))
    try:
        for gold_sentence, predicted_sentence in pairs:
            require_same_forms(gold_sentence, predicted_sentence)
        if len(gold) != len(predicted):
            raise ForxaError(f"{predicted[0].path} has {len(predicted)} sentences, but {gold[0].path} has {len(gold)}")
    except ForxaError as error:
        raise (SegmentationError(str(error)) if isinstance(gold[0], ConlluSentence) else error) from None
    return pairs


def find_scored_columns(pairs: SentencePairs) -> list[str]:
    """Return the names of the columns that were predicted and have gold labels. Raise if there is none."""
    gold, predicted = zip(*pairs, strict=True)
    names = list_treebank_columns(pairs) if isinstance(gold[0], ConlluSentence) else choose_label_column(pairs)
    if names in ([], ["deprel"]):  # relations are scored only with heads
        raise ForxaError(f"nothing to score: no column has labels in both {gold[0].path} and {predicted[0].path}")
    return names


def list_annotated_columns(pairs: SentencePairs, names: Iterable[str]) -> list[str]:
    gold, predicted = zip(*pairs, strict=True)
    return [name for name in names if has_annotation(gold, name) and has_annotation(predicted, name)]


def has_difference(pairs: SentencePairs, name: str) -> bool:
    return any(gold.get_column(name) != predicted.get_column(name) for gold, predicted in pairs)


def list_treebank_columns(pairs: SentencePairs) -> list[str]:
    gold, predicted = zip(*pairs, strict=True)
    names, recorded_names = list_annotated_columns(pairs, SCORED_COLUMNS), find_predicted_columns(predicted)
    # Where O is left out, a prediction of no entity at all has no label.
    missing_names = ["ner"] if "ner" not in names and has_annotation(gold, "ner") else []
    if recorded_names is not None:
        # A column that differs from gold was not copied from it: an earlier tagger, on blank input, left no comment.
        return [
            name
            for name in names + missing_names
            if name in recorded_names or (name in names and has_difference(pairs, name))
        ]
    if missing_names and require_conllu(gold[0]).layout.omits_outside:
        gold_names = [name for name in SCORED_COLUMNS if name != "ner" and has_annotation(gold, name)]
        if not names or (names == gold_names and not any(has_difference(pairs, name) for name in names)):
            return names + missing_names  # the other columns are blank or copied, so they were not predicted
    return names


def choose_label_column(pairs: Sequence[Any]) -> list[str]:
    """Return the name of the predicted column of a column file, if any. "ner" means that it holds entity labels.

    Of several label columns, such as POS tags and entities, the predicted one is the one that differs from gold.
    """
    gold, predicted = pairs[0]
    label_names = gold.list_label_names()
    is_comparable = has_same_columns(gold.layout, predicted.layout)
    if not is_comparable and len(label_names) > 1:  # a file with only the predicted labels
        label_names = ["ner" if has_entity_labels(sentence for _, sentence in pairs) else "upos"]
    names = list_annotated_columns(pairs, label_names)
    if len(names) > 1:
        names = [name for name in names if has_difference(pairs, name)] or ["ner" if "ner" in names else names[0]]
    if len(names) > 1:
        raise make_label_error(gold, [gold.layout.get_index(name) for name in names])
    if not names:
        return []
    index = gold.layout.get_index(names[0])
    if index == gold.layout.get_index("ner") and has_entity_labels(sentence for sentence, _ in pairs):
        return ["ner"]
    if is_comparable and not gold.layout.is_label_chosen and not has_difference(pairs, names[0]):
        # A perfect score is not reported if it is another column that differs.
        for other_index in set(range(gold.layout.column_count)) - {index, gold.layout.indices["form"]}:
            if any(expected.get_cells(other_index) != actual.get_cells(other_index) for expected, actual in pairs):
                raise make_label_error(gold, [index, other_index])
    return names


def has_entity_labels(sentences: Iterable[Sentence]) -> bool:
    return is_entity_column(chain.from_iterable(sentence.get_column("ner") for sentence in sentences))


def make_label_error(sentence: Sentence, indices: Iterable[int]) -> ForxaError:
    return make_ambiguity_error(sentence.get_location(), {index: sentence.get_cells(index)[0] for index in indices})
