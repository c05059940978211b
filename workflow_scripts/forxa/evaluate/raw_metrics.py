"""The official UD scorer's F1 scores, and entity scores, for predictions from raw text."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from forxa.evaluate.metrics import (
    Counts,
    build_entity_counts,
    detect_entity_schemes,
    get_base_relations,
    get_universal_features,
)
from forxa.evaluate.word_alignment import SegmentedText, align_words
from forxa.formats.entities import extract_spans, is_well_formed
from forxa.formats.labels import get_entity_labels, require_conllu
from forxa.formats.predicted_columns import SCORED_COLUMNS, find_predicted_columns
from forxa.formats.reader import pause_garbage_collection
from forxa.formats.sentence import EMPTY, Sentence, has_annotation
from forxa.progress import log

CONTENT_RELATIONS = {
    *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep", "discourse"),
    *("dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj", "nummod", "obj", "obl"),
    *("orphan", "parataxis", "reparandum", "root", "vocative", "xcomp"),
}
FUNCTION_RELATIONS = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
CONTENT_WORD_METRICS = ("clas", "mlas", "blex")
# metric: (columns of which one must be scored, columns that must be scored if gold has them, compared attributes)
WORD_METRICS = {
    "upos": (["upos"], [], ["upos"]),
    "xpos": (["xpos"], [], ["xpos"]),
    "feats": (["feats"], [], ["feats"]),
    "alltags": (["upos", "xpos", "feats"], ["upos", "xpos", "feats"], ["upos", "xpos", "feats"]),
    "lemma": (["lemma"], [], ["lemma"]),
    "uas": (["head"], [], ["head"]),
    "las": (["head"], [], ["head", "deprel"]),
    "clas": (["head"], [], ["head", "deprel"]),
    "mlas": (["head"], ["upos", "feats"], ["head", "deprel", "upos", "feats", "function_words"]),
    "blex": (["head"], ["lemma"], ["head", "deprel", "lemma"]),
}
MAX_UNIT_SENTENCES = 5  # of gold; otherwise a poor segmenter would leave too few units for any test
ROOT = -1  # in place of a word index
Arc = tuple[int | None, tuple[str, ...]]  # an enhanced dependency: the head's gold index, and a path of relations


class AlignedFile:
    """The annotation of a file, with every reference to a word as the index of the aligned gold word, or None."""

    def __init__(self, text: SegmentedText, alignment: dict[int, int]) -> None:
        self.text, self.sentences, self.alignment = text, text.sentences, alignment
        self.first_word_indices = list(accumulate(map(len, self.sentences), initial=0))[:-1]
        self._attributes: dict[str, Sequence[Hashable]] = {}

    def get_gold_index(self, index: int) -> int | None:
        return ROOT if index == ROOT else self.alignment.get(index)

    @cached_property
    def heads(self) -> list[int]:
        return [
            first_index + head - 1 if head else ROOT
            for sentence, first_index in zip(self.sentences, self.first_word_indices, strict=True)
            for head in require_conllu(sentence).get_heads()
        ]

    def get_attribute(self, name: str) -> Sequence[Hashable]:
        """Return one value per word of the file."""
        if name not in self._attributes:
            self._attributes[name] = self._compute_attribute(name)
        return self._attributes[name]

    def _compute_attribute(self, name: str) -> Sequence[Hashable]:
        if name == "head":
            return list(map(self.get_gold_index, self.heads))
        if name == "function_words":
            children: list[list[Hashable]] = [[] for _ in self.heads]
            words = zip(self.heads, *map(self.get_attribute, ("deprel", "upos", "feats")), strict=True)
            for index, (head, relation, *tags) in enumerate(words):
                if head != ROOT and relation in FUNCTION_RELATIONS:
                    children[head].append((self.get_gold_index(index), relation, *tags))
            return list(map(tuple, children))
        if name == "deprel":
            return [relation for sentence in self.sentences for relation in get_base_relations(sentence)]
        if name == "feats":
            return [features for sentence in self.sentences for features in get_universal_features(sentence)]
        return list_values(self.sentences, name)

    def list_enhanced_arcs(self, has_subtypes: bool) -> list[list[Arc]]:
        """Arcs from empty nodes are not scored."""
        words = []
        for sentence, first_index in zip(self.sentences, self.first_word_indices, strict=True):
            for cell in sentence.get_column("deps"):
                arcs = []
                for head, _, path in (arc.partition(":") for arc in cell.split("|")):
                    if head.isdecimal():
                        steps = (step if has_subtypes else step.partition(":")[0] for step in path.split(">"))
                        head_index = first_index + int(head) - 1 if int(head) else ROOT
                        arcs.append((self.get_gold_index(head_index), tuple(steps)))
                words.append(arcs)
        return words

    def list_entities(self, strict_scheme: str | None) -> set[tuple[int, int, str]]:
        """Return (start offset, end offset, type). With `strict_scheme`, only the spans that are well formed in it."""
        words = self.text.words
        return {
            (words[first_index + span.first].start, words[first_index + span.last].end, span.entity_type)
            for labels, first_index in zip(map(get_entity_labels, self.sentences), self.first_word_indices, strict=True)
            for span in extract_spans(labels)
            if not strict_scheme or is_well_formed(span, labels, strict_scheme)
        }


class UnitCounter:
    """Counts per unit of a significance test, which is a run of sentences between boundaries that all files share."""

    def __init__(self, gold: SegmentedText, predictions: Sequence[SegmentedText]) -> None:
        predicted_starts = [{start for start, _ in text.sentence_spans} for text in predictions]
        self.unit_starts: list[int] = []
        sentence_count = 0
        for start, _ in gold.sentence_spans:
            if sentence_count == MAX_UNIT_SENTENCES or all(start in starts for starts in predicted_starts):
                self.unit_starts.append(start)
                sentence_count = 0
            sentence_count += 1

    def count_spans(self, spans: Iterable[tuple]) -> NDArray[np.int64]:
        """Each of `spans` starts with its character offset."""
        unit_indices = np.searchsorted(self.unit_starts, [span[0] for span in spans], side="right") - 1
        return np.bincount(unit_indices, minlength=len(self.unit_starts))

    def count_f1(self, correct: Iterable[tuple], gold: Iterable[tuple], predicted: Iterable[tuple]) -> Counts:
        return np.column_stack([2 * self.count_spans(correct), self.count_spans(gold) + self.count_spans(predicted)])


def list_values(sentences: Iterable[Sentence], column: str) -> list[str]:
    return [value for sentence in sentences for value in sentence.get_column(column)]


def find_scored_columns(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> set[str]:
    """Return the columns that have gold labels, and predictions that are not copies of them."""
    recorded_names = find_predicted_columns(predicted)
    names = {name for name in (*SCORED_COLUMNS, "deps") if has_annotation(gold, name)}
    annotated_names = {name for name in names if has_annotation(predicted, name)}
    if recorded_names is None:
        return annotated_names
    changed_names = {name for name in annotated_names if list_values(gold, name) != list_values(predicted, name)}
    return names & recorded_names | changed_names


def count_word_metrics(
    gold: AlignedFile, predicted: AlignedFile, columns: Collection[str], counter: UnitCounter
) -> dict[str, Counts]:
    missing_columns = {name for name in SCORED_COLUMNS if name not in columns and has_annotation(gold.sentences, name)}
    counts = {}
    for metric, (main_columns, other_columns, attributes) in WORD_METRICS.items():
        if not any(name in columns for name in main_columns) or missing_columns.intersection(other_columns):
            continue
        pairs = list(predicted.alignment.items())
        gold_words, predicted_words = gold.text.words, predicted.text.words
        if metric in CONTENT_WORD_METRICS:
            gold_relations = gold.get_attribute("deprel")
            pairs = [pair for pair in pairs if gold_relations[pair[1]] in CONTENT_RELATIONS]
            gold_words, predicted_words = select_content_words(gold), select_content_words(predicted)
        for name in attributes:
            expected, actual = gold.get_attribute(name), predicted.get_attribute(name)
            pairs = [
                (index, gold_index)
                for index, gold_index in pairs
                if expected[gold_index] == actual[index] or (name == "lemma" and expected[gold_index] == EMPTY)
            ]
        counts[metric] = counter.count_f1((gold.text.words[index] for _, index in pairs), gold_words, predicted_words)
    return counts


def select_content_words(file: AlignedFile) -> list:
    words = zip(file.text.words, file.get_attribute("deprel"), strict=True)
    return [word for word, relation in words if relation in CONTENT_RELATIONS]


def count_enhanced_arcs(gold: AlignedFile, predicted: AlignedFile, has_subtypes: bool, counter: UnitCounter) -> Counts:
    gold_arcs, predicted_arcs = gold.list_enhanced_arcs(has_subtypes), predicted.list_enhanced_arcs(has_subtypes)
    return counter.count_f1(
        (
            gold.text.words[gold_index]
            for index, gold_index in predicted.alignment.items()
            for arc in gold_arcs[gold_index]
            for _ in range(predicted_arcs[index].count(arc))
        ),
        (word for word, arcs in zip(gold.text.words, gold_arcs, strict=True) for _ in arcs),
        (word for word, arcs in zip(predicted.text.words, predicted_arcs, strict=True) for _ in arcs),
    )


def count_entities(gold: AlignedFile, predicted: AlignedFile, counter: UnitCounter) -> dict[str, Counts]:
    """An entity is correct if it has the type and the characters of a gold entity."""
    schemes = detect_entity_schemes(*(list(map(get_entity_labels, file.sentences)) for file in (gold, predicted)))
    counts: dict[str, Counts] = {}
    for prefix, (gold_scheme, predicted_scheme) in (("", (None, None)), ("strict_", schemes)):
        expected, actual = gold.list_entities(gold_scheme), predicted.list_entities(predicted_scheme)
        counts |= build_entity_counts(prefix, *map(counter.count_spans, (expected & actual, expected, actual)))
    return counts


def count_aligned_matches(gold: AlignedFile, text: SegmentedText, counter: UnitCounter) -> dict[str, Counts]:
    predicted = AlignedFile(text, align_words(gold.text, text))
    spans = {
        "tokens": (gold.text.token_spans, text.token_spans),
        "sentences": (gold.text.sentence_spans, text.sentence_spans),
    }
    counts = {
        metric: counter.count_f1(set(expected) & set(actual), expected, actual)
        for metric, (expected, actual) in spans.items()
    }
    aligned_words = (gold.text.words[index] for index in predicted.alignment.values())
    counts["words"] = counter.count_f1(aligned_words, gold.text.words, text.words)
    columns = find_scored_columns(gold.sentences, predicted.sentences)
    counts |= count_word_metrics(gold, predicted, columns, counter)
    if "deps" in columns:
        counts["elas"] = count_enhanced_arcs(gold, predicted, True, counter)
        counts["eulas"] = count_enhanced_arcs(gold, predicted, False, counter)
    return counts | (count_entities(gold, predicted, counter) if "ner" in columns else {})


@pause_garbage_collection()
def compute_raw_metric_counts(
    gold: Sequence[Sentence], predictions: Sequence[Sequence[Sentence]]
) -> list[dict[str, Counts]]:
    """Return counts by metric for each of `predictions`, all with one row per unit of `UnitCounter`."""
    gold_text, *texts = map(SegmentedText.from_sentences, [gold, *predictions])
    gold_file = AlignedFile(gold_text, {index: index for index in range(len(gold_text.words))})
    counter = UnitCounter(gold_text, texts)
    runs = [count_aligned_matches(gold_file, text, counter) for text in texts]
    log.info("aligned by characters: %d gold sentences in %d units", len(gold), len(counter.unit_starts))
    return runs
