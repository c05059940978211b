"""The reader and serializer of each data set format, for commands that accept any of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from forxa.errors import ForxaError
from forxa.formats.column_names import ColumnNames
from forxa.formats.columns import ColumnSentence
from forxa.formats.detection import is_squad_file
from forxa.formats.reader import describe_sentence_layout, read_sentences, serialize_sentences, stream_sentences
from forxa.formats.records import TextRecord, describe_record_layout, has_header, read_records, serialize_records
from forxa.formats.sentence import Sentence
from forxa.formats.squad import Question, describe_question_layout, read_questions, serialize_questions
from forxa.formats.word_headers import is_explicit_header

HEADER_SAMPLE_SIZE = 100  # rows
DatasetItem = Sentence | TextRecord | Question


class DatasetReader(Protocol):
    def __call__(self, path: Path, columns: ColumnNames | None = None) -> list[Any]: ...


class DatasetFormat(NamedTuple):
    read: DatasetReader
    serialize: Callable[[Iterable[Any]], Iterator[str]]
    describe_layout: Callable[[Sequence[Any]], str]  # one line, from the items of one file


SENTENCES = DatasetFormat(read_sentences, serialize_sentences, describe_sentence_layout)
RECORDS = DatasetFormat(read_records, serialize_records, describe_record_layout)
QUESTIONS = DatasetFormat(read_questions, serialize_questions, describe_question_layout)
DATASET_FORMATS = {"conllu": SENTENCES, "columns": SENTENCES, "records": RECORDS, "squad": QUESTIONS}


def has_word_labels(path: Path, columns: ColumnNames | None) -> bool:
    """Test for a word per row under a header that records could have too, such as `text` and `label`."""
    with suppress(ForxaError):
        for sentence in islice(filter(len, stream_sentences(path, columns, max_rows=HEADER_SAMPLE_SIZE)), 1):
            if isinstance(sentence, ColumnSentence) and sentence.layout.header:
                return sentence.layout.has_entity_labels or is_explicit_header(sentence.layout.header)
    return False


def is_records_file(path: Path, columns: ColumnNames | None) -> bool:
    return has_header(path, columns) and not (path.is_file() and has_word_labels(path, columns))


def detect_format(*paths: Path, columns: ColumnNames | None = None) -> DatasetFormat:
    """Return the common format of `paths`. One file that identifies it is sufficient."""
    if any(map(is_squad_file, paths)):
        return QUESTIONS
    if any(is_records_file(path, columns) for path in paths):
        return RECORDS
    return SENTENCES
