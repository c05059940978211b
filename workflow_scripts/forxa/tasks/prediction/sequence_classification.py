"""Prediction of one label per text or pair of texts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from forxa.formats.column_names import ColumnNames, format_column_option
from forxa.formats.records import TextRecord, serialize_predictions, stream_records
from forxa.formats.registry import RECORDS
from forxa.formats.text import InputFormat
from forxa.models.examples import Example
from forxa.progress import log
from forxa.tasks.pairs import PairTemplate
from forxa.tasks.prediction.base import Predictor, TaskModelConfig, split_chunks
from forxa.tasks.truncation import count_truncated_records

FIRST_POSITION = np.zeros(1, np.int64)


class SequencePredictor(Predictor):
    dataset_format = RECORDS

    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__(directory, config)
        self.labels: list[str] = config["labels"]
        self.text_count: int = config["texts"]
        self.template = PairTemplate(self.vocabulary.tokenizer, self.metadata, self.encoder_config, config["length"])
        self.max_length = self.metadata.clip_length(config["length"])

    def build_examples(self, records: Sequence[TextRecord], targets: Iterable[int]) -> list[Example]:
        examples = []
        for chunk in split_chunks(zip(records, targets, strict=False)):
            texts = [text for record, _ in chunk for text in require_texts(record, self.text_count)]
            encodings = self.vocabulary.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            all_segments = (encoding.ids for encoding in encodings)
            for _, target in chunk:
                segments = self.template.truncate_segments(list(islice(all_segments, self.text_count)))
                examples.append(self.template.build_example(segments, FIRST_POSITION, np.array([target])))
        return examples

    def log_truncations(self, path: Path, truncated_count: int, record_count: int) -> None:
        if truncated_count:
            message = "%s: %d of %d texts are longer than %d tokens (length), and were truncated"
            log.warning(message, path, truncated_count, record_count, self.max_length)

    def predict(self, records: Sequence[TextRecord]) -> list[TextRecord]:
        pairs = zip(records, self.predict_examples(self.build_examples(records, repeat(0))), strict=True)
        return [record.replace_label(self.labels[logits.argmax()]) for record, logits in pairs]

    def stream_predictions(self, records: Iterable[TextRecord]) -> Iterator[TextRecord]:
        truncated_count = record_count = 0
        for chunk in split_chunks(records):
            yield from self.predict(chunk)
            truncated_count += count_truncated_records(self.vocabulary.tokenizer, chunk, self.max_length)
            record_count += len(chunk)
        if record_count:
            self.log_truncations(chunk[0].path, truncated_count, record_count)

    def tag_file(
        self, path: Path, input_format: InputFormat, should_strip_labels: bool, columns: ColumnNames | None = None
    ) -> Iterator[str]:
        return serialize_predictions(self.stream_predictions(stream_records(path, columns)))


def require_texts(record: TextRecord, expected_count: int) -> list[str]:
    if len(texts := record.get_texts()) != expected_count:
        cause = f"found {len(texts)} text(s) where the model takes {expected_count}"
        raise record.make_error(
            f"{cause}; name the columns in a header, or with {format_column_option('text')} and text2"
        )
    return texts
