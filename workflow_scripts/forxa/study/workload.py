"""The encoder shape and the FLOPs of a study's training runs. Does not import torch."""

import math
from pathlib import Path
from typing import NamedTuple, Self

from forxa.files import read_json
from forxa.models.flops import EncoderShape
from forxa.settings import (
    INTERMEDIATE_SIZE_FACTOR,
    MAX_TRIMMED_VOCAB_SIZE,
    STUDENT_SHAPES,
    STUDENT_VOCAB_SIZE,
    FinetuneSettings,
    PretrainSettings,
)
from forxa.storage.model_directory import CONFIG_FILENAME
from forxa.study.corpus_size import estimate_corpus_subwords
from forxa.study.paths import StudyPaths

XLMR_VOCAB_SIZE = 250_002  # the largest among common encoders


def build_bert_shape(layer_count: int, hidden_size: int, vocab_size: int) -> EncoderShape:
    return EncoderShape(layer_count, hidden_size, INTERMEDIATE_SIZE_FACTOR * hidden_size, vocab_size)


# Assumed for an encoder that has not been downloaded.
BASE_SHAPE = build_bert_shape(12, 768, XLMR_VOCAB_SIZE)
LARGE_SHAPE = build_bert_shape(24, 1024, XLMR_VOCAB_SIZE)


def infer_encoder_shape(paths: StudyPaths, model: str) -> EncoderShape:
    """Return an imported model's shape from its config.json or name, and another's from its parent or settings."""
    config = paths.config
    model_config = config.models[model]
    if model_config.encoder:
        for directory in (model_config.encoder, paths.get_encoder_directory(model)):
            if (config_path := Path(directory, CONFIG_FILENAME).expanduser()).exists():
                return EncoderShape.from_config(read_json(config_path))
        return LARGE_SHAPE if "large" in Path(model_config.encoder).name.lower() else BASE_SHAPE
    vocab_size = config.corpus.vocabulary_size
    if model_config.parent:
        shape = infer_encoder_shape(paths, model_config.parent)
        inherited_sizes = {"keep": shape.vocab_size, "trim": min(shape.vocab_size, MAX_TRIMMED_VOCAB_SIZE)}
        return shape._replace(vocab_size=inherited_sizes.get(model_config.vocabulary, vocab_size))
    settings = config.resolve_pretrain_settings(model)
    return EncoderShape(settings.layers, settings.width, settings.get_intermediate_size(), vocab_size)


def build_student_shape(size: str) -> EncoderShape:
    dimensions = STUDENT_SHAPES[size]
    return EncoderShape(dimensions["layers"], dimensions["width"], dimensions["intermediate_size"], STUDENT_VOCAB_SIZE)


def apply_kept_layers(settings: FinetuneSettings, shape: EncoderShape) -> EncoderShape:
    """Return `shape` without the top layers that `settings.kept_layers` removes."""
    return shape._replace(layer_count=min(settings.kept_layers or shape.layer_count, shape.layer_count))


class PretrainingWorkload(NamedTuple):
    settings: PretrainSettings
    shape: EncoderShape
    corpus_token_count: int | None  # None if it is unknown, or if no budget depends on it

    @classmethod
    def from_model(cls, paths: StudyPaths, model: str) -> Self:
        settings = paths.config.resolve_pretrain_settings(model)
        corpus_token_count = estimate_corpus_subwords(paths) if settings.max_epochs else None
        return cls(settings, infer_encoder_shape(paths, model), corpus_token_count)

    @property
    def is_upper_bound(self) -> bool:
        """Whether `max_epochs` may end the run earlier than estimated."""
        return bool(self.settings.max_epochs) and self.corpus_token_count is None

    def compute_hours(self, flops_per_second: float) -> float:
        """Return the duration of the run at `flops_per_second`, capped at `settings.hours`."""
        settings, shape = self.settings, self.shape
        flops_per_token = shape.estimate_training_flops(
            settings.length, output_fraction=settings.masking, head_size=shape.vocab_size
        )
        token_count = settings.length * settings.batch_size * settings.get_max_steps(self.corpus_token_count)
        return min(flops_per_token * token_count / flops_per_second / 3600, settings.hours or math.inf)


def estimate_finetuning_flops(settings: FinetuneSettings, shape: EncoderShape, example_count: int) -> float:
    """Return the FLOPs per subword of the training set, over all epochs."""
    shape = apply_kept_layers(settings, shape)
    epoch_flops = shape.estimate_training_flops(settings.length, frozen_layer_count=settings.frozen_layers)
    return settings.get_epoch_count(example_count) * epoch_flops
