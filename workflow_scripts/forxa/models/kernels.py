"""Faster equivalents of operations for which torch selects a slow kernel."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

INT16_RANGE = 2**16


def apply_dropout(values: Tensor, probability: float) -> Tensor:
    if not probability:
        return values
    if not values.is_cpu or torch.compiler.is_compiling():
        return functional.dropout(values, probability)
    # torch's CPU dropout draws 64 random bits per element, on one thread. Here each 64-bit draw serves four elements.
    samples = torch.empty(math.ceil(values.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
    samples = samples.view(torch.int16)[: values.numel()].view(values.shape)
    threshold = math.floor(probability * INT16_RANGE) - INT16_RANGE // 2
    keep_mask = torch.ge(samples, threshold, out=values.new_empty(values.shape))
    return values * keep_mask.mul_(1 / (1 - probability))


def compute_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_probability: float
) -> Tensor:
    """Scaled dot-product attention with an additive `mask`."""
    if not query.is_cpu or (query.dtype == torch.float32 and not dropout_probability):
        return functional.scaled_dot_product_attention(query, key, value, mask, dropout_probability)
    # torch's CPU attention falls back to fp32 with dropout, and without dropout is several times slower in bf16.
    scores = (query * query.shape[-1] ** -0.5) @ key.contiguous().mT
    return apply_dropout((scores if mask is None else scores.add_(mask)).softmax(-1), dropout_probability) @ value


class FusedLinearCrossEntropy(torch.autograd.Function):
    """A linear layer and its summed cross-entropy, with one pass over the logits where autograd makes seven."""

    @staticmethod
    def forward(context: Any, hidden_states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        logits = functional.linear(hidden_states, weight, bias)
        # Small probabilities underflow in fp16, but not in bf16.
        probabilities = logits.softmax(-1, torch.float32 if logits.dtype == torch.float16 else logits.dtype)
        target_probabilities = probabilities.gather(1, targets[:, None])
        logit_gradients = probabilities.scatter_(1, targets[:, None], target_probabilities - 1).to(logits.dtype)
        context.save_for_backward(hidden_states, weight, logit_gradients)
        return -target_probabilities.float().clamp(min=torch.finfo(torch.float32).tiny).log().sum()

    @staticmethod
    def backward(context: Any, loss_gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden_states, weight, logit_gradients = context.saved_tensors
        return (
            (logit_gradients @ weight) * loss_gradient,
            logit_gradients.T @ (hidden_states * loss_gradient),
            logit_gradients.sum(0).float() * loss_gradient,
            None,
        )
