"""Structured files, identified by content: JSON lines, a JSON array of objects, Parquet and xlsx."""

import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from forxa.errors import ForxaError
from forxa.files import (
    get_file_version,
    get_uncompressed_suffix,
    is_compressed,
    open_decompressed,
    read_numbered_lines,
    read_text,
    report_corrupt_stream,
)
from forxa.formats.cells import NumberedRow, find_table_start
from forxa.formats.workbooks import read_sheets, select_sheet

NumberedObject = tuple[int, dict[str, Any]]  # a 1-based line, row or array item number, and the fields

JSON_LINES, JSON_ARRAY, PARQUET, XLSX = "JSON lines", "JSON array", "Parquet", "xlsx"
SIGNATURE_LENGTH = 1 << 20  # bytes
MAX_DECOMPRESSED_SIZE = 1_000_000_000  # bytes; Parquet and xlsx need random access, so they are decompressed in memory
JSON_OBJECT_START = rb'\{\s*"[^"\n]*"\s*:'
SIGNATURES = {
    PARQUET: re.compile(rb"PAR1\x15"),
    XLSX: re.compile(rb"PK\x03\x04.*xl/(workbook|worksheets/)", re.DOTALL),
    JSON_ARRAY: re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*" + JSON_OBJECT_START),
    JSON_LINES: re.compile(rb"(\xef\xbb\xbf)?\s*" + JSON_OBJECT_START),
}
CONSECUTIVE_JSON_LINES = re.compile(rb"\}[ \t]*[\r\n]\s*\{")
ESCAPED_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)


def read_bytes(path: Path, max_size: int) -> bytes:
    """Return the first `max_size` bytes, decompressed."""
    with open_decompressed(path) as file:
        return file.read(max_size)


@contextmanager
def report_corrupt_file(path: Path, *parser_errors: type[Exception]) -> Iterator[None]:
    try:
        with report_corrupt_stream(path):
            yield
    except parser_errors as error:
        raise ForxaError(f"{path}: the file is truncated, corrupt, or does not match its suffix ({error})") from None


def match_signature(first_bytes: bytes) -> str | None:
    return next((name for name, pattern in SIGNATURES.items() if pattern.match(first_bytes)), None)


def detect_structure(path: Path) -> str | None:
    """Return a key of `SIGNATURES`, or None for other content. A pipe is not read, since that would consume it."""
    if not path.is_file():
        return None
    first_bytes = read_bytes(path, SIGNATURE_LENGTH)
    if first_bytes.startswith(b"PK\x03\x04") and get_uncompressed_suffix(path) in (".xlsx", ".xlsm"):
        return XLSX  # its first megabyte may hold images only
    is_json_lines = get_uncompressed_suffix(path) in (".jsonl", ".ndjson")  # so that a bad first line is reported
    return match_signature(first_bytes) or (JSON_LINES if is_json_lines else None)


def is_structured_file(path: Path) -> bool:
    """A .json file with a single object is not one: it is SQuAD, or answers by question id."""
    structure = detect_structure(path)
    if structure == JSON_LINES and get_uncompressed_suffix(path) == ".json":
        return bool(CONSECUTIVE_JSON_LINES.search(read_bytes(path, SIGNATURE_LENGTH)))
    return structure is not None


def stream_objects(path: Path) -> Iterator[NumberedObject]:
    """Yield the rows of a structured file. A workbook's header is its first row of full width."""
    structure = detect_structure(path)
    if structure == PARQUET:
        yield from enumerate(stream_parquet_rows(path), 1)
    elif structure == XLSX:
        rows = read_workbook(path)
        table = rows[find_table_start(rows) :]
        for row_number, cells in table[1:]:
            yield row_number, dict.fromkeys(table[0][1], "") | dict(zip(table[0][1], cells, strict=False))
    elif structure == JSON_ARRAY:
        yield from parse_json_array(path, read_text(path))
    else:
        yield from parse_json_lines(path, read_numbered_lines(path))


def open_seekable(path: Path) -> IO[bytes]:
    if not is_compressed(path):
        return path.open("rb")
    content = read_bytes(path, MAX_DECOMPRESSED_SIZE)
    if len(content) == MAX_DECOMPRESSED_SIZE:
        raise ForxaError(f"{path}: the file is larger than the limit of {MAX_DECOMPRESSED_SIZE:,} bytes; decompress it")
    return io.BytesIO(content)


def read_workbook(
    path: Path, has_header: Callable[[Sequence[NumberedRow]], bool] = lambda _: False
) -> list[NumberedRow]:
    return select_sheet(path, read_cached_sheets(path, get_file_version(path)), has_header)


@lru_cache(maxsize=2)
def read_cached_sheets(path: Path, file_version: str) -> dict[str, list[NumberedRow]]:
    """Format detection and reading both need the rows, and parsing them is slow."""
    # openpyxl has no exception class for a malformed part; XML parsers raise subclasses of SyntaxError.
    parser_errors = (zipfile.BadZipFile, SyntaxError, LookupError, ValueError, TypeError)
    with open_seekable(path) as file, report_corrupt_file(path, *parser_errors):
        return read_sheets(path, file)


def stream_parquet_rows(path: Path) -> Iterator[dict[str, Any]]:
    from pyarrow import ArrowException, parquet

    with open_seekable(path) as file, report_corrupt_file(path, ArrowException):
        for batch in parquet.ParquetFile(file).iter_batches(batch_size=1000):
            yield from batch.to_pylist()


def parse_json_lines(path: Path, numbered_lines: Iterable[tuple[int, str]]) -> Iterator[NumberedObject]:
    for line_number, line in numbered_lines:
        if line.strip():
            yield require_object(path, line_number, parse_json(path, line_number, line))


def parse_json_array(path: Path, text: str) -> Iterator[NumberedObject]:
    return (require_object(path, number, value) for number, value in enumerate(parse_json(path, 1, text), 1))


def parse_json(path: Path, first_line_number: int, text: str) -> Any:
    try:
        value = json.loads(text)
        if ESCAPED_SURROGATE.search(text):  # an unpaired one can be neither tokenized nor written
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        line_number = first_line_number + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise ForxaError(f"{path}:{line_number}: invalid JSON ({cause}); expected JSON lines or one array") from None
    return value


def require_object(path: Path, number: int, value: Any) -> NumberedObject:
    if not isinstance(value, dict):
        raise ForxaError(f"{path}:{number}: expected a JSON object, got {json.dumps(value):.40}")
    return number, value
