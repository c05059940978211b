"""Download of a UD training set, which a large treebank publishes in parts and a small one may lack."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from forxa.errors import ForxaError
from forxa.files import read_text, write_atomically
from forxa.sources.download import NotFoundError, download_file, verify_checksum
from forxa.sources.urls import get_mirror_path

TRAINING_SET_SUFFIX = "-ud-train.conllu"
FILENAME_PATTERN = re.compile(r"\w+-ud-[\w-]+\.conllu")
GITHUB_DIRECTORY_PATTERN = re.compile(r"https://raw\.githubusercontent\.com/([^/]+/[^/]+)/([^/]+)/")


def get_listing_url(directory_url: str) -> str:
    """Return a URL whose response names the files in `directory_url`. GitHub's file server has no index pages."""
    match = GITHUB_DIRECTORY_PATTERN.fullmatch(directory_url)
    return "https://api.github.com/repos/{}/contents?ref={}".format(*match.groups()) if match else directory_url


def list_remote_files(directory_url: str, contact: str | None) -> list[str]:
    with TemporaryDirectory() as temporary_directory:
        listing_path = Path(temporary_directory, "listing")
        try:
            download_file(get_listing_url(directory_url), listing_path, None, None, contact)
        except NotFoundError:
            raise NotFoundError(f"cannot download from {directory_url}: no such treebank or release") from None
        return sorted(set(FILENAME_PATTERN.findall(read_text(listing_path))))


def select_parts(filename: str, filenames: list[str]) -> list[str]:
    return [name for name in filenames if name.startswith(filename.removesuffix(".conllu") + "-")]


def download_training_set(
    url: str, output_path: Path, expected_sha256: str | None, mirror: Path | None, contact: str | None
) -> dict[str, Any]:
    """Download `url`, or else concatenate its parts, such as train-a and train-b, in the order of their names."""
    filename = url.rpartition("/")[2]
    directory_url = url.removesuffix(filename)
    filenames = sorted(path.name for path in (mirror / get_mirror_path(url)).parent.glob("*.conllu")) if mirror else []
    if filename in filenames or not select_parts(filename, filenames):
        try:
            return download_file(url, output_path, expected_sha256, mirror, contact)
        except NotFoundError:
            filenames = list_remote_files(directory_url, contact)
        except ForxaError as error:
            if filenames and filename not in filenames:
                raise ForxaError(f"{error}\nThe mirror has no training set, only {', '.join(filenames)}") from None
            raise
    if not (part_names := select_parts(filename, filenames)):
        cause = f"no {filename}" if any("-ud-train" in name for name in filenames) else "no training set"
        raise NotFoundError(f"{directory_url}: the treebank has {cause}, only {', '.join(filenames) or 'other files'}")
    part_checksums = {}
    with write_atomically(output_path) as temporary_path, TemporaryDirectory() as temporary_directory:
        part_path = Path(temporary_directory, "part")
        with temporary_path.open("wb") as file:
            for name in part_names:
                record = download_file(directory_url + name, part_path, None, mirror, contact)
                part_checksums[name] = record["sha256"]
                file.write(part_path.read_bytes().rstrip(b"\r\n") + b"\n\n")
        sha256 = verify_checksum(temporary_path, expected_sha256, f"the parts of {url}")
    return record | {"address": url, "sha256": sha256, "verified": bool(expected_sha256), "parts": part_checksums}
