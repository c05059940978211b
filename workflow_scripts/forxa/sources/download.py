"""Verified downloads, from a local mirror or the network. Each returns a provenance record."""

import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests

from forxa.errors import ForxaError
from forxa.files import compute_sha256, is_stream, read_numbered_lines, write_atomically
from forxa.sources.http_client import fetch_url
from forxa.sources.urls import CHECKSUMS_FILENAME, get_mirror_path

# The filename cannot contain a path separator, so a part stays inside the download directory.
CHECKSUM_LINE = re.compile(r"(?P<sha256>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<filename>\w[\w.-]*)")
CONTACT_HINT = (
    "Wikimedia may refuse a client that gives no contact details: set contact in the study to your e-mail address"
)


class NotFoundError(ForxaError):
    """The server responded with HTTP 404."""


def download_file(
    url: str, output_path: Path, expected_sha256: str | None, mirror: Path | None, contact: str | None
) -> dict[str, Any]:
    mirror_hint = (
        f"To supply it manually, save it as {Path(mirror or 'DIR', get_mirror_path(url))} "
        f"and run again with --config mirror={mirror or 'DIR'}"
    )
    with write_atomically(output_path) as temporary_path:
        if mirror and (mirror_copy := mirror / get_mirror_path(url)).is_file():
            shutil.copyfile(mirror_copy, temporary_path)
            origin, last_modified = str(mirror_copy), None
        else:
            partial_path = get_download_directory(temporary_path if is_stream(output_path) else output_path) / "part"
            try:
                origin, last_modified = url, fetch_url(url, partial_path, contact)
            except requests.RequestException as error:
                status_code = getattr(error.response, "status_code", None)
                hints = [CONTACT_HINT, mirror_hint] if status_code == 403 and not contact else [mirror_hint]
                error_type = NotFoundError if status_code == 404 else ForxaError
                raise error_type("\n".join([f"cannot download {url}: {error}", *hints])) from None
            shutil.move(partial_path, temporary_path)
            shutil.rmtree(partial_path.parent)
        actual_sha256 = verify_checksum(temporary_path, expected_sha256, origin, f"\n{mirror_hint}")
    return {
        "address": url,
        "sha256": actual_sha256,
        "verified": bool(expected_sha256),
        "from_mirror": origin != url,
        "last_modified": last_modified,
        "fetched": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def verify_checksum(path: Path, expected_sha256: str | None, origin: str, hint: str = "") -> str:
    """Return the SHA-256 of `path`, which was copied from `origin`. Raise unless it is the expected one, if any."""
    actual_sha256 = compute_sha256(path)
    if expected_sha256 and actual_sha256 != expected_sha256.lower():
        raise ForxaError(f"{origin}: SHA-256 mismatch: expected {expected_sha256}, got {actual_sha256}{hint}")
    return actual_sha256


def download_if_published(
    url: str, output_path: Path, expected_sha256: str | None, mirror: Path | None, contact: str | None
) -> dict[str, Any]:
    """Write an empty file on HTTP 404, or if `mirror` has the parent directory of `url` but not the file."""
    mirror_copy = mirror / get_mirror_path(url) if mirror else None
    is_absent_in_mirror = mirror_copy is not None and mirror_copy.parent.is_dir() and not mirror_copy.exists()
    if not is_absent_in_mirror:
        with suppress(NotFoundError):
            return download_file(url, output_path, expected_sha256, mirror, contact)
    with write_atomically(output_path) as temporary_path:
        temporary_path.touch()
    return {"address": url, "published": False}


def download_parts(
    directory_url: str, output_directory: Path, expected_sha256: str | None, mirror: Path | None, contact: str | None
) -> dict[str, Any]:
    """Download every file that SHA256SUMS lists, sequentially, as Wikimedia requests.

    `expected_sha256` is the checksum of SHA256SUMS itself.
    """
    download_directory = get_download_directory(output_directory)
    checksums_url, checksums_path = directory_url + CHECKSUMS_FILENAME, download_directory / CHECKSUMS_FILENAME
    record = download_file(checksums_url, checksums_path, expected_sha256, mirror, contact)
    checksums = read_checksums(checksums_path, checksums_url)
    for filename, part_sha256 in checksums.items():
        part_path = download_directory / filename
        if not part_path.exists() or compute_sha256(part_path) != part_sha256:
            download_file(directory_url + filename, part_path, part_sha256, mirror, contact)
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        for filename in (CHECKSUMS_FILENAME, *checksums):
            (download_directory / filename).rename(temporary_directory / filename)
    shutil.rmtree(download_directory)
    return record | {"parts": checksums}


def read_checksums(path: Path, url: str) -> dict[str, str]:
    """Return the SHA-256 by filename. Errors name `url`, from which `path` was downloaded."""
    checksums = {}
    for line_number, line in read_numbered_lines(path):
        if match := CHECKSUM_LINE.fullmatch(line.strip()):
            checksums[match["filename"]] = match["sha256"].lower()
        elif line.strip():
            raise ForxaError(f"{url}:{line_number}: expected a SHA-256 and the name of a file in that directory")
    if not checksums:
        raise ForxaError(f"{url} lists no file")
    return checksums


def get_download_directory(output_path: Path) -> Path:
    """Return the directory for partial downloads: a sibling of `output_path`, which Snakemake deletes on failure."""
    return output_path.with_name(f".{output_path.name}.download")
