"""Tags, features, lemmas and a labelled tree from one forward pass of the encoder."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from forxa.errors import ForxaError
from forxa.evaluate.metrics import compute_metric_counts, compute_percentage
from forxa.formats.labels import require_conllu
from forxa.formats.predicted_columns import strip_predictions
from forxa.formats.sentence import Sentence, has_annotation
from forxa.models.examples import Example, FloatArray, IntArray
from forxa.models.packing import Batch, to_device, to_numpy
from forxa.runtime.device import Hardware
from forxa.settings import DEFAULT_BIAFFINE_DROPOUT, DEFAULT_RELATION_SIZE, FinetuneSettings
from forxa.tasks.base import TrainingSet
from forxa.tasks.biaffine import Biaffine, mask_self_arcs
from forxa.tasks.layer_mix import LayerMix
from forxa.tasks.lemmas import LemmaRule, derive_lemma_rules
from forxa.tasks.losses import IGNORE_INDEX, compute_cross_entropy
from forxa.tasks.prediction.base import TaskModelConfig, WindowGroup
from forxa.tasks.prediction.joint import ArcScores, JointPredictor, WordScores, count_words
from forxa.tasks.sentence_tagger import SentenceTagger
from forxa.trees.repair import UNSPECIFIED_RELATION

TAG_COLUMNS = ("upos", "xpos", "feats", "lemma")
AUXILIARY_COLUMNS = ("upos", "head", "deprel")  # the others follow conventions of their own in each treebank
LAYER_MIX_KEY = "layer_mix"
STORED_SETTINGS = {"mask_self_arcs", "layer_mix", "relation_size", "biaffine_dropout"}
ColumnLabels = dict[str, list[Any]]  # by column, one value per word over all sentences


@dataclass(frozen=True, kw_only=True)
class SentenceBatch(Batch):
    """A word's row of `targets` is its index in the sentence, its head, and a label id for each task head."""

    word_counts: list[int]  # per sentence


class JointTagger(SentenceTagger, JointPredictor):
    def __init__(self, directory: Path, hardware: Hardware, config: TaskModelConfig) -> None:
        super().__init__(directory, hardware, config)
        hidden_size, relation_size = self.metadata.hidden_size, config.get("relation_size", DEFAULT_RELATION_SIZE)
        biaffine_dropout = config.get("biaffine_dropout", DEFAULT_BIAFFINE_DROPOUT)
        self.classifier: nn.ModuleDict = nn.ModuleDict(
            {
                column: Biaffine(hidden_size, len(labels), relation_size, biaffine_dropout)
                if column == "deprel"
                else nn.Linear(hidden_size, len(labels))
                for column, labels in self.labels.items()
            }
        )
        self.initialize_layer_mix()
        self.to(hardware.device)

    def initialize_layer_mix(self) -> None:
        if self.config.get("layer_mix"):
            layer_mix = LayerMix(len(self.labels), self.encoder.shape.layer_count)
            self.classifier[LAYER_MIX_KEY] = layer_mix.to(self.hardware.device)

    def truncate_layers(self, layer_count: int) -> None:
        super().truncate_layers(layer_count)
        self.initialize_layer_mix()

    @classmethod
    def extract_labels(cls, task: str, items: Sequence[Sentence]) -> ColumnLabels:
        """Extract the annotated columns. Lemmas become rules, or None where the lemma is missing."""
        treebank = list(map(require_conllu, items))

        def concatenate_column(column: str) -> list[Any]:
            return [value for sentence in treebank for value in sentence.get_column(column)]

        labels = {column: concatenate_column(column) for column in TAG_COLUMNS if has_annotation(treebank, column)}
        if "lemma" in labels:
            labels["lemma"] = derive_lemma_rules(concatenate_column("form"), labels["lemma"])
        if has_annotation(treebank, "head"):
            labels["deprel"] = concatenate_column("deprel")
            labels["head"] = [head for sentence in treebank for head in sentence.get_heads()]
            if 0 not in labels["head"]:
                raise ForxaError(f"{items[0].path}: no word is a root, with HEAD 0")
        if not labels:
            raise ForxaError(f"{items[0].path}: no word has a label for the task {task}")
        return labels

    @classmethod
    def infer_task_config(
        cls, task: str, train: Sequence[Sentence], labels: ColumnLabels, settings: FinetuneSettings
    ) -> TaskModelConfig:
        label_sets = {column: sorted(set(labels[column]) - {None}) for column in TAG_COLUMNS if column in labels}
        if "lemma" in label_sets:  # the identity rule applies to any word
            label_sets["lemma"] = sorted(rule.to_list() for rule in {*label_sets["lemma"], LemmaRule()})
        root_relation = ""
        if "head" in labels:
            arcs = list(zip(labels["head"], labels["deprel"], strict=True))
            [(root_relation, _)] = Counter(relation for head, relation in arcs if not head).most_common(1)
            relations = {relation for head, relation in arcs if head} - {root_relation}
            label_sets["deprel"] = sorted(relations) or [UNSPECIFIED_RELATION]
        options = settings.model_dump(include=STORED_SETTINGS, exclude_defaults=True)
        return {"labels": label_sets, "root": root_relation, **cls.build_window_config(settings), **options}

    def build_training_examples(self, train: TrainingSet) -> list[Example]:
        word_indices = self.build_word_indices(train.items)
        heads = np.array(train.labels["head"]) if self.root_relation else np.zeros_like(word_indices)
        target_columns = [word_indices, heads]
        for column, labels in self.labels.items():
            label_ids = {label: index for index, label in enumerate(labels)}
            targets = np.array([label_ids.get(label, IGNORE_INDEX) for label in train.labels[column]])
            target_columns.append(np.where(heads > 0, targets, IGNORE_INDEX) if column == "deprel" else targets)
        return self.build_examples(train.items, np.column_stack(target_columns))

    def build_auxiliary_examples(self, items: Sequence[Sentence]) -> list[Example]:
        """An unknown relation subtype falls back to its universal relation. Other unknown labels have no loss."""
        labels = self.extract_labels(self.config["task"], items)
        if self.root_relation and "head" not in labels:
            raise ForxaError(f"{items[0].path}: an auxiliary treebank needs the HEAD column, as the training set has")
        missing_labels = [None] * sum(map(len, items))
        shared_labels = {column: labels[column] for column in AUXILIARY_COLUMNS if column in labels}
        if self.root_relation:
            relations = set(self.labels["deprel"])
            shared_labels["deprel"] = [name if name in relations else name.split(":")[0] for name in labels["deprel"]]
        shared_labels = dict.fromkeys(self.labels, missing_labels) | shared_labels
        return self.build_training_examples(TrainingSet(items, shared_labels, self.config))

    def mask_targets(self, targets: IntArray, word_indices: IntArray) -> IntArray:
        """A lemma rule edits the word's form, which masking hides."""
        if "lemma" in self.labels:
            targets = targets.copy()
            targets[word_indices, 2 + list(self.labels).index("lemma")] = IGNORE_INDEX
        return targets

    def pack_groups(self, groups: Sequence[WindowGroup]) -> SentenceBatch:
        return SentenceBatch(**vars(super().pack_groups(groups)), word_counts=list(map(count_words, groups)))

    def encode_words(self, batch: SentenceBatch) -> dict[str, Tensor]:
        """Return the input of each column's task head."""
        if LAYER_MIX_KEY not in self.classifier:
            return dict.fromkeys(self.labels, self.encode_batch(batch))
        mixes = self.classifier[LAYER_MIX_KEY](self.encoder.encode_all_layers(batch))
        return {column: self.pool_states(mix, batch) for column, mix in zip(self.labels, mixes, strict=True)}

    def forward(self, batch: SentenceBatch) -> Tensor:
        word_indices, heads, *target_columns = batch.targets.T
        logits_and_targets = []
        for (column, hidden_states), targets in zip(self.encode_words(batch).items(), target_columns, strict=True):
            if isinstance(task_head := self.classifier[column], Biaffine):
                arc_scores, dependent_states, head_states = task_head(hidden_states, batch.word_counts)
                relation_logits = task_head.score_relations(dependent_states, head_states, heads, word_indices)
                arc_targets = heads
                if self.config.get("mask_self_arcs"):
                    arc_scores = mask_self_arcs(arc_scores, word_indices)
                    arc_targets = heads.where(heads != word_indices + 1, IGNORE_INDEX)
                logits_and_targets += [(arc_scores, arc_targets), (relation_logits, targets)]
            else:
                logits_and_targets.append((task_head(hidden_states), targets))
        losses = [
            compute_cross_entropy(logits, targets, self.label_smoothing) for logits, targets in logits_and_targets
        ]
        return torch.stack(losses).sum()

    def score_words(self, groups: Sequence[WindowGroup]) -> WordScores:
        batch, word_scores = self.pack_groups(groups), WordScores()
        with torch.inference_mode(), self.hardware.autocast():
            for column, hidden_states in self.encode_words(batch).items():
                if isinstance(task_head := self.classifier[column], Biaffine):
                    word_scores[column] = self.score_arcs(task_head, hidden_states, batch)
                else:
                    word_scores[column] = to_numpy(task_head(hidden_states))
        return word_scores

    def score_arcs(self, biaffine: Biaffine, hidden_states: Tensor, batch: SentenceBatch) -> ArcScores:
        arc_scores, dependent_states, head_states = biaffine(hidden_states, batch.word_counts)

        def score_relations(heads: IntArray) -> FloatArray:
            with torch.inference_mode(), self.hardware.autocast():
                head_tensor, word_indices = to_device(heads, self.hardware.device), batch.targets[:, 0]
                return to_numpy(biaffine.score_relations(dependent_states, head_states, head_tensor, word_indices))

        return ArcScores(to_numpy(arc_scores), score_relations)

    def compute_dev_score(self, gold: Sequence[Sentence]) -> float:
        predicted = self.predict(list(map(strip_predictions, gold)))
        return statistics.mean(map(compute_percentage, compute_metric_counts(gold, predicted).values()))
