"""Error analysis: confusions, scores by label and by group, entity errors and example sentences."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from forxa.evaluate.alignment import SentencePairs, align_sentences, find_scored_columns
from forxa.evaluate.error_examples import (
    Disagreement,
    ParseExample,
    find_disagreements,
    get_labels,
    select_parse_examples,
)
from forxa.evaluate.label_scores import Confusions, LabelCounts, count_confusions, count_labels
from forxa.evaluate.metrics import compute_metric_counts, get_labeled_arcs
from forxa.evaluate.scoring import count_label_matches
from forxa.formats.entities import extract_spans
from forxa.formats.labels import get_entity_labels
from forxa.formats.markdown import TableRows
from forxa.formats.records import TextRecord
from forxa.formats.registry import DatasetItem
from forxa.formats.sentence import Sentence

Span = tuple[int, int]  # the first and last word index, inclusive

MAX_CONFUSION_ROWS = 10
MAX_ARC_LENGTH_BY_BUCKET = {"root": 0, "1": 1, "2": 2, "3 to 6": 6, "7 or more": float("inf")}
ANALYZED_COLUMNS = ("upos", "xpos", "deprel", "ner", "label")
RECORD_COLUMN = ""  # the only label of a classified text has no column name
ENTITY_OUTCOMES = ("right", "wrong type", "wrong span", "missed", "spurious")


@dataclass
class ErrorAnalysis:
    confusions: dict[str, Confusions] = field(default_factory=dict)  # by column
    label_scores: dict[str, TableRows] = field(default_factory=dict)  # by column
    breakdowns: dict[str, TableRows] = field(default_factory=dict)  # by title
    parse_examples: list[ParseExample] = field(default_factory=list)
    disagreements: list[Disagreement] | None = None  # None without a second system

    def build_tables(self) -> dict[str, TableRows]:
        """Return the JSON of `forxa errors`: tables by title."""
        tables = {}
        for column, confusions in self.confusions.items():
            suffix = f" ({column})" if column else ""
            tables[f"Confusions{suffix}"] = build_confusion_table(confusions)
            tables[f"F1 by label{suffix}"] = self.label_scores[column]
        tables |= self.breakdowns
        if self.disagreements is not None:
            tables["Sentences on which the two differ most, either way"] = build_disagreement_table(self.disagreements)
        return tables


def build_accuracy_table(
    group_header: str, outcomes: Iterable[tuple[str, bool]], group_order: Iterable[str] = ()
) -> TableRows:
    """`outcomes` holds (group, is_correct). Groups are sorted by name unless `group_order` is given."""
    counts = Counter(outcomes)
    rows = []
    for group in group_order or sorted({group for group, _ in counts}):
        if total := counts[group, True] + counts[group, False]:
            rows.append({group_header: group, "count": total, "right": round(100 * counts[group, True] / total, 2)})
    return rows


def build_confusion_table(confusions: Confusions) -> TableRows:
    rows = [
        {"gold": gold, "predicted": predicted, "count": count}
        for (gold, predicted), count in confusions.most_common()
        if gold != predicted
    ]
    return rows[:MAX_CONFUSION_ROWS]


def build_disagreement_table(disagreements: list[Disagreement]) -> TableRows:
    return [
        {
            "sentence": text,
            "gain in words": gain,
            "word: gold / this / other": "; ".join(f"{form}: {' / '.join(labels)}" for form, *labels in words),
        }
        for text, gain, words in disagreements
    ]


def iterate_word_outcomes(pairs: SentencePairs, column: str, training_forms: set[str]) -> Iterator[tuple[str, bool]]:
    """Yield (whether the form was seen in training, whether the label is correct) for each word."""
    for gold, predicted in pairs:
        words = zip(gold.get_column("form"), get_labels(gold, column), get_labels(predicted, column), strict=True)
        for form, expected, actual in words:
            yield "seen" if form in training_forms else "unseen", expected == actual


def iterate_arc_outcomes(pairs: SentencePairs) -> Iterator[tuple[str, bool]]:
    """Yield (length bucket of the gold arc, whether head and relation are correct) for each word."""
    for pair in pairs:
        for word, (gold_arc, predicted_arc) in enumerate(zip(*map(get_labeled_arcs, pair), strict=True), 1):
            length = abs(gold_arc[0] - word) if gold_arc[0] else 0
            bucket = next(name for name, max_length in MAX_ARC_LENGTH_BY_BUCKET.items() if length <= max_length)
            yield bucket, gold_arc == predicted_arc


def classify_capitalization(words: list[str]) -> str:
    categories = {unicodedata.category(word[0]) for word in words}
    if "Lu" in categories:
        return "mixed" if "Ll" in categories else "capitalised"
    return "lower case" if "Ll" in categories else "no case"


def get_entity_types_by_span(sentence: Sentence) -> dict[Span, str]:
    return {(first, last): entity_type for entity_type, first, last in extract_spans(get_entity_labels(sentence))}


def has_overlap(span: Span, other_spans: Iterable[Span]) -> bool:
    return any(first <= span[1] and span[0] <= last for first, last in other_spans)


def classify_entity_outcome(span: Span, gold: dict[Span, str], predicted: dict[Span, str]) -> str | None:
    """Return None for a predicted span that overlaps a gold entity, which is itself counted as "wrong span"."""
    if span not in gold:
        return None if has_overlap(span, gold) else "spurious"
    if span in predicted:
        return "right" if predicted[span] == gold[span] else "wrong type"
    return "wrong span" if has_overlap(span, predicted) else "missed"


def build_entity_table(pairs: SentencePairs) -> TableRows:
    outcome_counts: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for gold_sentence, predicted_sentence in pairs:
        gold, predicted = get_entity_types_by_span(gold_sentence), get_entity_types_by_span(predicted_sentence)
        forms = gold_sentence.get_column("form")
        for (first, last), entity_type in (predicted | gold).items():
            capitalization = classify_capitalization(forms[first : last + 1])
            outcome_counts[entity_type, capitalization][classify_entity_outcome((first, last), gold, predicted)] += 1
    return [
        {"type": entity_type, "capitalisation": capitalization}
        | {outcome: counts[outcome] for outcome in ENTITY_OUTCOMES}
        for (entity_type, capitalization), counts in sorted(outcome_counts.items())
    ]


def analyze_record_errors(gold: Sequence[TextRecord], predicted: Sequence[TextRecord]) -> ErrorAnalysis:
    count_label_matches(gold, predicted)  # raises if the files do not match
    label_pairs = [(expected.get_label(), actual.get_label()) for expected, actual in zip(gold, predicted, strict=True)]
    confusions, outcomes = Counter(label_pairs), ((expected, expected == actual) for expected, actual in label_pairs)
    return ErrorAnalysis(
        confusions={RECORD_COLUMN: confusions},
        label_scores={RECORD_COLUMN: LabelCounts.from_confusions(confusions).build_table()},
        breakdowns={"By label": build_accuracy_table("label", outcomes)},
    )


def analyze_errors(
    gold: list[Any], predicted: list[Any], train: Sequence[DatasetItem], other: list[Any] | None
) -> ErrorAnalysis:
    """Analyze the predicted columns only. `other` holds a second system's predictions."""
    if isinstance(gold[0], TextRecord):
        return analyze_record_errors(gold, predicted)
    compute_metric_counts(gold, predicted)  # raises if the files do not match or have no annotated column in common
    pairs = align_sentences(gold, predicted)
    scored_columns = find_scored_columns(pairs)
    columns = [column for column in ANALYZED_COLUMNS if column in scored_columns]
    training_forms = {form for item in train if isinstance(item, Sentence) for form in item.get_column("form")}
    analysis = ErrorAnalysis()
    breakdowns = analysis.breakdowns
    for column in columns:
        analysis.confusions[column] = count_confusions(pairs, column)
        analysis.label_scores[column] = count_labels(pairs, column, analysis.confusions[column]).build_table()
        if column == "deprel":
            arc_outcomes = iterate_arc_outcomes(pairs)
            breakdowns["LAS by arc length"] = build_accuracy_table("length", arc_outcomes, MAX_ARC_LENGTH_BY_BUCKET)
            analysis.parse_examples = select_parse_examples(pairs)
        elif column == "ner":
            breakdowns["Entities by type and capitalisation"] = build_entity_table(pairs)
        elif training_forms:
            outcomes = iterate_word_outcomes(pairs, column, training_forms)
            breakdowns[f"Words seen and unseen in training ({column})"] = build_accuracy_table("words", outcomes)
    if other:
        other_pairs = align_sentences(gold, other)
        other_columns = find_scored_columns(other_pairs)
        if common_columns := [column for column in columns if column in other_columns]:
            analysis.disagreements = find_disagreements(pairs, other_pairs, common_columns)
    return analysis
