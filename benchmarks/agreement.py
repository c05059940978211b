"""Compare the dev UPOS accuracy of forxa and of the tuned baseline, after fine-tuning with the same settings."""

import argparse
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import transformers

from forxa.finetune.data import read_finetuning_data
from forxa.finetune.run import REFERENCE_HIDDEN_SIZE, run_finetuning
from forxa.formats.reader import read_sentences
from forxa.models.loading import open_model_directory
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings, RuntimeSettings, load_defaults
from forxa.storage.model_directory import read_manifest
from forxa.tasks.base import TrainingSet
from transformers_baseline import IGNORE_INDEX, build_finetuning_inputs, build_trainer, convert_to_features
from workloads import build_model_and_examples

TASK = "upos"


def main() -> None:
    defaults = load_defaults()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--encoder", default=defaults["models"]["mbert"]["encoder"])
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--seeds", type=int, nargs="+", default=defaults["study"]["seeds"])
    args = parser.parse_args()
    runtime_settings = RuntimeSettings.from_dict(defaults["machine"])
    # transformers.Trainer has one learning rate, so forxa's head must use the encoder's.
    settings = FinetuneSettings.from_dict(defaults["finetune"] | {"epochs": args.epochs, "head_learning_rate": 0})
    scores_by_system: dict[str, list[float]] = {"forxa": [], "tuned": []}
    with open_model_directory(args.encoder) as encoder_directory:
        hardware = Hardware.from_settings(runtime_settings)
        model, train_examples = build_model_and_examples(encoder_directory, TASK, args.train, settings, hardware)
        scaled_learning_rate = settings.learning_rate * REFERENCE_HIDDEN_SIZE / model.metadata.hidden_size
        baseline_settings = settings.model_copy(update={"learning_rate": scaled_learning_rate})
        dev_sentences = read_sentences(args.dev)
        dev_set = TrainingSet(dev_sentences, model.extract_labels(TASK, dev_sentences), model.config)
        dev_features = [convert_to_features(example, TASK) for example in model.build_training_examples(dev_set)]

        def score_forxa(seed: int, output_directory: Path) -> float:
            data = read_finetuning_data(TASK, args.train, args.dev)
            run_finetuning(str(encoder_directory), data, output_directory, settings, seed, runtime_settings)
            return read_manifest(output_directory)["training"]["history"][-1]["dev_score"]

        def score_baseline(seed: int, output_directory: str) -> float:
            transformers.set_seed(seed)
            inputs = build_finetuning_inputs(encoder_directory, TASK, len(model.config["labels"]), train_examples)
            trainer = build_trainer(
                "tuned", inputs, baseline_settings, hardware, output_directory, num_train_epochs=args.epochs, seed=seed
            )
            trainer.train()
            logits, gold_ids, _ = trainer.predict(dev_features)
            return 100 * (logits.argmax(-1) == gold_ids)[gold_ids != IGNORE_INDEX].mean()

        for seed in args.seeds:
            with TemporaryDirectory() as temporary_directory:
                scores_by_system["forxa"].append(score_forxa(seed, Path(temporary_directory, "forxa")))
                scores_by_system["tuned"].append(score_baseline(seed, temporary_directory))
    for system, scores in scores_by_system.items():
        print(f"{system:7}{statistics.mean(scores):6.2f}; by seed: {', '.join(f'{score:.2f}' for score in scores)}")


if __name__ == "__main__":
    main()
