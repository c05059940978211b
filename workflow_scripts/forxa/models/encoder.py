"""The interface through which training, tasks and inference use an encoder of any architecture."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from forxa.errors import ForxaError
from forxa.models.architectures import EncoderConfig
from forxa.models.flops import EncoderShape
from forxa.models.packing import Batch, Example
from forxa.runtime.device import Hardware


class ParameterGroup(NamedTuple):
    parameters: list[nn.Parameter]
    learning_rate: float
    is_embedding: bool = False
    is_hidden_layer: bool = False  # its matrices can be trained with Muon


class Encoder(nn.Module, ABC):
    """`body` holds every parameter, under its Hugging Face name. The optional methods default to no fast path."""

    supports_quantization: ClassVar[bool] = False
    supports_early_exit: ClassVar[bool] = False  # whether `encode_lower_layers` skips the higher layers

    def __init__(self, body: nn.Module, config: EncoderConfig, shape: EncoderShape) -> None:
        super().__init__()
        self.body, self.config, self.shape = body, config, shape

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Return the final hidden states at `batch.output_positions`."""

    @abstractmethod
    def encode_lower_layers(self, batch: Batch, layer_count: int) -> Tensor:
        """Return the hidden states after `layer_count` layers at `batch.output_positions`; 0 gives the embeddings."""

    @abstractmethod
    def encode_all_layers(self, batch: Batch) -> Tensor:
        """Return every layer's hidden states at `batch.output_positions`, stacked along a new first dimension."""

    @abstractmethod
    def group_parameters(self, get_learning_rate: Callable[[int], float]) -> list[ParameterGroup]:
        """Group the parameters by depth, which `get_learning_rate` takes: 0 for embeddings, then layers from 1."""

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        self.body.load_state_dict({name: weight.float() for name, weight in weights.items()}, assign=True)

    def truncate_layers(self, layer_count: int) -> None:
        """Remove the layers above the first `layer_count`."""
        raise ForxaError(
            f"kept_layers needs a BERT, RoBERTa or ModernBERT, but the model type is {self.config['model_type']}"
        )

    def freeze_unused_embeddings(self, examples: Sequence[Example]) -> AbstractContextManager[None]:
        """Within the context, only the word embeddings that occur in `examples` need be parameters."""
        return nullcontext()

    def accelerate_training(self, hardware: Hardware, should_compile: bool, should_capture_graphs: bool) -> None:
        """Enable torch.compile and CUDA graphs, after the parameters have their compute dtype."""

    def release_graphs(self) -> None:
        """Free the CUDA graphs of `accelerate_training`."""
