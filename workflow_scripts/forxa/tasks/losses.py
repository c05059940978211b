"""Cross-entropy with label smoothing."""

import torch
from torch import Tensor
from torch.nn import functional

IGNORE_INDEX = -100


def compute_cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float) -> Tensor:
    """Return the summed loss. Unlike torch's, the smoothing excludes the classes whose logit is -inf."""
    if not label_smoothing:
        return functional.cross_entropy(logits, targets, ignore_index=IGNORE_INDEX, reduction="sum")
    log_probabilities, is_valid = logits.float().log_softmax(1), logits > -torch.inf
    target_loss = functional.nll_loss(log_probabilities, targets, ignore_index=IGNORE_INDEX, reduction="sum")
    uniform_losses = -log_probabilities.where(is_valid, 0).sum(1) / is_valid.sum(1)
    return torch.lerp(target_loss, uniform_losses.where(targets != IGNORE_INDEX, 0).sum(), label_smoothing)
