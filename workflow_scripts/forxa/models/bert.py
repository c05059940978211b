"""BERT and RoBERTa on packed batches, with Hugging Face parameter names and no import of transformers."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.models.architectures import EncoderConfig, get_position_offset
from forxa.models.kernels import apply_dropout, compute_attention
from forxa.models.packed_body import PackedBody
from forxa.models.packing import AttentionLayout, Batch


class Embeddings(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()

        def allocate_embedding(size_key: str) -> nn.Embedding:
            return nn.Embedding.from_pretrained(torch.empty(config[size_key], config["hidden_size"]), freeze=False)

        self.word_embeddings: nn.Module = allocate_embedding("vocab_size")
        self.position_embeddings = allocate_embedding("max_position_embeddings")
        self.token_type_embeddings = allocate_embedding("type_vocab_size")
        self.LayerNorm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.dropout_probability = config["hidden_dropout_prob"]
        self.position_offset = get_position_offset(config)

    def forward(self, batch: Batch) -> Tensor:
        type_table, type_ids = self.token_type_embeddings, batch.token_type_ids
        embeddings = self.word_embeddings(batch.ids) + (
            type_table.weight[0] if type_ids is None else type_table(type_ids)
        )
        hidden_states = self.LayerNorm(embeddings + self.position_embeddings(batch.positions + self.position_offset))
        return apply_dropout(hidden_states, self.dropout_probability * self.training)


class SelfAttention(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(config["hidden_size"], config["hidden_size"]) for _ in range(3))
        self.fused_qkv: nn.Module | None = None  # replaces all three in int8, so that their input is quantized once
        self.head_count = config["num_attention_heads"]
        self.dropout_probability = config["attention_probs_dropout_prob"]

    def project_qkv(self, hidden_states: Tensor) -> Iterable[Tensor]:
        if self.fused_qkv:
            return self.fused_qkv(hidden_states).chunk(3, 1)
        hidden_states = hidden_states.to(self.query.weight.dtype)  # autocast would repeat this cast three times
        return self.query(hidden_states), self.key(hidden_states), self.value(hidden_states)

    def forward(self, hidden_states: Tensor, layout: AttentionLayout) -> Tensor:
        hidden_size = hidden_states.shape[-1]
        head_shape = (-1, layout.row_length, self.head_count, hidden_size // self.head_count)
        query, key, value = (
            layout.scatter_tokens(projection).view(head_shape).transpose(1, 2)
            for projection in self.project_qkv(hidden_states)
        )
        output = compute_attention(query, key, value, layout.mask, self.dropout_probability * self.training)
        return layout.gather_tokens(output.transpose(1, 2).reshape(-1, hidden_size))


class AddAndNorm(nn.Module):
    def __init__(self, input_size: int, config: EncoderConfig) -> None:
        super().__init__()
        self.dense = nn.Linear(input_size, config["hidden_size"])
        self.LayerNorm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.dropout_probability = config["hidden_dropout_prob"]

    def forward(self, hidden_states: Tensor, residual: Tensor) -> Tensor:
        output = apply_dropout(self.dense(hidden_states), self.dropout_probability * self.training)
        return self.LayerNorm(output + residual)


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        hidden_size, intermediate_size = config["hidden_size"], config["intermediate_size"]
        self.attention = nn.ModuleDict({"self": SelfAttention(config), "output": AddAndNorm(hidden_size, config)})
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(hidden_size, intermediate_size)})
        self.output = AddAndNorm(intermediate_size, config)

    def forward(self, hidden_states: Tensor, layout: AttentionLayout, output_positions: Tensor | None) -> Tensor:
        attention_output = self.attention["self"](hidden_states, layout)
        if output_positions is not None:
            hidden_states = hidden_states.index_select(0, output_positions)
            attention_output = attention_output.index_select(0, output_positions)
        hidden_states = self.attention["output"](attention_output, hidden_states)
        return self.output(functional.gelu(self.intermediate["dense"](hidden_states)), hidden_states)


class PackedBert(PackedBody):
    layers_path, word_embeddings_path = "encoder.layer", "embeddings.word_embeddings"
    embeddings: Embeddings

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config, Layer.forward)
        self.embeddings = Embeddings(config)
        self.encoder = nn.Module()
        self.encoder.layer = nn.ModuleList(Layer(config) for _ in range(config["num_hidden_layers"]))

    def normalize_output(self, hidden_states: Tensor) -> Tensor:
        return hidden_states  # each layer ends with its own normalization
