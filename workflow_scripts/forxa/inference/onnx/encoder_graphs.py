"""The graphs of the encoders in `forxa.models`, which pad sequences only inside attention."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.inference.onnx.builder import NetworkBuilder, Value
from forxa.models.architectures import EncoderConfig, get_position_offset, is_bert, is_modernbert
from forxa.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, EncoderMetadata

MASKED_SCORE = np.float32(-1e30)  # finite, since a padding slot may have no token within its attention window


class AttentionLayout(NamedTuple):
    """One row of slots per sequence."""

    shape: Value  # the numbers of sequences and of slots per row
    token_indices: Value  # for each slot; padding repeats the preceding token
    slot_indices: Value  # for each token
    mask: Value  # additive, of shape (sequences, 1, 1, length)


class EncoderBuilder(NetworkBuilder, ABC):
    """An instance builds one graph."""

    def __init__(self, directory: Path, config: EncoderConfig) -> None:
        super().__init__("encoder", directory / WEIGHTS_FILENAME)
        self.config, self.prefix = config, EncoderMetadata.from_directory(directory).weight_prefix
        self.hidden_size, self.head_count = config["hidden_size"], config["num_attention_heads"]
        self.head_size = self.hidden_size // self.head_count

    @abstractmethod
    def add_embeddings(self, ids: Value, positions: Value, token_types: Value) -> Value: ...

    @abstractmethod
    def add_layer(self, states: Value, index: int, layout: AttentionLayout) -> Value: ...

    @abstractmethod
    def add_final_norm(self, states: Value) -> Value: ...

    def build_embeddings(self) -> ModelProto:
        inputs = [self.add_input(name, np.int64, "tokens") for name in ("input_ids", "position_ids", "token_type_ids")]
        self.add_output("embeddings", self.add_embeddings(*inputs), "tokens", self.hidden_size)
        return self.model

    def build_layers(self, layer_count: int, outputs_all_layers: bool = False) -> ModelProto:
        layer_states = [self.add_input("embeddings", np.float32, "tokens", self.hidden_size)]
        layout = self.add_layout(self.add_input("attention_mask", np.bool_, "sequences", "length"))
        for index in range(layer_count):
            layer_states.append(self.add_layer(layer_states[-1], index, layout))
        outputs = layer_states[1:] if outputs_all_layers else layer_states[-1:]
        stacked = self.add_node("Concat", *(self.add_node("Unsqueeze", states, [1]) for states in outputs), axis=1)
        self.add_output("hidden_states", self.add_final_norm(stacked), "tokens", len(outputs), self.hidden_size)
        return self.model

    def add_layout(self, is_token: Value) -> AttentionLayout:
        mask = self.add_node("Unsqueeze", self.add_node("Where", is_token, np.float32(0), MASKED_SCORE), [1, 2])
        flat_mask = self.add_node("Reshape", is_token, [-1])
        token_counts = self.add_node("CumSum", self.add_node("Cast", flat_mask, to=TensorProto.INT64), 0)
        slot_indices = self.add_node("Squeeze", self.add_node("NonZero", flat_mask), [0])
        return AttentionLayout(
            self.add_node("Shape", is_token), self.add_node("Sub", token_counts, 1), slot_indices, mask
        )

    def add_heads(self, qkv: Value, layout: AttentionLayout) -> list[Value]:
        """Return the queries, keys and values, each of shape (sequences, heads, length, head size)."""
        slots = self.add_node("Gather", qkv, layout.token_indices)
        shape = self.add_node("Concat", layout.shape, [self.head_count, self.head_size], axis=0)
        return [
            self.add_node("Transpose", self.add_node("Reshape", part, shape), perm=[0, 2, 1, 3])
            for part in self.add_split(slots, [self.hidden_size] * 3, axis=1)
        ]

    def add_attention(self, query: Value, key: Value, value: Value, layout: AttentionLayout) -> Value:
        scores = self.add_node("MatMul", query, self.add_node("Transpose", key, perm=[0, 1, 3, 2]))
        scores = self.add_node("Add", self.add_node("Mul", scores, np.float32(self.head_size**-0.5)), layout.mask)
        output = self.add_node("MatMul", self.add_node("Softmax", scores), value)
        slots = self.add_node("Reshape", self.add_node("Transpose", output, perm=[0, 2, 1, 3]), [-1, self.hidden_size])
        return self.add_node("Gather", slots, layout.slot_indices)


class BertBuilder(EncoderBuilder):
    def add_embeddings(self, ids: Value, positions: Value, token_types: Value) -> Value:
        path = f"{self.prefix}.embeddings"
        positions = self.add_node("Add", positions, get_position_offset(self.config))
        tables = {"word": ids, "token_type": token_types, "position": positions}
        terms = [self.add_embedding(indices, f"{path}.{name}_embeddings") for name, indices in tables.items()]
        return self.add_layer_norm(self.add_node("Sum", *terms), f"{path}.LayerNorm", self.config["layer_norm_eps"])

    def add_layer(self, states: Value, index: int, layout: AttentionLayout) -> Value:
        path = f"{self.prefix}.encoder.layer.{index}"
        qkv = self.add_linear(states, *(f"{path}.attention.self.{name}" for name in ("query", "key", "value")))
        query, key, value = self.add_heads(qkv, layout)
        states = self.add_output_block(
            self.add_attention(query, key, value, layout), states, f"{path}.attention.output"
        )
        intermediate = self.add_node("Gelu", self.add_linear(states, f"{path}.intermediate.dense"))
        return self.add_output_block(intermediate, states, f"{path}.output")

    def add_output_block(self, states: Value, residual: Value, path: str) -> Value:
        states = self.add_node("Add", self.add_linear(states, f"{path}.dense"), residual)
        return self.add_layer_norm(states, f"{path}.LayerNorm", self.config["layer_norm_eps"])

    def add_final_norm(self, states: Value) -> Value:
        return states  # each layer ends with its own normalization


class ModernBertBuilder(EncoderBuilder):
    def add_norm(self, states: Value, name: str) -> Value:
        return self.add_layer_norm(states, f"{self.prefix}.{name}", self.config["norm_eps"])

    def add_embeddings(self, ids: Value, positions: Value, token_types: Value) -> Value:
        return self.add_norm(self.add_embedding(ids, f"{self.prefix}.embeddings.tok_embeddings"), "embeddings.norm")

    def add_layer(self, states: Value, index: int, layout: AttentionLayout) -> Value:
        path, layer_type = f"{self.prefix}.layers.{index}", self.config["layer_types"][index]
        length = self.add_node("Gather", layout.shape, 1)
        positions = self.add_cast(self.add_node("Range", 0, length, 1))
        position_column = self.add_node("Unsqueeze", positions, [1])
        if layer_type == "sliding_attention":
            distances = self.add_node("Abs", self.add_node("Sub", position_column, positions))
            is_distant = self.add_node("Greater", distances, np.float32(self.config["local_attention"] // 2))
            layout = layout._replace(mask=self.add_node("Where", is_distant, MASKED_SCORE, layout.mask))
        inputs = self.add_norm(states, f"layers.{index}.attn_norm") if index else states
        query, key, value = self.add_heads(self.add_linear(inputs, f"{path}.attn.Wqkv"), layout)
        query, key = (self.add_rotation(heads, position_column, layer_type) for heads in (query, key))
        attention = self.add_attention(query, key, value, layout)
        states = self.add_node("Add", states, self.add_linear(attention, f"{path}.attn.Wo"))
        projections = self.add_linear(self.add_norm(states, f"layers.{index}.mlp_norm"), f"{path}.mlp.Wi")
        values, gates = self.add_split(projections, [self.config["intermediate_size"]] * 2, axis=1)
        gated_values = self.add_node("Mul", self.add_node("Gelu", values), gates)
        return self.add_node("Add", states, self.add_linear(gated_values, f"{path}.mlp.Wo"))

    def add_rotation(self, heads: Value, position_column: Value, layer_type: str) -> Value:
        base = self.config["rope_parameters"][layer_type]["rope_theta"]
        frequencies = base ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = self.add_node("Mul", position_column, np.tile(frequencies, 2).astype(np.float32))
        first, second = self.add_split(heads, [self.head_size // 2] * 2, axis=-1)
        swapped = self.add_node("Concat", self.add_node("Neg", second), first, axis=-1)
        cosine_term = self.add_node("Mul", heads, self.add_node("Cos", angles))
        return self.add_node("Add", cosine_term, self.add_node("Mul", swapped, self.add_node("Sin", angles)))

    def add_final_norm(self, states: Value) -> Value:
        return self.add_norm(states, "final_norm")


def create_encoder_builder(directory: Path) -> EncoderBuilder:
    config = read_json(directory / CONFIG_FILENAME)
    if not (is_bert(config) or is_modernbert(config)):
        raise ForxaError(
            f"{directory}: ONNX needs a standard BERT, RoBERTa, XLM-R or ModernBERT, "
            f"but this encoder of type {config['model_type']} runs only through transformers"
        )
    return (BertBuilder if is_bert(config) else ModernBertBuilder)(directory, config)
