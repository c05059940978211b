"""Precision, recall and F1 for each label, and confusion counts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from forxa.evaluate.alignment import SentencePairs
from forxa.evaluate.error_examples import get_labels
from forxa.evaluate.metrics import get_base_relations, get_labeled_arcs
from forxa.formats.entities import extract_spans
from forxa.formats.markdown import TableRows
from forxa.formats.sentence import Sentence

Confusions = Counter[tuple[str, str]]  # by (gold label, predicted label), including equal ones


@dataclass(frozen=True)
class LabelCounts:
    gold: Counter[str]
    predicted: Counter[str]
    correct: Counter[str]

    @classmethod
    def from_confusions(cls, confusions: Confusions) -> Self:
        counts = cls(Counter(), Counter(), Counter())
        for (gold_label, predicted_label), count in confusions.items():
            counts.gold[gold_label] += count
            counts.predicted[predicted_label] += count
            counts.correct[gold_label] += count * (gold_label == predicted_label)
        return counts

    @classmethod
    def from_items(cls, item_pairs: Iterable[tuple[set[tuple], set[tuple]]]) -> Self:
        """`item_pairs` holds each sentence's gold and predicted items, which are tuples that start with the label."""
        counts = cls(Counter(), Counter(), Counter())
        for gold_items, predicted_items in item_pairs:
            counts.gold.update(item[0] for item in gold_items)
            counts.predicted.update(item[0] for item in predicted_items)
            counts.correct.update(item[0] for item in gold_items & predicted_items)
        return counts

    def build_table(self) -> TableRows:
        """Return one row per gold or predicted label, in percent, with the most frequent gold label first."""
        return [
            {
                "label": label,
                "count": self.gold[label],
                "precision": round(100 * self.correct[label] / (self.predicted[label] or 1), 2),
                "recall": round(100 * self.correct[label] / (self.gold[label] or 1), 2),
                "f1": round(200 * self.correct[label] / (self.gold[label] + self.predicted[label]), 2),
            }
            for label in sorted(self.gold | self.predicted, key=lambda label: (-self.gold[label], label))
        ]


def count_confusions(pairs: SentencePairs, column: str) -> Confusions:
    """Count words. As in LAS, a relation excludes its subtype."""
    confusions: Confusions = Counter()
    for pair in pairs:
        labels = [get_base_relations(item) if column == "deprel" else get_labels(item, column) for item in pair]
        confusions.update(zip(labels[0], labels[1], strict=True))
    return confusions


def count_labels(pairs: SentencePairs, column: str, confusions: Confusions) -> LabelCounts:
    """A relation is correct only with the gold head, and an entity type only with the gold span."""
    if column not in ("deprel", "ner"):
        return LabelCounts.from_confusions(confusions)
    return LabelCounts.from_items(
        (list_items(gold, column), list_items(predicted, column)) for gold, predicted in pairs
    )


def list_items(sentence: Sentence, column: str) -> set[tuple]:
    """Return the entities or the labelled arcs of `sentence`."""
    if column == "ner":
        return set(extract_spans(get_labels(sentence, column)))
    return {(relation, head, word) for word, (head, relation) in enumerate(get_labeled_arcs(sentence), 1)}
