"""The network's input for windows of text: character features, and the tagger's subword embeddings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from forxa.models.examples import Example, IntArray, build_position_ids
from forxa.models.packing import split_micro_batches, to_device
from forxa.tasks.base import TaskModel
from forxa.tasks.segmentation.alignment import NO_TARGETS, align_subwords
from forxa.tasks.segmentation.network import CharacterBatch


def build_character_batch(
    tagger: TaskModel, windows: Sequence[str], feature_ids: IntArray, targets: IntArray = NO_TARGETS
) -> CharacterBatch:
    device, lengths = tagger.hardware.device, np.array([len(window) for window in windows])
    subwords, positions = align_subwords(tagger, windows), build_position_ids(lengths.tolist())
    both_positions = np.stack([positions, np.repeat(lengths, lengths) - 1 - positions])
    return CharacterBatch(
        ids=to_device(feature_ids, device),
        subword_states=encode_subwords(tagger, 0, subwords.examples),
        subword_indices=to_device(subwords.indices, device),
        subword_edges=to_device(subwords.edges, device),
        slot_indices=to_device(both_positions * len(windows) + np.repeat(np.arange(len(windows)), lengths), device),
        padded_shape=(int(lengths.max()), len(windows)),
        targets=to_device(targets, device),
    )


def encode_subwords(tagger: TaskModel, layer_count: int, examples: Sequence[Example]) -> Tensor:
    """Run the lowest `layer_count` layers of the frozen encoder."""
    batches = split_micro_batches(examples, tagger.micro_batch_tokens, tagger.hardware.device)
    with torch.no_grad(), tagger.hardware.autocast():
        return torch.cat([tagger.encoder.encode_lower_layers(batch, layer_count).float() for batch in batches])
