"""Runs the demo on a real SLURM, with a one-minute time limit and a preemption, then a job that runs out of memory."""

import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from forxa.files import read_json

RESULTS_DIRECTORY = Path("results/slurm-demo")
SNAKEMAKE_COMMAND = [
    *(sys.executable, "-m", "snakemake", "--profile=profiles/slurm", "--slurm-status-command=squeue"),
    *("--slurm-no-account", "--slurm-init-seconds-before-status-checks=2", "--slurm-keep-successful-logs"),
    *(f"--slurm-logdir={RESULTS_DIRECTORY}/slurm", "--quiet=rules"),
]
CONFIG_FLAGS = ["--configfile", "experiments/demo.yaml", "tests/slurm/study.yaml"]


def list_jobs():
    """Return the scontrol fields of each job that Snakemake submitted."""
    output = subprocess.check_output(["scontrol", "--oneliner", "show", "job"], text=True)
    return [dict(re.findall(r"(?:^| )([\w:/]+)=(\S*)", line)) for line in output.splitlines() if "Comment=" in line]


def list_pretraining_jobs(model):
    jobs = [job for job in list_jobs() if job["Comment"] == f"rule_pretrain_wildcards_{model}"]
    return sorted(jobs, key=lambda job: int(job["JobId"]))


def report_check(has_passed, description):
    print("ok    " if has_passed else "FAILED", description, flush=True)
    return has_passed


def search_log(pattern):
    """Search the pre-training log of the model `base`, which may not exist yet."""
    path = RESULTS_DIRECTORY / "logs/pretrain/base.log"
    return re.search(pattern, path.read_text()) if path.exists() else None


def get_expected_allocation(job_name):
    """Return the partition and the GPU count."""
    if "pretrain" in job_name:
        return "gpu", "2"
    return ("gpu", "1") if "tagger" in job_name else ("cpu", "no GPU")


def check_demo():
    """Run the demo, preempt pre-training once after it has resumed, and yield the result of each check."""
    resumed_step = saved_match = None
    with subprocess.Popen([*SNAKEMAKE_COMMAND, *sys.argv[1:], *CONFIG_FLAGS]) as snakemake:
        while snakemake.poll() is None:
            time.sleep(1)
            if not resumed_step and (resumed_match := search_log(r"resuming at step (\d+)\n.* steps on")):
                time.sleep(3)
                subprocess.run(["srun", "--partition=urgent", "--gpus=2", "--mem=100", "true"], check=True)
                resumed_step = int(resumed_match[1])
                saved_match = search_log(r"saved at step (\d+)")
    yield report_check(snakemake.returncode == 0, "the demo finished")

    job_counts = Counter(
        (job["Comment"].partition("_wildcards")[0], job["Partition"], job.get("TresPerJob", "no GPU"))
        for job in list_jobs()
    )
    for (name, partition, gpus), count in job_counts.items():
        yield report_check(
            (partition, gpus.rpartition(":")[2]) == get_expected_allocation(name),
            f"{count} x {name}: partition {partition}, {gpus}",
        )
    yield report_check(
        not any(re.search("generate|score|table|compare", name) for name, *_ in job_counts),
        "local rules were not submitted",
    )

    [job] = list_pretraining_jobs("base")
    yield report_check((job["NumTasks"], job["NumNodes"]) == ("1", "1"), "the two-GPU job was one task on one node")
    hardware = read_json(RESULTS_DIRECTORY / "encoders/base/forxa.json")["pretraining"]["hardware"]
    yield report_check(hardware.startswith("2 x"), f"it ran on {hardware}")
    yield report_check(
        int(job["Restarts"]) >= 2 and (job["TimeLimit"], job["MinMemoryNode"]) == ("00:01:00", "3000M"),
        f"it restarted {job['Restarts']} times, with {job['MinMemoryNode']} and a time limit of {job['TimeLimit']}",
    )
    saved_step = int(saved_match[1]) if saved_match else None
    yield report_check(
        resumed_step and saved_step and saved_step > resumed_step,
        f"on preemption, it saved a checkpoint at step {saved_step}",
    )


def check_out_of_memory_retries():
    overrides = ["--config", "cluster={max_mem_mb: 250}", "resources={pretrain: {gpu: 0, mem_mb: 100}}"]
    target = RESULTS_DIRECTORY / "encoders/small"
    shutil.rmtree(target, ignore_errors=True)
    previous_job_count = len(list_pretraining_jobs("small"))
    result = subprocess.run([*SNAKEMAKE_COMMAND, target, *CONFIG_FLAGS, *overrides], capture_output=True)
    memory_requests = [job["MinMemoryNode"] for job in list_pretraining_jobs("small")[previous_job_count:]]
    yield report_check(
        result.returncode != 0 and memory_requests == ["100M", "200M", "250M", "250M"],
        f"an out-of-memory job requested {memory_requests} and then failed",
    )


if __name__ == "__main__":
    shutil.rmtree(RESULTS_DIRECTORY, ignore_errors=True)
    sys.exit(not all([*check_demo(), *check_out_of_memory_retries()]))
