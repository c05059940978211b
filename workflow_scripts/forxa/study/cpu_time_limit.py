"""Enforces `max_cpu_hours`, which stops a local run that would pre-train for months without a GPU.

Torch is imported inside functions, because a small study passes the check without it and the import takes seconds.
"""

import math

from forxa.errors import ForxaError
from forxa.runtime.cpu import limit_openmp_spin_count
from forxa.runtime.gpu_locks import list_visible_gpus
from forxa.settings import RuntimeSettings
from forxa.study.config import StudyConfig
from forxa.study.paths import StudyPaths
from forxa.study.workload import PretrainingWorkload

MIN_FLOPS_PER_SECOND = 1e9  # a lower bound on the training throughput of any CPU


def check_pretraining_time(paths: StudyPaths, models: list[str]) -> None:
    """Raise ForxaError if pre-training `models` would run on the CPU for more than `max_cpu_hours`."""
    config, workloads = paths.config, [PretrainingWorkload.from_model(paths, model) for model in models]
    worst_case_hours = sum(workload.compute_hours(MIN_FLOPS_PER_SECOND) for workload in workloads)
    if worst_case_hours <= config.max_cpu_hours:
        return
    limit_openmp_spin_count()
    if config.machine.device != "cpu" and has_gpu():
        return
    hours = estimate_cpu_hours(workloads, config.machine)
    if hours <= config.max_cpu_hours:
        return
    qualifier = "up to" if any(workload.is_upper_bound for workload in workloads) else "about"
    raise ForxaError(
        f"Without a GPU, pre-training {', '.join(sorted(models))} would take {qualifier} {hours:,.0f} hours "
        f"({hours / 24:,.0f} days) on this machine, and max_cpu_hours is {config.max_cpu_hours:g}. "
        "Nothing was downloaded. Instead, you can run:\n"
        "  snakemake --configfile experiments/demo.yaml       generated data, in minutes\n"
        "  snakemake --configfile experiments/laptop.yaml     real data and reduced models, in hours\n"
        "  snakemake --configfile experiments/fast.yaml       cheaper pre-training, limited to a budget in hours\n"
        "  snakemake --configfile experiments/published.yaml  the released models, with no pre-training\n"
        "or this study with a budget in pretrain.hours, on a GPU or on a cluster. "
        f"To raise the limit, add --config max_cpu_hours={math.ceil(2 * hours)}"
    )


def has_gpu() -> bool:
    from forxa.runtime.cuda_build import has_usable_gpu

    return has_usable_gpu()


def check_gpu_support(config: StudyConfig) -> None:
    """Raise ForxaError if training would select a visible GPU that torch cannot use."""
    if config.machine.device != "cpu" and list_visible_gpus():
        limit_openmp_spin_count()
        has_gpu()


def estimate_cpu_hours(workloads: list[PretrainingWorkload], runtime_settings: RuntimeSettings) -> float:
    from forxa.runtime.device import Hardware
    from forxa.study.cost_estimate import estimate_pretraining_hours

    hardware = Hardware.configure_process(runtime_settings.model_copy(update={"device": "cpu"}))
    return sum(estimate_pretraining_hours(workload, hardware) for workload in workloads)
