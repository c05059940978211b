"""GPU assignment by file locks. Snakemake counts GPUs but does not assign them to jobs.

A GPU's memory is divided into SLOTS_PER_GPU equal slots, each with a lock that the kernel releases on process exit.
"""

import fcntl
import hashlib
import math
import os
import shutil
import subprocess
import time
from itertools import product
from pathlib import Path
from tempfile import gettempdir

from forxa.progress import log

VISIBLE_DEVICES_VARIABLE = "CUDA_VISIBLE_DEVICES"
NO_DEVICES_VALUES = ("", "-1", "NoDevFiles")  # the last is SLURM's, in a job with no GPU
SLOTS_PER_GPU = 16
POLL_INTERVAL_SECONDS = 0.2
MIN_LOGGED_WAIT_SECONDS = 1


def has_hidden_gpus() -> bool:
    return os.getenv(VISIBLE_DEVICES_VARIABLE) in NO_DEVICES_VALUES


def list_visible_gpus() -> list[str]:
    """List device identifiers without importing torch, which must not initialize CUDA before `claim_gpus`."""
    if has_hidden_gpus():
        return []
    if VISIBLE_DEVICES_VARIABLE in os.environ:
        return os.environ[VISIBLE_DEVICES_VARIABLE].replace(",", " ").split()
    return [uuid for [uuid] in query_gpus("uuid")]


def query_gpus(*fields: str) -> list[list[str]]:
    """Return nvidia-smi's `fields` for each GPU of the machine."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True)
    return [] if result.returncode else [line.rsplit(", ", len(fields) - 1) for line in result.stdout.splitlines()]


def count_slots(gpu_share: float) -> int:
    return math.ceil(gpu_share * SLOTS_PER_GPU)


def claim_gpus(count: int, gpu_share: float = 0) -> None:
    """Restrict this process and its children to `count` GPUs.

    With a `gpu_share`, wait until that fraction of each is free. Without one, prefer free GPUs but never wait.
    """
    devices = list_visible_gpus()
    if not devices or (len(devices) <= count and not gpu_share):
        return
    locks = GpuLocks(devices)
    if gpu_share:
        claimed_devices = locks.wait_for_devices(min(count, len(set(locks.uuids.values()))), count_slots(gpu_share))
    else:
        claimed_devices = locks.lock_devices(count, SLOTS_PER_GPU)
    os.environ[VISIBLE_DEVICES_VARIABLE] = ",".join([*dict.fromkeys(claimed_devices + devices)][:count])


class GpuLocks:
    def __init__(self, devices: list[str]) -> None:
        self.directory = Path(gettempdir(), f"forxa-gpus-{os.getuid()}")
        self.directory.mkdir(mode=0o700, exist_ok=True)
        # Two SLURM allocations on one node each call their own GPU 0.
        uuids = dict(query_gpus("index", "uuid")) if any(map(str.isdecimal, devices)) else {}
        self.uuids = {device: uuids.get(device, device) for device in devices}
        self.slot_descriptors: list[int] = []

    def open_lock(self, name: str) -> int:
        path = self.directory / hashlib.sha256(name.encode()).hexdigest()
        return os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)

    def wait_for_devices(self, count: int, slot_count: int) -> list[str]:
        """A waiting process holds the queue's lock, so that later, smaller jobs cannot starve it."""
        start_time, has_logged = time.monotonic(), False
        queue_descriptor = self.open_lock(",".join(sorted(self.uuids.values())))
        while not (try_lock(queue_descriptor) and len(devices := self.lock_devices(count, slot_count)) == count):
            self.release_slots(0)  # two processes that each kept one GPU could deadlock
            if not has_logged and time.monotonic() - start_time > MIN_LOGGED_WAIT_SECONDS:
                log.info("waiting for other forxa jobs to free %d%% of a GPU", 100 * slot_count // SLOTS_PER_GPU)
                has_logged = True
            time.sleep(POLL_INTERVAL_SECONDS)
        os.close(queue_descriptor)
        return devices

    def lock_devices(self, count: int, slot_count: int) -> list[str]:
        """Lock `slot_count` slots on each of at most `count` devices. Low slots go first, which spreads the jobs."""
        devices: list[str] = []
        for slot_limit, device in product(range(slot_count, SLOTS_PER_GPU + 1), self.uuids):
            if len(devices) < count and device not in devices and self.lock_slots(device, slot_count, slot_limit):
                devices.append(device)
        return devices

    def lock_slots(self, device: str, slot_count: int, slot_limit: int) -> bool:
        """Lock `slot_count` of the first `slot_limit` slots of `device`, or none."""
        initial_count = len(self.slot_descriptors)
        for slot in range(slot_limit):
            if not (missing_count := initial_count + slot_count - len(self.slot_descriptors)):
                break
            if missing_count <= slot_limit - slot:
                self.slot_descriptors.append(descriptor := self.open_lock(f"{self.uuids[device]} {slot}"))
                if not try_lock(descriptor):
                    os.close(self.slot_descriptors.pop())
        if not (is_locked := len(self.slot_descriptors) == initial_count + slot_count):
            self.release_slots(initial_count)
        return is_locked

    def release_slots(self, kept_count: int) -> None:
        while len(self.slot_descriptors) > kept_count:
            os.close(self.slot_descriptors.pop())


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
