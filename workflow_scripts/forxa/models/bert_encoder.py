"""The `Encoder` interface over a `PackedBody`: the fast path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.models.cuda_graphs import GraphedLayers
from forxa.models.encoder import Encoder, ParameterGroup
from forxa.models.flops import EncoderShape
from forxa.models.packed_body import PackedBody
from forxa.models.packing import Batch, Example, to_device
from forxa.runtime.device import Hardware


class BertEncoder(Encoder):
    supports_quantization = True
    supports_early_exit = True
    body: PackedBody

    def __init__(self, body: PackedBody) -> None:
        super().__init__(body, body.config, EncoderShape.from_config(body.config))

    def forward(self, batch: Batch) -> Tensor:
        return self.body(batch)

    def encode_lower_layers(self, batch: Batch, layer_count: int) -> Tensor:
        return self.body(batch, layer_count)

    def encode_all_layers(self, batch: Batch) -> Tensor:
        return self.body.encode_all_layers(batch)

    def group_parameters(self, get_learning_rate: Callable[[int], float]) -> list[ParameterGroup]:
        parameters = [list(module.parameters()) for module in (self.body.embeddings, *self.body.list_layers())]
        grouped = set(chain(*parameters))
        parameters[-1] += [weight for weight in self.body.parameters() if weight not in grouped]  # a final norm
        return [
            ParameterGroup(group, get_learning_rate(depth), is_embedding=depth == 0, is_hidden_layer=depth > 0)
            for depth, group in enumerate(parameters)
        ]

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        # The word embeddings are most of the file and inference reads few rows, so they stay memory-mapped, uncast.
        mapped_name = f"{self.body.word_embeddings_path}.weight"
        weights = {name: weight if name == mapped_name else weight.float() for name, weight in weights.items()}
        self.body.load_state_dict(weights, assign=True)

    def truncate_layers(self, layer_count: int) -> None:
        self.body.truncate_layers(layer_count)
        self.shape = self.shape._replace(layer_count=layer_count)

    @contextmanager
    def freeze_unused_embeddings(self, examples: Sequence[Example]) -> Iterator[None]:
        path = self.body.word_embeddings_path
        full_embedding = self.body.get_submodule(path).float()
        full_weight = full_embedding.get_parameter("weight").detach()
        used_ids = to_device(np.unique(np.concatenate([example.ids for example in examples])), full_weight.device)
        self.body.set_submodule(path, partial_embedding := PartlyFrozenEmbedding(full_weight, used_ids))
        try:
            yield
        finally:
            full_weight[used_ids] = partial_embedding.weight.detach()
            self.body.set_submodule(path, full_embedding)

    def accelerate_training(self, hardware: Hardware, should_compile: bool, should_capture_graphs: bool) -> None:
        if should_compile:  # all layers share one compiled function, so compile time does not depend on depth
            self.body.training_layer_forward = torch.compile(self.body.layer_forward)
        if should_capture_graphs:  # except the last layer, whose shape depends on the output positions
            lower_layers = nn.ModuleList(self.body.list_layers()[:-1])
            self.body.graphed_layers = GraphedLayers(lower_layers, self.body.run_layers, hardware)

    def release_graphs(self) -> None:
        self.body.graphed_layers = None


class PartlyFrozenEmbedding(nn.Module):
    """Trains the rows `trainable_ids`, and looks other ids up in `frozen_weight`."""

    def __init__(self, frozen_weight: Tensor, trainable_ids: Tensor) -> None:
        super().__init__()
        self.frozen_weight = frozen_weight
        self.weight = nn.Parameter(frozen_weight[trainable_ids])
        self.row_indices = torch.full((len(frozen_weight),), -1, device=frozen_weight.device)
        self.row_indices[trainable_ids] = torch.arange(len(trainable_ids), device=frozen_weight.device)

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.row_indices[ids]
        return functional.embedding(rows.clamp(min=0), self.weight).where(rows[:, None] >= 0, self.frozen_weight[ids])
