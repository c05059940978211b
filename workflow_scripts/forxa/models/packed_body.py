"""What the fast-path architectures share: running a stack of layers on a packed batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

from forxa.models.architectures import EncoderConfig
from forxa.models.cuda_graphs import GraphedLayers
from forxa.models.packing import AttentionLayout, Batch


class PackedBody(nn.Module, ABC):
    """A layer takes the hidden states, the `AttentionLayout`, and the output positions or None for all."""

    layers_path: ClassVar[str]  # of the ModuleList of layers
    word_embeddings_path: ClassVar[str]
    embeddings: nn.Module  # takes a batch

    def __init__(self, config: EncoderConfig, layer_forward: Callable[..., Tensor]) -> None:
        super().__init__()
        self.config = config
        self.layer_forward = self.training_layer_forward = layer_forward
        self.graphed_layers: GraphedLayers | None = None

    @abstractmethod
    def normalize_output(self, hidden_states: Tensor) -> Tensor:
        """Apply what follows the last layer."""

    def list_layers(self) -> list[nn.Module]:
        return list(self.get_submodule(self.layers_path).children())

    def truncate_layers(self, layer_count: int) -> None:
        self.set_submodule(self.layers_path, nn.ModuleList(self.list_layers()[:layer_count]))
        self.config["num_hidden_layers"] = layer_count

    def run_layers(
        self,
        layers: Iterable[nn.Module],
        hidden_states: Tensor,
        layout: AttentionLayout,
        output_positions: Tensor | None = None,
    ) -> Tensor:
        layer_forward = self.training_layer_forward if self.training else self.layer_forward
        for layer in layers:
            hidden_states = layer_forward(layer, hidden_states, layout, output_positions)
        return hidden_states

    def cast_layout(self, layout: AttentionLayout) -> AttentionLayout:
        """Cast the mask to the dtype of the attention's projections, which are each layer's first parameters."""
        if layout.mask is None:
            return layout
        return layout._replace(mask=layout.mask.to(next(self.list_layers()[-1].parameters()).dtype))

    def encode_all_layers(self, batch: Batch) -> Tensor:
        """Uses no CUDA graph, since a graph returns only its last layer."""
        hidden_states, layout, outputs = self.embeddings(batch), self.cast_layout(batch.layout), []
        for layer in self.list_layers():
            hidden_states = self.run_layers([layer], hidden_states, layout)
            outputs.append(hidden_states)
        return self.normalize_output(torch.stack(outputs).index_select(1, batch.output_positions))

    def forward(self, batch: Batch, layer_count: int | None = None) -> Tensor:
        """Return the hidden states at `batch.output_positions`, after `layer_count` layers or after all."""
        hidden_states, layout = self.embeddings(batch), self.cast_layout(batch.layout)
        if layer_count == 0:
            return hidden_states.index_select(0, batch.output_positions)
        *lower_layers, last_layer = self.list_layers()[:layer_count]
        if self.training and layer_count is None and self.graphed_layers and self.graphed_layers.can_run(batch):
            hidden_states = self.graphed_layers(hidden_states, batch)
        else:
            hidden_states = self.run_layers(lower_layers, hidden_states, layout)
        # Everything after the last attention is position-wise, so it runs on the output positions alone.
        return self.normalize_output(self.run_layers([last_layer], hidden_states, layout, batch.output_positions))
