"""Graceful stop on SIGTERM or SIGINT, or shortly before a SLURM job's time limit."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from forxa.progress import log

# Time reserved for the last checkpoint: the smaller of these seconds and this fraction of the job's remaining time.
MAX_CHECKPOINT_SECONDS, MAX_CHECKPOINT_FRACTION = 300, 0.25


@contextmanager
def catch_stop_signals(callback: Callable[[int], None] = lambda signal_number: None) -> Iterator[None]:
    """Pass SIGTERM and SIGINT to `callback`, so that neither interrupts the block."""
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda number, _frame: callback(number))
        for signal_number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


class PreemptionHandler:
    """Set `should_requeue` only if the SLURM job runs nothing but this training."""

    def __init__(self, should_requeue: bool) -> None:
        self.job_id = os.getenv("SLURM_JOB_ID") if should_requeue else None
        self.deadline, self.is_interrupted = math.inf, False
        if (end_time := self.query_job("%e")).isdecimal():
            remaining_seconds = int(end_time) - time.time()
            self.deadline = int(end_time) - min(MAX_CHECKPOINT_SECONDS, MAX_CHECKPOINT_FRACTION * remaining_seconds)

    def query_job(self, squeue_format: str) -> str:
        if not self.job_id:
            return ""
        command = ["squeue", "--noheader", f"--jobs={self.job_id}", f"--format={squeue_format}"]
        environment = os.environ | {"SLURM_TIME_FORMAT": "%s"}
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout.strip()

    def request_stop(self, signal_number: int) -> None:
        self.deadline = 0
        self.is_interrupted |= signal_number == signal.SIGINT

    def is_stop_requested(self) -> bool:
        return time.time() >= self.deadline

    def requeue_job(self) -> None:
        """Requeue a running job only: any other was cancelled, or already requeued by SLURM."""
        if self.query_job("%T") == "RUNNING":
            log.info("requeueing job %s", self.job_id)
            subprocess.run(["scontrol", "requeue", str(self.job_id)])
