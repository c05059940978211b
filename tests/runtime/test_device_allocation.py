"""How jobs on one machine divide its GPUs and cores. The GPUs come from a fake nvidia-smi."""

import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from forxa.runtime.cpu import count_usable_cores
from forxa.runtime.gpu_memory import find_shareable_gpu_bytes
from support import install_nvidia_smi, make_hardware

CLAIM_GPU_PROGRAM = """
import logging, os, sys
from forxa.runtime.gpu_locks import claim_gpus

logging.basicConfig(stream=sys.stdout, format="%(message)s", level=logging.INFO)
claim_gpus(int(sys.argv[1]), float(sys.argv[2]))
print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
input()
"""


@pytest.fixture
def start_job(tmp_path, monkeypatch):
    """A function that starts a process on a machine with two GPUs, and returns its first line and the process."""
    install_nvidia_smi(tmp_path, monkeypatch, [{}, {}])

    def start_process(gpu_share, gpu_count=1):
        command = [sys.executable, "-c", CLAIM_GPU_PROGRAM, str(gpu_count), str(gpu_share)]
        process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(process.kill)
        return process.stdout.readline().strip(), process

    with ExitStack() as stack:
        yield start_process


@pytest.mark.slow
def test_commands_claim_distinct_gpus_and_sigkill_releases_the_lock(start_job):
    process_by_device = dict(start_job(0) for _ in range(2))
    assert list(process_by_device) == ["GPU-0", "GPU-1"]
    for device in ("GPU-1", "GPU-0"):
        process_by_device[device].kill()
        process_by_device[device].wait()
        assert start_job(0)[0] == device
    assert start_job(0)[0] == "GPU-0"  # a command with no share never waits


@pytest.mark.slow
def test_shares_spread_over_gpus_and_a_waiting_job_is_not_overtaken(start_job):
    devices, processes = zip(*(start_job(0.25) for _ in range(3)), strict=True)
    assert devices == ("GPU-0", "GPU-1", "GPU-0")
    (whole_gpu_line, whole_gpu_job), (small_line, small_job) = start_job(1), start_job(0.25)
    assert whole_gpu_line.endswith("100% of a GPU") and small_line.endswith("25% of a GPU")
    processes[1].kill()
    assert [job.stdout.readline().strip() for job in (whole_gpu_job, small_job)] == ["GPU-1", "GPU-0"]


@pytest.mark.slow
def test_index_and_uuid_of_a_gpu_share_its_locks(start_job, monkeypatch):
    assert start_job(1)[0] == "GPU-0"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert start_job(1)[0] == "1"


@pytest.mark.slow
def test_multi_gpu_job_claims_at_most_the_visible_gpus(start_job):
    assert start_job(1, gpu_count=3)[0] == "GPU-0,GPU-1"


@pytest.mark.parametrize(
    ("second_gpu", "visible_devices", "expected_mebibytes"),
    [
        ({"memory.total": "4096 MiB"}, "0", 4096),
        ({"memory.total": "4096 MiB"}, "GPU-0", 81559),
        ({"memory.total": "[N/A]"}, "0,1", None),
        ({"compute_mode": "Exclusive_Process"}, "0,1", None),
        ({"mig.mode.current": "Enabled"}, "MIG-1", None),
        ({}, "-1", None),
    ],
)
def test_shareable_memory_is_that_of_the_smallest_gpu(
    tmp_path, monkeypatch, second_gpu, visible_devices, expected_mebibytes
):
    install_nvidia_smi(tmp_path, monkeypatch, [{}, second_gpu])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    assert find_shareable_gpu_bytes() == (expected_mebibytes and expected_mebibytes << 20)


def test_automatic_micro_batch_size_is_in_proportion_to_the_share(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=80 << 30))
    whole_tokens, quarter_tokens = (
        replace(make_hardware(gpu_share=share), device=torch.device("cuda")).get_micro_batch_tokens(12, 768)
        for share in (0, 0.25)
    )
    assert quarter_tokens == whole_tokens // 4 > 0


def test_thread_count_is_capped_at_usable_cores():
    original_thread_count = torch.get_num_threads()
    torch.set_num_threads(4 * count_usable_cores())
    make_hardware()
    assert torch.get_num_threads() == count_usable_cores()
    torch.set_num_threads(original_thread_count)
