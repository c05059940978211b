"""Probabilities from the logits of a model that was trained with label smoothing."""

import numpy as np
from numpy.typing import ArrayLike

from forxa.models.examples import FloatArray


def compute_log_softmax(logits: FloatArray, axis: int) -> FloatArray:
    shifted_logits = logits - logits.max(axis, keepdims=True)
    return shifted_logits - np.log(np.exp(shifted_logits).sum(axis, keepdims=True))


def compute_probabilities(logits: FloatArray, label_smoothing: float) -> FloatArray:
    """Return the softmax of each row, less the uniform distribution that `label_smoothing` trained it to include."""
    weights = np.exp(logits - logits.max(1, keepdims=True))
    class_counts = (logits > -np.inf).sum(1, np.float32, keepdims=True)
    weights = np.maximum(weights - label_smoothing * weights.sum(1, keepdims=True) / class_counts, 0)
    return weights / weights.sum(1, keepdims=True)


def compute_confidences(logits: FloatArray, chosen_ids: ArrayLike, label_smoothing: float) -> list[float]:
    """Return the probability of one class per row."""
    return compute_probabilities(logits, label_smoothing)[np.arange(len(logits)), np.asarray(chosen_ids)].tolist()
