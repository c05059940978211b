"""Downloads from a loopback server with injected faults."""

import hashlib
import random
import time

import pytest

from forxa.sources import http_client
from support import run_expecting_error, run_forxa

ORIGINAL_CONTENT, MODIFIED_CONTENT = (random.Random(seed).randbytes(400_000) for seed in (1, 2))
BYTES_SENT_BY_FAULT = {"drop": 131_072, "change": 131_072, "stall": 0}


@pytest.fixture
def flaky_server(server, monkeypatch):
    """Serve byte ranges of `content`. Each request pops one of `faults`: a status or a key of BYTES_SENT_BY_FAULT."""
    monkeypatch.setattr(http_client, "RETRY_POLICY", http_client.RETRY_POLICY.new(backoff_factor=0))
    server.content, server.faults, server.range_headers, server.supports_if_range = ORIGINAL_CONTENT, [], [], True

    def handle_get(handler):
        fault = server.faults.pop(0) if server.faults else None
        range_header = handler.headers["Range"]
        server.range_headers.append(range_header)
        etag = f'"{hashlib.sha256(server.content).hexdigest()}"'
        is_partial = range_header and (handler.headers["If-Range"] == etag or not server.supports_if_range)
        start = int(range_header.removeprefix("bytes=").removesuffix("-")) if is_partial else 0
        if isinstance(fault, int):
            status, body = fault, b""
        else:
            status, body = 206 if is_partial else 200, server.content[start:]
        headers = {"ETag": etag, "Content-Length": len(body), "Retry-After": int(fault == 429)}
        if is_partial:
            headers["Content-Range"] = f"bytes {start}-{len(server.content) - 1}/{len(server.content)}"
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body[: BYTES_SENT_BY_FAULT.get(fault)])
        if fault == "change":
            server.content = MODIFIED_CONTENT

    monkeypatch.setattr(server.RequestHandlerClass.func, "do_GET", handle_get)
    return server


def test_download_retries_error_statuses_and_resumes_dropped_connections(flaky_server, tmp_path):
    flaky_server.faults = [503, "drop", 429, "drop"]
    output_path = tmp_path / "output/a"
    start_time = time.monotonic()
    run_forxa("download", f"{flaky_server.url}/a", "--out", output_path)
    assert output_path.read_bytes() == ORIGINAL_CONTENT
    assert list(output_path.parent.iterdir()) == [output_path]
    assert flaky_server.range_headers == [None, None, "bytes=131072-", "bytes=131072-", "bytes=262144-"]
    assert time.monotonic() - start_time >= 1  # the Retry-After of the 429 response


@pytest.mark.parametrize("supports_if_range", [True, False])
def test_download_restarts_if_remote_file_changes(flaky_server, tmp_path, supports_if_range):
    flaky_server.faults, flaky_server.supports_if_range = ["change"], supports_if_range
    run_forxa("download", f"{flaky_server.url}/a", "--out", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == MODIFIED_CONTENT


def test_stalled_download_fails_and_next_run_resumes_it(flaky_server, tmp_path):
    flaky_server.faults = ["drop", *["stall"] * http_client.MAX_RETRIES_WITHOUT_PROGRESS]
    command = ["download", f"{flaky_server.url}/a", "--out", tmp_path / "a"]
    assert "cannot download" in run_expecting_error(*command)
    run_forxa(*command)
    assert (tmp_path / "a").read_bytes() == ORIGINAL_CONTENT
    assert flaky_server.range_headers[-1] == "bytes=131072-"
