import errno
import fcntl
import os
import subprocess
import sys

import pytest

from forxa.cli.output_locks import lock_output
from support import make_columns, run_expecting_error, run_forxa, write_file

COLUMNS = make_columns("A B", "B")


@pytest.fixture
def gold_path(tmp_path):
    return write_file(tmp_path / "gold", COLUMNS)


@pytest.mark.slow
def test_second_writer_is_refused_until_the_first_is_killed(gold_path, tmp_path):
    output_path = tmp_path / "output"
    command = [sys.executable, "-m", "forxa", "import-text", "/dev/stdin", "--out", output_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a line\n" * 100_000)  # exceeds the pipe's buffer, so the command is reading
        message = run_expecting_error("prepare", gold_path, "--out", output_path)
        process.kill()
    assert f"another command is writing {output_path}" in message
    run_forxa("prepare", gold_path, "--out", output_path)
    assert output_path.read_text() == COLUMNS
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gold", "output"]


def test_training_is_refused_through_a_link_to_a_locked_output(gold_path, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "output")
    flags = ["--encoder", tmp_path, "--task=upos", "--train", gold_path, "--out", tmp_path / "link"]
    with lock_output(tmp_path / "output"):
        assert "another command is writing" in run_expecting_error("finetune", *flags)


@pytest.mark.parametrize("has_local_flock", [True, False])
def test_file_system_without_flock_falls_back_to_a_local_lock(gold_path, tmp_path, monkeypatch, has_local_flock):
    flock, output_path = fcntl.flock, tmp_path / "output"

    def lock_unless_unsupported(descriptor, operation):
        is_beside_output = any(os.path.samestat(os.fstat(descriptor), path.stat()) for path in tmp_path.iterdir())
        if is_beside_output or not has_local_flock:
            raise OSError(errno.ENOLCK, "No locks available")
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", lock_unless_unsupported)
    if has_local_flock:
        with lock_output(output_path):
            assert "another command is writing" in run_expecting_error("prepare", gold_path, "--out", output_path)
    run_forxa("prepare", gold_path, "--out", output_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gold", "output"]
