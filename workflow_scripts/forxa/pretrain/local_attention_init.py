"""An initialization whose attention heads start out attending to adjacent subwords.

From a random initialization, BERT takes thousands of steps to learn that. Only parameter values change, so the
result is still a standard BERT.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from forxa.models.bert import SelfAttention
from forxa.pretrain.model import MaskedLanguageModel

HEAD_OFFSETS = (-1, 1, -2, 2)  # assigned to the heads cyclically
POSITION_AMPLITUDE, ATTENTION_GAIN, WORD_EMBEDDING_SCALE, FREQUENCY_RATIO = 0.04, 1.3, 0.2, 200
MAX_UNIGRAM_SAMPLE_SIZE = 20_000_000


@torch.no_grad()
def initialize_local_attention(model: MaskedLanguageModel, head_count: int, corpus_ids: NDArray[np.integer]) -> None:
    embeddings = model.bert.embeddings
    position_weight = embeddings.position_embeddings.weight
    max_length, hidden_size = position_weight.shape
    head_dim = hidden_size // head_count
    frequency_count = min(head_dim, hidden_size // 2, 64) // 2
    sinusoid_dims = slice(2 * frequency_count)
    frequencies = math.pi / 2 * FREQUENCY_RATIO ** -torch.linspace(0, 1, frequency_count)
    angles = torch.arange(max_length)[:, None] * frequencies
    position_weight.zero_()[:, sinusoid_dims] = POSITION_AMPLITUDE * torch.cat([angles.sin(), angles.cos()], dim=1)
    embeddings.word_embeddings.get_parameter("weight")[:, sinusoid_dims] *= WORD_EMBEDDING_SCALE
    embeddings.token_type_embeddings.weight.zero_()

    def build_rotation(offset: int) -> torch.Tensor:
        """Return the matrix that maps the sinusoids of position p to those of p + `offset`."""
        cos, sin = (offset * frequencies).cos().diag(), (offset * frequencies).sin().diag()
        return torch.cat([torch.cat([cos, sin], dim=1), torch.cat([-sin, cos], dim=1)])

    for attention in (module for module in model.modules() if isinstance(module, SelfAttention)):
        head_weights = zip(attention.query.weight.split(head_dim), attention.key.weight.split(head_dim), strict=True)
        for head_index, (query_weight, key_weight) in enumerate(head_weights):
            offset = HEAD_OFFSETS[head_index % len(HEAD_OFFSETS)]
            query_weight[sinusoid_dims, sinusoid_dims] = ATTENTION_GAIN * build_rotation(offset)
            key_weight[sinusoid_dims, sinusoid_dims] = ATTENTION_GAIN * build_rotation(0)

    # The output bias starts at the log unigram probabilities, with add-one smoothing.
    output_bias = model.get_parameter("cls.predictions.bias")
    sample = corpus_ids[:: len(corpus_ids) // MAX_UNIGRAM_SAMPLE_SIZE + 1]
    counts = np.bincount(sample, minlength=len(output_bias)) + 1
    output_bias.copy_(torch.from_numpy(np.log(counts / counts.sum())))
