"""Extractive question answering, as in BERT: a window's target is the answer span, or position 0 if it lacks it.

Every window of an unanswerable question targets position 0.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import torch
from torch import Tensor

from forxa.errors import ForxaError
from forxa.evaluate.metrics import compute_percentage
from forxa.evaluate.qa_metrics import count_answer_matches
from forxa.formats.squad import Question
from forxa.models.packing import Batch, Example
from forxa.progress import log
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings
from forxa.tasks.base import TaskModel, TrainingSet
from forxa.tasks.losses import compute_cross_entropy
from forxa.tasks.prediction.base import TaskModelConfig
from forxa.tasks.prediction.question_answering import AnswerPredictor, CharacterSpan, Window


class QuestionAnsweringModel(TaskModel, AnswerPredictor):
    def __init__(self, directory: Path, hardware: Hardware, config: TaskModelConfig) -> None:
        super().__init__(directory, hardware, config)
        self.add_linear_head(2)

    @classmethod
    def extract_labels(cls, task: str, items: Sequence[Question]) -> list[CharacterSpan | None]:
        return [question.find_answer_span() for question in items]

    @classmethod
    def infer_task_config(
        cls, task: str, train: Sequence[Question], labels: list[CharacterSpan | None], settings: FinetuneSettings
    ) -> TaskModelConfig:
        has_unanswerable_questions = any(question.is_unanswerable for question in train)
        return {"overlap": settings.overlap, **({"unanswerable": True} if has_unanswerable_questions else {})}

    @classmethod
    def validate_dev_set(cls, dev: Sequence[Question], config: TaskModelConfig) -> None:
        count_answer_matches(dev, {dev[0].id: ""})

    def build_training_examples(self, train: TrainingSet) -> list[Example]:
        questions = train.items
        examples, dropped_count, realigned_count = [], 0, 0
        for question, span, windows in zip(questions, train.labels, self.build_windows(questions), strict=True):
            question_examples = [assign_answer_span(window, windows, *span) for window in windows] if span else []
            if question.is_unanswerable:
                examples += [window.example for window in windows]
            elif any(example.targets.any() for example in question_examples):
                examples += question_examples
                realigned_count += all(span[0] != answer["answer_start"] for answer in question.answers)
            else:
                dropped_count += 1
        if not any(example.targets.any() for example in examples):
            raise ForxaError(f"{questions[0].path}: no question has an answer that occurs in its context")
        self.data_statistics = {"questions": len(questions), "realigned": realigned_count, "dropped": dropped_count}
        log.info("of %d questions, %d were realigned and %d dropped", len(questions), realigned_count, dropped_count)
        if self.has_unanswerable_questions:
            self.data_statistics["unanswerable"] = sum(question.is_unanswerable for question in questions)
        return examples

    def forward(self, batch: Batch) -> Tensor:
        logits, positions = self.compute_logits(batch).float(), batch.positions[batch.output_positions]
        window_logits = logits.new_full((len(batch.lengths), max(batch.lengths), 2), -torch.inf)
        window_logits[(positions == 0).cumsum(0) - 1, positions] = logits
        return compute_cross_entropy(window_logits, batch.targets, self.label_smoothing) / 2

    def compute_dev_score(self, gold: Sequence[Question]) -> float:
        return compute_percentage(count_answer_matches(gold, self.predict_by_id(gold))["f1"])


def assign_answer_span(window: Window, windows: list[Window], start: int, end: int) -> Example:
    """Target the first and last subword of the characters [start, end), if `window` contains all of them."""
    offsets, example = window.offsets, window.example
    first, last = bisect_right(offsets, start, key=itemgetter(1)), bisect_left(offsets, end, key=itemgetter(0)) - 1
    if first > last:
        return example
    starts_earlier = window is not windows[0] and start < offsets[0][0]
    ends_later = window is not windows[-1] and end > offsets[-1][1]
    if starts_earlier or ends_later:
        return example
    return example._replace(targets=example.output_positions[None, [first + 1, last + 1]])
