"""How Snakemake schedules and stops the jobs of a local study."""

import re
import subprocess
import sys

import pytest

import gpu_study
from forxa.runtime.cpu import count_usable_cores
from support import copy_workflow, install_nvidia_smi, run_snakemake, write_file

pytestmark = pytest.mark.slow

MINIATURE_OVERLAY = """
study: {tasks: [treegal_upos], figures: []}
pretrain: &shape {layers: 1, width: 64, heads: 2, length: 32}
models: {small: {pretrain: {<<: *shape, steps: 3}}}
resources: {finetune: {mem_mb: 100}, predict: {mem_mb: 100}}
"""
# Delivers SIGTERM while the scheduler holds its lock.
SIGTERM_SNAKEFILE = """
import signal
from snakemake.scheduling.job_scheduler import JobScheduler

include: "Snakefile"

finish_jobs = JobScheduler._finish_jobs

def signal_and_finish_jobs(scheduler):
    JobScheduler._finish_jobs = finish_jobs
    signal.raise_signal(signal.SIGTERM)
    finish_jobs(scheduler)

JobScheduler._finish_jobs = signal_and_finish_jobs
"""
# A job fails if another one is running.
GPU_JOBS_SNAKEFILE = """
import threading

include: "Snakefile"

rule exclusive:
    output: "done{number}"
    resources: gpu=1
    shell: "mkdir running; sleep 0.1; rmdir running; touch {output}"

onsuccess:
    print("timers:", sum(isinstance(thread, threading.Timer) for thread in threading.enumerate()))
"""


@pytest.mark.skipif(count_usable_cores() < 2, reason="needs two cores")
def test_small_jobs_share_the_gpu_and_pretraining_does_not(tmp_path, monkeypatch):
    """The scheduler and the locks see a fake GPU, while the jobs compute on the CPU."""
    checkout = copy_workflow(tmp_path / "workflow")
    write_file(checkout / "workflow_scripts/forxa/runtime/cuda_build.py", "has_usable_gpu = lambda: False")
    install_nvidia_smi(tmp_path, monkeypatch, [{}])
    monkeypatch.setattr(gpu_study, "WORKFLOW", checkout)
    overlay_path = write_file(tmp_path / "miniature.yaml", MINIATURE_OVERLAY)
    results = list(gpu_study.check_study(tmp_path, tmp_path / "logs", [overlay_path]))
    [failure] = [description for has_passed, description in results if not has_passed]
    assert "trained on CPU" in failure and "1 thread(s)" in failure
    assert "waiting for" not in (tmp_path / "logs/snakemake.log").read_text()
    assert "dev_score" in (tmp_path / "logs/logs/finetune/small/treegal_upos/seed1.log").read_text()


def test_sigterm_stops_snakemake_while_the_scheduler_holds_its_lock(tmp_path):
    checkout = copy_workflow(tmp_path / "workflow")
    write_file(checkout / "main.smk", SIGTERM_SNAKEFILE)
    command = [sys.executable, "-m", "snakemake", "data", "--snakefile=main.smk", "--configfile=experiments/demo.yaml"]
    result = subprocess.run(command, cwd=checkout, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and "Will exit after finishing" in result.stderr


def test_scheduler_keeps_the_default_gpu_limit_and_accumulates_no_timers(tmp_path):
    checkout = copy_workflow(tmp_path / "workflow")
    write_file(checkout / "main.smk", GPU_JOBS_SNAKEFILE)
    targets = " ".join(f"done{number}" for number in range(8))
    output = run_snakemake(checkout, f"snakemake {targets} --snakefile main.smk")
    assert int(re.search(r"timers: (\d+)", output)[1]) <= 2  # one may be about to exit
