"""The baseline: transformers.Trainer with the standard collators."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import transformers

from forxa.models.encoder import EncoderConfig
from forxa.models.examples import Example
from forxa.runtime.device import Hardware
from forxa.settings import OptimizerSettings
from forxa.tokenization.vocabulary import Vocabulary

Features = dict[str, Any]  # one example, as a collator takes it
IGNORE_INDEX = -100

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class BaselineInputs(NamedTuple):
    model: Any
    collator: Any
    dataset: list[Features]


def convert_to_features(example: Example, task: str) -> Features:
    features: Features = {"input_ids": example.ids.tolist()}
    if example.segment_b_start:
        features["token_type_ids"] = [int(position >= example.segment_b_start) for position in range(len(example.ids))]
    if task == "classify":
        return features | {"labels": example.targets.item()}
    if task == "qa":
        start_position, end_position = example.targets[0].tolist()
        return features | {"start_positions": start_position, "end_positions": end_position}
    labels = np.full(len(example.ids), IGNORE_INDEX)
    labels[example.output_positions] = example.targets
    return features | {"labels": labels.tolist()}


def build_finetuning_inputs(
    encoder_directory: Path, task: str, label_count: int, examples: Sequence[Example]
) -> BaselineInputs:
    dataset = [convert_to_features(example, task) for example in examples]
    model_class, collator_class = {
        "classify": (transformers.AutoModelForSequenceClassification, transformers.DataCollatorWithPadding),
        "qa": (transformers.AutoModelForQuestionAnswering, transformers.DataCollatorWithPadding),
    }.get(task, (transformers.AutoModelForTokenClassification, transformers.DataCollatorForTokenClassification))
    model = model_class.from_pretrained(encoder_directory, num_labels=label_count)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder_directory)
    return BaselineInputs(model, collator_class(tokenizer), dataset)


def build_pretraining_inputs(
    config: EncoderConfig, vocabulary: Vocabulary, sequences: Sequence[list[int]]
) -> BaselineInputs:
    """`sequences` are token ids without special tokens."""
    model = transformers.BertForMaskedLM(transformers.BertConfig.from_dict(config))
    tokenizer = transformers.AutoTokenizer.from_pretrained(vocabulary.directory)
    cls_id, sep_id = vocabulary.special_ids["cls_token"], vocabulary.special_ids["sep_token"]
    dataset = [{"input_ids": [cls_id, *sequence, sep_id]} for sequence in sequences]
    return BaselineInputs(model, transformers.DataCollatorForLanguageModeling(tokenizer), dataset)


def build_trainer(
    variant: str,
    inputs: BaselineInputs,
    settings: OptimizerSettings,
    hardware: Hardware,
    output_directory: str,
    step_callback: Callable[[], None] = lambda: None,
    **extra_arguments: Any,
) -> Any:
    """`variant` is "default", "tuned", or "compiled" (tuned, with torch.compile).

    `extra_arguments` are passed to `transformers.TrainingArguments`.
    """

    class StepEndCallback(transformers.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            step_callback()

    if variant != "default":
        extra_arguments |= {precision: hardware.precision == precision for precision in ("bf16", "fp16")}
        extra_arguments |= {"optim": "adamw_torch_fused", "torch_compile": variant == "compiled"}
    arguments = transformers.TrainingArguments(
        output_directory,
        per_device_train_batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        warmup_steps=settings.warmup,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=hardware.device.type == "cpu",
        **extra_arguments,
    )
    trainer = transformers.Trainer(
        inputs.model, arguments, inputs.collator, inputs.dataset, callbacks=[StepEndCallback()]
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer
