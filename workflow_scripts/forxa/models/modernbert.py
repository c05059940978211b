"""ModernBERT on packed batches, with Hugging Face parameter names and no import of transformers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.models.architectures import EncoderConfig
from forxa.models.kernels import apply_dropout, compute_attention
from forxa.models.packed_body import PackedBody
from forxa.models.packing import AttentionLayout, Batch


def build_layer_norm(config: EncoderConfig) -> nn.LayerNorm:
    return nn.LayerNorm(config["hidden_size"], config["norm_eps"], bias=config["norm_bias"])


class Embeddings(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        table = torch.empty(config["vocab_size"], config["hidden_size"])
        self.tok_embeddings: nn.Module = nn.Embedding.from_pretrained(table, freeze=False)
        self.norm = build_layer_norm(config)
        self.dropout_probability = config["embedding_dropout"]

    def forward(self, batch: Batch) -> Tensor:
        hidden_states = self.norm(self.tok_embeddings(batch.ids).float())  # a tagger stores the table in fp16
        return apply_dropout(hidden_states, self.dropout_probability * self.training)


class RotaryAttention(nn.Module):
    """Rotary embeddings and the local window depend only on distances, so a token's position is its slot in the row."""

    def __init__(self, config: EncoderConfig, layer_type: str) -> None:
        super().__init__()
        hidden_size, has_bias = config["hidden_size"], config["attention_bias"]
        self.Wqkv = nn.Linear(hidden_size, 3 * hidden_size, has_bias)
        self.Wo = nn.Linear(hidden_size, hidden_size, has_bias)
        self.head_count, self.dropout_probability = config["num_attention_heads"], config["attention_dropout"]
        self.rotary_base = config["rope_parameters"][layer_type]["rope_theta"]
        self.max_distance = config["local_attention"] // 2 if layer_type == "sliding_attention" else None

    def rotate_heads(self, heads: Tensor) -> Tensor:
        """The last two dimensions of `heads` are the slot and the channel."""
        row_length, head_size = heads.shape[-2:]
        frequencies = 1 / self.rotary_base ** (torch.arange(0, head_size, 2, device=heads.device) / head_size)
        angles = torch.arange(row_length, device=heads.device)[:, None] * frequencies
        cosines, sines = angles.cos(), angles.sin()
        first, second = heads.chunk(2, -1)
        return torch.cat([first * cosines - second * sines, second * cosines + first * sines], -1).to(heads.dtype)

    def build_mask(self, layout: AttentionLayout, query: Tensor) -> Tensor | None:
        if self.max_distance is None or layout.row_length <= self.max_distance + 1:
            return layout.mask
        upper_mask = query.new_full((layout.row_length, layout.row_length), -torch.inf).triu(self.max_distance + 1)
        window_mask = upper_mask + upper_mask.T
        return window_mask if layout.mask is None else layout.mask + window_mask

    def forward(self, hidden_states: Tensor, layout: AttentionLayout, output_positions: Tensor | None) -> Tensor:
        hidden_size, dropout_probability = hidden_states.shape[-1], self.dropout_probability * self.training
        shape = (-1, layout.row_length, 3, self.head_count, hidden_size // self.head_count)
        heads = layout.scatter_tokens(self.Wqkv(hidden_states)).view(shape).permute(2, 0, 3, 1, 4)
        query_and_key, [value] = heads.split([2, 1])
        query, key = self.rotate_heads(query_and_key)
        output = compute_attention(query, key, value, self.build_mask(layout, query), dropout_probability)
        output = layout.gather_tokens(output.transpose(1, 2).reshape(-1, hidden_size))
        if output_positions is not None:
            output = output.index_select(0, output_positions)
        return apply_dropout(self.Wo(output), dropout_probability)


class GatedFeedForward(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.Wi = nn.Linear(config["hidden_size"], 2 * config["intermediate_size"], config["mlp_bias"])
        self.Wo = nn.Linear(config["intermediate_size"], config["hidden_size"], config["mlp_bias"])
        self.dropout_probability = config["mlp_dropout"]

    def forward(self, hidden_states: Tensor) -> Tensor:
        values, gates = self.Wi(hidden_states).chunk(2, -1)
        return self.Wo(apply_dropout(functional.gelu(values) * gates, self.dropout_probability * self.training))


class Layer(nn.Module):
    def __init__(self, config: EncoderConfig, index: int) -> None:
        super().__init__()
        self.attn = RotaryAttention(config, config["layer_types"][index])
        self.attn_norm = build_layer_norm(config) if index else nn.Identity()
        self.mlp_norm = build_layer_norm(config)
        self.mlp = GatedFeedForward(config)

    def forward(self, hidden_states: Tensor, layout: AttentionLayout, output_positions: Tensor | None) -> Tensor:
        attention_output = self.attn(self.attn_norm(hidden_states), layout, output_positions)
        if output_positions is not None:
            hidden_states = hidden_states.index_select(0, output_positions)
        hidden_states = hidden_states + attention_output
        return hidden_states + self.mlp(self.mlp_norm(hidden_states))


class PackedModernBert(PackedBody):
    layers_path, word_embeddings_path = "layers", "embeddings.tok_embeddings"

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config, Layer.forward)
        self.embeddings = Embeddings(config)
        self.layers = nn.ModuleList(Layer(config, index) for index in range(config["num_hidden_layers"]))
        self.final_norm = build_layer_norm(config)

    def normalize_output(self, hidden_states: Tensor) -> Tensor:
        return self.final_norm(hidden_states)

    def truncate_layers(self, layer_count: int) -> None:
        super().truncate_layers(layer_count)
        self.config["layer_types"] = self.config["layer_types"][:layer_count]
