"""Reading of tar and zip archives."""

import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from forxa.errors import ForxaError
from forxa.files import DECOMPRESSORS, get_uncompressed_suffix, report_corrupt_stream, write_binary_atomically
from forxa.sources.text_files import SourceFile, is_metadata_file

MAX_LISTED_MEMBERS = 20
TAR_COMPRESSIONS = {".tgz": ".gz", ".tbz": ".bz2", ".tbz2": ".bz2", ".txz": ".xz", ".tzst": ".zst"}
ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError)


def extract_member(archive: Path, member: str, output_path: Path) -> None:
    """Copy the content of `member` to `output_path`. Member names never determine a path, so none can traverse."""
    try:
        with open_member(archive, member) as member_file, write_binary_atomically(output_path) as output_file:
            shutil.copyfileobj(member_file, output_file)
    except ARCHIVE_ERRORS as error:
        raise ForxaError(f"{archive}: truncated, or not a tar or zip archive ({error})") from None


@contextmanager
def open_member(archive: Path, member: str) -> Iterator[IO[bytes]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zip_file:
            member_names = zip_file.namelist()
            if member in member_names:
                yield zip_file.open(member)
                return
    else:
        with tarfile.open(archive) as tar_file:
            member_names = [entry.name for entry in tar_file if entry.isfile()]
            if member in member_names and (member_file := tar_file.extractfile(member)):
                yield member_file
                return
    raise ForxaError(f"{archive} has no file {member}; it contains {', '.join(member_names[:MAX_LISTED_MEMBERS])}")


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", *TAR_COMPRESSIONS) or get_uncompressed_suffix(path) == ".tar"


@contextmanager
def open_archive(archive: SourceFile) -> Iterator[list[SourceFile]]:
    """Yield the files in `archive` in the order of their names, without links and metadata files."""
    open_members = open_zip_members if archive.name.suffix.lower() == ".zip" else open_tar_members
    try:
        with open_members(archive) as members:
            yield [
                SourceFile(Path(f"{archive.name}::{name}"), open_file)
                for name, open_file in sorted(members.items())
                if not is_metadata_file(name)
            ]
    except ARCHIVE_ERRORS as error:
        raise ForxaError(f"{archive.name}: truncated, or not a tar or zip archive ({error})") from None


@contextmanager
def open_zip_members(archive: SourceFile) -> Iterator[dict[PurePosixPath, Any]]:
    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return zip_file.open(entry)
        except RuntimeError as error:  # encryption, or an unsupported compression method
            raise ForxaError(f"{archive.name}::{entry.filename}: {error}; extract the archive first") from None

    with archive.open() as file, zipfile.ZipFile(file) as zip_file:
        entries = [entry for entry in zip_file.infolist() if not entry.is_dir() and not is_zip_symlink(entry)]
        yield {PurePosixPath(entry.filename.replace("\\", "/")): partial(open_entry, entry) for entry in entries}


def is_zip_symlink(entry: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(entry.external_attr >> 16)


@contextmanager
def open_tar_members(archive: SourceFile) -> Iterator[dict[PurePosixPath, Any]]:
    with open_seekable_tar(archive) as file, tarfile.open(fileobj=file, mode="r:") as tar_file:
        entries = [entry for entry in tar_file if entry.isfile()]
        file.seek(tar_file.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile stops silently at an invalid header
            raise tarfile.ReadError("no end-of-archive marker")
        yield {PurePosixPath(entry.name): partial(tar_file.extractfile, entry) for entry in entries}


@contextmanager
def open_seekable_tar(archive: SourceFile) -> Iterator[IO[bytes]]:
    """Decompress to a temporary file, because each backward seek would decompress from the start."""
    suffix = archive.name.suffix.lower()
    with archive.open() as file, TemporaryFile() as temporary_file:
        if suffix == ".tar":
            yield file
            return
        with (
            report_corrupt_stream(archive.name),
            DECOMPRESSORS[TAR_COMPRESSIONS.get(suffix, suffix)](file) as tar_stream,
        ):
            shutil.copyfileobj(tar_stream, temporary_file)
        temporary_file.seek(0)
        yield temporary_file
