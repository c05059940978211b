"""The files of an hf://datasets/ source. They are read with range requests, and nothing is cached."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from fsspec.spec import AbstractBufferedFile
from fsspec.utils import glob_translate
from huggingface_hub import HfApi, RepoFile, constants, hf_hub_url
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff, httpx

from forxa.errors import ForxaError
from forxa.sources.text_files import GLOB_CHARACTER, SourceFile, is_metadata_file

SOURCE_PATTERN = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(.*))?")


class HubFile(AbstractBufferedFile):
    """Unlike a file of HfFileSystem, it knows its URL and size, and so makes no API request."""

    def __init__(self, url: str, size: int) -> None:
        super().__init__(None, url, cache_type="none", size=size)

    def _fetch_range(self, start: int, end: int) -> bytes:
        end = min(end, self.size)
        # The HTTP client drops the Authorization header on a redirect to another origin.
        headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        response = http_backoff("GET", self.path, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        hf_raise_for_status(response)
        content = response.content if response.status_code == 206 else response.content[start:end]
        if len(content) != end - start:
            raise ForxaError(f"{self.path}: expected {end - start} bytes at offset {start}, got {len(content)}")
        return content


def list_hub_files(source: str) -> tuple[dict[str, str], list[SourceFile]]:
    """Return {repository: commit}, and the files of `source` at that commit in the order of their names."""
    if not (match := SOURCE_PATTERN.fullmatch(source)):
        raise ForxaError(f"{source}: expected hf://datasets/OWNER/NAME[@REVISION]/PATH")
    repository, revision, pattern = match[1], unquote(match[2] or "main"), PurePosixPath(match[3] or "")
    info = HfApi().dataset_info(
        repository, revision=revision, expand=["sha"], timeout=constants.DEFAULT_REQUEST_TIMEOUT
    )
    commit, pattern_regex = str(info.sha), re.compile(glob_translate(str(pattern)))
    sizes = {PurePosixPath(entry.path): entry.size for entry in list_candidate_files(repository, commit, pattern)}
    files = [
        SourceFile(
            Path("datasets", repository, path),
            partial(HubFile, hf_hub_url(repository, str(path), repo_type="dataset", revision=commit), size),
        )
        for path, size in sorted(sizes.items())
        if any(pattern_regex.match(str(prefix)) for prefix in (path, *path.parents)) and not is_metadata_file(path)
    ]
    if not files:
        raise ForxaError(f"{source}: no file of the data set matches this path")
    return {repository: commit}, files


def list_candidate_files(repository: str, commit: str, pattern: PurePosixPath) -> list[RepoFile]:
    """List only under the part of `pattern` that precedes its first wildcard: a data set can have 100,000 files."""
    prefix = "/".join(takewhile(lambda part: not GLOB_CHARACTER.search(part), pattern.parts))
    options: dict[str, Any] = {"repo_type": "dataset", "revision": commit}
    try:
        entries = list(HfApi().list_repo_tree(repository, prefix or None, recursive=True, **options))
    except EntryNotFoundError:  # `prefix` is not a directory
        entries = HfApi().get_paths_info(repository, prefix, **options)
    return [entry for entry in entries if isinstance(entry, RepoFile)]


@contextmanager
def report_hub_errors(source: str) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, OfflineModeIsEnabled, HFValidationError, LocalEntryNotFoundError) as error:
        hint = "check the name and the network; a private or gated repository needs HF_TOKEN"
        raise ForxaError(f"{source}: {' '.join(str(error).split())} ({hint})") from None
