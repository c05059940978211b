"""The texts in one column of a Parquet file."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from forxa.corpus.readers.rendered_wikipedia import extract_finewiki_prose, is_finewiki_record
from forxa.errors import ForxaError
from forxa.files import report_corrupt_stream
from forxa.sources.text_files import SourceFile

ROWS_PER_BATCH = 64
BUFFER_BYTES = 2**20  # without a buffer, a row group's whole column is read at once


def read_parquet_texts(source_file: SourceFile, field: str) -> Iterator[str]:
    """Read only the column `field`, and only as far as the caller iterates."""
    try:
        with report_corrupt_stream(source_file.name), source_file.open() as file:
            table = pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
            column_names = table.schema_arrow.names
            if field not in column_names:
                raise ForxaError(
                    f"{source_file.name}: no column {field!r}; set --field to one of {', '.join(column_names)}"
                )
            is_finewiki = field == "text" and is_finewiki_record(column_names)
            for batch in table.iter_batches(ROWS_PER_BATCH, columns=[field], use_threads=False):
                for value in batch.column(0).to_pylist():
                    text = value.decode() if isinstance(value, bytes) else "" if value is None else value
                    if not isinstance(text, str):
                        raise ForxaError(
                            f"{source_file.name}: expected strings in column {field!r}, got {batch.column(0).type}"
                        )
                    yield extract_finewiki_prose(text) if is_finewiki else text
    except pa.ArrowException as error:
        raise ForxaError(f"{source_file.name}: truncated, or not a Parquet file ({error})") from None
