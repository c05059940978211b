"""Detection of a GPU that the installed build of torch cannot use, which would leave a long run on the CPU."""

import re

import torch

from forxa.errors import ForxaError
from forxa.runtime.gpu_locks import VISIBLE_DEVICES_VARIABLE, has_hidden_gpus, query_gpus

# torch's builds, the newest first: the oldest driver, and the lowest and highest compute capability.
CUDA_BUILDS = {"cu130": (580, 7.5, float("inf")), "cu126": (525, 5.0, 9.0)}
CPU_REMEDY = "To use the CPU instead, pass --device cpu or set machine.device to cpu"


def has_usable_gpu() -> bool:
    """Return False if no GPU is visible, and raise if one is visible that torch cannot use."""
    if has_hidden_gpus():
        return False
    if torch.cuda.is_available() and has_kernels():
        return True
    for name, capability, driver in query_gpus("name", "compute_cap", "driver_version"):
        problem = f"torch {torch.__version__} cannot use the {name} (compute capability {capability}, driver {driver})"
        try:
            remedy = describe_remedy(float(capability), int(driver.partition(".")[0]))
        except ValueError:  # nvidia-smi prints text such as [N/A] for a value that it cannot read
            remedy = "Check the driver's installation."
        raise ForxaError(f"{problem}. {remedy}\n{CPU_REMEDY}")
    return False


def has_kernels() -> bool:
    """A build runs on its oldest architecture and, through PTX or a kernel of the same major version, on later ones."""
    architectures = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    capability = torch.cuda.get_device_capability()
    return not architectures or any(  # ROCm names them differently
        (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in architectures
    )


def describe_remedy(capability: float, driver_version: int) -> str:
    builds = {
        name: driver for name, (driver, lowest, highest) in CUDA_BUILDS.items() if lowest <= capability <= highest
    }
    if not builds:
        return "No build of torch supports this card."
    for build, min_driver_version in builds.items():
        if driver_version >= min_driver_version:
            if f"cu{torch.version.cuda}".replace(".", "") == build:
                return f"The build suits both, so check {VISIBLE_DEVICES_VARIABLE} and the driver's installation."
            requirement = f"torch=={torch.__version__.partition('+')[0]}"
            command = (
                f"pip install uv && uv pip install --reinstall-package torch {requirement} --torch-backend {build}"
            )
            return f"Install a build that can:\n  {command}"
    return f"Upgrade the driver to version {min(builds.values())} or later."
