"""The part of gpu_check.py that runs a short study through Snakemake, and checks how its jobs used the GPU."""

import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from forxa.files import read_json
from forxa.runtime.gpu_locks import query_gpus
from forxa.storage.model_directory import MANIFEST_FILENAME, read_manifest
from forxa.study.packaged import WORKFLOW

STUDY_PATH = Path(__file__).with_suffix(".yaml")
GPU_RULES = ("pretrain", "finetune", "predict")
JOB_EVENT_PATTERN = re.compile(r"^(?:local)?rule (\w+):|^Finished jobid: \d+ \(Rule: (\w+)\)", re.MULTILINE)


def run_snakemake(working_directory: Path, log_path: Path, overlay_paths: Sequence[Path]) -> tuple[int, int]:
    """Return the exit status, and the peak MiB in use on any GPU."""
    command = [sys.executable, "-m", "snakemake", "--cores", "8", "--resources", "gpu=1"]
    command += map(str, ["--snakefile", WORKFLOW / "Snakefile", "--configfile", STUDY_PATH, *overlay_paths])
    used_mebibytes = [0]
    with (
        log_path.open("wb") as log_file,
        subprocess.Popen(command, cwd=working_directory, stdout=log_file, stderr=log_file) as process,
    ):
        while process.poll() is None:
            used_mebibytes += map(int, re.findall(r"(\d+) MiB", str(query_gpus("memory.used"))))
            time.sleep(0.5)
    return process.returncode, max(used_mebibytes)


def list_concurrent_gpu_jobs(snakemake_log: str) -> Iterator[Counter[str]]:
    """Yield the running GPU jobs by rule, each time that a job starts or ends."""
    job_counts = Counter[str]()
    for started_rule, finished_rule in JOB_EVENT_PATTERN.findall(snakemake_log):
        job_counts[started_rule or finished_rule] += 1 if started_rule else -1
        yield Counter({rule: job_counts[rule] for rule in GPU_RULES})


def check_study(
    working_directory: Path, log_directory: Path, overlay_paths: Sequence[Path] = ()
) -> Iterator[tuple[bool, str]]:
    """Yield whether each check passed, with its description. The logs and tables are copied to `log_directory`."""
    log_directory.mkdir(parents=True, exist_ok=True)
    log_path, results_directory = log_directory / "snakemake.log", working_directory / "results"
    start_time = time.monotonic()
    exit_status, peak_mebibytes = run_snakemake(working_directory, log_path, overlay_paths)
    for name in ("logs", "tables"):
        if (results_directory / name).is_dir():
            shutil.copytree(results_directory / name, log_directory / name, dirs_exist_ok=True)
    yield (
        not exit_status,
        f"study: exit status {exit_status} after {time.monotonic() - start_time:.0f} s; see {log_path}",
    )
    if exit_status:
        return
    snapshots = list(list_concurrent_gpu_jobs(log_path.read_text(encoding="utf-8")))
    is_exclusive = all(jobs.total() == 1 for jobs in snapshots if jobs["pretrain"])
    yield is_exclusive, "study: pre-training has the GPU to itself"
    peak_job_count = max(jobs.total() for jobs in snapshots)
    yield peak_job_count > 1, f"study: up to {peak_job_count} small jobs share the GPU; peak {peak_mebibytes:,} MiB"
    manifest_paths = results_directory.glob(f"taggers/*/*/*/{MANIFEST_FILENAME}")
    hardware_names = {read_manifest(path.parent)["training"]["hardware"] for path in manifest_paths}
    is_on_gpu = not any(name.startswith("CPU") for name in hardware_names)
    yield is_on_gpu, f"study: taggers trained on {'; '.join(hardware_names)}"
    upos = read_json(results_directory / "scores/small/treegal_upos/seed1.json")["upos"]
    yield upos > 60, f"study: test UPOS {upos:.2f}"
