"""One label per text or pair of texts, from a linear layer on the first position."""

from collections.abc import Sequence
from pathlib import Path

from forxa.evaluate.metrics import compute_percentage
from forxa.evaluate.scoring import count_label_matches
from forxa.formats.records import TextRecord
from forxa.models.examples import Example
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings
from forxa.tasks.base import TaskModel, TrainingSet
from forxa.tasks.prediction.base import TaskModelConfig
from forxa.tasks.prediction.sequence_classification import SequencePredictor, require_texts
from forxa.tasks.truncation import count_truncated_records


class SequenceClassifier(TaskModel, SequencePredictor):
    def __init__(self, directory: Path, hardware: Hardware, config: TaskModelConfig) -> None:
        super().__init__(directory, hardware, config)
        self.add_linear_head(len(self.labels))

    @classmethod
    def extract_labels(cls, task: str, items: Sequence[TextRecord]) -> list[str]:
        return [record.get_label() for record in items]

    @classmethod
    def infer_task_config(
        cls, task: str, train: Sequence[TextRecord], labels: list[str], settings: FinetuneSettings
    ) -> TaskModelConfig:
        return {"labels": sorted(set(labels)), "texts": len(train[0].get_texts())}

    @classmethod
    def validate_dev_set(cls, dev: Sequence[TextRecord], config: TaskModelConfig) -> None:
        for record in dev:
            require_texts(record, config["texts"])
            if (label := record.get_label()) not in config["labels"]:
                known_labels = ", ".join(config["labels"][:20])
                raise record.make_error(f"the label {label!r} is not in the training set, which has: {known_labels}")

    def build_training_examples(self, train: TrainingSet) -> list[Example]:
        self.record_truncations("train", train.items)
        label_ids = {label: index for index, label in enumerate(self.labels)}
        return self.build_examples(train.items, (label_ids[label] for label in train.labels))

    def record_truncations(self, split: str, records: Sequence[TextRecord]) -> None:
        truncated_count = count_truncated_records(self.vocabulary.tokenizer, records, self.max_length)
        self.data_statistics.setdefault("truncated", {})[split] = [truncated_count, len(records)]
        self.log_truncations(records[0].path, truncated_count, len(records))

    def compute_dev_score(self, gold: Sequence[TextRecord]) -> float:
        if "dev" not in self.data_statistics.get("truncated", {}):
            self.record_truncations("dev", gold)
        return compute_percentage(count_label_matches(gold, self.predict(gold))["accuracy"])
