"""Decoding of one label per word."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forxa.formats.document import Confidences
from forxa.formats.sentence import Sentence
from forxa.models.examples import FloatArray, split_by_sizes
from forxa.tasks.label_codecs import LabelCodec
from forxa.tasks.prediction.base import TaskModelConfig, split_chunks
from forxa.tasks.prediction.probabilities import compute_confidences
from forxa.tasks.prediction.sentence_tagger import SentencePredictor
from forxa.tasks.registry import TASK_SPECS
from forxa.tasks.spans import SpanDecoder


def get_label_codec(task: str) -> LabelCodec:
    codec = TASK_SPECS[task].label_codec
    assert codec, f"the task {task} declares no label_codec"
    return codec


def take_words(sentences: Iterable[Sentence], word_count: int) -> list[Sentence]:
    """Return the fewest leading nonempty `sentences` that have `word_count` words, and thus as many subwords."""
    selected = []
    for sentence in filter(len, sentences):
        if word_count <= 0:
            break
        selected.append(sentence)
        word_count -= len(sentence)
    return selected


class TokenPredictor(SentencePredictor):
    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__(directory, config)
        self.codec = get_label_codec(config["task"])
        self.labels: list[str] = config["labels"]
        self.label_ids = {label: index for index, label in enumerate(self.labels)}
        self.span_decoder = SpanDecoder(self.labels) if config.get("spans") else None

    def predict_words(
        self, sentences: Sequence[Sentence], reduce_logits: Callable[[FloatArray], NDArray[Any]] = lambda logits: logits
    ) -> list[NDArray[Any]]:
        """Return one array per sentence, with one row per word."""
        word_counts = [len(sentence) for sentence in sentences]
        examples = self.build_examples(sentences, np.zeros(sum(word_counts), np.int64))
        return split_by_sizes(np.concatenate(self.predict_examples(examples, reduce_logits)), word_counts)

    def apply_labels(self, sentence: Sentence, label_ids: NDArray[Any]) -> Sentence:
        return self.codec.decode(sentence, [self.labels[index] for index in label_ids.tolist()])

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        if self.span_decoder:
            label_ids = list(map(self.span_decoder, self.predict_words(sentences)))
        else:
            label_ids = self.predict_words(sentences, lambda logits: logits.argmax(-1))
        return list(map(self.apply_labels, sentences, label_ids))

    def predict_with_confidences(self, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Confidences]]:
        """Return each predicted sentence, and by column the probability of each word's label."""
        predictions = []
        for sentence, logits in zip(sentences, self.predict_words(sentences), strict=True):
            label_ids = self.span_decoder(logits) if self.span_decoder else logits.argmax(-1)
            confidences = compute_confidences(logits, label_ids, self.label_smoothing)
            predictions.append((self.apply_labels(sentence, label_ids), dict.fromkeys(self.codec.columns, confidences)))
        return predictions

    def stream_scored_predictions(
        self, sentences: Iterable[Sentence], with_confidences: bool
    ) -> Iterator[tuple[Sentence, Confidences]]:
        """With context, each chunk is predicted between the adjacent sentences, so chunking changes no result."""
        if not self.context_size:
            yield from super().stream_scored_predictions(sentences, with_confidences)
            return
        preceding: list[Sentence] = []
        for chunk, next_chunk in pairwise(chain(split_chunks(sentences, lambda sentence: len(sentence.rows)), [[]])):
            inputs = [*preceding, *filter(len, chunk)]
            extended_inputs = inputs + take_words(next_chunk, self.context_size)
            predictions = islice(self.predict_scored(extended_inputs, with_confidences), len(preceding), None)
            yield from (next(predictions) if len(sentence) else (sentence, {}) for sentence in chunk)
            preceding = take_words(reversed(inputs), self.context_size)[::-1]

    def get_predicted_columns(self) -> list[str]:
        return self.codec.columns

    def get_column_file_labels(self) -> list[str]:
        return [] if "head" in self.codec.columns else self.labels
