import pytest
import torch
from torch.nn import functional

from forxa.models.kernels import FusedLinearCrossEntropy, apply_dropout, compute_attention


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_is_independent_per_element_and_preserves_mean(dtype):
    torch.manual_seed(0)
    values = torch.ones(1001, 333, dtype=dtype, requires_grad=True)
    output = apply_dropout(values, 0.1)
    is_dropped = (output == 0).flatten()
    assert is_dropped.float().mean() == pytest.approx(0.1, abs=0.002)
    assert (is_dropped[1:] & is_dropped[:-1]).float().mean() == pytest.approx(0.01, abs=0.001)
    assert output.float().mean().item() == pytest.approx(1, abs=0.004)
    assert torch.equal(torch.autograd.grad(output.sum(), values)[0], output)
    assert not torch.equal(apply_dropout(values, 0.1), output)


@pytest.mark.parametrize("has_mask", [False, True])
def test_attention_matches_torch(has_mask):
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 4, 9, 8, requires_grad=True)
    mask = torch.full((9, 9), -torch.inf).triu(1) if has_mask else None
    # This probability drops no element, but selects the code path for dropout.
    actual = compute_attention(*inputs, mask, dropout_probability=1e-9)
    expected = functional.scaled_dot_product_attention(*inputs, mask)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(output.square().sum(), inputs) for output in (actual, expected)))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02), (torch.float16, 0.003)]
)
def test_fused_linear_cross_entropy_matches_torch(dtype, tolerance):
    torch.manual_seed(0)
    fp32_inputs = [torch.randn(shape, requires_grad=True) for shape in [(50, 16), (300, 16), (300,)]]
    targets = torch.randint(300, (50,))
    loss = FusedLinearCrossEntropy.apply(*(tensor.to(dtype) for tensor in fp32_inputs), targets)
    expected_loss = functional.cross_entropy(functional.linear(*fp32_inputs), targets, reduction="sum")
    assert loss.item() == pytest.approx(expected_loss.item(), rel=tolerance)
    gradients, expected_gradients = (torch.autograd.grad(value / 7, fp32_inputs) for value in (loss, expected_loss))
    for actual, expected in zip(gradients, expected_gradients, strict=True):
        assert (actual - expected).norm() < tolerance * expected.norm()
