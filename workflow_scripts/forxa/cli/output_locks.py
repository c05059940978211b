"""Exclusive locks on output paths. The kernel releases a killed process's lock, and the next run removes its file."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from forxa.errors import ForxaError


@contextmanager
def lock_output(output_path: Path) -> Iterator[None]:
    """Hold a lock file beside `output_path`, which also shows that its directory is writable.

    If that file system has no flock, a lock in the temporary directory excludes the processes of this host.
    """
    path = output_path.resolve()
    local_path = Path(gettempdir(), f"forxa-{os.getuid()}-{hashlib.sha256(bytes(path)).hexdigest()[:20]}.lock")
    missing_directories = [directory for directory in path.parents if not directory.exists()]
    try:
        for lock_path in (path.with_name(f".{path.name}.lock"), local_path):
            if (descriptor := acquire_lock(lock_path, output_path)) is not None:
                break
        try:
            yield
        finally:
            if descriptor is not None:
                with suppress(OSError):
                    lock_path.unlink()  # before closing, so that no other process holds the lock of this file
                os.close(descriptor)
    finally:
        with suppress(OSError):  # they are empty only if the command wrote nothing
            for directory in missing_directories:
                directory.rmdir()


def acquire_lock(lock_path: Path, output_path: Path) -> int | None:
    """Return the locked descriptor of `lock_path`, or None if its file system does not support flock."""
    while True:
        try:
            lock_path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(lock_path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            raise ForxaError(f"cannot write {output_path}: {error.strerror}") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), lock_path.stat()):
                return descriptor
        except FileNotFoundError:  # its previous holder removed the file after this process opened it
            pass
        except BlockingIOError:
            os.close(descriptor)
            raise ForxaError(f"another command is writing {output_path}; wait for it, or choose another path") from None
        except OSError:
            os.close(descriptor)
            lock_path.unlink(missing_ok=True)
            return None
        os.close(descriptor)
