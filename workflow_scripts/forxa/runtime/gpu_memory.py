"""The memory of the machine's GPUs, and upper estimates of what a job needs. Does not import torch."""

from forxa.runtime.gpu_locks import list_visible_gpus, query_gpus

ACTIVATION_BYTES = 256  # per token, layer and hidden unit, including attention at length 512


def estimate_token_bytes(layer_count: int, hidden_size: int) -> int:
    """Return the activation memory of one token of a micro-batch."""
    return ACTIVATION_BYTES * layer_count * hidden_size


def find_shareable_gpu_bytes() -> int | None:
    """Return the memory of the smallest GPU, or None if one reports none, is partitioned, or admits one process."""
    if not (devices := list_visible_gpus()):
        return None
    gpus = query_gpus("uuid", "memory.total", "compute_mode", "mig.mode.current")
    # CUDA may number the GPUs in another order than nvidia-smi, so only a UUID identifies one.
    if len(named_gpus := [gpu for gpu in gpus if gpu[0] in devices]) == len(devices):
        gpus = named_gpus
    sizes = []
    for _, memory, compute_mode, mig_mode in gpus:
        if not memory.endswith(" MiB") or compute_mode != "Default" or mig_mode == "Enabled":
            return None
        sizes.append(int(memory.removesuffix(" MiB")) << 20)
    return min(sizes, default=None)
