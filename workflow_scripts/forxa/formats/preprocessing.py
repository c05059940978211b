"""Transcodes, concatenates and filters published data set files into the single file that a study reads."""

import codecs
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from forxa.errors import ForxaError
from forxa.files import is_compressed, open_text
from forxa.formats.column_names import ColumnNames
from forxa.formats.columns import ColumnSentence
from forxa.formats.labels import require_conllu
from forxa.formats.record_selection import select_records
from forxa.formats.records import TextRecord
from forxa.formats.registry import RECORDS, SENTENCES, DatasetFormat, detect_format
from forxa.formats.sentence import Sentence
from forxa.formats.tables import PARQUET, XLSX, detect_structure


class RecordFilter(NamedTuple):
    keep: dict[str, str]  # required value by column; ignored if the column is absent, as in a monolingual training file
    drop: list[str]  # a record is removed if one of its texts is in this list
    rename: dict[str, str]  # new label by old label

    def filter_records(self, records: Iterable[TextRecord]) -> Iterator[TextRecord]:
        """Apply `keep` and `drop` only. Labels are not read, so a missing label raises no error."""
        for record in select_records(records, self.keep):
            if not any(text in self.drop for text in record.get_texts()):
                yield record

    def apply(self, records: Iterable[TextRecord]) -> Iterator[TextRecord]:
        """Apply `keep`, `drop` and `rename`."""
        for record in self.filter_records(records):
            label = record.get_label()
            yield record.replace_label(self.rename.get(label, label))


def prepare_dataset(
    paths: Sequence[Path],
    dataset_format: DatasetFormat | None,
    encoding: str,
    record_filter: RecordFilter,
    columns: ColumnNames | None = None,
) -> Iterator[str]:
    """Return the serialized items of all `paths`. The format is detected if `dataset_format` is None."""
    with TemporaryDirectory() as temporary_directory:
        paths = [
            transcode_to_utf8(path, encoding, Path(temporary_directory, str(index))) for index, path in enumerate(paths)
        ]
        dataset_format = dataset_format or detect_format(*paths, columns=columns)
        items = [item for path in paths for item in dataset_format.read(path, columns)]
    if dataset_format is RECORDS:
        items = list(record_filter.apply(items))
        if not items:
            raise ForxaError(f"{paths[0]}: the keep and drop filters remove every row")
    elif any(record_filter):
        raise ForxaError("keep, drop and rename apply only to the records format")
    elif dataset_format is SENTENCES:
        items = standardize_sentences(items, has_chosen_columns=bool(columns))
    return dataset_format.serialize(items)


def standardize_sentences(sentences: Iterable[Sentence], has_chosen_columns: bool) -> list[Sentence]:
    """Return `sentences` as CoNLL-U or tab-separated columns. Raise unless all can share the first one's header."""
    converted = [
        sentence.convert_to_tabs(has_chosen_columns) if isinstance(sentence, ColumnSentence) else sentence
        for sentence in sentences
    ]
    expected = get_column_signature(converted[0])
    for sentence in converted:
        if get_column_signature(sentence) != expected:
            raise sentence.make_error(
                0,
                f"the columns ({sentence.describe_layout()}) differ in number or order from those of "
                f"{converted[0].path} ({converted[0].describe_layout()})",
            )
    return converted


def get_column_signature(sentence: Sentence) -> tuple[object, ...]:
    if isinstance(sentence, ColumnSentence):
        return sentence.layout.column_count, sentence.layout.indices["form"], sentence.layout.indices["label"]
    return tuple(require_conllu(sentence).layout.indices)


def transcode_to_utf8(path: Path, encoding: str, output_directory: Path) -> Path:
    """Return `path` if it is UTF-8 or binary, else create `output_directory` and return a decompressed copy in it."""
    try:
        if codecs.lookup(encoding).name == "utf-8" or detect_structure(path) in (XLSX, PARQUET):
            return path
    except LookupError:
        raise ForxaError(f"unknown encoding {encoding!r}") from None
    output_directory.mkdir()
    output_path = output_directory / (path.stem if is_compressed(path) else path.name)
    with (
        open_text(path, encoding) as source,
        output_path.open("w", encoding="utf-8", errors="surrogateescape") as target,
    ):
        shutil.copyfileobj(source, target)
    return output_path
