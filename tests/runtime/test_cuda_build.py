"""The card and the driver come from a fake nvidia-smi, and torch's view of them is patched."""

import pytest
import torch

from forxa.errors import ForxaError
from forxa.runtime.cuda_build import has_usable_gpu
from support import install_nvidia_smi, make_hardware

CUDA_13_ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def install_gpu(tmp_path, monkeypatch):
    def install(capability, driver, is_available=False):
        install_nvidia_smi(tmp_path, monkeypatch, [{"compute_cap": capability, "driver_version": f"{driver}.10.01"}])
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13_ARCHITECTURES)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: tuple(map(int, capability.split("."))))

    return install


@pytest.mark.parametrize(
    ("capability", "driver", "is_available", "remedy"),
    [
        ("8.0", 550, False, "--torch-backend cu126"),
        ("7.0", 580, True, "--torch-backend cu126"),
        ("12.0", 570, False, "Upgrade the driver to version 580"),
        ("6.1", 510, False, "Upgrade the driver to version 525"),
        ("3.7", 470, False, "No build of torch"),
        ("9.0", 580, False, "check CUDA_VISIBLE_DEVICES"),
        ("[N/A]", 580, False, "Check the driver's installation"),
        ("9.0", "[Unknown Error]", False, "Check the driver's installation"),
    ],
)
def test_unusable_gpu_is_an_error_with_its_remedy(install_gpu, capability, driver, is_available, remedy):
    install_gpu(capability, driver, is_available)
    with pytest.raises(ForxaError, match=f"(?s)Test Card.*{remedy}.*--device cpu"):
        make_hardware(device="auto")


@pytest.mark.parametrize("capability", ["7.5", "8.9", "13.0"])
def test_gpu_with_compatible_kernels_is_usable(install_gpu, capability):
    install_gpu(capability, 580, is_available=True)
    assert has_usable_gpu()


def test_unusable_gpu_is_ignored_if_hidden_or_if_the_cpu_is_requested(install_gpu, monkeypatch):
    install_gpu("8.0", 550)
    assert make_hardware(device="cpu").device.type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert make_hardware(device="auto").device.type == "cpu"
