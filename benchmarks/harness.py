"""Times several systems on one workload, one process each. Their rounds alternate, so drift affects them equally."""

import resource
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch

from forxa.runtime.device import Hardware
from forxa.settings import RuntimeSettings
from forxa.training.trainer import Trainer
from workloads import PretrainingWorkload, Workload

BASELINES = ("default", "tuned", "compiled")
SYSTEMS = ("forxa", *BASELINES)
TUNED_BASELINES = ("tuned", "compiled")  # these get length-sorted batches


class RoundMeasurement(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class BenchmarkResult:
    round_throughputs: list[float]  # tokens per second, excluding padding
    peak_bytes: int

    @property
    def throughput(self) -> float:
        return statistics.median(self.round_throughputs)


def read_synchronized_time(hardware: Hardware) -> float:
    if hardware.device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def get_peak_memory_bytes(hardware: Hardware) -> int:
    if hardware.device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure_peak_flops(hardware: Hardware) -> float:
    """Return the FLOP/s of a large matrix multiplication in `hardware.dtype`."""
    size = 8192 if hardware.device.type == "cuda" else 2048
    matrix = torch.randn(size, size, device=hardware.device).to(hardware.dtype)
    durations = []
    for _ in range(10):
        start_time = read_synchronized_time(hardware)
        torch.mm(matrix, matrix.T)
        durations.append(read_synchronized_time(hardware) - start_time)
    return 2 * size**3 / min(durations)


def train_with_forxa(workload: Workload, hardware: Hardware, step_callback: Callable[[], None]) -> None:
    with ExitStack() as exit_stack:
        trainer = Trainer(workload.build_training_spec(hardware, exit_stack), hardware)
        for _ in range(workload.schedule.total_steps):
            trainer.run_step()
            step_callback()


def train_with_baseline(
    variant: str, workload: Workload, hardware: Hardware, step_callback: Callable[[], None]
) -> None:
    from transformers_baseline import build_trainer

    is_tuned = variant in TUNED_BASELINES
    if is_tuned:  # cuDNN attention is the fastest for a fixed shape, but builds an execution plan for every new one
        torch.backends.cuda.enable_cudnn_sdp(isinstance(workload, PretrainingWorkload))
    inputs = workload.build_baseline_inputs(sort_by_length=is_tuned)
    with TemporaryDirectory() as output_directory:
        build_trainer(
            variant,
            inputs,
            workload.settings,
            hardware,
            output_directory,
            step_callback,
            num_train_epochs=1,
            train_sampling_strategy="sequential",
        ).train()


def run_worker(system: str, workload: Workload, runtime_settings: RuntimeSettings, connection: Connection) -> None:
    """After the warm-up and after each round, send a `RoundMeasurement`, then block until the parent replies."""
    # configure_process tunes the allocator, which is part of forxa and must not benefit a baseline.
    create_hardware = Hardware.configure_process if system == "forxa" else Hardware.from_settings
    hardware = create_hardware(runtime_settings)
    schedule, completed_steps, start_time = workload.schedule, 0, 0.0

    def handle_step_end() -> None:
        nonlocal completed_steps, start_time
        completed_steps += 1
        timed_steps = completed_steps - schedule.warmup_steps
        if timed_steps >= 0 and timed_steps % schedule.steps_per_round == 0:
            peak_bytes = get_peak_memory_bytes(hardware)
            connection.send(RoundMeasurement(read_synchronized_time(hardware) - start_time, peak_bytes))
            connection.recv()
            start_time = read_synchronized_time(hardware)

    if system == "forxa":
        train_with_forxa(workload, hardware, handle_step_end)
    else:
        train_with_baseline(system, workload, hardware, handle_step_end)


def measure_rounds(
    workload: Workload, systems: Sequence[str], runtime_settings: RuntimeSettings
) -> dict[str, list[RoundMeasurement]]:
    context = get_context("spawn")
    connections, workers = {}, []
    for system in systems:
        connections[system], worker_connection = context.Pipe()
        worker = context.Process(target=run_worker, args=(system, workload, runtime_settings, worker_connection))
        worker.start()
        workers.append(worker)
        worker_connection.close()  # so that recv() raises EOFError if the worker dies, instead of blocking
    measurements: dict[str, list[RoundMeasurement]] = {system: [] for system in systems}
    try:
        for connection in connections.values():
            connection.recv()  # the warm-up's measurement is discarded
        for _ in range(workload.schedule.round_count):
            for system, connection in connections.items():
                connection.send(None)
                measurements[system].append(connection.recv())
        for connection, worker in zip(connections.values(), workers, strict=True):
            connection.send(None)
            worker.join()
    finally:
        for worker in workers:
            worker.kill()
    return measurements


def run_benchmark(
    workload: Workload, systems: Sequence[str], runtime_settings: RuntimeSettings
) -> dict[str, BenchmarkResult]:
    schedule, results = workload.schedule, {}
    for system, measurements in measure_rounds(workload, systems, runtime_settings).items():
        step_tokens = workload.count_step_tokens(sort_by_length=system in TUNED_BASELINES)
        round_tokens = np.reshape(step_tokens[schedule.warmup_steps :], (schedule.round_count, -1)).sum(axis=1)
        throughputs = round_tokens / [measurement.seconds for measurement in measurements]
        results[system] = BenchmarkResult(throughputs.tolist(), measurements[-1].peak_bytes)
    return results


def print_hardware(hardware: Hardware, peak_flops: float) -> None:
    print(f"{hardware}; matrix multiplication {peak_flops / 1e9:,.0f} GFLOP/s")


def print_results(workload: Workload, results: dict[str, BenchmarkResult], peak_flops: float) -> None:
    """Each ratio is the speedup of the first system in `results` over that row's system."""
    print(workload.name)
    reference_throughput = next(iter(results.values())).throughput
    flops_per_token = workload.estimate_flops_per_token()
    for system, result in results.items():
        throughput_range = f"({min(result.round_throughputs):,.0f} to {max(result.round_throughputs):,.0f})"
        speedup = reference_throughput / result.throughput
        utilization = result.throughput * flops_per_token / peak_flops
        print(
            f"  {system:9}{result.throughput:9,.0f} tokens/s {throughput_range:22} ratio {speedup:5.2f}"
            f"  peak {result.peak_bytes / 2**30:4.1f} GB  {utilization:4.0%} FLOP utilization",
            flush=True,
        )
