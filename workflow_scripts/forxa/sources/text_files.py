"""The files of a local text source: a file, a directory or a glob."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from forxa.errors import ForxaError

HUB_PREFIX = "hf://"
GLOB_CHARACTER = re.compile(r"[*?[]")
METADATA_FILENAME = re.compile(
    r"(readme|licen[cs]e|copying|citation|(md5|sha\d+)sums)(\.(txt|md|rst|cff))?"
    r"|_success|thumbs\.db|desktop\.ini|dataset_infos?\.json",
    re.IGNORECASE,
)


class SourceFile(NamedTuple):
    name: Path  # for messages, and for the suffixes that determine the format
    open: Callable[[], Any]  # returns a binary file


def is_hub_source(source: str) -> bool:
    return source.startswith(HUB_PREFIX)


def is_metadata_file(relative_path: PurePath) -> bool:
    """Return whether a file inside a directory or an archive is hidden, or describes the data."""
    is_hidden = any(re.match(r"\.[^.]|__MACOSX$", part) for part in relative_path.parts)
    return is_hidden or bool(METADATA_FILENAME.fullmatch(relative_path.name))


def list_local_files(source: str) -> list[Path]:
    """Return the files of `source` in the order of their names. An existing path is never expanded as a glob."""
    path = Path(source).expanduser()
    if path.is_dir():
        paths = list(walk_directory(path))
    elif path.exists():
        return [path]
    elif GLOB_CHARACTER.search(source):
        matches = map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        paths = [file for match in matches for file in (walk_directory(match) if match.is_dir() else [match])]
    else:
        raise ForxaError(f"{source}: No such file or directory")
    if not (paths := sorted({path for path in paths if not is_metadata_file(PurePath(path.name))})):
        raise ForxaError(f"{source}: the directory or glob has no file with text")
    return paths


def walk_directory(directory: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files under `directory`. Follows symbolic links, except one to a directory in `ancestors`."""
    if (resolved_directory := directory.resolve()) in ancestors:
        return
    with os.scandir(directory) as entries:
        for entry in entries:
            if is_metadata_file(PurePath(entry.name)):
                continue
            if entry.is_dir():
                yield from walk_directory(Path(entry), (*ancestors, resolved_directory))
            elif entry.is_file() or entry.is_symlink():  # a dangling link is reported when it is opened
                yield Path(entry)
