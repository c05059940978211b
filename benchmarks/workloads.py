"""Workloads that give the same training steps to forxa, as a `TrainingSpec`, and to the baseline, as a dataset."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from forxa.files import read_json
from forxa.finetune.run import build_finetuning_spec
from forxa.models.examples import Example
from forxa.models.flops import EncoderShape
from forxa.pretrain.model import MaskedLanguageModel, build_bert_config
from forxa.pretrain.run import build_pretraining_spec
from forxa.pretrain.sampling import SequenceSampler
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings, PretrainSettings, RuntimeSettings, load_defaults
from forxa.storage.model_directory import CONFIG_FILENAME
from forxa.tasks.base import TaskModel
from forxa.tasks.registry import TASK_SPECS
from forxa.tokenization.vocabulary import Vocabulary
from forxa.training.trainer import TrainingSpec

if TYPE_CHECKING:  # otherwise imported inside the methods, so that forxa's worker process never loads transformers
    from transformers_baseline import BaselineInputs


@dataclass(frozen=True)
class Schedule:
    warmup_steps: int
    round_count: int
    steps_per_round: int

    @property
    def total_steps(self) -> int:
        return self.warmup_steps + self.round_count * self.steps_per_round


def build_model_and_examples(
    encoder_directory: Path, task: str, train_path: Path, settings: FinetuneSettings, hardware: Hardware
) -> tuple[TaskModel, list[Example]]:
    """Return a model with an untrained head, and its training examples."""
    model_class = TASK_SPECS[task].load_model_class()
    train_set = model_class.prepare_training_set(task, model_class.dataset_format.read(train_path), [], settings)
    model = model_class(encoder_directory, hardware, train_set.config)
    return model, model.build_training_examples(train_set)


@dataclass
class FinetuningWorkload:
    name: str
    encoder_directory: Path
    task: str
    train_path: Path
    settings: FinetuneSettings
    schedule: Schedule

    def __post_init__(self) -> None:
        """Build the examples in the parent process, so that no baseline worker loads forxa's model."""
        cpu = Hardware.from_settings(RuntimeSettings.from_dict(load_defaults()["machine"] | {"device": "cpu"}))
        model, self.examples = build_model_and_examples(
            self.encoder_directory, self.task, self.train_path, self.settings, cpu
        )
        self.head_size = len(model.classifier.get_parameter("bias"))

    def build_batches(self, sort_by_length: bool) -> list[list[Example]]:
        """Return one batch per step.

        `transformers.Trainer` groups so few batches poorly by length, so `sort_by_length` fully sorts the timed
        examples, which is the best case for the baseline.
        """
        schedule, batch_size = self.schedule, self.settings.batch_size
        order = np.resize(np.random.default_rng(0).permutation(len(self.examples)), schedule.total_steps * batch_size)
        examples = [self.examples[index] for index in order]
        if sort_by_length:
            timed_start = schedule.warmup_steps * batch_size
            examples[timed_start:] = sorted(examples[timed_start:], key=lambda example: len(example.ids))
        batches = [examples[start : start + batch_size] for start in range(0, len(examples), batch_size)]
        # One column per round. Reversing alternate rows balances short and long batches across the rounds.
        batch_indices = np.arange(schedule.warmup_steps, schedule.total_steps).reshape(-1, schedule.round_count)
        batch_indices[1::2] = batch_indices[1::2, ::-1].copy()
        return batches[: schedule.warmup_steps] + [batches[index] for index in batch_indices.T.flat]

    def count_step_tokens(self, sort_by_length: bool) -> list[int]:
        return [sum(len(example.ids) for example in batch) for batch in self.build_batches(sort_by_length)]

    def estimate_flops_per_token(self) -> float:
        lengths = np.array([len(example.ids) for example in self.examples])
        output_fraction = sum(len(example.output_positions) for example in self.examples) / int(lengths.sum())
        token_weighted_length = float(np.average(lengths, weights=lengths))
        shape = EncoderShape.from_config(read_json(self.encoder_directory / CONFIG_FILENAME))
        return shape.estimate_training_flops(token_weighted_length, output_fraction, self.head_size)

    def build_training_spec(self, hardware: Hardware, exit_stack: ExitStack) -> TrainingSpec:
        model, examples = build_model_and_examples(
            self.encoder_directory, self.task, self.train_path, self.settings, hardware
        )
        batches = self.build_batches(sort_by_length=False)
        exit_stack.enter_context(model.encoder.freeze_unused_embeddings(examples))
        spec = build_finetuning_spec(self.name, model, examples, [], self.settings, seed=1)
        return replace(spec, get_micro_batches=lambda step, _: model.build_micro_batches([batches[step]]))

    def build_baseline_inputs(self, sort_by_length: bool) -> "BaselineInputs":
        from transformers_baseline import build_finetuning_inputs

        examples = [example for batch in self.build_batches(sort_by_length) for example in batch]
        return build_finetuning_inputs(self.encoder_directory, self.task, self.head_size, examples)


@dataclass
class PretrainingWorkload:
    """All sequences have `settings.length` tokens, so `sort_by_length` has no effect."""

    name: str
    vocabulary_directory: Path
    train_path: Path
    settings: PretrainSettings
    schedule: Schedule

    def count_step_tokens(self, sort_by_length: bool) -> list[int]:
        return [self.settings.batch_size * self.settings.length] * self.schedule.total_steps

    def estimate_flops_per_token(self) -> float:
        vocabulary = Vocabulary.from_directory(self.vocabulary_directory)
        shape = EncoderShape.from_config(build_bert_config(self.settings, vocabulary))
        head_size = shape.hidden_size + shape.vocab_size  # the head's dense layer and its output projection
        return shape.estimate_training_flops(self.settings.length, self.settings.masking, head_size)

    def build_training_spec(self, hardware: Hardware, exit_stack: ExitStack) -> TrainingSpec:
        vocabulary = Vocabulary.from_directory(self.vocabulary_directory)
        model = MaskedLanguageModel(build_bert_config(self.settings, vocabulary)).to(hardware.device)
        return build_pretraining_spec(
            self.name, model, vocabulary, self.train_path, self.train_path, self.settings, hardware
        )

    def build_baseline_inputs(self, sort_by_length: bool) -> "BaselineInputs":
        from transformers_baseline import build_pretraining_inputs

        vocabulary = Vocabulary.from_directory(self.vocabulary_directory)
        sampler = SequenceSampler(self.train_path, self.settings.length, self.settings.seed)
        sequences = sampler.read_sequences(0, self.schedule.total_steps * self.settings.batch_size).tolist()
        return build_pretraining_inputs(build_bert_config(self.settings, vocabulary), vocabulary, sequences)


Workload = FinetuningWorkload | PretrainingWorkload
