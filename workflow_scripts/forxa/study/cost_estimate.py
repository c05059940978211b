"""The hours and disk space that a study needs from scratch, from a short training benchmark on this machine."""

import math
import statistics
import time
from functools import cache
from typing import NamedTuple

import torch

from forxa.models.flops import EncoderShape
from forxa.runtime.device import Hardware
from forxa.settings import STUDENT_PRETRAIN_EPOCHS
from forxa.study.corpus_size import SUBWORDS_PER_WORD, estimate_corpus_subwords
from forxa.study.dataset_summary import DatasetSize
from forxa.study.study import Study
from forxa.study.workload import (
    PretrainingWorkload,
    apply_kept_layers,
    build_bert_shape,
    build_student_shape,
    estimate_finetuning_flops,
    infer_encoder_shape,
)

JOB_STARTUP_SECONDS = 5
MIN_BENCHMARK_SECONDS = 1.5
MIN_BENCHMARK_STEPS = 3
BENCHMARK_SEQUENCE_LENGTH = 128
SMALL_BATCH_SIZE = 4  # used for fine-tuning on a GPU too, since its batches do not saturate one
GPU_LARGE_BATCH_SIZE = 96
FP32_BYTES, FP16_BYTES = 4, 2
ANNOTATION_BYTES_PER_SUBWORD = 50  # of CoNLL-U
CHECKPOINT_COUNT = 3  # the last two, and the one that is being written
CHECKPOINT_WEIGHT_COPIES = 3  # the weights and Adam's two moments


class CostEstimate(NamedTuple):
    description: str
    hours: float | None  # None if the size of a training set is unknown
    gigabytes: float


@cache
def measure_training_throughput(hidden_size: int, hardware: Hardware, batch_size: int) -> float:
    """Return the FLOP/s of the forward and backward passes of one torch transformer layer."""
    shape = build_bert_shape(layer_count=1, hidden_size=hidden_size, vocab_size=0)
    layer = torch.nn.TransformerEncoderLayer(
        hidden_size, nhead=1, dim_feedforward=shape.intermediate_size, dropout=0, batch_first=True
    ).to(hardware.device)
    hidden_states = torch.randn(batch_size, BENCHMARK_SEQUENCE_LENGTH, hidden_size, device=hardware.device)
    step_durations: list[float] = []
    while len(step_durations) < MIN_BENCHMARK_STEPS or sum(step_durations) < MIN_BENCHMARK_SECONDS:
        start_time = time.perf_counter()
        with hardware.autocast():
            loss = layer(hidden_states).sum()
        loss.backward()
        loss.item()  # synchronizes with the GPU
        step_durations.append(time.perf_counter() - start_time)
    token_count = batch_size * BENCHMARK_SEQUENCE_LENGTH
    step_flops = token_count * shape.estimate_training_flops(BENCHMARK_SEQUENCE_LENGTH)
    return step_flops / statistics.median_high(step_durations)


def measure_large_batch_throughput(shape: EncoderShape, hardware: Hardware) -> float:
    batch_size = GPU_LARGE_BATCH_SIZE if hardware.device.type == "cuda" else SMALL_BATCH_SIZE
    return measure_training_throughput(shape.hidden_size, hardware, batch_size)


def estimate_pretraining_hours(workload: PretrainingWorkload, hardware: Hardware) -> float:
    return workload.compute_hours(measure_large_batch_throughput(workload.shape, hardware))


def estimate_pretraining_cost(study: Study, model: str, hardware: Hardware) -> CostEstimate:
    workload = PretrainingWorkload.from_model(study.paths, model)
    encoder_count = 2 if study.config.models[model].vocabulary == "trim" else 1  # the trimmed source is stored too
    copy_count = encoder_count + CHECKPOINT_COUNT * (CHECKPOINT_WEIGHT_COPIES + workload.settings.keep_best)
    disk_bytes = copy_count * FP32_BYTES * workload.shape.count_parameters()
    description = f"pre-training {model}{', at most' if workload.is_upper_bound else ''}"
    return CostEstimate(description, estimate_pretraining_hours(workload, hardware), disk_bytes / 1e9)


def estimate_finetuning_cost(
    study: Study, model: str, training_sizes: dict[str, DatasetSize], hardware: Hardware
) -> CostEstimate:
    """Return the cost of all the taggers and grid trials of `model`, and of storing its encoder."""
    config, seed_count = study.config, len(study.selection.seeds)
    shape = infer_encoder_shape(study.paths, model)
    tasks = study.selection.list_training_tasks(model)
    seconds = 0.0
    disk_bytes = FP32_BYTES * shape.count_parameters()
    for task in tasks:
        settings = config.resolve_finetune_settings(task, model)
        point_count = len(config.list_grid_points(task))
        trial_settings = [config.resolve_finetune_settings(task, model, index) for index in range(point_count)]
        size = training_sizes.get(config.tasks[task].dataset)
        subword_count = SUBWORDS_PER_WORD * size.word_count if size else math.nan
        throughput = measure_training_throughput(shape.hidden_size, hardware, SMALL_BATCH_SIZE)
        for run_settings in [settings] * seed_count + trial_settings:
            flops = subword_count * estimate_finetuning_flops(run_settings, shape, size.item_count if size else 0)
            if config.list_auxiliary_datasets(model, task):
                flops *= 1 + run_settings.auxiliary_ratio / 2  # the ratio decays to 0
            seconds += flops / throughput + JOB_STARTUP_SECONDS
        disk_bytes += seed_count * FP16_BYTES * apply_kept_layers(settings, shape).count_parameters()
    hours = None if math.isnan(seconds) else seconds / 3600
    return CostEstimate(f"fine-tuning {model}, {seed_count * len(tasks)} taggers", hours, disk_bytes / 1e9)


def estimate_distillation_cost(study: Study, student: str, hardware: Hardware) -> CostEstimate:
    """Return the cost of one annotation by the teacher for each task, and of training on it with each seed."""
    settings, seed_count = study.config.resolve_distill_settings(student), len(study.selection.seeds)
    subword_count = min(SUBWORDS_PER_WORD * settings.max_words, estimate_corpus_subwords(study.paths) or math.inf)
    teacher_shape = infer_encoder_shape(study.paths, str(study.config.models[student].distill))
    student_shape = build_student_shape(settings.size)

    def estimate_epoch_seconds(shape: EncoderShape, frozen_layer_count: int = 0) -> float:
        flops = shape.estimate_training_flops(BENCHMARK_SEQUENCE_LENGTH, frozen_layer_count=frozen_layer_count)
        return subword_count * flops / measure_large_batch_throughput(shape, hardware)

    task_count = len(study.selection.list_training_tasks(student))
    task_seconds = estimate_epoch_seconds(teacher_shape, frozen_layer_count=teacher_shape.layer_count)
    task_seconds += seed_count * (STUDENT_PRETRAIN_EPOCHS + settings.epochs) * estimate_epoch_seconds(student_shape)
    task_bytes = (
        ANNOTATION_BYTES_PER_SUBWORD * subword_count + seed_count * FP16_BYTES * student_shape.count_parameters()
    )
    description = f"distilling {student}, {seed_count * task_count} taggers"
    return CostEstimate(description, task_count * task_seconds / 3600, task_count * task_bytes / 1e9)


def estimate_costs(study: Study, training_sizes: dict[str, DatasetSize]) -> list[CostEstimate]:
    """`training_sizes` is by dataset, and omits those that are not available locally."""
    hardware, selection = Hardware.configure_process(study.config.machine), study.selection
    teachers = [str(study.config.models[student].distill) for student in selection.students]
    finetuned_models = dict.fromkeys([*selection.models, *teachers])
    return [
        *(estimate_pretraining_cost(study, model, hardware) for model in selection.list_pretrained_models()),
        *(estimate_finetuning_cost(study, model, training_sizes, hardware) for model in finetuned_models),
        *(estimate_distillation_cost(study, student, hardware) for student in selection.students),
    ]
