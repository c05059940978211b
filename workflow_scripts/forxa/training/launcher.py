"""Starts one training process per GPU with torchrun, and waits for them."""

import os
import signal
import sys
from types import FrameType

from torch.distributed import run as torchrun
from torch.distributed.elastic.multiprocessing import SignalException
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

from forxa.errors import ForxaError
from forxa.training.preemption import MAX_CHECKPOINT_SECONDS

TORCHRUN_FLAGS = [
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
    "--signals-to-handle=SIGTERM,SIGHUP,SIGQUIT",  # SIGINT goes to `forward_first_interrupt`
]


def launch_processes(process_count: int, arguments: list[str]) -> None:
    """Run `forxa *arguments` in each process."""
    if sys.platform == "linux":  # a single node needs only the loopback interface
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    os.environ.setdefault("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", str(MAX_CHECKPOINT_SECONDS))  # from a signal to SIGKILL
    signal.signal(signal.SIGINT, forward_first_interrupt)
    try:
        torchrun.main([*TORCHRUN_FLAGS, f"--nproc-per-node={process_count}", "--module", "--", "forxa", *arguments])
    except SignalException as error:
        if error.sigval == signal.SIGINT:
            raise KeyboardInterrupt from None
        raise ForxaError(f"stopped by {error.sigval.name}") from None
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise ForxaError(f"the process of rank {rank} failed with exit status {failure.exitcode}") from None


def forward_first_interrupt(_signal_number: int, _frame: FrameType | None) -> None:
    """Make torchrun signal its processes and wait. A second SIGINT would abort that wait, so it is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise SignalException("interrupted", sigval=signal.SIGINT)
