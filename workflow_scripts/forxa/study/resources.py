"""The Snakemake resources and the runtime flags of a job, locally and on a cluster."""

import os
from collections.abc import Callable
from typing import Any

from forxa.runtime.gpu_locks import SLOTS_PER_GPU, list_visible_gpus
from forxa.study.config import StudyConfig
from forxa.study.schema import ResourceRequest

Resources = dict[str, int | str | Callable[..., int]]


def build_resources(config: StudyConfig, request: ResourceRequest) -> Resources:
    """Return the `resources` of a rule."""
    cluster = config.cluster

    def compute_memory_mb(wildcards: Any, attempt: int) -> int:
        """Double the memory after each failure. Requeueing a job does not increment `attempt`."""
        return max(request.mem_mb, min(request.mem_mb << (attempt - 1), cluster.max_mem_mb))

    resources: Resources = {
        "gpu": request.gpu,
        "mem_mb": compute_memory_mb,
        "runtime": request.runtime,
        "cpus_per_task": request.threads,  # Snakemake caps `threads` at the login node's core count
    }
    if request.gpu > 1:
        resources["nodes"] = 1  # not `tasks`, which would start the command once per GPU
    if cluster.account:
        resources["slurm_account"] = cluster.account
    if partition := (cluster.gpu_partition if request.gpu else None) or cluster.partition:
        resources["slurm_partition"] = partition
    if constraint := (cluster.gpu_constraint if request.gpu else None) or cluster.constraint:
        resources["constraint"] = constraint
    if request.gpu and cluster.gres:
        # The SLURM plugin would pass --gpus as well, for any `gpu` other than 0.
        gres = ":".join(filter(None, ["gpu", cluster.gpu_model, str(request.gpu)]))
        resources |= {"gres": gres, "gpu": 0, "gres_gpu": request.gpu}
    elif request.gpu and cluster.gpu_model:
        resources["gpu_model"] = cluster.gpu_model
    return resources


def get_gpu_count(resources: Any) -> int:
    """Return the GPUs of a job, given its `resources`, however they are requested."""
    return resources.get("gpu") or resources.get("gres_gpu", 0)


def get_gpu_slot_count(resources: Any) -> int:
    """Return the slots that a local job occupies: those of its share, or all those of its GPUs."""
    gpu_count = get_gpu_count(resources)
    return gpu_count and (resources.get("gpu_slots") or SLOTS_PER_GPU * gpu_count)


def build_runtime_flags(config: StudyConfig, resources: Any, is_submitted: bool) -> list[str]:
    """Return `config.machine` as flags. `is_submitted` is true in a job that a cluster executor started."""
    overrides: dict[str, Any] = {
        "gpu_share": 0 if is_submitted else min(get_gpu_slot_count(resources) / SLOTS_PER_GPU, 1),
        "tokens_per_pass": resources.get("tokens_per_pass") or config.machine.tokens_per_pass,
    }
    if is_submitted and "SLURM_JOB_ID" in os.environ:
        overrides["requeue"] = True
        if get_gpu_count(resources) and config.machine.device == "auto":
            overrides["device"] = "cuda"  # fail if torch cannot use the allocated GPU, instead of falling back to CPU
    return config.machine.model_copy(update=overrides).to_flags()


def count_local_gpus(config: StudyConfig) -> int:
    """Return the local limit of the `gpu` resource.

    It is at least the largest request, so that with too few GPUs, or none, such jobs run one at a time.
    """
    return max(len(list_visible_gpus()), config.resources.pretrain.gpu, 1)
