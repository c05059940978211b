"""Decoding of tags, features, lemmas and a labelled tree from the scores of the joint model."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from forxa.formats.document import Confidences
from forxa.formats.labels import require_conllu
from forxa.formats.sentence import EMPTY, Sentence
from forxa.models.examples import (
    Example,
    FloatArray,
    IntArray,
    build_position_ids,
    partition_by_padded_size,
    split_by_sizes,
)
from forxa.tasks.lemmas import LemmaRule, LemmaRuleIndex
from forxa.tasks.prediction.base import TaskModelConfig, WindowGroup, count_subwords
from forxa.tasks.prediction.probabilities import compute_confidences, compute_probabilities
from forxa.tasks.prediction.sentence_tagger import SentencePredictor
from forxa.trees.mst import decode_mst

MAX_SENTENCE_WORDS = 5000  # arc scores are quadratic in it


class ArcScores(NamedTuple):
    scores: FloatArray  # by word and candidate head; 0 is the root, and those beyond the word's sentence are -inf
    score_relations: Callable[[IntArray], FloatArray]  # from each word's head to its relation logits


WordScores = dict[str, FloatArray | ArcScores]  # by column, with one row per word of the batch


class ColumnPrediction(NamedTuple):
    values: list[str]  # one per word of the batch
    get_confidences: Callable[[], list[float]]  # deferred, since `predict` needs none


class JointPredictor(SentencePredictor):
    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__(directory, config)
        self.labels: dict[str, list[Any]] = dict(config["labels"])
        self.root_relation: str = config["root"]  # empty if the model does not parse
        if "lemma" in self.labels:
            self.labels["lemma"] = list(map(LemmaRule.from_list, self.labels["lemma"]))
            self.lemma_rules = LemmaRuleIndex(self.labels["lemma"])

    @abstractmethod
    def score_words(self, groups: Sequence[WindowGroup]) -> WordScores:
        """Run the network on one micro-batch of sentences."""

    def build_word_indices(self, sentences: Sequence[Sentence]) -> IntArray:
        for sentence in map(require_conllu, sentences):
            if self.root_relation and len(sentence) > MAX_SENTENCE_WORDS:
                cause = f"this sentence has more than the {MAX_SENTENCE_WORDS:,} words that the parser accepts"
                raise sentence.make_error(0, cause)
        return build_position_ids([len(sentence) for sentence in sentences])

    def group_windows(self, examples: Sequence[Example]) -> list[WindowGroup]:
        """Group by sentence, since arcs cross window boundaries."""
        groups: list[WindowGroup] = []
        for example in examples:
            if example.targets[0, 0] == 0:
                groups.append([])
            groups[-1].append(example)
        return groups

    def partition_groups(self, groups: Iterable[WindowGroup]) -> Iterator[list[WindowGroup]]:
        """Arc scores are padded, so each sentence counts as the longest one of its micro-batch."""
        return partition_by_padded_size(groups, count_subwords, self.micro_batch_tokens)

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence, _ in self.annotate_sentences(sentences, needs_confidences=False)]

    def predict_with_confidences(self, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Confidences]]:
        """Return each predicted sentence, and by column the probability of each word's value."""
        return self.annotate_sentences(sentences, needs_confidences=True)

    def annotate_sentences(
        self, sentences: Sequence[Sentence], needs_confidences: bool
    ) -> list[tuple[Sentence, Confidences]]:
        groups = self.group_windows(self.build_examples(sentences, self.build_word_indices(sentences)[:, None]))

        def annotate_batch(indices: list[int]) -> list[tuple[Sentence, Confidences]]:
            forms = [form for index in indices for form in sentences[index].get_column("form")]
            word_counts = [len(sentences[index]) for index in indices]
            columns = self.decode_columns(self.score_words([groups[index] for index in indices]), forms, word_counts)
            values = {name: column.values for name, column in columns.items()}
            confidences = {name: column.get_confidences() for name, column in columns.items() if needs_confidences}
            rows = zip(indices, *(split_columns(table, word_counts) for table in (values, confidences)), strict=True)
            return [(sentences[index].replace_columns(cells), probabilities) for index, cells, probabilities in rows]

        return self.predict_groups(groups, annotate_batch)

    def decode_columns(
        self, word_scores: WordScores, forms: list[str], word_counts: list[int]
    ) -> dict[str, ColumnPrediction]:
        columns = {}
        for column, scores in word_scores.items():
            if isinstance(scores, ArcScores):
                columns["head"], columns[column] = self.decode_trees(scores, word_counts)
            elif column == "lemma":
                columns[column] = self.decode_lemmas(scores, forms)
            else:
                columns[column] = self.decode_labels(scores, self.labels[column])
        return columns

    def decode_labels(self, logits: FloatArray, labels: list[str]) -> ColumnPrediction:
        label_ids = logits.argmax(-1)
        values = [labels[index] for index in label_ids.tolist()]
        return ColumnPrediction(values, lambda: compute_confidences(logits, label_ids, self.label_smoothing))

    def decode_trees(self, arcs: ArcScores, word_counts: list[int]) -> tuple[ColumnPrediction, ColumnPrediction]:
        """Return the HEAD and DEPREL columns. The confidence of a relation is conditional on the predicted head."""
        matrices = split_by_sizes(arcs.scores, word_counts)
        heads = [head for matrix in matrices for head in decode_mst(matrix[:, : len(matrix) + 1])]
        relations = self.decode_labels(arcs.score_relations(np.array(heads)), self.labels["deprel"])

        def get_head_confidences() -> list[float]:
            scores = arcs.scores.copy()
            scores[np.arange(len(heads)), build_position_ids(word_counts) + 1] = -np.inf  # no word is its own head
            return compute_confidences(scores, heads, self.label_smoothing)

        def replace_at_roots(values: list[Any], root_value: Any) -> list[Any]:
            return [value if head else root_value for head, value in zip(heads, values, strict=True)]

        return ColumnPrediction(list(map(str, heads)), get_head_confidences), ColumnPrediction(
            replace_at_roots(relations.values, self.root_relation),
            lambda: replace_at_roots(relations.get_confidences(), 1.0),
        )

    def decode_lemmas(self, logits: FloatArray, forms: list[str]) -> ColumnPrediction:
        """Apply the highest-scoring rule among those applicable to each form."""
        rules, best_ids = self.labels["lemma"], logits.argmax(1)
        is_tied = np.count_nonzero(logits == logits[np.arange(len(forms)), best_ids, None], 1) > 1
        # The best of all rules nearly always applies, which saves the search.
        lemmas = [rules[rule_id].apply(form) for rule_id, form in zip(best_ids.tolist(), forms, strict=True)]
        for index in np.flatnonzero(is_tied | [not lemma for lemma in lemmas]).tolist():
            candidates = self.lemma_rules.find_applicable_rules(form := forms[index])
            lemmas[index] = rules[candidates[logits[index, candidates].argmax()]].apply(form) if candidates else EMPTY

        def get_confidences() -> list[float]:
            """Several rules may give the same lemma."""
            rule_ids = list(map(self.lemma_rules.find_lemma_rules, forms, lemmas))
            word_indices = np.arange(len(forms)).repeat(list(map(len, rule_ids)))
            probabilities = compute_probabilities(logits, self.label_smoothing)[word_indices, [*chain(*rule_ids)]]
            return np.bincount(word_indices, probabilities, len(forms)).clip(max=1.0).tolist()

        return ColumnPrediction(lemmas, get_confidences)

    def get_predicted_columns(self) -> list[str]:
        return [*self.labels, "head"] if self.root_relation else [*self.labels]

    def get_column_file_labels(self) -> list[str]:
        return []


def split_columns(columns: dict[str, list[Any]], word_counts: list[int]) -> list[dict[str, list[Any]]]:
    """Split the columns of a batch by sentence."""
    spans = pairwise(accumulate(word_counts, initial=0))
    return [{name: values[start:end] for name, values in columns.items()} for start, end in spans]


def count_words(group: WindowGroup) -> int:
    return sum(len(example.output_positions) for example in group)
