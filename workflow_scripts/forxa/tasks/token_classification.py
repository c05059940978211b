"""One label per word, from a linear layer on the encoder."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from forxa.errors import ForxaError
from forxa.evaluate.metrics import compute_percentage
from forxa.formats.sentence import Sentence, has_annotation
from forxa.models.examples import Example
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings
from forxa.tasks.base import TrainingSet
from forxa.tasks.losses import IGNORE_INDEX
from forxa.tasks.prediction.base import TaskModelConfig
from forxa.tasks.prediction.token_classification import TokenPredictor, get_label_codec
from forxa.tasks.sentence_tagger import SentenceTagger
from forxa.tasks.spans import has_begin_tags


class TokenClassifier(SentenceTagger, TokenPredictor):
    def __init__(self, directory: Path, hardware: Hardware, config: TaskModelConfig) -> None:
        super().__init__(directory, hardware, config)
        self.add_linear_head(len(self.labels))

    @classmethod
    def extract_labels(cls, task: str, items: Sequence[Sentence]) -> list[list[str]]:
        codec = get_label_codec(task)
        labels = list(map(codec.encode, items))
        if not has_annotation(items, codec.columns[0]):
            raise ForxaError(f"{items[0].path}: no word has a label for the task {task}")
        return labels

    @classmethod
    def infer_task_config(
        cls, task: str, train: Sequence[Sentence], labels: list[list[str]], settings: FinetuneSettings
    ) -> TaskModelConfig:
        decodes_spans = get_label_codec(task).has_spans and settings.decoding == "spans" and has_begin_tags(labels)
        config = {"labels": sorted(set(chain(*labels))), "spans": decodes_spans, **cls.build_window_config(settings)}
        return config | settings.model_dump(include={"context"}, exclude_defaults=True)

    def build_training_examples(self, train: TrainingSet) -> list[Example]:
        label_ids = [self.label_ids.get(label, IGNORE_INDEX) for label in chain(*train.labels)]
        return self.build_examples(train.items, np.array(label_ids))

    def build_auxiliary_examples(self, items: Sequence[Sentence]) -> list[Example]:
        """Words whose label the training set lacks have no loss."""
        labels = self.extract_labels(self.config["task"], items)
        return self.build_training_examples(TrainingSet(items, labels, self.config))

    def compute_dev_score(self, gold: Sequence[Sentence]) -> float:
        return compute_percentage(self.codec.count_dev_matches(list(zip(gold, self.predict(gold), strict=True))))

    def get_hf_config(self) -> dict[str, Any]:
        label_maps = {"id2label": dict(enumerate(self.labels)), "label2id": self.label_ids}
        return label_maps if self.pooling == "first" else {}
