"""The settings of each stage. Their defaults are in config.yaml, which the package reads as defaults.yaml.

Field names are configuration keys and command-line flags, and are hashed into checkpoint names: never rename one.
"""

import math
from importlib.resources import files
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from forxa.errors import ForxaError

# The pre-training settings that determine tensor shapes.
SHAPE_FIELDS = {"layers", "width", "intermediate_size", "heads", "positions"}
INTERMEDIATE_SIZE_FACTOR = 4  # BERT's, times the hidden size
REFERENCE_EXAMPLE_COUNT = 1000  # the size of the training set that gets `reference_epochs`
MAX_EPOCH_FACTOR = 2  # no training set gets more than this multiple of `reference_epochs`
MAX_TRIMMED_VOCAB_SIZE = 48_000  # keeps a base-size encoder under 125M parameters, however noisy the corpus
STUDENT_SHAPES = {  # by `DistillSettings.size`
    "small": {"layers": 5, "width": 128, "intermediate_size": 256, "heads": 4},
    "medium": {"layers": 6, "width": 192, "intermediate_size": 384, "heads": 6},
    "large": {"layers": 7, "width": 256, "intermediate_size": 512, "heads": 8},
}
STUDENT_VOCAB_SIZE, STUDENT_PRETRAIN_EPOCHS = 8000, 2
DEFAULT_RELATION_SIZE, DEFAULT_BIAFFINE_DROPOUT = 96, 0.33
ToggleMode = Literal["auto", "always", "never"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def from_dict(cls, values: dict[str, Any], key_prefix: str = "") -> Self:
        """Validate `values`. An error lists the path of each invalid key, after `key_prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
                key_path = ".".join([key_prefix, *map(str, problem["loc"])]).strip(".")
                problems.append(f"{key_path}: {cause}".removeprefix(": ").replace("Value error, ", ""))
            raise ForxaError("\n  ".join(["invalid settings:", *problems])) from None

    def to_flags(self) -> list[str]:
        return format_flags(self.model_dump())

    def dump_non_defaults(self) -> dict[str, Any]:
        """Return the values that a result depends on.

        A schema default disables its feature and is omitted, so adding a setting invalidates no stored result.
        """
        return self.model_dump(exclude_defaults=True)


def format_flags(values: dict[str, Any]) -> list[str]:
    return [f"{format_flag_name(name)}={value}" for name, value in values.items()]


def format_flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


class RuntimeSettings(Settings):
    """How a job uses the hardware. Changing these invalidates no result."""

    device: Literal["auto", "cpu", "cuda"] = Field(description="auto selects a GPU if one is available")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(description="auto selects the fastest native one")
    compile: ToggleMode = Field(description="auto compiles long pre-training on an Ampere or newer GPU")
    tokens_per_pass: int = Field(ge=0, description="maximum tokens in a micro-batch; 0 derives it from the memory")
    gpu_share: float = Field(ge=0, le=1, description="fraction of a GPU's memory to wait for and use; 0 waits for none")
    save_minutes: float = Field(ge=0, description="interval between checkpoints")
    requeue: bool = Field(description="requeue the SLURM job when training is preempted or reaches its time limit")


class RunMetadata(Settings):
    """Descriptive fields of a training run. Changing these invalidates no result."""

    language: str = Field("", description="language code, for the model card")
    data: str = Field("", description="description of the training data, for the model card")
    licence: str = Field("", description="licence of the training data, for the model card")
    tensorboard: str = Field("", description="directory for TensorBoard event files")


EMPTY_RUN_METADATA = RunMetadata.from_dict({})


class OptimizerSettings(Settings):
    batch_size: int = Field(gt=0, description="sequences per optimizer step")
    learning_rate: float = Field(gt=0, description="peak learning rate")
    warmup: float = Field(ge=0, le=1, description="fraction of the steps spent in learning-rate warmup")
    weight_decay: float = Field(ge=0, description="decoupled weight decay")
    epsilon: float = Field(gt=0, description="Adam's epsilon")
    beta2: float = Field(0.999, gt=0, lt=1, description="Adam's decay rate of the squared gradients")
    muon_factor: float = Field(
        0, ge=0, description="train the layers' matrices with Muon, at this multiple of their rate; 0 uses AdamW"
    )
    clip_norm: float = Field(gt=0, description="maximum gradient norm")
    length: int = Field(ge=8, description="sequence length in subwords")


class FinetuneSettings(OptimizerSettings):
    epochs: int = Field(ge=0, description="epochs over the training set; 0 derives them from reference_epochs")
    reference_epochs: int = Field(
        0, ge=0, description="with epochs 0, the epochs for 1,000 examples; four times the examples get half as many"
    )
    learning_rate: float = Field(gt=0, description="peak learning rate, multiplied by 768 / hidden size")
    head_learning_rate: float = Field(ge=0, description="peak learning rate of the task head; 0 uses the encoder's")
    embedding_factor: float = Field(1, gt=0, description="multiplier of the embeddings' learning rate")
    decoding: Literal["spans", "words"] = Field(description="entity decoding: valid spans only, or argmax per word")
    overlap: int = Field(0, ge=0, description="subwords shared by consecutive windows; 0 is half a window, centred")
    layer_decay: float = Field(1, gt=0, le=1, description="ratio of a layer's learning rate to that of the next layer")
    frozen_layers: int = Field(0, ge=0, description="number of lowest layers to freeze, with the embeddings")
    kept_layers: int = Field(0, ge=0, description="truncate the encoder to this many layers; 0 keeps all")
    averaged_epochs: int = Field(0, ge=0, description="average the weights of the last N epochs; 0 keeps the best")
    pooling: Literal["first", "mean"] = Field("first", description="how subword states are pooled into a word's")
    word_masking: float = Field(0, ge=0, lt=1, description="probability of masking a word, in tasks that label words")
    label_smoothing: float = Field(0, ge=0, lt=1, description="weight of the uniform distribution in each target")
    head_dropout: float = Field(0, ge=0, lt=1, description="dropout before the task head; 0 uses the encoder's")
    mask_self_arcs: bool = Field(False, description="in joint, exclude a word from its own candidate heads in the loss")
    layer_mix: bool = Field(False, description="in joint, each head reads a learned mix of the layers, not the last")
    relation_size: int = Field(DEFAULT_RELATION_SIZE, gt=0, description="in joint, size of the relation scorer")
    biaffine_dropout: float = Field(
        DEFAULT_BIAFFINE_DROPOUT, ge=0, lt=1, description="in joint, dropout before the arc and relation scorers"
    )
    context: int = Field(0, ge=0, description="in token classifiers, subwords of adjacent sentences on each side")
    auxiliary_ratio: float = Field(1, gt=0, description="auxiliary examples per training example at step 0; it decays")
    segmenter_epochs: int = Field(0, ge=0, description="epochs of the joint task's segmenter; 0 trains none")
    segmenter_size: int = Field(0, ge=0, description="hidden size of the segmenter; 0 derives it from the encoder's")

    @model_validator(mode="after")
    def validate_epochs(self) -> Self:
        if not (self.epochs or self.reference_epochs):
            raise ValueError("epochs must be greater than 0, unless reference_epochs is")
        return self

    def get_epoch_count(self, example_count: int) -> int:
        derived_count = math.ceil(self.reference_epochs * math.sqrt(REFERENCE_EXAMPLE_COUNT / max(example_count, 1)))
        return self.epochs or min(derived_count, MAX_EPOCH_FACTOR * self.reference_epochs)


class PretrainSettings(OptimizerSettings):
    layers: int = Field(gt=0, description="transformer layers")
    width: int = Field(gt=0, description="hidden size")
    intermediate_size: int = Field(0, ge=0, description="size of the feed-forward layers; 0 is four times the width")
    heads: int = Field(gt=0, description="attention heads")
    positions: int = Field(ge=8, description="number of position embeddings, which limits the sequence length")
    dropout: float = Field(ge=0, lt=1, description="dropout probability in pre-training")
    start: Literal["random", "local"] = Field(description="initialization; local heads attend to adjacent subwords")
    steps: int = Field(ge=0, description="optimizer steps; 0 gives an untrained encoder")
    tokens: int = Field(ge=0, description="budget in subwords, which shortens the schedule; 0 is no limit")
    hours: float = Field(ge=0, description="budget in hours, which shortens the schedule; 0 is no limit")
    masking: float = Field(gt=0, lt=1, description="mask probability")
    extra_masking: float = Field(ge=0, description="mask probability added at step 0, decaying linearly to 0")
    evaluations: int = Field(gt=0, description="number of evaluations of dev perplexity")
    dev_tokens: int = Field(gt=0, description="maximum dev subwords per evaluation")
    seed: int = Field(ge=0, description="seed of initialization, data order, masks and dropout")
    whole_words: bool = Field(False, description="mask all the subwords of a word together")
    masks: int = Field(0, ge=0, description="number of static masks per sequence; 0 is dynamic masking")
    max_epochs: float = Field(0, ge=0, description="budget in epochs, which shortens the schedule; 0 is no limit")
    keep_best: bool = Field(False, description="keep the weights with the lowest dev loss, not the last")

    @model_validator(mode="after")
    def validate_constraints(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is not a multiple of heads {self.heads}")
        if self.masking + self.extra_masking >= 1:
            raise ValueError(f"masking + extra_masking must be less than 1, got {self.masking} + {self.extra_masking}")
        if self.length > self.positions:
            raise ValueError(f"length {self.length} is more than positions {self.positions}")
        return self

    def get_intermediate_size(self) -> int:
        return self.intermediate_size or INTERMEDIATE_SIZE_FACTOR * self.width

    def get_max_steps(self, corpus_token_count: int | None) -> int:
        """Return the steps that fit in `tokens`, and in `max_epochs` unless `corpus_token_count` is None."""
        token_budgets = filter(None, [self.tokens, self.max_epochs * (corpus_token_count or 0)])
        return min([self.steps, *(max(int(budget // (self.batch_size * self.length)), 1) for budget in token_budgets)])


class DistillSettings(Settings):
    size: Literal["small", "medium", "large"] = Field(description="size of the student encoder")
    max_words: int = Field(gt=0, description="words of text that the teacher annotates")
    epochs: int = Field(gt=0, description="epochs over the model-labelled and gold sentences")


class VocabularySettings(Settings):
    algorithm: Literal["wordpiece", "bpe"] = Field("wordpiece", description="bpe is SentencePiece's, used as WordPiece")
    lowercase: bool = Field(False, description="train an uncased vocabulary; accents are kept")
    placeholders: int = Field(0, ge=0, description="number of [unusedN] tokens, included in the size")
    sample_mb: int = Field(0, ge=0, description="train on a seeded sample of about this many megabytes; 0 uses all")


class SignificanceSettings(Settings):
    rounds: int = Field(gt=0, description="permutations in Bikel's test")
    seed: int = Field(ge=0, description="seed of the permutations")


def load_defaults() -> dict[str, Any]:
    return yaml.load(files("forxa").joinpath("defaults.yaml").read_bytes(), yaml.CSafeLoader)
