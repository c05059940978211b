"""The `Encoder` interface over any transformers model, on padded batches. Importing transformers takes seconds."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, PreTrainedModel

from forxa.models.architectures import EncoderConfig
from forxa.models.encoder import Encoder, ParameterGroup
from forxa.models.flops import EncoderShape
from forxa.models.packing import Batch
from forxa.storage.model_directory import EncoderMetadata

LAYER_INDEX_PATTERN = re.compile(r"(?:^|\.)layers?\.(\d+)\.")


class PaddedEncoder(Encoder):
    def __init__(self, directory: Path, config: EncoderConfig, metadata: EncoderMetadata) -> None:
        hf_config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        sizes = {"num_hidden_layers": metadata.layer_count, "hidden_size": metadata.hidden_size}
        shape = EncoderShape.from_config(config | sizes)
        super().__init__(AutoModel.from_config(hf_config, trust_remote_code=False), config, shape)
        self.pad_token_id = getattr(hf_config, "pad_token_id", None) or 0

    def forward(self, batch: Batch) -> Tensor:
        inputs = self.build_inputs(batch)
        return select_outputs(self.body(**inputs).last_hidden_state, inputs, batch)

    def encode_lower_layers(self, batch: Batch, layer_count: int) -> Tensor:
        """transformers cannot stop early, so any `layer_count` above 0 computes every layer."""
        if not layer_count:  # word embeddings alone, which some architectures make narrower than the hidden states
            embeddings = cast(PreTrainedModel, self.body).get_input_embeddings()(batch.ids[batch.output_positions])
            return functional.pad(embeddings, (0, self.shape.hidden_size - embeddings.shape[1]))
        inputs = self.build_inputs(batch)
        hidden_states = self.body(**inputs, output_hidden_states=True).hidden_states
        return select_outputs(hidden_states[min(layer_count, self.shape.layer_count)], inputs, batch)

    def encode_all_layers(self, batch: Batch) -> Tensor:
        inputs = self.build_inputs(batch)
        hidden_states = self.body(**inputs, output_hidden_states=True).hidden_states
        return torch.stack([select_outputs(states, inputs, batch) for states in hidden_states[1:]])

    def build_inputs(self, batch: Batch) -> dict[str, Tensor]:
        ids = pad_sequence(list(batch.ids.split(batch.lengths)), batch_first=True, padding_value=-1)
        is_token = ids >= 0
        inputs = {"input_ids": ids.where(is_token, self.pad_token_id), "attention_mask": is_token.long()}
        if batch.token_type_ids is not None:
            inputs["token_type_ids"] = pad_sequence(list(batch.token_type_ids.split(batch.lengths)), batch_first=True)
        return inputs

    def group_parameters(self, get_learning_rate: Callable[[int], float]) -> list[ParameterGroup]:
        """transformers has no common accessor for layers, so depth follows its naming convention."""
        groups = []
        for name, parameter in self.body.named_parameters():
            is_embedding, layer_match = "embeddings" in name, LAYER_INDEX_PATTERN.search(name)
            depth = int(layer_match[1]) + 1 if layer_match else 0 if is_embedding else self.shape.layer_count
            groups.append(
                ParameterGroup([parameter], get_learning_rate(depth), is_embedding, is_hidden_layer=not is_embedding)
            )
        return groups


def select_outputs(padded_states: Tensor, inputs: dict[str, Tensor], batch: Batch) -> Tensor:
    return padded_states[inputs["attention_mask"].bool()][batch.output_positions]
