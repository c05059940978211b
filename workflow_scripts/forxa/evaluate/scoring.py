"""Metric counts for prediction files of any data set format."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from forxa.errors import ForxaError
from forxa.evaluate.alignment import SegmentationError
from forxa.evaluate.metrics import Counts, compute_metric_counts
from forxa.evaluate.qa_metrics import count_answer_matches
from forxa.evaluate.raw_metrics import compute_raw_metric_counts
from forxa.formats.column_names import ColumnNames
from forxa.formats.conllu import ConlluSentence
from forxa.formats.reader import read_sentences
from forxa.formats.records import TextRecord
from forxa.formats.registry import QUESTIONS, RECORDS, detect_format
from forxa.formats.squad import read_answers


def count_label_matches(gold: Sequence[TextRecord], predicted: Sequence[TextRecord]) -> dict[str, Counts]:
    pairs = list(zip(gold, predicted, strict=False))
    for expected, actual in pairs:
        if expected.get_raw_texts() != actual.get_raw_texts() and expected.get_texts() != actual.get_texts():
            raise actual.make_error(f"the text differs from that of {expected.path}:{expected.line_number}")
    if len(gold) != len(predicted):
        raise ForxaError(f"{predicted[0].path} has {len(predicted)} rows, but {gold[0].path} has {len(gold)}")
    return {"accuracy": np.array([(expected.get_label() == actual.get_label(), 1) for expected, actual in pairs])}


def count_raw_matches(
    gold_path: Path,
    gold: list[Any],
    prediction_paths: Sequence[Path],
    parsed_files: dict[Path, list[Any]] | None = None,
) -> list[dict[str, Counts]]:
    """`parsed_files` holds the predictions that have already been read."""
    files = {gold_path: gold} | (parsed_files or {})
    for path in (gold_path, *prediction_paths):
        if path not in files:
            files[path] = read_sentences(path)
        if not isinstance(files[path][0], ConlluSentence):
            raise ForxaError(f"{path}: scoring predictions from raw text needs CoNLL-U")
    return compute_raw_metric_counts(gold, [files[path] for path in prediction_paths])


def count_file_matches(
    gold_path: Path,
    prediction_paths: Sequence[Path],
    articles: Collection[str],
    columns: ColumnNames | None = None,
    is_raw: bool = False,
) -> list[dict[str, Counts]]:
    """Return counts by metric for each of `prediction_paths`. `articles` applies to question answering only.

    CoNLL-U files are aligned by their characters if `is_raw`, or if any of them is segmented differently from gold.
    """
    dataset_format = detect_format(gold_path, *prediction_paths, columns=columns)
    gold = dataset_format.read(gold_path, columns)
    if is_raw:
        return count_raw_matches(gold_path, gold, prediction_paths)
    if dataset_format is QUESTIONS:
        return [count_answer_matches(gold, read_answers(path), articles) for path in prediction_paths]
    count_matches = count_label_matches if dataset_format is RECORDS else compute_metric_counts
    runs = []
    for path in prediction_paths:
        predicted = dataset_format.read(path, columns)
        try:
            runs.append(count_matches(gold, predicted))
        except SegmentationError:
            return count_raw_matches(gold_path, gold, prediction_paths, {path: predicted})
    return runs
