"""Muon (Jordan et al. 2024): Nesterov momentum whose update is orthogonalized, for the matrices of hidden layers.

`torch.optim.Muon` handles one matrix at a time in bf16, which most CPUs emulate, and cannot skip an fp16 overflow.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from forxa.runtime.torch_internals import copy_tensors

MOMENTUM = 0.95
NEWTON_SCHULZ_COEFFICIENTS, NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5
ADAMW_UPDATE_RMS = 0.2  # updates are scaled to it, so that both optimizers take similar rates (Liu et al. 2025)


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of each matrix of a batch close to 1."""
    if matrices.shape[1] > matrices.shape[2]:  # the Gram matrix is then the smaller one
        return orthogonalize_matrices(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


def apply_muon_step(
    weights: Sequence[Tensor],
    gradients: Tensor,
    momentum_buffers: Sequence[Tensor],
    learning_rate: float,
    weight_decay: float,
    overflow: Tensor | None,
) -> None:
    """Update `weights`, which have one shape, from their stacked `gradients`. A nonzero `overflow` changes nothing."""
    old_momentum, old_weights = torch.stack([*momentum_buffers]), torch.stack([*weights])
    new_momentum = old_momentum.lerp(gradients, 1 - MOMENTUM)
    updates = orthogonalize_matrices(gradients.lerp(new_momentum, MOMENTUM))
    step_size = learning_rate * ADAMW_UPDATE_RMS * math.sqrt(max(weights[0].shape))
    new_weights = (old_weights * (1 - learning_rate * weight_decay)).sub_(updates, alpha=step_size)
    if overflow is not None:
        new_momentum = new_momentum.where(overflow == 0, old_momentum)
        new_weights = new_weights.where(overflow == 0, old_weights)
    copy_tensors([*momentum_buffers, *weights], [*new_momentum, *new_weights])
