"""Prediction of an answer span, over windows that cover the context."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forxa.formats.column_names import ColumnNames
from forxa.formats.registry import QUESTIONS
from forxa.formats.squad import Question, index_by_id, read_questions
from forxa.formats.text import InputFormat
from forxa.models.examples import Example, FloatArray
from forxa.tasks.pairs import PairTemplate
from forxa.tasks.prediction.base import Predictor, TaskModelConfig, split_chunks
from forxa.tasks.prediction.probabilities import compute_log_softmax
from forxa.tasks.windows import get_window_starts

MAX_ANSWER_LENGTH = 50  # in subwords
NO_ANSWER = np.zeros((1, 2), np.int64)
CharacterSpan = tuple[int, int]


class Window(NamedTuple):
    example: Example  # its output positions are position 0, then each context subword
    offsets: list[CharacterSpan]  # of those subwords in the context


class AnswerPredictor(Predictor):
    dataset_format = QUESTIONS

    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__(directory, config)
        self.template = PairTemplate(self.vocabulary.tokenizer, self.metadata, self.encoder_config, config["length"])
        self.overlap: int = config["overlap"]
        self.has_unanswerable_questions: bool = config.get("unanswerable", False)  # in its training set

    def build_windows(self, questions: Sequence[Question]) -> Iterator[list[Window]]:
        """Yield, for each question, windows that cover its whole context."""
        tokenizer = self.vocabulary.tokenizer
        for chunk in split_chunks(questions):
            contexts = list({question.context for question in chunk})
            encodings = zip(contexts, tokenizer.encode_batch(contexts, add_special_tokens=False), strict=True)
            tokenized_contexts = {context: (encoding.ids, encoding.offsets) for context, encoding in encodings}
            question_encodings = tokenizer.encode_batch_fast([item.text for item in chunk], add_special_tokens=False)
            for question, encoding in zip(chunk, question_encodings, strict=True):
                question_ids = encoding.ids[: self.template.max_pair_tokens // 2]
                yield list(self.split_context(question_ids, *tokenized_contexts[question.context]))

    def split_context(
        self, question_ids: list[int], context_ids: list[int], offsets: list[CharacterSpan]
    ) -> Iterator[Window]:
        window_size = self.template.max_pair_tokens - len(question_ids)
        overlap = min(self.overlap, 2 * window_size // 3) if self.overlap else window_size // 2
        context_start = self.template.get_segment_b_start(question_ids)
        for start in get_window_starts(len(context_ids), window_size, overlap):
            window_ids = context_ids[start : start + window_size]
            output_positions = np.append(0, context_start + np.arange(len(window_ids)))
            example = self.template.build_example([question_ids, window_ids], output_positions, NO_ANSWER)
            yield Window(example, offsets[start : start + window_size])

    def predict(self, questions: Sequence[Question]) -> list[str]:
        answers = []
        for chunk in split_chunks(zip(questions, self.build_windows(questions), strict=True)):
            examples = [window.example for _, windows in chunk for window in windows]
            logits = iter(self.predict_examples(examples))
            for question, windows in chunk:
                answers.append(self.select_answer(question, windows, list(islice(logits, len(windows)))))
        return answers

    def select_answer(self, question: Question, windows: list[Window], logits: list[FloatArray]) -> str:
        """Return the most probable span, or "" if the model can abstain and position 0 is more probable everywhere."""
        span_score, start, end = max(map(find_best_span, logits, windows))
        if self.has_unanswerable_questions and min(map(compute_no_answer_score, logits)) > span_score:
            return ""
        return question.context[start:end].strip()

    def predict_by_id(self, questions: Sequence[Question]) -> dict[str, str]:
        return dict(zip(index_by_id(questions), self.predict(questions), strict=True))

    def tag_file(
        self, path: Path, input_format: InputFormat, should_strip_labels: bool, columns: ColumnNames | None = None
    ) -> Iterator[str]:
        yield json.dumps(self.predict_by_id(read_questions(path, columns)), indent=1, ensure_ascii=False) + "\n"


def compute_no_answer_score(logits: FloatArray) -> float:
    """Return the log probability that the span starts and ends at position 0."""
    return compute_log_softmax(logits, 0)[0].sum().item()


def find_best_span(logits: FloatArray, window: Window) -> tuple[float, int, int]:
    """Return the log probability and the character range of the most probable span."""
    if not window.offsets:
        return -np.inf, 0, 0
    start_scores, end_scores = compute_log_softmax(logits, 0)[1:].T
    padded_end_scores = np.pad(end_scores, (0, MAX_ANSWER_LENGTH - 1), constant_values=-np.inf)
    span_scores = start_scores[:, None] + sliding_window_view(padded_end_scores, MAX_ANSWER_LENGTH)
    first, extra_length = divmod(int(span_scores.argmax()), MAX_ANSWER_LENGTH)
    return span_scores[first, extra_length].item(), window.offsets[first][0], window.offsets[first + extra_length][1]
