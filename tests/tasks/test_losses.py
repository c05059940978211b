import pytest
import torch
from torch.nn import functional

from forxa.tasks.losses import IGNORE_INDEX, compute_cross_entropy
from forxa.tasks.prediction.probabilities import compute_probabilities


@pytest.mark.parametrize("label_smoothing", [0, 0.1])
def test_cross_entropy_matches_torch_over_valid_classes(label_smoothing):
    logits = torch.randn(4, 5, generator=torch.Generator().manual_seed(0), requires_grad=True)
    targets = torch.tensor([0, 4, IGNORE_INDEX, 2])
    expected = functional.cross_entropy(logits, targets, reduction="sum", label_smoothing=label_smoothing)
    loss = compute_cross_entropy(functional.pad(logits, (0, 3), value=-torch.inf), targets, label_smoothing)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(torch.autograd.grad(loss, logits), torch.autograd.grad(expected, logits))


def test_probabilities_invert_label_smoothing():
    expected = torch.tensor([[1.0, 0, 0, 0], [0.25, 0.75, 0, 0]])
    logits = functional.pad((0.9 * expected + 0.1 / 4).log(), (0, 1), value=-torch.inf)
    torch.testing.assert_close(compute_probabilities(logits.numpy(), 0.1)[:, :4], expected.numpy())
