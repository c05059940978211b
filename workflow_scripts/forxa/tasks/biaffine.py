"""Scores of arcs and relations between the words of a sentence, after Dozat and Manning (2017)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from forxa.models.kernels import apply_dropout
from forxa.models.packing import build_position_ids, to_device

MAX_ARC_SIZE = 512
MAX_DISTANCE = 32  # longer arcs share one distance bias


class Biaffine(nn.Module):
    """The names of its parameters and submodules are stored tensor keys."""

    def __init__(self, hidden_size: int, relation_count: int, relation_size: int, dropout_probability: float) -> None:
        super().__init__()
        self.dropout_probability = dropout_probability
        arc_size = min(MAX_ARC_SIZE, hidden_size)
        self.projection_sizes = [arc_size, arc_size, relation_size, relation_size]
        self.root = nn.Parameter(torch.randn(hidden_size))
        self.roles = nn.Linear(hidden_size, sum(self.projection_sizes))
        self.arc = nn.Linear(arc_size, arc_size)
        self.distance = nn.Parameter(torch.zeros(2 * MAX_DISTANCE + 1))
        self.relation = nn.Linear(relation_size, relation_count * (relation_size + 1))
        for parameter in (*self.arc.parameters(), *self.relation.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, hidden_states: Tensor, word_counts: list[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Return each word's scores over candidate heads (index 0 is the root), and the inputs of `score_relations`."""
        projections = functional.gelu(self.roles(torch.cat([self.root[None], hidden_states])))
        projections = apply_dropout(projections, self.dropout_probability * self.training)
        arc_dependents, arc_heads, relation_dependents, relation_heads = projections.split(self.projection_sizes, 1)

        max_count, device = max(word_counts), hidden_states.device
        row_starts = np.repeat(np.arange(len(word_counts)) * max_count, word_counts)
        slot_indices = to_device(row_starts + build_position_ids(word_counts), device)

        def pad_sentences(words: Tensor) -> Tensor:
            slots = words.new_zeros(len(word_counts) * max_count, words.shape[1])
            return slots.index_copy_(0, slot_indices, words).view(len(word_counts), max_count, -1)

        dependents = pad_sentences(self.arc(arc_dependents[1:])).float()
        heads = torch.cat([arc_heads[0].expand(len(word_counts), 1, -1), pad_sentences(arc_heads[1:])], 1).float()
        with torch.autocast(device.type, enabled=False):  # 16 bits cannot rank close scores
            scores = dependents @ heads.mT * dependents.shape[-1] ** -0.5
        positions = torch.arange(heads.shape[1], device=device)
        distances = (positions - positions[1:, None]).clamp(-MAX_DISTANCE, MAX_DISTANCE)
        scores = scores + self.distance[distances + MAX_DISTANCE] * (positions > 0)
        is_padding = positions > to_device(np.repeat(word_counts, word_counts), device)[:, None]
        scores = scores.flatten(0, 1).index_select(0, slot_indices).masked_fill_(is_padding, -torch.inf)
        return scores, relation_dependents[1:], relation_heads

    def score_relations(
        self, dependent_states: Tensor, head_states: Tensor, heads: Tensor, word_indices: Tensor
    ) -> Tensor:
        """Return each word's relation logits given its head. `word_indices` count from 0 in each sentence."""
        sentence_starts = torch.arange(len(heads), device=heads.device) - word_indices
        selected_heads = functional.pad(head_states[(sentence_starts + heads) * (heads > 0)], (0, 1), value=1.0)
        weights = self.relation(dependent_states).view(len(heads), -1, selected_heads.shape[1])
        return (weights @ selected_heads[:, :, None]).squeeze(-1)


def mask_self_arcs(arc_scores: Tensor, word_indices: Tensor) -> Tensor:
    """Set each word's score as its own head to -inf. `word_indices` count from 0 in each sentence."""
    return arc_scores.scatter(1, word_indices[:, None] + 1, -torch.inf)
