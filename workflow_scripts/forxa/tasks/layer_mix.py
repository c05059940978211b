"""Learned convex combinations of an encoder's layers, after Peters et al. (2018)."""

import torch
from torch import Tensor, nn

INITIAL_LOGIT_STEP = 0.5  # between consecutive layers, so that training starts with most weight on the top ones


class LayerMix(nn.Module):
    def __init__(self, mix_count: int, layer_count: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(INITIAL_LOGIT_STEP * torch.arange(layer_count).repeat(mix_count, 1))

    def forward(self, layer_states: Tensor) -> Tensor:
        """Map (layers, positions, hidden size) to (mixes, positions, hidden size)."""
        return torch.tensordot(self.logits.softmax(1), layer_states, 1).float()
