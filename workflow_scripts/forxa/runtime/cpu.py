"""CPU thread settings that apply before torch is imported."""

import os


def count_usable_cores() -> int:
    """Return the size of this process's CPU affinity mask. More threads oversubscribe, whatever --cores says."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_openmp_spin_count() -> None:
    """Call before importing torch. At the default spin count, one contended core can slow its threads 100-fold."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
