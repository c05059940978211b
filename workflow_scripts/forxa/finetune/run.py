"""Fine-tuning: labelled files in, a model directory out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from forxa.files import compute_sha256, require_empty_directory, write_directory_atomically, write_json
from forxa.finetune.data import FinetuningData
from forxa.finetune.sampling import StepSampler, get_mask_id
from forxa.finetune.segmenter_training import train_segmenter
from forxa.formats.tokens import has_running_text
from forxa.models.encoder import ParameterGroup
from forxa.models.examples import Example
from forxa.models.loading import open_model_directory
from forxa.models.packing import Batch
from forxa.progress import log
from forxa.runtime.device import Hardware
from forxa.settings import EMPTY_RUN_METADATA, FinetuneSettings, RunMetadata, RuntimeSettings
from forxa.storage.model_card import write_model_card
from forxa.storage.model_directory import WEIGHTS_FILENAME, EncoderMetadata
from forxa.tasks.base import TaskModel
from forxa.tasks.registry import TASK_SPECS
from forxa.tokenization.vocabulary import MAX_UNKNOWN_RATE
from forxa.training.checkpoint import CheckpointManager
from forxa.training.checkpoint_lookup import build_run_settings
from forxa.training.preemption import catch_stop_signals
from forxa.training.trainer import Trainer, TrainingSpec

REFERENCE_HIDDEN_SIZE = 768


def run_finetuning(
    encoder_source: str,
    data: FinetuningData,
    output_path: Path,
    settings: FinetuneSettings,
    seed: int,
    runtime_settings: RuntimeSettings,
    run_metadata: RunMetadata = EMPTY_RUN_METADATA,
    is_trial: bool = False,
) -> None:
    """Write a model directory to `output_path`, or only the training record as JSON if `is_trial`."""
    if not is_trial:
        require_empty_directory(output_path)
    task, train_path, columns = data.task, data.paths["train"], data.columns
    model_class = TASK_SPECS[task].load_model_class()
    train_set = model_class.prepare_training_set(task, data.train_items, data.dev_items, settings)
    if data.extra_items:
        items = data.train_items + data.extra_items
        train_set = train_set._replace(items=items, labels=model_class.extract_labels(task, items))
    needs_segmenter = not is_trial and should_train_segmenter(task, data.train_items, settings)
    hardware = Hardware.configure_process(runtime_settings)
    run_settings = build_run_settings(settings, task, seed) | ({"columns": columns} if columns else {})
    with open_model_directory(encoder_source) as encoder_directory:
        torch.manual_seed(seed)
        model = model_class(encoder_directory, hardware, train_set.config)
        input_paths = {"encoder": encoder_directory / WEIGHTS_FILENAME, "vocabulary": model.vocabulary.source_path}
        input_hashes = {role: compute_sha256(path) for role, path in (input_paths | data.paths).items()}
        checkpoints = CheckpointManager(output_path, input_hashes, run_settings)
        if 0 < settings.kept_layers < model.encoder.shape.layer_count:
            model.truncate_layers(settings.kept_layers)
        examples = model.build_training_examples(train_set)
        if (unknown_rate := compute_unknown_rate(examples, model.metadata)) > MAX_UNKNOWN_RATE:
            # Not an error: that a baseline's vocabulary lacks a script is a result, and must not abort the study.
            log.warning("%s: the encoder reads %.0f%% of its subwords as unknown", train_path, 100 * unknown_rate)
        auxiliary_examples = [
            example for items in data.auxiliary_sets for example in model.build_auxiliary_examples(items)
        ]
        mask_examples = [examples[0]._replace(ids=np.array([get_mask_id(model)]))] if settings.word_masking else []
        with model.encoder.freeze_unused_embeddings(examples + auxiliary_examples + mask_examples):
            spec = build_finetuning_spec(
                str(output_path), model, examples, data.dev_items, settings, seed, auxiliary_examples
            )
            spec = replace(spec, saves_last_step=needs_segmenter)
            run = Trainer(spec, hardware).run_training(checkpoints, run_metadata.tensorboard)
        record = {"encoder": Path(encoder_source).name, "settings": run_settings, "unknown_share": unknown_rate, **run}
        record |= {"inputs": input_hashes, **data.provenance}
        if is_trial:
            write_json(output_path, record)
        else:
            segmenter = None
            if needs_segmenter:
                segmenter, record["segmenter"] = train_segmenter(model, train_set.items, settings, seed, checkpoints)
            with catch_stop_signals(), write_directory_atomically(output_path) as directory:
                model.save(directory, record)
                if segmenter:
                    segmenter.save(directory)
                write_model_card(
                    directory, [*data.paths.values()], run_metadata, model.get_pipeline_tag(), encoder_source
                )
    checkpoints.delete_checkpoints()


def should_train_segmenter(task: str, train_items: list[Any], settings: FinetuneSettings) -> bool:
    if not (settings.segmenter_epochs and TASK_SPECS[task].has_segmenter):
        return False
    if not (has_text := has_running_text(train_items)):
        cause = "no `# text` or SpaceAfter shows adjacent tokens"
        log.warning("%s: %s, so the tagger gets no segmenter", train_items[0].path, cause)
    return has_text


def compute_unknown_rate(examples: list[Example], metadata: EncoderMetadata) -> float:
    special_count = len(examples) * (len(metadata.prefix_ids) + len(metadata.suffix_ids))
    ids = np.concatenate([example.ids for example in examples])
    return float((ids == metadata.unknown_id).sum() / max(len(ids) - special_count, 1))


def build_parameter_groups(model: TaskModel, settings: FinetuneSettings) -> list[ParameterGroup]:
    """Frozen layers get a learning rate of 0."""
    shape = model.encoder.shape
    # Adam's optimal learning rate falls with the hidden size, so this scaling lets one setting serve any encoder.
    top_learning_rate = settings.learning_rate * REFERENCE_HIDDEN_SIZE / shape.hidden_size

    def get_learning_rate(depth: int) -> float:
        is_frozen = settings.frozen_layers and depth <= settings.frozen_layers
        factor = settings.layer_decay ** (shape.layer_count - depth) * (1 if depth else settings.embedding_factor)
        return 0 if is_frozen else top_learning_rate * factor

    head_group = ParameterGroup(list(model.classifier.parameters()), settings.head_learning_rate or top_learning_rate)
    return [*model.encoder.group_parameters(get_learning_rate), head_group]


def build_finetuning_spec(
    name: str,
    model: TaskModel,
    examples: list[Example],
    dev_items: list[Any],
    settings: FinetuneSettings,
    seed: int,
    auxiliary_examples: Sequence[Example] = (),
) -> TrainingSpec:
    sampler = StepSampler(model, model.group_windows(examples), model.group_windows(auxiliary_examples), settings, seed)
    epoch_count = settings.get_epoch_count(len(sampler.groups))
    parameter_groups = build_parameter_groups(model, settings)
    for group in parameter_groups:
        for parameter in group.parameters:
            parameter.requires_grad_(group.learning_rate > 0)  # the backward pass then stops above the frozen layers

    def get_micro_batches(step: int, total_steps: int) -> Iterator[Batch]:
        return model.build_micro_batches(sampler.sample_groups(step, total_steps))

    return TrainingSpec(
        name=name,
        model=model,
        encoder=model.encoder,
        parameter_groups=parameter_groups,
        get_micro_batches=get_micro_batches,
        max_steps=epoch_count * sampler.steps_per_epoch,
        seed=seed,
        settings=settings,
        evaluate=lambda: {"dev_score": model.compute_dev_score(dev_items)} if dev_items else {},
        evaluation_count=epoch_count,
        selection_metric="dev_score" if dev_items and not settings.averaged_epochs else None,
        averaged_evaluation_count=min(settings.averaged_epochs, epoch_count),
    )
