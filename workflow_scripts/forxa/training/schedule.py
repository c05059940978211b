"""The values that depend on a run's total steps. Imports no torch, so that `forxa plan` can compare schedules."""


def compute_lr_multiplier(step: int, total_steps: int, warmup_fraction: float) -> float:
    """Linear warmup, then linear decay. The multiplier is positive at every step."""
    warmup_steps = round(warmup_fraction * total_steps)
    return (step + 1) / warmup_steps if step < warmup_steps else (total_steps - step) / (total_steps - warmup_steps)


def compute_extra_masking(step: int, total_steps: int, initial_probability: float) -> float:
    return initial_probability * (1 - step / total_steps)


def estimate_total_steps(step: int, elapsed_seconds: float, max_steps: int, max_seconds: float) -> int:
    """Return the steps that fit in `max_seconds` at the throughput so far, up to `max_steps`."""
    if not elapsed_seconds:
        return max_steps
    return max(step, int(min(max_steps, step * max_seconds / elapsed_seconds)))
