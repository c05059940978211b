"""The share of a GPU that a small local job gets. It depends on the job and the machine, never on the load."""

import os
from functools import cache, cached_property
from typing import NamedTuple

from forxa.models.flops import EncoderShape
from forxa.runtime.gpu_locks import SLOTS_PER_GPU, count_slots, list_visible_gpus
from forxa.runtime.gpu_memory import estimate_token_bytes, find_shareable_gpu_bytes
from forxa.study.paths import StudyPaths
from forxa.study.schema import ResourceRequest
from forxa.study.workload import apply_kept_layers, build_student_shape, infer_encoder_shape

CUDA_CONTEXT_BYTES = 1 << 30
USABLE_MEMORY_FRACTION = 0.9
WEIGHT_BYTES = 6  # per parameter: fp32, and a 16-bit copy
TRAINING_BYTES = 16  # in addition, per trained parameter: Adam's moments, and gradients with their accumulators
MAX_TRAINED_EMBEDDINGS = 50_000  # only the subwords of the training set are trained
MIN_TRAINING_TOKENS = 2048  # the dev set is evaluated in micro-batches of the same size
INFERENCE_TOKENS = 8192
STUDENT_BATCH_TOKENS = 8192


class MemoryEstimate(NamedTuple):
    model_bytes: int
    token_bytes: int
    micro_batch_tokens: int

    @classmethod
    def from_training(cls, shape: EncoderShape, batch_tokens: int) -> "MemoryEstimate":
        """A whole batch fits in one micro-batch, as on a GPU of its own."""
        trained_shape = shape._replace(vocab_size=min(shape.vocab_size, MAX_TRAINED_EMBEDDINGS))
        model_bytes = WEIGHT_BYTES * shape.count_parameters() + TRAINING_BYTES * trained_shape.count_parameters()
        token_bytes = estimate_token_bytes(shape.layer_count, shape.hidden_size)
        return cls(model_bytes, token_bytes, max(batch_tokens, MIN_TRAINING_TOKENS))

    @classmethod
    def from_inference(cls, shape: EncoderShape) -> "MemoryEstimate":
        """Without gradients, only one layer's activations are in memory."""
        token_bytes = estimate_token_bytes(1, shape.hidden_size)
        return cls(WEIGHT_BYTES * shape.count_parameters(), token_bytes, INFERENCE_TOKENS)


class GpuShare(NamedTuple):
    threads: int
    slot_count: int | None = None  # None if the job shares no GPU
    micro_batch_tokens: int | None = None  # None leaves it to `machine.tokens_per_pass`


class GpuSharePlanner:
    def __init__(self, paths: StudyPaths) -> None:
        self.paths, self.config = paths, paths.config

    @cached_property
    def gpu_bytes(self) -> int | None:
        return None if self.config.machine.device == "cpu" else find_shareable_gpu_bytes()

    def estimate_memory(self, model: str, task: str, is_training: bool) -> MemoryEstimate:
        if is_student := bool(self.config.models[model].distill):
            shape = build_student_shape(self.config.resolve_distill_settings(model).size)
        else:
            shape = infer_encoder_shape(self.paths, model)
        if not is_training:
            return MemoryEstimate.from_inference(shape)
        if is_student:
            return MemoryEstimate.from_training(shape, STUDENT_BATCH_TOKENS)
        # Any point of the grid may win.
        point_indices = range(len(self.config.list_grid_points(task)))
        candidates = [self.config.resolve_finetune_settings(task, model, index) for index in point_indices or [None]]
        return MemoryEstimate.from_training(
            max(apply_kept_layers(settings, shape) for settings in candidates),
            max(settings.batch_size * settings.length for settings in candidates),
        )

    def plan_share(self, request: ResourceRequest, model: str, task: str, is_training: bool) -> GpuShare:
        """Return the share of a job that trains or runs a tagger. Its threads are in proportion to its slots."""
        machine = self.config.machine
        if not (request.gpu and self.gpu_bytes):
            return GpuShare(request.threads)
        slot_count, token_count = count_slots(machine.gpu_share), None
        if not slot_count:
            estimate = self.estimate_memory(model, task, is_training)
            token_count = machine.tokens_per_pass or estimate.micro_batch_tokens
            required_bytes = CUDA_CONTEXT_BYTES + estimate.model_bytes + token_count * estimate.token_bytes
            gpu_fraction = required_bytes / (USABLE_MEMORY_FRACTION * self.gpu_bytes)
            slot_count = count_slots(gpu_fraction)
            if slot_count >= SLOTS_PER_GPU:
                return GpuShare(request.threads)
            host_slot_count = count_slots((request.mem_mb << 20) / get_host_bytes_per_gpu())
            slot_count = min(max(slot_count, host_slot_count), SLOTS_PER_GPU)
        return GpuShare(max(request.threads * slot_count // SLOTS_PER_GPU, 1), slot_count, token_count)


@cache
def get_host_bytes_per_gpu() -> int:
    """The jobs that share the GPUs must fit in the main memory too."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // len(list_visible_gpus())
