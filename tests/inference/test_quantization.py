from dataclasses import replace

import pytest
import torch
from torch import nn

from forxa import ForxaError, load
from forxa.inference import loading, quantization
from forxa.inference.quantization import HADAMARD, Int8Linear, apply_hadamard, should_use_int8
from forxa.models.loading import load_encoder
from forxa.tasks.registry import TASK_SPECS
from support import make_hardware, run_forxa

pytestmark = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 requires AVX2")


@torch.no_grad()
def compute_relative_error(linear, calibration_inputs, inputs, dtype=torch.float32):
    expected = linear(inputs)
    actual = Int8Linear(linear.weight, linear.bias, calibration_inputs, dtype)(inputs)
    return ((actual - expected).norm() / (expected - expected.mean(0)).norm()).item()


@pytest.mark.parametrize(("dtype", "max_error"), [(torch.float32, 0.02), (torch.bfloat16, 0.04)])
def test_calibration_bounds_error_from_outlier_channels(dtype, max_error):
    torch.manual_seed(0)
    linear, inputs = nn.Linear(256, 64), torch.randn(200, 256)
    assert compute_relative_error(linear, None, inputs, dtype) < 0.02
    inputs[:, 7] += 100
    calibrated_error = compute_relative_error(linear, inputs[:64], inputs[64:], dtype)
    uncalibrated_error = compute_relative_error(linear, None, inputs[64:], dtype)
    assert calibrated_error < max_error < uncalibrated_error


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_quantized_inputs_do_not_overflow_at_any_scale(dtype):
    torch.manual_seed(0)
    inputs = (torch.randn(4000, 32) * torch.logspace(-6, 6, 4000)[:, None]).to(dtype)
    with torch.no_grad():
        actual = Int8Linear(HADAMARD.clone(), torch.zeros(32), None, dtype)(inputs)
    expected = apply_hadamard(inputs.float())
    assert ((actual - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.03


def test_maximal_products_do_not_overflow():
    linear = nn.Linear(64, 32, bias=False)
    linear.weight.data, linear.bias = apply_hadamard(torch.ones(32, 64)), nn.Parameter(torch.zeros(32))
    inputs = apply_hadamard(torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 64))
    assert compute_relative_error(linear, None, inputs) < 1e-5


@pytest.mark.parametrize("task", ["upos", "joint"])
@pytest.mark.parametrize("precision", ["fp32", pytest.param("bf16", marks=pytest.mark.slow), "fp16"])
def test_quantized_accuracy_is_close_to_unquantized(task, precision, taggers, generated, tmp_path, forxa_json):
    gold_path, predicted_path = generated / "large-test.conllu", tmp_path / "predicted"

    def measure_accuracy(*flags):
        run_forxa("tag", taggers / task, gold_path, "--blank", "--device=cpu", *flags, "--out", predicted_path)
        return forxa_json("score", gold_path, predicted_path)["upos"]

    expected = measure_accuracy()
    assert expected > 80
    assert measure_accuracy("--int8=always", f"--precision={precision}") == pytest.approx(expected, abs=0.3)


def test_auto_mode_requires_large_hidden_size_and_auto_precision(encoder, monkeypatch):
    monkeypatch.setattr(quantization, "CPU_CAPABILITIES", {"avx2": True})
    model, fp32_hardware = load_encoder(encoder), make_hardware(precision="fp32")
    auto_hardware = replace(fp32_hardware, settings=fp32_hardware.settings.model_copy(update={"precision": "auto"}))

    def is_quantized(mode, hardware):
        return should_use_int8(mode, TASK_SPECS["upos"], model, hardware)

    assert not is_quantized("auto", auto_hardware)
    model.shape = model.shape._replace(hidden_size=768)
    assert is_quantized("auto", auto_hardware)
    assert not is_quantized("auto", fp32_hardware)
    assert is_quantized("auto", replace(auto_hardware, precision="bf16"))
    with monkeypatch.context() as patch:
        patch.setitem(quantization.CPU_CAPABILITIES, "amx_bf16", True)
        assert not is_quantized("auto", auto_hardware)

    gpu_hardware = replace(auto_hardware, device=torch.device("cuda"))
    assert not is_quantized("auto", gpu_hardware)
    with pytest.raises(ForxaError, match="set the device to cpu"):
        is_quantized("always", gpu_hardware)

    model.shape = model.shape._replace(intermediate_size=1000)
    assert not is_quantized("auto", auto_hardware)
    with pytest.raises(ForxaError, match="multiples of 32"):
        is_quantized("always", auto_hardware)


def test_auto_mode_does_not_quantize_ner_or_blank_input(taggers, generated, forxa, monkeypatch):
    # With these values, the hardware and the hidden size never rule int8 out.
    monkeypatch.setattr(quantization, "CPU_CAPABILITIES", {"avx2": True})
    monkeypatch.setattr(quantization, "MIN_INT8_HIDDEN_SIZE", 0)

    def is_quantized(task, filename, *flags):
        calls = []
        monkeypatch.setattr(loading, "quantize_encoder", lambda *arguments: calls.append(arguments))
        forxa("tag", taggers / task, generated / filename, "--device=cpu", *flags)
        return bool(calls)

    assert is_quantized("upos", "small-test.conllu")
    assert not is_quantized("upos", "small-test.conllu", "--blank")
    assert is_quantized("upos", "small-test.conllu", "--blank", "--int8=always")
    assert not is_quantized("ner", "ner-test.tsv")


def test_load_rejects_invalid_int8_mode(taggers):
    with pytest.raises(ForxaError, match="auto, always, never"):
        load(taggers / "upos", int8=True)
