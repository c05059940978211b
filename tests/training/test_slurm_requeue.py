"""Requeueing at the time limit, with stubs of squeue and scontrol. `make slurm-demo` runs a real SLURM."""

import time

import pytest

from support import TINY_PRETRAIN_FLAGS, run_expecting_error, write_file


@pytest.mark.parametrize(("job_state", "expected_calls"), [("RUNNING", "requeue 7\n"), ("COMPLETING", "")])
def test_job_at_time_limit_requeues_unless_cancelled(corpus, tmp_path, monkeypatch, job_state, expected_calls):
    stubs = {
        "squeue": f'case "$3" in *%e) echo {int(time.time())};; *) echo {job_state};; esac',  # %e is the end time
        "scontrol": 'echo "$@" >>"$0.calls"',
    }
    for name, script in stubs.items():
        write_file(tmp_path / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    calls_path = write_file(tmp_path / "scontrol.calls", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    flags = [*TINY_PRETRAIN_FLAGS, "--width=32", "--precision=fp32", "--device=cpu", "--requeue=true"]
    assert "saved at step 1" in run_expecting_error("pretrain", *corpus, *flags, "--out", tmp_path / "encoder")
    assert calls_path.read_text() == expected_calls
