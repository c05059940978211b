"""Batches with no padding: sequences are concatenated, and are arranged in rows only inside attention."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from forxa.models.examples import (
    Example,
    FloatArray,
    IntArray,
    build_position_ids,
    locate_outputs,
    partition_by_total_size,
)

ROW_LENGTH_MULTIPLE = 128  # of a bucketed layout


class AttentionLayout(NamedTuple):
    """Sequences packed into rows of `row_length` slots. Sequences of equal length need no indices and no mask."""

    row_length: int
    token_indices: Tensor | None = None  # for each slot
    slot_indices: Tensor | None = None  # for each token
    mask: Tensor | None = None  # additive and block-diagonal

    def scatter_tokens(self, tokens: Tensor) -> Tensor:
        return tokens if self.token_indices is None else tokens.index_select(0, self.token_indices)

    def gather_tokens(self, slots: Tensor) -> Tensor:
        return slots if self.slot_indices is None else slots.index_select(0, self.slot_indices)


@dataclass(frozen=True)
class Batch:
    ids: Tensor
    positions: Tensor
    output_positions: Tensor  # indices into `ids`
    targets: Tensor
    lengths: list[int]
    layout: AttentionLayout
    token_type_ids: Tensor | None = None
    pool_offsets: Tensor | None = None  # the index in `output_positions` at which each mean-pooled run starts


def pack_examples(examples: Sequence[Example], device: torch.device) -> Batch:
    lengths = [len(example.ids) for example in examples]
    starts = np.cumsum([0, *lengths[:-1]])
    positions = build_position_ids(lengths)
    output_positions, pool_offsets = locate_outputs(examples, starts)
    token_type_ids = None
    if any(segment_b_starts := [example.segment_b_start for example in examples]):
        token_type_ids = to_device(1 * (positions >= np.repeat(segment_b_starts, lengths)), device)
    is_uniform = min(lengths) == max(lengths)
    return Batch(
        ids=to_device(np.concatenate([example.ids for example in examples]), device),
        positions=to_device(positions, device),
        output_positions=to_device(output_positions, device),
        targets=to_device(np.concatenate([example.targets for example in examples]), device),
        lengths=lengths,
        layout=AttentionLayout(lengths[0]) if is_uniform else build_attention_layout(lengths, max(lengths), device),
        token_type_ids=token_type_ids,
        pool_offsets=None if pool_offsets is None else to_device(pool_offsets, device),
    )


def round_up_to_bucket(count: int) -> int:
    """Round up to one of 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    granularity = 2 ** max(count.bit_length() - 2, 0)
    return granularity * math.ceil(count / granularity)


def build_bucketed_layout(lengths: list[int], device: torch.device) -> AttentionLayout:
    """Build a layout with one of a few shapes, so that CUDA graphs can be reused."""
    row_length = ROW_LENGTH_MULTIPLE * math.ceil(max(lengths) / ROW_LENGTH_MULTIPLE)
    return build_attention_layout(lengths, row_length, device, round_up_to_bucket)


def build_attention_layout(
    lengths: list[int], row_length: int, device: torch.device, round_row_count: Callable[[int], int] = int
) -> AttentionLayout:
    """Pack greedily: each row takes the longest remaining sequence, then the shortest ones while they fit."""
    pending = np.argsort(lengths, kind="stable").tolist()
    first_slots = np.zeros(len(lengths), np.int64)
    row_count, shortest = 0, 0
    while shortest < len(pending):
        longest = pending.pop()
        first_slots[longest], used_slots = row_count * row_length, lengths[longest]
        while shortest < len(pending) and used_slots + lengths[pending[shortest]] <= row_length:
            first_slots[pending[shortest]] = row_count * row_length + used_slots
            used_slots += lengths[pending[shortest]]
            shortest += 1
        row_count += 1
    row_count = round_row_count(row_count)
    slot_indices = np.repeat(first_slots, lengths) + build_position_ids(lengths)
    # Padding slots use distinct token indices, to avoid atomic-add contention in the backward pass of `index_select`.
    token_indices = np.arange(row_count * row_length) % len(slot_indices)
    token_indices[slot_indices] = np.arange(len(slot_indices))
    sequence_indices = np.full(row_count * row_length, -1)  # padding slots attend to each other and are never gathered
    sequence_indices[slot_indices] = np.repeat(np.arange(len(lengths)), lengths)
    row_sequences = to_device(sequence_indices, device).view(row_count, 1, row_length, 1)
    mask = torch.where(row_sequences == row_sequences.mT, 0.0, -torch.inf)
    return AttentionLayout(row_length, to_device(token_indices, device), to_device(slot_indices, device), mask)


def to_device(values: IntArray, device: torch.device) -> Tensor:
    """Copy through pinned memory, which an asynchronous host-to-device copy requires."""
    tensor = torch.from_numpy(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def to_numpy(values: Tensor) -> FloatArray:
    return values.float().cpu().numpy()


def split_micro_batches(examples: Sequence[Example], max_tokens: int, device: torch.device) -> Iterator[Batch]:
    """Pack `examples`, in order, into the fewest micro-batches of at most `max_tokens`."""
    for partition in partition_by_total_size(examples, lambda example: len(example.ids), max_tokens):
        yield pack_examples(partition, device)


def split_fixed_length_batches(
    ids: Tensor, output_positions: Tensor, targets: Tensor, max_tokens: int, world_size: int = 1
) -> list[Batch]:
    """Split tensors with one sequence per row into near-equal micro-batches, a multiple of `world_size` of them."""
    sequence_count, length = ids.shape
    max_sequences = max(max_tokens // length, 1)
    batch_count = min(world_size * math.ceil(sequence_count / max_sequences / world_size), sequence_count)
    all_indices = torch.arange(sequence_count * length, device=ids.device)
    splits = (tensor.tensor_split(batch_count) for tensor in (ids, output_positions, targets))
    batches = []
    for batch_ids, batch_positions, batch_targets in zip(*splits, strict=True):
        indices = all_indices[: batch_ids.numel()]
        batch = Batch(
            ids=batch_ids.flatten(),
            positions=indices % length,
            output_positions=(batch_positions + indices[::length, None]).flatten(),
            targets=batch_targets.flatten(),
            lengths=[length] * len(batch_ids),
            layout=AttentionLayout(length),
        )
        batches.append(batch)
    return batches
