"""Text input and atomic output, with compression by suffix, in any letter case."""

import bz2
import codecs
import errno
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TextIO

from forxa.errors import ForxaError

MAX_LINE_LENGTH = 20_000_000  # characters; MediaWiki limits a whole page to 2 MB
MAX_TEXT_LENGTH = 1_000_000_000  # characters, for `read_text`; SQuAD's training set has 30 million
MAX_SYMLINK_DEPTH = 40


def open_zstandard(source: Path | BinaryIO, mode: str = "rb") -> Any:
    import pyarrow  # slow to import, and most commands read no such file

    if mode == "rb":
        return io.BufferedReader(pyarrow.CompressedInputStream(source, "zstd"))
    return pyarrow.CompressedOutputStream(source, "zstd")


DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zst": open_zstandard,
    ".zstd": open_zstandard,
}
COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".bz2": partial(bz2.open, mode="wb"),
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # no name or date, so the bytes are reproducible
    ".xz": partial(lzma.open, mode="wb"),
    ".zst": partial(open_zstandard, mode="wb"),
    ".zstd": partial(open_zstandard, mode="wb"),
}
UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")  # as the surrogateescape error handler represents it

# Patterns of a file's first SIGNATURE_LENGTH bytes, with what they identify. The first match applies.
SIGNATURE_LENGTH = 1024
BINARY_SIGNATURES = {
    rb"\x1f\x8b": "gzip data, not text; its name must end in .gz, with one suffix per compression",
    rb"BZh\d1AY&SY": "bzip2 data, not text; its name must end in .bz2, with one suffix per compression",
    rb"\xfd7zXZ": "xz data, not text; its name must end in .xz, with one suffix per compression",
    rb"\x28\xb5\x2f\xfd": "Zstandard data, not text; its name must end in .zst, with one suffix per compression",
    rb"PK\x03\x04.*opendocument": "an OpenDocument file, not text; export it as CSV or plain text",
    rb"PK\x03\x04.*(\[Content_Types\]|_rels/|docProps/|xl/)": "an Office file (xlsx or docx), not text",
    rb"PK(\x03\x04|\x05\x06)": "a zip archive, not text; extract a file from it with forxa unpack",
    rb".{257}ustar(  )?\0": "a tar archive, not text; extract a file from it with forxa unpack",
    rb"\xd0\xcf\x11\xe0": "a legacy Office file (xls or doc), not text; export it as CSV or plain text",
    rb"%PDF-\d": "a PDF document, not text",
    rb"PAR1\x15": "a Parquet table, not text",
    rb"ARROW1\0|\xff{4}": "an Arrow table, not text; export it as Parquet or JSON lines",
    rb"SQLite format 3\0": "an SQLite database, not text",
    rb"\x93NUMPY": "a NumPy array, not text",
    rb"\x89PNG|\xff\xd8\xff": "an image, not text",
}
WIDE_TEXT_HINT = "{0} text, not UTF-8 text; save it as UTF-8, or convert it with forxa prepare --encoding {0}"
NUL_BYTE_SIGNATURES = {  # these apply unless the expected encoding is UTF-16 or UTF-32
    rb"\xff\xfe\0\0|\0\0\xfe\xff": WIDE_TEXT_HINT.format("UTF-32"),
    rb"\xff\xfe|\xfe\xff": WIDE_TEXT_HINT.format("UTF-16"),
    rb"([^\0][\0-\x06]){8}": WIDE_TEXT_HINT.format("UTF-16LE"),
    rb"([\0-\x06][^\0]){8}": WIDE_TEXT_HINT.format("UTF-16BE"),
    rb".*\0": "binary data with NUL bytes, not text",
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in DECOMPRESSORS


def get_uncompressed_suffix(path: Path) -> str:
    """Return, in lower case, the suffix that precedes any compression suffix."""
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def reject_binary_content(path: Path, first_bytes: bytes, encoding: str = "utf-8") -> None:
    is_wide_encoding = codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
    for pattern, description in (BINARY_SIGNATURES | ({} if is_wide_encoding else NUL_BYTE_SIGNATURES)).items():
        if re.match(pattern, first_bytes[:SIGNATURE_LENGTH], re.DOTALL):
            raise ForxaError(f"{path}: the file is {description}")


@contextmanager
def report_corrupt_stream(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, UnicodeError, OSError) as error:
        if getattr(error, "errno", None) or hasattr(error, "response"):  # a system call or an HTTP request failed
            raise
        raise ForxaError(
            f"{path}: the file is truncated, corrupt, or does not match its suffix or encoding ({error})"
        ) from None


@contextmanager
def open_decompressed(path: Path, raw_file: BinaryIO | None = None) -> Iterator[Any]:
    """Yield a buffered binary reader. If `raw_file` is given, it is read, and `path` is only its name."""
    with (
        report_corrupt_stream(path),
        raw_file or path.open("rb") as source,
        DECOMPRESSORS.get(path.suffix.lower(), nullcontext)(source) as binary_file,
    ):
        yield binary_file


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig", raw_file: BinaryIO | None = None) -> Iterator[TextIO]:
    with open_decompressed(path, raw_file) as binary_file:
        reject_binary_content(path, binary_file.peek(SIGNATURE_LENGTH), encoding)
        with io.TextIOWrapper(binary_file, encoding, errors="surrogateescape") as file:
            yield file


def make_encoding_error(path: Path, line_number: int) -> ForxaError:
    hint = "set its data set's `encoding`, such as latin-1, or convert it with forxa prepare --encoding"
    return ForxaError(f"{path}:{line_number}: the line is not UTF-8 text; {hint}")


def read_numbered_lines(path: Path, raw_file: BinaryIO | None = None) -> Iterator[tuple[int, str]]:
    """Yield (1-based line number, line without its newline)."""
    with open_text(path, raw_file=raw_file) as file:
        yield from number_lines(path, iter(partial(file.readline, MAX_LINE_LENGTH), ""))


def number_lines(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Validate and number the `lines` of `path`, and remove their newlines."""
    for line_number, line in enumerate(lines, 1):
        if UNDECODABLE_BYTE.search(line):
            raise make_encoding_error(path, line_number)
        if len(line) >= MAX_LINE_LENGTH:
            raise ForxaError(
                f"{path}:{line_number}: the line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
            )
        yield line_number, line.rstrip("\r\n")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        text = file.read(MAX_TEXT_LENGTH)
    if len(text) == MAX_TEXT_LENGTH:
        raise ForxaError(f"{path}: the file is longer than the limit of {MAX_TEXT_LENGTH:,} characters")
    if match := UNDECODABLE_BYTE.search(text):
        raise make_encoding_error(path, text.count("\n", 0, match.start()) + 1)
    return text


def get_descriptor(path: Path) -> int | None:
    """Return the file descriptor that `path` names, as /dev/stdout and /dev/fd/3 do, or None."""
    for _ in range(MAX_SYMLINK_DEPTH):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, which is appended to and never replaced."""
    return path.is_char_device() or path.is_fifo() or get_descriptor(path) is not None


def open_stream(path: Path) -> BinaryIO:
    """A descriptor is duplicated, because reopening it would truncate its file or lose its offset."""
    descriptor = get_descriptor(path)
    return path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path`, or copied to a stream, if the block raises no exception."""
    if is_stream(path):
        with TemporaryDirectory() as directory:
            yield (temporary_path := Path(directory, path.name))
            with temporary_path.open("rb") as file, open_stream(path) as stream:
                shutil.copyfileobj(file, stream)
        return
    path = path.resolve()
    remove_staging_directory(path)
    staging_directory = get_staging_directory(path)
    temporary_path = staging_directory / path.name
    try:
        staging_directory.mkdir(parents=True)
        yield temporary_path
        copy_permissions(path, temporary_path)
        temporary_path.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # a failed write() names no file
            raise ForxaError(f"cannot write {path}: {error.strerror}") from None
        raise
    finally:
        remove_staging_directory(path)


def copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode, group and owner, if `source` exists and as far as the file system permits."""
    with suppress(OSError):
        shutil.copymode(source, destination)
        os.chown(destination, -1, source.stat().st_gid)
        os.chown(destination, source.stat().st_uid, -1)


def get_staging_directory(path: Path) -> Path:
    """The name is deterministic, so that the next run removes the partial output of a killed process."""
    return path.with_name(f".{path.name}.partial")


def remove_staging_directory(path: Path) -> None:
    shutil.rmtree(get_staging_directory(path), ignore_errors=True)


@contextmanager
def create_temporary_directory(output_path: Path) -> Iterator[Path]:
    """Yield a directory on the file system of `output_path`, which must be open for an atomic write."""
    parent_directory = None if is_stream(output_path) else get_staging_directory(output_path.resolve())
    with TemporaryDirectory(dir=parent_directory) as directory:
        yield Path(directory)


def require_empty_directory(directory: Path) -> None:
    """Raise unless `directory` is absent or empty. Call it before a long job: an existing output is never replaced."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise ForxaError(f"{directory} already exists; remove it or choose another --out")


@contextmanager
def write_directory_atomically(path: Path) -> Iterator[Path]:
    require_empty_directory(path)
    with write_atomically(path) as temporary_directory:
        temporary_directory.mkdir()
        yield temporary_directory
        for file in temporary_directory.iterdir():  # safetensors creates files with mode 0600, ignoring the umask
            file.chmod(temporary_directory.stat().st_mode & 0o666)


@contextmanager
def write_binary_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file for sequential writes. A stream receives them without staging."""
    if is_stream(path):
        with open_stream(path) as stream:
            yield stream
    else:
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            yield file


@contextmanager
def write_text_atomically(path: Path) -> Iterator[TextIO]:
    with (
        write_binary_atomically(path) as raw_file,
        COMPRESSORS.get(path.suffix.lower(), nullcontext)(raw_file) as binary_file,
        io.TextIOWrapper(binary_file, "utf-8", newline="\n") as file,
    ):
        yield file


def read_json(path: Path) -> Any:
    with open_text(path) as file:
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            raise ForxaError(f"{path}:{error.lineno}: invalid JSON: {error.msg}") from None


def write_json(path: Path, value: Any) -> None:
    with write_text_atomically(path) as file:
        print(json.dumps(value, indent=2, ensure_ascii=False), file=file)


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_file_version(path: Path) -> str:
    """Return a cache key for the content of `path`. It changes even if the modification time is restored."""
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
