import bz2
import hashlib
import json

import pytest

from support import (
    copy_workflow,
    count_scheduled_jobs,
    make_dump,
    make_page,
    run_expecting_error,
    run_forxa,
    run_snakemake,
    write_file,
)

CONTENT_SHA256 = hashlib.sha256(b"content").hexdigest()


def test_download_verifies_checksum_records_provenance_and_sets_user_agent(server, tmp_path, forxa_json):
    write_file(server.directory / "a.txt", "content")
    flags = ["--sha256", CONTENT_SHA256, "--contact", "me@example.org", "--out", tmp_path / "a.txt"]
    record = forxa_json("download", f"{server.url}/a.txt", *flags)
    assert (tmp_path / "a.txt").read_text() == "content"
    assert record["sha256"] == CONTENT_SHA256 and record["verified"]
    assert record["last_modified"].endswith("GMT")
    [(_, user_agent)] = server.requests
    assert user_agent.startswith("forxa/") and "me@example.org" in user_agent


def test_checksum_mismatch_writes_no_output(server, tmp_path):
    write_file(server.directory / "a.txt", "changed")
    output_path = tmp_path / "a.txt"
    message = run_expecting_error("download", f"{server.url}/a.txt", "--sha256", CONTENT_SHA256, "--out", output_path)
    assert CONTENT_SHA256 in message
    assert not output_path.exists()


def test_download_error_names_mirror_path_that_next_run_reads(server, tmp_path, forxa_json):
    command = ["download", f"{server.url}/x/a.txt", "--mirror", tmp_path / "mirror", "--out", tmp_path / "a.txt"]
    mirror_path = tmp_path / "mirror" / server.url.removeprefix("http://") / "x/a.txt"
    message = run_expecting_error(*command)
    assert "404" in message and f"save it as {mirror_path}" in message
    mirror_path.parent.mkdir(parents=True)
    write_file(mirror_path, "content")
    assert forxa_json(*command, "--sha256", CONTENT_SHA256)["from_mirror"]
    assert len(server.requests) == 1


@pytest.fixture
def checksum_lines(server):
    """Serve three dump parts, and return their SHA256SUMS lines in lexicographic order, which is not page order."""
    lines = []
    for page_range in ("p10p19", "p1p8", "p9p9"):
        filename = f"xxwiki-2026-12-01-{page_range}.xml.bz2"
        content = bz2.compress(make_dump(make_page(page_range, "A b.")).encode())
        write_file(server.directory / filename, content)
        lines.append(f"{hashlib.sha256(content).hexdigest()}  {filename}\n")
    return lines


def test_directory_download_verifies_parts_and_fetches_each_valid_part_once(server, checksum_lines, tmp_path):
    command = ["download", f"{server.url}/", "--out", tmp_path / "parts"]
    checksums_path, wrong_sha256 = server.directory / "SHA256SUMS", "0" * 64
    assert "SHA256SUMS" in run_expecting_error(*command)
    write_file(checksums_path, f"{wrong_sha256}  ../outside\n")
    assert "SHA256SUMS:1" in run_expecting_error(*command)
    write_file(checksums_path, "".join(checksum_lines[:2]) + wrong_sha256 + checksum_lines[2][64:])
    assert f"expected {wrong_sha256}" in run_expecting_error(*command)
    write_file(checksums_path, "".join(checksum_lines))
    run_forxa(*command)
    assert sum("p1p8" in path for path, _ in server.requests) == 1


@pytest.mark.slow
def test_workflow_extracts_directory_and_list_of_parts_in_page_order(server, checksum_lines, tmp_path):
    write_file(server.directory / "SHA256SUMS", "".join(checksum_lines))
    workflow_directory = copy_workflow(tmp_path / "workflow")
    part_urls = [f"{server.url}/{checksum_lines[index].split()[1]}" for index in (1, 2, 0)]
    for name, dump_source in {"export": f"{server.url}/", "classic": part_urls}.items():
        write_file(workflow_directory / f"{name}.yaml", json.dumps({"corpus": {"dump": dump_source}}))
        target = f"results/{name}/corpus/articles.jsonl"
        output = run_snakemake(workflow_directory, f"snakemake {target} --configfile {name}.yaml")
        assert count_scheduled_jobs(output)["extract"] == 1
        lines = (workflow_directory / target).read_text().splitlines()
        assert [json.loads(line)["title"] for line in lines] == ["p1p8", "p9p9", "p10p19"]


def test_forbidden_download_names_contact_unless_it_is_set(server, tmp_path, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass.func, "do_GET", lambda handler: handler.send_error(403))
    command = ["download", f"{server.url}/a.txt", "--out", tmp_path / "a.txt"]
    assert "set contact" in run_expecting_error(*command)
    assert "set contact" not in run_expecting_error(*command, "--contact", "me@example.org")
