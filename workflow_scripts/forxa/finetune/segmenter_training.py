"""Training of the segmenter, on the frozen encoder of a joint tagger that has finished training."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch

from forxa.finetune.probe_training import train_probe
from forxa.formats.sentence import Sentence
from forxa.formats.tokens import Token, get_tokens, join_tokens
from forxa.models.encoder import ParameterGroup
from forxa.settings import FinetuneSettings, OptimizerSettings
from forxa.tasks.base import TaskModel
from forxa.tasks.segmentation.batches import build_character_batch
from forxa.tasks.segmentation.edits import COPY, build_lexicon, find_unambiguous_forms
from forxa.tasks.segmentation.features import select_feature_keys
from forxa.tasks.segmentation.network import CharacterBatch, NetworkShape, SegmenterNetwork
from forxa.tasks.segmentation.probe import build_probe
from forxa.tasks.segmentation.sampling import WindowSampler, compute_unpunctuated_fraction, drop_features
from forxa.tasks.segmentation.segmenter import Segmenter
from forxa.tasks.segmentation.substitution import StemSubstituter
from forxa.training.checkpoint import CheckpointManager
from forxa.training.trainer import Trainer, TrainingSpec

# `length` is in characters.
SETTINGS = OptimizerSettings.from_dict(
    {"batch_size": 8, "length": 256, "learning_rate": 4e-3, "warmup": 0.05}
    | {"weight_decay": 0.05, "epsilon": 1e-8, "clip_norm": 1.0}
)
MIN_EPOCH_CHARACTERS, MAX_EPOCH_CHARACTERS = 20_000, 500_000  # a tiny treebank needs enough steps too
MAX_FEATURE_CHARACTERS = 2_000_000  # bounds the memory of counting features
PROBE_DEPTH_FRACTION = 0.6  # lower layers lack the syntax, and higher ones add nothing
MAX_PROBE_EPOCHS, MAX_PROBE_CHARACTERS = 3, 300_000  # its features are all in memory
EVALUATION_COUNT = 4


def select_network_shape(tagger: TaskModel, hidden_size: int, feature_count: int, edit_count: int) -> NetworkShape:
    """Scale with the encoder, so that segmentation takes a bounded fraction of the tagging time."""
    encoder_shape = tagger.encoder.shape
    is_large = encoder_shape.hidden_size >= 512
    return NetworkShape(
        encoder_hidden_size=encoder_shape.hidden_size,
        hidden_size=hidden_size or (96 if is_large else 48),
        layer_count=2 if is_large else 1,
        feature_count=feature_count,
        edit_count=edit_count,
    )


def build_segmenter(tagger: TaskModel, sentences: Sequence[list[Token]], text: str, hidden_size: int) -> Segmenter:
    """Return an untrained segmenter with the features and edits of the training `sentences`, which form `text`."""
    tokens = list(chain.from_iterable(sentences))
    feature_keys = select_feature_keys(text[:MAX_FEATURE_CHARACTERS])
    lexicon = build_lexicon(tokens)
    edits = sorted({COPY, *chain.from_iterable(chain.from_iterable(lexicon.values()))})
    edit_ids = {edit: index for index, edit in enumerate(edits)}
    network = SegmenterNetwork(select_network_shape(tagger, hidden_size, len(feature_keys), len(edits)))
    return Segmenter(
        tagger=tagger,
        network=network.to(tagger.hardware.device),
        probe=build_probe(tagger),
        probe_layer_count=round(PROBE_DEPTH_FRACTION * tagger.encoder.shape.layer_count),
        feature_keys=feature_keys,
        edits=edits,
        lexicon={form: [[edit_ids[edit] for edit in row] for row in rows] for form, rows in lexicon.items()},
        unambiguous_forms=find_unambiguous_forms(tokens) if lexicon else {},
        has_spaces_in_tokens=any(" " in token.form for token in tokens),
        has_final_punctuation=compute_unpunctuated_fraction(sentences) <= 0.5,
    )


def train_segmenter(
    tagger: TaskModel,
    treebank: Sequence[Sentence],
    settings: FinetuneSettings,
    seed: int,
    tagger_checkpoints: CheckpointManager,
) -> tuple[Segmenter, dict[str, Any]]:
    """Return the segmenter and the record of its training. Its checkpoints are inside the tagger's."""
    sentences = list(filter(None, map(get_tokens, treebank)))
    tokens = list(chain.from_iterable(sentences))
    text, epochs = join_tokens(tokens), settings.segmenter_epochs
    torch.manual_seed(seed)
    segmenter = build_segmenter(tagger.eval(), sentences, text, settings.segmenter_size)
    network, sampler = segmenter.network, WindowSampler(sentences, segmenter.edits, StemSubstituter(treebank, tokens))

    def get_micro_batches(step: int, total_steps: int) -> list[CharacterBatch]:
        rng = np.random.default_rng([seed, step])
        windows, targets = sampler.sample_windows(SETTINGS.batch_size, SETTINGS.length, rng)
        feature_ids = drop_features(segmenter.feature_index.compute_feature_ids(windows), rng)
        return [build_character_batch(tagger, windows, feature_ids, targets)]

    epoch_characters = min(max(len(text), MIN_EPOCH_CHARACTERS), MAX_EPOCH_CHARACTERS)
    spec = TrainingSpec(
        name=f"{tagger_checkpoints.output_path}, segmenter",
        model=network,
        parameter_groups=[ParameterGroup(list(network.parameters()), SETTINGS.learning_rate)],
        get_micro_batches=get_micro_batches,
        max_steps=epochs * math.ceil(epoch_characters / (SETTINGS.batch_size * SETTINGS.length)),
        seed=seed,
        settings=SETTINGS,
        evaluate=dict,
        evaluation_count=min(EVALUATION_COUNT, epochs),
    )
    tagger_path = tagger_checkpoints.path
    checkpoints = CheckpointManager(tagger_path.parent / "segmenter", {"tagger": tagger_path.stem}, {})
    record = Trainer(spec, replace(tagger.hardware, precision="fp32")).run_training(checkpoints)
    train_probe(segmenter, sampler, min(min(epochs, MAX_PROBE_EPOCHS) * epoch_characters, MAX_PROBE_CHARACTERS), seed)
    checkpoints.delete_checkpoints()
    network.eval()
    return segmenter, record
