"""A resumable HTTP download, with retries for dropped connections and for 429 and 5xx responses."""

import time
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from forxa import __version__
from forxa.files import read_json, write_json
from forxa.progress import Progress, log

# Honours Retry-After, and otherwise uses exponential backoff.
RETRY_POLICY = Retry(total=8, connect=2, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504))
TIMEOUT_SECONDS = 60
MAX_RETRIES_WITHOUT_PROGRESS = 5
CHUNK_BYTES = 2**16


def fetch_url(url: str, partial_path: Path, contact: str | None) -> str | None:
    """Download `url` to `partial_path`, resuming if possible.

    Return the Last-Modified header, which is what identifies the version of a "latest" dump.
    """
    comment = "one-off download for language-model research" + (f"; {contact}" if contact else "")
    with requests.Session() as session:
        session.headers.update({"User-Agent": f"forxa/{__version__} ({comment})", "Accept-Encoding": "identity"})
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY_POLICY))
        max_size = retries_without_progress = 0
        while True:
            with request_remaining_bytes(session, url, partial_path) as response:
                try:
                    append_response_body(response, partial_path)
                    return response.headers.get("Last-Modified")
                except requests.RequestException as error:
                    size = partial_path.stat().st_size
                    if size > max_size:
                        max_size, retries_without_progress = size, 0
                    else:
                        retries_without_progress += 1
                    if retries_without_progress == MAX_RETRIES_WITHOUT_PROGRESS:
                        raise
                    log.info("connection dropped at byte %d (%s); retrying", size, type(error).__name__)
            time.sleep(RETRY_POLICY.backoff_factor * retries_without_progress)


def request_remaining_bytes(session: requests.Session, url: str, partial_path: Path) -> requests.Response:
    """Return a response whose body continues `partial_path`.

    Truncates `partial_path` first, unless the server confirms that its file is unchanged and honours the range.
    """
    metadata_path = partial_path.with_suffix(".json")
    size = partial_path.stat().st_size if partial_path.exists() else 0
    metadata = read_json(metadata_path) if size and metadata_path.exists() else {}
    if metadata.get("address") == url and metadata["version"]:
        headers = {"Range": f"bytes={size}-", "If-Range": metadata["version"]}
        response = session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
        expected_range = f"bytes {size}-{metadata['size'] - 1}/{metadata['size']}"
        if response.headers.get("Content-Range") == expected_range and get_validator(response) == metadata["version"]:
            return response
        response.close()
    response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    partial_path.parent.mkdir(parents=True, exist_ok=True)
    partial_path.write_bytes(b"")
    metadata = {"address": url, "version": get_validator(response), "size": get_content_length(response)}
    write_json(metadata_path, metadata)
    return response


def append_response_body(response: requests.Response, partial_path: Path) -> None:
    filename = response.url.rpartition("/")[2]
    with partial_path.open("ab") as file:
        offset = file.tell()
        progress = Progress(f"{filename}, byte", offset + get_content_length(response), offset)
        for chunk in response.iter_content(CHUNK_BYTES):
            progress.advance(file.write(chunk))


def get_validator(response: requests.Response) -> str | None:
    """Return the value for If-Range: a strong ETag, or else Last-Modified."""
    etag = response.headers.get("ETag", "")
    return etag if etag.startswith('"') else response.headers.get("Last-Modified")


def get_content_length(response: requests.Response) -> int:
    return int(response.headers.get("Content-Length", 0))
