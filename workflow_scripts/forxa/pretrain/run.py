"""Pre-training: token arrays in, a standard Hugging Face encoder out."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from forxa.corpus.token_arrays import load_token_array
from forxa.errors import ForxaError
from forxa.files import compute_sha256, read_json, require_empty_directory, write_directory_atomically, write_json
from forxa.models.bert_encoder import BertEncoder
from forxa.models.encoder import ParameterGroup
from forxa.models.loading import open_model_directory
from forxa.models.packing import Batch, split_fixed_length_batches, to_device
from forxa.pretrain.local_attention_init import initialize_local_attention
from forxa.pretrain.masking import Masker
from forxa.pretrain.model import LanguageModel, MaskedLanguageModel, build_bert_config
from forxa.pretrain.sampling import SequenceSampler
from forxa.pretrain.weight_transfer import build_continued_model, inherit_shape, transfer_weights
from forxa.runtime.device import Hardware
from forxa.settings import EMPTY_RUN_METADATA, PretrainSettings, RunMetadata, RuntimeSettings
from forxa.storage.model_card import write_model_card
from forxa.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, EncoderMetadata, write_manifest
from forxa.storage.weights import write_weights
from forxa.tokenization.vocabulary import TOKENIZER_CONFIG_FILENAME, Vocabulary
from forxa.training.checkpoint import CheckpointManager
from forxa.training.checkpoint_lookup import build_run_settings
from forxa.training.distributed import SINGLE_PROCESS, DistributedContext, init_process_group
from forxa.training.preemption import catch_stop_signals
from forxa.training.schedule import compute_extra_masking
from forxa.training.trainer import Trainer, TrainingSpec

DEV_SEED = 0  # fixes the dev masks across evaluations, and across models of one sequence length
MIN_STEPS_TO_COMPILE = 5000


def run_pretraining(
    vocabulary_directory: Path,
    train_path: Path,
    dev_path: Path,
    init_source: str | None,
    output_directory: Path,
    settings: PretrainSettings,
    runtime_settings: RuntimeSettings,
    run_metadata: RunMetadata = EMPTY_RUN_METADATA,
) -> None:
    require_empty_directory(output_directory)
    hardware = Hardware.configure_process(runtime_settings)
    vocabulary = Vocabulary.from_directory(vocabulary_directory)
    with (
        init_process_group(hardware.device) as distributed,
        open_model_directory(init_source) if init_source else nullcontext() as init_directory,
    ):
        torch.manual_seed(settings.seed)
        if init_directory:
            settings = inherit_shape(init_directory, settings)
            model = build_continued_model(init_directory, settings, vocabulary)
        else:
            model = MaskedLanguageModel(build_bert_config(settings, vocabulary))
        spec = build_pretraining_spec(
            str(output_directory), model, vocabulary, train_path, dev_path, settings, hardware, distributed
        )
        input_paths = {"vocabulary": vocabulary.source_path, "train": train_path, "dev": dev_path}
        token_ids = load_token_array(train_path)
        if init_directory:
            transfer_weights(model, init_directory, vocabulary, token_ids)
            input_paths["init"] = init_directory / WEIGHTS_FILENAME
        elif settings.start == "local":
            assert isinstance(model, MaskedLanguageModel)
            initialize_local_attention(model, settings.heads, token_ids)
        input_hashes = {role: compute_sha256(path) for role, path in input_paths.items()}
        checkpoints = CheckpointManager(output_directory, input_hashes, build_run_settings(settings))
        model.to(hardware.device)
        run = Trainer(spec, hardware).run_training(checkpoints, run_metadata.tensorboard)
    if not distributed.is_main_process:
        return
    record = {"init": Path(init_source).name if init_source else None, "settings": settings.model_dump(), **run}
    with catch_stop_signals(), write_directory_atomically(output_directory) as directory:
        save_encoder(directory, model, vocabulary, settings, record | {"inputs": input_hashes})
        write_model_card(directory, [train_path, dev_path], run_metadata, "fill-mask", init_source)
    checkpoints.delete_checkpoints()


def save_encoder(
    directory: Path,
    model: LanguageModel,
    vocabulary: Vocabulary,
    settings: PretrainSettings,
    training_record: dict[str, Any],
) -> None:
    write_weights(model.state_dict(), directory / WEIGHTS_FILENAME)
    write_json(directory / CONFIG_FILENAME, model.get_body().config)
    vocabulary.save(directory)
    tokenizer_config_path = directory / TOKENIZER_CONFIG_FILENAME
    write_json(tokenizer_config_path, read_json(tokenizer_config_path) | {"model_max_length": settings.positions})
    metadata = EncoderMetadata(
        weight_prefix=model.weight_prefix,
        layer_count=settings.layers,
        hidden_size=settings.width,
        max_length=settings.positions,
        prefix_ids=[vocabulary.special_ids["cls_token"]],
        suffix_ids=[vocabulary.special_ids["sep_token"]],
        unknown_id=vocabulary.special_ids["unk_token"],
    )
    write_manifest(directory, metadata, pretraining=training_record)


def build_pretraining_spec(
    name: str,
    model: LanguageModel,
    vocabulary: Vocabulary,
    train_path: Path,
    dev_path: Path,
    settings: PretrainSettings,
    hardware: Hardware,
    distributed: DistributedContext = SINGLE_PROCESS,
) -> TrainingSpec:
    if settings.batch_size < distributed.world_size:
        raise ForxaError(f"batch_size {settings.batch_size} is less than --processes {distributed.world_size}")
    device, micro_batch_tokens = hardware.device, hardware.get_micro_batch_tokens(settings.layers, settings.width)
    train_sampler = SequenceSampler(train_path, settings.length, settings.seed)
    dev_sampler = SequenceSampler(dev_path, settings.length, DEV_SEED)
    masker = Masker(vocabulary, device, whole_words=settings.whole_words)
    # Dev is masked on the CPU, so that every device scores the same positions.
    dev_masker = Masker(vocabulary, torch.device("cpu"), torch.Generator().manual_seed(DEV_SEED), settings.whole_words)
    dev_sequence_count = min(math.ceil(settings.dev_tokens / settings.length), dev_sampler.sequence_count)
    dev_tensors = dev_masker(torch.from_numpy(dev_sampler.read_sequences(0, dev_sequence_count)), settings.masking)
    dev_ids, dev_positions, dev_targets = (tensor.to(device) for tensor in dev_tensors)

    def evaluate_perplexity() -> dict[str, float]:
        batches = split_fixed_length_batches(dev_ids, dev_positions, dev_targets, micro_batch_tokens)
        loss = torch.stack([model(batch) for batch in batches]).sum().double() / dev_targets.numel()
        return {"dev_loss": loss.item(), "dev_perplexity": loss.exp().item()}

    def get_micro_batches(step: int, total_steps: int) -> list[Batch]:
        mask_probability = settings.masking + compute_extra_masking(step, total_steps, settings.extra_masking)
        if settings.masks:  # static masking: the batches of `masks` epochs repeat, regenerated from their seeds
            step %= math.ceil(settings.masks * train_sampler.sequence_count / settings.batch_size)
            seed = np.random.SeedSequence([settings.seed, 1, step]).generate_state(1).item()
            masker.generator = torch.Generator(device).manual_seed(seed)
        sequences = to_device(train_sampler.read_sequences(step * settings.batch_size, settings.batch_size), device)
        tensors = masker(sequences, mask_probability)
        return split_fixed_length_batches(*tensors, micro_batch_tokens, distributed.world_size)

    corpus_token_count = len(train_sampler.token_ids)
    max_steps = settings.get_max_steps(corpus_token_count)
    encoder = BertEncoder(model.get_body())
    head_group = ParameterGroup(model.list_head_parameters(), settings.learning_rate)
    return TrainingSpec(
        name=name,
        model=model,
        encoder=encoder,
        parameter_groups=[*encoder.group_parameters(lambda depth: settings.learning_rate), head_group],
        get_micro_batches=get_micro_batches,
        max_steps=max_steps,
        seed=settings.seed,
        settings=settings,
        evaluate=evaluate_perplexity,
        evaluation_count=settings.evaluations,
        selection_metric="dev_loss" if settings.keep_best else None,
        is_lower_better=True,
        max_seconds=3600 * settings.hours or math.inf,
        corpus_token_count=corpus_token_count,
        is_long_run=max_steps >= MIN_STEPS_TO_COMPILE,
        distributed=distributed,
    )
