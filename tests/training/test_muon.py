"""Muon against torch's implementation."""

import pytest
import torch

from forxa.training.muon import apply_muon_step


@pytest.mark.parametrize("shape", [(16, 16), (48, 16), (16, 48)])
def test_updates_match_torch(shape):
    generator = torch.Generator().manual_seed(0)
    initial_weights = torch.randn(3, *shape, generator=generator)
    weights, momentum_buffers = initial_weights.clone(), torch.zeros_like(initial_weights)
    parameters = [torch.nn.Parameter(weight.clone()) for weight in initial_weights]
    reference = torch.optim.Muon(parameters, lr=0.1, weight_decay=0.5, adjust_lr_fn="match_rms_adamw")
    for gradients in torch.randn(5, 3, *shape, generator=generator):
        apply_muon_step([*weights], gradients, [*momentum_buffers], 0.1, 0.5, overflow=None)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.clone()
        reference.step()
    expected_updates = torch.stack(parameters) - initial_weights * 0.95**5
    assert (weights - torch.stack(parameters)).norm() < 0.03 * expected_updates.norm()  # torch iterates in bf16


def test_zero_gradient_leaves_weights_unchanged():
    weights = torch.ones(2, 4, 4)
    apply_muon_step([*weights], torch.zeros(2, 4, 4), [*torch.zeros(2, 4, 4)], 0.1, 0, overflow=None)
    assert torch.equal(weights, torch.ones(2, 4, 4))
