"""Data-parallel training across the processes that torchrun starts."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from forxa.progress import log


@dataclass(frozen=True)
class DistributedContext:
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Only the main process writes files."""
        return self.rank == 0

    def wrap_model(self, model: nn.Module) -> nn.Module:
        return DistributedDataParallel(model, gradient_as_bucket_view=True) if self.world_size > 1 else model

    def disable_gradient_sync(self, wrapped_model: nn.Module) -> AbstractContextManager[None]:
        return wrapped_model.no_sync() if isinstance(wrapped_model, DistributedDataParallel) else nullcontext()

    def all_reduce_sum(self, values: Tensor) -> Tensor:
        if self.world_size > 1:
            distributed.all_reduce(values)
        return values

    def all_reduce_max(self, *values: float) -> list[float]:
        """Return the maximum of each of `values` across ranks. Uses a CPU tensor, so it does not synchronize CUDA."""
        if self.world_size == 1:
            return list(values)
        distributed.all_reduce(tensor := torch.tensor(values, dtype=torch.float64), distributed.ReduceOp.MAX)
        return tensor.tolist()


SINGLE_PROCESS = DistributedContext()


@contextmanager
def init_process_group(device: torch.device) -> Iterator[DistributedContext]:
    if int(os.getenv("WORLD_SIZE", "1")) == 1:
        yield SINGLE_PROCESS
        return
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    context = DistributedContext(distributed.get_rank(), distributed.get_world_size())
    if not context.is_main_process:
        log.setLevel(logging.WARNING)
    yield context
    distributed.destroy_process_group()
