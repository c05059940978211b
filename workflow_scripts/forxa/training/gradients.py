"""Gradient accumulation over micro-batches, and the global gradient norm."""

import torch
from torch import Tensor, nn

from forxa.runtime.torch_internals import compute_l2_norms


class GradientAccumulator:
    """Sums in fp32, since a 16-bit sum of many gradients would round the last ones away."""

    def __init__(self, parameters: dict[str, nn.Parameter]) -> None:
        self.parameters = parameters
        self.sums: dict[str, Tensor] = {}

    def accumulate_gradients(self) -> None:
        for name, gradient in self.pop_parameter_gradients().items():
            if name in self.sums:
                self.sums[name].add_(gradient)
            else:  # copied even in fp32, since a CUDA graph writes its next gradient to the same buffer
                self.sums[name] = gradient.to(torch.float32, copy=True)

    def move_sums_to_parameters(self) -> None:
        """Call before the backward pass that all-reduces the gradients."""
        for name, gradient_sum in self.sums.items():
            self.parameters[name].grad = gradient_sum.to(self.parameters[name].dtype)
        self.sums = {}

    def pop_total_gradients(self) -> dict[str, Tensor]:
        """Return the gradients of the whole step, and reset. A step of one micro-batch makes no copy."""
        if not self.sums:
            return self.pop_parameter_gradients()
        self.accumulate_gradients()
        gradients, self.sums = self.sums, {}
        return gradients

    def pop_parameter_gradients(self) -> dict[str, Tensor]:
        gradients = {name: parameter.grad for name, parameter in self.parameters.items() if parameter.grad is not None}
        for parameter in self.parameters.values():
            parameter.grad = None
        return gradients


def compute_total_norm(tensors: list[Tensor]) -> Tensor:
    """Upcast fp16, whose norm can overflow, but not bf16, for which the upcast is slow on a CPU."""
    norms = []
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        same_dtype_tensors = [tensor for tensor in tensors if tensor.dtype == dtype]
        norms.append(compute_l2_norms(same_dtype_tensors, torch.float32 if dtype == torch.float16 else None))
    return torch.cat(norms).float().norm()
