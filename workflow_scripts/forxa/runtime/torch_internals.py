"""Every call to a private torch API. Check this module first after upgrading torch."""

from collections.abc import Sequence

import torch
from torch import Tensor


def copy_tensors(destinations: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    """Copy pairwise. On a GPU, lists of a single dtype take one kernel."""
    torch._foreach_copy_(list(destinations), list(sources))


def compute_l2_norms(tensors: Sequence[Tensor], dtype: torch.dtype | None) -> Tensor:
    """Return the norm of each tensor, accumulated in `dtype`. On a GPU, a list of a single dtype takes one kernel."""
    return torch.stack(torch._foreach_norm(list(tensors), 2, dtype))


def pack_int8_weight(quantized_weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(quantized_weight, None)


def multiply_int8(
    inputs: Tensor,
    input_zero_point: int,
    packed_weight: Tensor,
    weight_scales: Tensor,
    weight_zero_points: Tensor,
    output_dtype: torch.dtype,
) -> Tensor:
    """Apply a oneDNN linear layer with no bias or activation to uint8 `inputs` of scale 1."""
    operands = (inputs, 1.0, input_zero_point, packed_weight, weight_scales, weight_zero_points)
    return torch.ops.onednn.qlinear_pointwise(*operands, None, 1.0, 0, output_dtype, "none", [], "")
