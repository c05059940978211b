"""Labelled data from a pipe. Format detection and hashing read a file more than once, so it is copied first."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from forxa.errors import ForxaError


@contextmanager
def copy_pipe(path: Path) -> Iterator[Path]:
    """Yield `path`, or a temporary copy if it is a pipe. Errors name `path` in either case."""
    if not path.is_fifo():
        yield path
        return
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, path.name)
        with path.open("rb") as pipe, copy_path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        try:
            yield copy_path
        except ForxaError as error:
            raise ForxaError(str(error).replace(str(copy_path), str(path))) from None
