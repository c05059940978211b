import pytest
import torch

from forxa.runtime.device import select_fastest_precision


@pytest.mark.parametrize(("capability", "expected"), [((6, 1), "fp32"), ((7, 5), "fp16"), ((9, 0), "bf16")])
def test_gpu_precision_follows_compute_capability(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    assert select_fastest_precision(is_gpu=True) == expected


@pytest.mark.parametrize(("has_native_bf16", "expected"), [(True, "bf16"), (False, "fp32")])
def test_cpu_precision_follows_instruction_set(monkeypatch, has_native_bf16, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_native_bf16})
    assert select_fastest_precision(is_gpu=False) == expected
