"""fp32 master weights for a model that computes in 16 bits, and dynamic loss scaling for fp16."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from forxa.runtime.device import Hardware
from forxa.runtime.torch_internals import copy_tensors

INITIAL_LOSS_SCALE, STEPS_TO_DOUBLE_SCALE = 2.0**14, 2000


class MixedPrecisionWeights:
    """Casts the linear layers of `model` to the compute dtype until `restore_fp32_parameters`."""

    def __init__(self, model: nn.Module, hardware: Hardware) -> None:
        self.compute_parameters = dict(model.named_parameters())
        self.master_weights = {name: parameter.detach() for name, parameter in self.compute_parameters.items()}
        hardware.cast_linear_layers(model)
        self.upcast_buffer = torch.empty(0, device=hardware.device)

    def upcast_gradients(self, gradients: list[Tensor]) -> list[Tensor]:
        """Return `gradients` in fp32. Each call reuses one buffer, which stays in the CPU cache."""
        half_gradients = [gradient for gradient in gradients if gradient.dtype != torch.float32]
        if not half_gradients:
            return gradients
        sizes = [gradient.numel() for gradient in half_gradients]
        if sum(sizes) > len(self.upcast_buffer):
            self.upcast_buffer = self.upcast_buffer.new_empty(sum(sizes))
        views = self.upcast_buffer[: sum(sizes)].split(sizes)
        upcasts = {gradient: view.view_as(gradient) for gradient, view in zip(half_gradients, views, strict=True)}
        copy_tensors(list(upcasts.values()), half_gradients)
        return [upcasts.get(gradient, gradient) for gradient in gradients]

    @torch.no_grad()
    def copy_master_weights(self, names: Iterable[str]) -> None:
        """Update the 16-bit parameters among `names`. The others share storage with their master weights."""
        if names := [name for name in names if self.compute_parameters[name].dtype != self.master_weights[name].dtype]:
            copy_tensors(
                [self.compute_parameters[name] for name in names], [self.master_weights[name] for name in names]
            )

    def restore_fp32_parameters(self) -> None:
        for name, parameter in self.compute_parameters.items():
            parameter.data = self.master_weights[name]


class LossScaler:
    """Enabled for fp16 only. It keeps its state on the device, so that it never synchronizes CUDA."""

    def __init__(self, hardware: Hardware) -> None:
        self.is_enabled = hardware.precision == "fp16"
        self.scale = torch.tensor(INITIAL_LOSS_SCALE if self.is_enabled else 1.0, device=hardware.device)

    def detect_overflow(self, gradient_norm: Tensor) -> Tensor | None:
        return (~gradient_norm.isfinite()).float() if self.is_enabled else None

    def update_scale(self, overflow: Tensor | None) -> None:
        """Halve `scale` on overflow, else multiply it by `2 ** (1 / STEPS_TO_DOUBLE_SCALE)`."""
        if overflow is not None:
            self.scale *= torch.where(overflow > 0, 0.5, 2 ** (1 / STEPS_TO_DOUBLE_SCALE))
