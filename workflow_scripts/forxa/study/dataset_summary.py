"""Reads one labelled file as the study's jobs will, and keeps what validation and the cost estimate need."""

import logging
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from forxa.errors import ForxaError
from forxa.formats.dev_split import split_dev_set
from forxa.formats.preprocessing import RecordFilter, transcode_to_utf8
from forxa.formats.reader import read_sentences
from forxa.formats.registry import DATASET_FORMATS, RECORDS, SENTENCES, DatasetItem
from forxa.formats.sentence import Sentence
from forxa.formats.squad import Question
from forxa.sources.archives import extract_member
from forxa.study.schema import DatasetConfig
from forxa.tasks.registry import TASK_SPECS

MIN_CONTAINED_ITEM_COUNT = 20  # distinct items; a smaller file can occur inside another by chance


class DatasetSize(NamedTuple):
    word_count: int
    item_count: int


class FileSummary(NamedTuple):
    layout: str
    word_count: int
    item_hashes: "array[int]"  # of each item's text, in file order; valid only in this process

    def is_copy_of(self, other: "FileSummary") -> bool:
        """Return whether both files have the same items in any order, or one is a consecutive part of the other."""
        shorter, longer = sorted((self.item_hashes, other.item_hashes), key=len)
        if len(shorter) == len(longer):
            return bool(shorter) and sorted(shorter) == sorted(longer)
        return len(set(shorter)) >= MIN_CONTAINED_ITEM_COUNT and shorter.tobytes() in longer.tobytes()


@contextmanager
def collect_errors(problems: list[str]) -> Iterator[None]:
    """Append the message of a ForxaError or OSError to `problems` instead of raising it."""
    try:
        yield
    except (ForxaError, OSError) as error:
        problems.append(str(error))


@contextmanager
def suppress_info_logs() -> Iterator[None]:
    """Silence the readers' layout lines, which name temporary files and which each job logs again."""
    logger = logging.getLogger("forxa")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def summarize_file(
    source: str, path: Path, member: str, dataset: DatasetConfig, task_kinds: set[str], is_training: bool
) -> tuple[FileSummary | None, list[str]]:
    """Return the summary of `path` or its archive `member` (None if unreadable), and its problems, naming `source`."""
    summary = None
    problems: list[str] = []
    with TemporaryDirectory() as temporary_directory, suppress_info_logs(), collect_errors(problems):
        if member:
            archive_path, path = path, Path(temporary_directory, Path(member).name)
            extract_member(archive_path, member, path)
        path = transcode_to_utf8(path, dataset.encoding, Path(temporary_directory, "converted"))
        items = read_items(path, dataset, problems)
        for kind in sorted(task_kinds) if items else []:
            problems += TASK_SPECS[kind].find_problems(items, is_training)
        layout = DATASET_FORMATS[dataset.format].describe_layout(items) if items else "no item is kept"
        summary = build_summary(layout, items)
        if is_training and not problems and dataset.dev_lines and not dataset.dev and len(dataset.train) == 1:
            split_dev_set(items, None, dataset.dev_lines)
    return summary, [problem.replace(str(path), source) for problem in dict.fromkeys(problems)]


def read_items(path: Path, dataset: DatasetConfig, problems: list[str]) -> list[Any]:
    """Parse `path`. A malformed sentence is skipped and appended to `problems`; other formats raise."""
    dataset_format, columns = DATASET_FORMATS[dataset.format], dataset.columns or None
    if dataset_format is SENTENCES:
        return read_sentences(path, columns, on_error=problems.append)
    items = dataset_format.read(path, columns)
    if dataset_format is RECORDS:
        return list(RecordFilter(dataset.keep, dataset.drop, dataset.rename).filter_records(items))
    return items


def build_summary(layout: str, items: list[DatasetItem]) -> FileSummary:
    word_count, item_hashes = 0, array("q")
    for texts in map(get_input_texts, items):
        word_count += len(texts[0].split())
        item_hashes.append(hash(texts))
    return FileSummary(layout, word_count, item_hashes)


def get_input_texts(item: DatasetItem) -> tuple[str, ...]:
    """Return what a model reads, which does not depend on the file's layout, labels or comments."""
    if isinstance(item, Question):
        return item.context, item.text
    if isinstance(item, Sentence):
        return (" ".join(item.get_column("form")),)
    return tuple(item.get_texts())
