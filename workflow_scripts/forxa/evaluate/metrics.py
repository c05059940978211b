"""Every metric is a ratio of two sums over sentences, so scores and significance tests use the same integer counts."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import eq

import numpy as np
from numpy.typing import NDArray

from forxa.evaluate.alignment import SentencePairs, align_sentences, find_scored_columns
from forxa.formats.conllu import ConlluSentence
from forxa.formats.entities import SCHEMES_WITH_END_TAGS, detect_scheme, extract_spans, is_well_formed
from forxa.formats.labels import get_entity_labels, require_conllu
from forxa.formats.reader import pause_garbage_collection
from forxa.formats.sentence import EMPTY, Sentence

Counts = NDArray[np.int64]  # one (numerator, denominator) row per sentence
TAG_COLUMNS = ["upos", "xpos"]
UNIVERSAL_FEATURES = {  # the official UD scorer ignores all other features
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood", "Number"),
    *("NumType", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"),
}


def compute_percentage(counts: Counts) -> float:
    numerator, denominator = counts.sum(axis=0).tolist()
    return 100 * numerator / denominator if denominator else 0.0


def count_word_matches(pairs: SentencePairs, get_values: Callable[[Sentence], Sequence[object]]) -> Counts:
    """Count the words for which `get_values` is equal in the gold and the predicted sentence."""
    return np.array([(sum(map(eq, get_values(gold), get_values(predicted))), len(gold)) for gold, predicted in pairs])


def count_tag_matches(pairs: SentencePairs, column: str) -> Counts:
    return count_word_matches(pairs, lambda sentence: sentence.get_column(column))


@lru_cache(maxsize=10_000)
def parse_universal_features(feats: str) -> tuple[str, ...]:
    return tuple(sorted(feature for feature in feats.split("|") if feature.partition("=")[0] in UNIVERSAL_FEATURES))


def get_universal_features(sentence: Sentence) -> list[tuple[str, ...]]:
    return list(map(parse_universal_features, sentence.get_column("feats")))


def count_lemma_matches(pairs: SentencePairs) -> Counts:
    """As in the official UD scorer, any predicted lemma is correct for a word without a gold lemma."""
    counts = []
    for gold, predicted in pairs:
        lemma_pairs = zip(gold.get_column("lemma"), predicted.get_column("lemma"), strict=True)
        counts.append((sum(expected in (actual, EMPTY) for expected, actual in lemma_pairs), len(gold)))
    return np.array(counts)


def get_base_relations(sentence: Sentence) -> list[str]:
    """Return DEPREL without subtypes, which the official UD scorer ignores."""
    return [relation.partition(":")[0] for relation in sentence.get_column("deprel")]


def get_labeled_arcs(sentence: Sentence) -> list[tuple[int, str]]:
    return list(zip(require_conllu(sentence).get_heads(), get_base_relations(sentence), strict=True))


def count_arc_matches(pairs: SentencePairs) -> dict[str, Counts]:
    """Punctuation is scored, as in the official UD scorer."""
    return {
        "uas": count_word_matches(pairs, lambda sentence: require_conllu(sentence).get_heads()),
        "las": count_word_matches(pairs, get_labeled_arcs),
    }


def detect_entity_schemes(gold_labels: list[list[str]], predicted_labels: list[list[str]]) -> tuple[str, str]:
    """Predictions without end tags take the gold scheme, since ill-formed ones would otherwise define their own."""
    gold_scheme, predicted_scheme = detect_scheme(gold_labels), detect_scheme(predicted_labels)
    return gold_scheme, predicted_scheme if predicted_scheme in SCHEMES_WITH_END_TAGS else gold_scheme


def build_entity_counts(
    prefix: str, true_positives: NDArray[np.int64], gold_counts: NDArray[np.int64], predicted_counts: NDArray[np.int64]
) -> dict[str, Counts]:
    return {
        prefix + "precision": np.column_stack([true_positives, predicted_counts]),
        prefix + "recall": np.column_stack([true_positives, gold_counts]),
        prefix + "f1": np.column_stack([2 * true_positives, gold_counts + predicted_counts]),
    }


def count_entity_matches(pairs: SentencePairs) -> dict[str, Counts]:
    """Count in the CoNLL convention, where I- may start an entity, and strictly in the scheme of the gold labels."""
    gold_labels, predicted_labels = (list(map(get_entity_labels, sentences)) for sentences in zip(*pairs, strict=True))
    gold_scheme, predicted_scheme = detect_entity_schemes(gold_labels, predicted_labels)
    lenient_rows, strict_rows = [], []
    for gold, predicted in zip(gold_labels, predicted_labels, strict=True):
        gold_spans, predicted_spans = set(extract_spans(gold)), set(extract_spans(predicted))
        lenient_rows.append((len(gold_spans & predicted_spans), len(gold_spans), len(predicted_spans)))
        gold_spans = {span for span in gold_spans if is_well_formed(span, gold, gold_scheme)}
        predicted_spans = {span for span in predicted_spans if is_well_formed(span, predicted, predicted_scheme)}
        strict_rows.append((len(gold_spans & predicted_spans), len(gold_spans), len(predicted_spans)))
    lenient_counts = build_entity_counts("", *np.array(lenient_rows).T)
    return lenient_counts | build_entity_counts("strict_", *np.array(strict_rows).T)


@pause_garbage_collection()
def compute_metric_counts(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Counts]:
    """Return counts by metric, for the predicted columns that are annotated in `gold`."""
    pairs = align_sentences(gold, predicted)
    columns = find_scored_columns(pairs)
    if not isinstance(gold[0], ConlluSentence):
        entity_counts = count_entity_matches(pairs) if columns == ["ner"] else {}
        return entity_counts | {"accuracy": count_tag_matches(pairs, columns[0])}
    counts = {column: count_tag_matches(pairs, column) for column in columns if column in TAG_COLUMNS}
    if "feats" in columns:
        counts["feats"] = count_word_matches(pairs, get_universal_features)
    if "lemma" in columns:
        counts["lemma"] = count_lemma_matches(pairs)
    if "head" in columns:
        counts |= count_arc_matches(pairs)
    if "ner" in columns:
        counts |= count_entity_matches(pairs)
    return counts
