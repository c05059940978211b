"""Fitting of the segmenter's probe: a convex problem on frozen features, which needs no training loop."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn import functional

from forxa.tasks.segmentation.decoding import MULTIWORD, SENTENCE_END, TOKEN_END
from forxa.tasks.segmentation.probe import compute_probe_features
from forxa.tasks.segmentation.sampling import WindowSampler
from forxa.tasks.segmentation.segmenter import Segmenter

WINDOW_SIZE, BATCH_SIZE = 256, 32
L2_PENALTY, MAX_ITERATIONS = 30.0, 100


def train_probe(segmenter: Segmenter, sampler: WindowSampler, character_count: int, seed: int) -> None:
    rng, features, targets = np.random.default_rng(seed), [], []
    for _ in range(0, character_count, WINDOW_SIZE * BATCH_SIZE):
        windows, window_targets = sampler.sample_windows(BATCH_SIZE, WINDOW_SIZE, rng)
        lasts = np.flatnonzero(window_targets[:, TOKEN_END] == 1)
        features.append(compute_probe_features(segmenter.tagger, segmenter.probe_layer_count, windows, lasts))
        targets.append(features[-1].new_tensor(window_targets[lasts][:, [MULTIWORD, SENTENCE_END]]))
    fit_logistic_regression(segmenter.probe, torch.cat(features), torch.cat(targets))


def fit_logistic_regression(layer: nn.Linear, features: Tensor, targets: Tensor) -> None:
    """The penalty applies to standardized `features`, which this overwrites."""
    std, mean = torch.std_mean(features, 0)
    features.sub_(mean).div_(std.clamp_(min=1e-3))

    def split_parameters(values: Tensor) -> tuple[Tensor, Tensor]:
        return values[layer.out_features :].view_as(layer.weight), values[: layer.out_features]

    def compute_loss_and_gradient(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weight, bias = split_parameters(parameters := features.new_tensor(values, requires_grad=True))
        logits = functional.linear(features, weight, bias)
        loss = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        loss = loss + L2_PENALTY / 2 * weight.square().sum()
        return loss.item(), torch.autograd.grad(loss, parameters)[0].cpu().double().numpy()

    zeros = np.zeros(layer.out_features * (layer.in_features + 1))
    result = minimize(
        compute_loss_and_gradient, zeros, method="L-BFGS-B", jac=True, options={"maxiter": MAX_ITERATIONS}
    )
    weight, bias = split_parameters(features.new_tensor(result.x))
    layer.load_state_dict({"weight": weight / std, "bias": bias - (weight / std) @ mean})
