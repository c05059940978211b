"""SHA-256 of a study's files and directories, cached so that a large input is read once."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from forxa.files import compute_sha256, get_file_version

MIN_CACHED_BYTES = 1_000_000
MIN_CACHED_AGE_SECONDS = 2  # a younger file could change again within one tick of the file system's clock
MODEL_CARD_FILENAME = "README.md"


class ContentHasher:
    def __init__(self, cache_directory: Path) -> None:
        self.cache_directory = cache_directory

    def hash_path(self, path: Path) -> str | None:
        """Return None if `path` does not exist. Hidden files and a model card are not part of a directory's content."""
        if not path.is_dir():
            return self.hash_file(path) if path.is_file() else None
        members = [member for member in sorted(path.iterdir()) if is_content(member)]
        listing = "".join(f"{self.hash_path(member)} {member.name}\n" for member in members)
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()

    def hash_file(self, path: Path) -> str:
        status = path.stat()
        if status.st_size < MIN_CACHED_BYTES or time.time() - status.st_ctime < MIN_CACHED_AGE_SECONDS:
            return compute_sha256(path)
        version = get_file_version(path)
        cache_path = self.cache_directory / hashlib.sha256(bytes(path.resolve())).hexdigest()
        with suppress(OSError):
            digest, _, cached_version = cache_path.read_text().partition(" ")
            if cached_version == version:  # false for an entry that another job has only partly written
                return digest
        digest = compute_sha256(path)
        with suppress(OSError):  # the results may be read-only
            self.cache_directory.mkdir(parents=True, exist_ok=True)
            cache_path.write_text(f"{digest} {version}")
        return digest


def is_content(path: Path) -> bool:
    return not path.name.startswith(".") and path.name != MODEL_CARD_FILENAME
