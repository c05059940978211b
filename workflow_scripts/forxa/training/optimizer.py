"""The optimizer: AdamW, and optionally Muon for the matrices of hidden layers.

On a CPU an optimizer step is bound by memory bandwidth, so upcasting, clipping and Adam run together on cache-sized
chunks of tensors. torch's optimizer classes are avoided also because they import the compiler, which takes seconds.
"""

import math

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from forxa.models.encoder import ParameterGroup
from forxa.settings import OptimizerSettings
from forxa.training.mixed_precision import MixedPrecisionWeights
from forxa.training.muon import apply_muon_step

CPU_CHUNK_ELEMENTS = 500_000


class Optimizer:
    def __init__(
        self, weights: MixedPrecisionWeights, parameter_groups: list[ParameterGroup], settings: OptimizerSettings
    ) -> None:
        self.weights, self.epsilon, self.beta2 = weights, settings.epsilon, settings.beta2
        master_weights = weights.master_weights
        self.state = {
            "step": {name: weight.new_zeros(()) for name, weight in master_weights.items()},
            "exp_avg": {name: torch.zeros_like(weight) for name, weight in master_weights.items()},
            "exp_avg_sq": {name: torch.zeros_like(weight) for name, weight in master_weights.items()},
        }
        groups = {parameter: group for group in parameter_groups for parameter in group.parameters}
        self.chunks: dict[tuple[float, float], list[list[str]]] = {}  # parameter names, by learning rate and decay
        self.muon_batches: dict[tuple[float, float, torch.Size], list[str]] = {}  # the same, and by shape
        for name, parameter in weights.compute_parameters.items():
            group = groups[parameter]
            # Embeddings have no weight decay, so freezing the rows that the data never uses does not change the result.
            weight_decay = settings.weight_decay if parameter.ndim > 1 and not group.is_embedding else 0.0
            if settings.muon_factor and group.is_hidden_layer and parameter.ndim == 2:
                key = settings.muon_factor * group.learning_rate, weight_decay, parameter.shape
                self.muon_batches.setdefault(key, []).append(name)
                del self.state["step"][name], self.state["exp_avg_sq"][name]
                continue
            chunks = self.chunks.setdefault((group.learning_rate, weight_decay), [[]])
            capacity = CPU_CHUNK_ELEMENTS if parameter.is_cpu else math.inf
            if sum(master_weights[member].numel() for member in chunks[-1]) >= capacity:
                chunks.append([])
            chunks[-1].append(name)

    @torch.no_grad()
    def step(
        self, gradients: dict[str, Tensor], lr_multiplier: float, gradient_divisor: Tensor, overflow: Tensor | None
    ) -> None:
        """Consume `gradients`, divided by `gradient_divisor`. A nonzero `overflow` skips the update."""
        for (learning_rate, weight_decay, _), batch in self.muon_batches.items():
            if names := [name for name in batch if name in gradients]:
                apply_muon_step(
                    weights=[self.weights.master_weights[name] for name in names],
                    gradients=torch.stack([gradients.pop(name) for name in names]).float() / gradient_divisor,
                    momentum_buffers=[self.state["exp_avg"][name] for name in names],
                    learning_rate=learning_rate * lr_multiplier,
                    weight_decay=weight_decay,
                    overflow=overflow,
                )
                self.weights.copy_master_weights(names)
        for (learning_rate, weight_decay), chunks in self.chunks.items():
            for names in filter(None, ([name for name in chunk if name in gradients] for chunk in chunks)):
                adamw(
                    params=[self.weights.master_weights[name] for name in names],
                    grads=self.weights.upcast_gradients([gradients.pop(name) for name in names]),
                    exp_avgs=[self.state["exp_avg"][name] for name in names],
                    exp_avg_sqs=[self.state["exp_avg_sq"][name] for name in names],
                    max_exp_avg_sqs=[],
                    state_steps=[self.state["step"][name] for name in names],
                    fused=True,
                    grad_scale=gradient_divisor,
                    found_inf=overflow,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=self.beta2,
                    lr=learning_rate * lr_multiplier,
                    weight_decay=weight_decay,
                    eps=self.epsilon,
                    maximize=False,
                )
                self.weights.copy_master_weights(names)
