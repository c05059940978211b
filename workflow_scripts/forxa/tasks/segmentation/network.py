"""A bidirectional LSTM over characters, which also reads the embedding of the subword that each belongs to."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.models.kernels import apply_dropout
from forxa.tasks.segmentation.decoding import BINARY_OUTPUT_COUNT

IGNORE_INDEX = -100
DROPOUT_PROBABILITY, SUBWORD_DROPOUT_PROBABILITY = 0.25, 0.2


class NetworkShape(NamedTuple):
    """Field names are keys of segmenter.json."""

    encoder_hidden_size: int
    hidden_size: int
    layer_count: int
    feature_count: int
    edit_count: int


@dataclass(frozen=True)
class CharacterBatch:
    """Windows of text. Tensors with one row per character are concatenated over the windows."""

    ids: Tensor  # feature ids of each character; 0 is unknown
    subword_states: Tensor
    subword_indices: Tensor  # for each character
    subword_edges: Tensor  # for each character: 1 if it starts its subword, plus 2 if it ends it
    slot_indices: Tensor  # for each character, its index in the padded windows, read forwards and read backwards
    padded_shape: tuple[int, int]  # the length of the longest window, and the number of windows
    targets: Tensor  # for each character, the binary outputs and the edit id; empty in prediction


class SegmenterNetwork(nn.Module):
    """The names of its parameters and submodules are stored tensor keys."""

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.shape, size = shape, shape.hidden_size
        self.features = nn.Embedding(shape.feature_count + 1, size, padding_idx=0)
        self.edges = nn.Embedding(4, size)
        self.subwords = nn.Linear(shape.encoder_hidden_size, size)
        self.layers = nn.ModuleList(
            nn.ModuleList(nn.LSTM(2 * size, size) for _ in range(2)) for _ in range(shape.layer_count)
        )
        self.interaction = nn.Linear(2 * size, 2 * size)  # a boundary depends on its left and right context jointly
        self.output = nn.Linear(2 * size, BINARY_OUTPUT_COUNT + shape.edit_count)
        with torch.no_grad():
            self.features.weight *= 0.1
            self.edges.weight *= 0.3

    def apply_dropout(self, values: Tensor) -> Tensor:
        return apply_dropout(values, DROPOUT_PROBABILITY * self.training)

    def compute_logits(self, batch: CharacterBatch) -> Tensor:
        subword_states = functional.layer_norm(batch.subword_states, batch.subword_states.shape[1:])
        subwords = self.subwords(self.apply_dropout(subword_states))
        is_kept = apply_dropout(subwords.new_ones(len(subwords), 1), SUBWORD_DROPOUT_PROBABILITY * self.training)
        subwords = (subwords * is_kept).index_select(0, batch.subword_indices)
        characters = functional.embedding_bag(batch.ids, self.features.weight, mode="sum", padding_idx=0)
        hidden_states = torch.cat([characters + self.edges(batch.subword_edges), subwords], 1)
        for index, directions in enumerate(self.layers.children()):
            inputs = self.apply_dropout(hidden_states)
            # In both directions padding comes last, so a window's result does not depend on the rest of its batch.
            pairs = zip(directions.children(), batch.slot_indices, strict=True)
            outputs = torch.cat([run_lstm(lstm, inputs, slots, batch.padded_shape) for lstm, slots in pairs], 1)
            hidden_states = hidden_states + outputs if index else outputs
        hidden_states = self.apply_dropout(hidden_states)
        return self.output(hidden_states + functional.gelu(self.interaction(hidden_states)))

    def forward(self, batch: CharacterBatch) -> Tensor:
        """Return the summed loss."""
        binary_logits, edit_logits = self.compute_logits(batch).tensor_split([BINARY_OUTPUT_COUNT], 1)
        binary_targets, edit_ids = batch.targets[:, :-1], batch.targets[:, -1]
        weights = (binary_targets != IGNORE_INDEX).float()
        return functional.binary_cross_entropy_with_logits(
            binary_logits, binary_targets * weights, weights, reduction="sum"
        ) + functional.cross_entropy(edit_logits, edit_ids, ignore_index=IGNORE_INDEX, reduction="sum")


def run_lstm(lstm: nn.Module, inputs: Tensor, slot_indices: Tensor, padded_shape: tuple[int, int]) -> Tensor:
    length, window_count = padded_shape
    slots = inputs.new_zeros(length * window_count, inputs.shape[1]).index_copy_(0, slot_indices, inputs)
    outputs, _ = lstm(slots.view(length, window_count, -1))
    return outputs.flatten(0, 1).index_select(0, slot_indices)
