"""Check a GPU, without network: a short study, gradient agreement with the CPU, throughput, and short training runs."""

import argparse
import copy
import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import yaml
from torch import Tensor, nn

from forxa.cli import main as run_cli
from forxa.finetune.data import read_finetuning_data
from forxa.finetune.run import run_finetuning
from forxa.models.bert_encoder import BertEncoder
from forxa.models.packing import Example, pack_examples
from forxa.pretrain.model import MaskedLanguageModel, build_bert_config
from forxa.pretrain.run import run_pretraining
from forxa.runtime.device import Hardware
from forxa.settings import FinetuneSettings, PretrainSettings, RuntimeSettings, load_defaults
from forxa.storage.model_directory import read_manifest
from forxa.tokenization.vocabulary import TOKENIZER_FILENAME, Vocabulary
from forxa.tokenization.wordpiece import build_wordpiece_tokenizer, read_vocab_file
from forxa.training.trainer import Trainer
from gpu_study import check_study
from harness import SYSTEMS, measure_peak_flops, print_hardware, print_results, run_benchmark
from workloads import FinetuningWorkload, PretrainingWorkload, Schedule, Workload

FAST_RECIPE = yaml.safe_load((Path(__file__).parents[1] / "experiments/fast.yaml").read_bytes())["pretrain"]
TARGET_TOKENS_PER_SECOND, TARGET_SPEEDUP = 650_000, 2  # on an H100
MAX_GRADIENT_ERROR = {"fp32": 1e-3, "bf16": 0.05, "fp16": 0.02}  # relative L2 error against fp32 on the CPU
MBERT_VOCAB_SIZE = 119_547
MINIATURE_SETTINGS = {"layers": 2, "width": 64, "heads": 2, "batch_size": 8, "length": 32, "dev_tokens": 500}


class GpuCheck:
    def __init__(self, working_directory: Path, is_miniature: bool) -> None:
        self.working_directory, self.is_miniature = working_directory, is_miniature
        self.failure_count = 0
        device = "cpu" if is_miniature else "cuda"
        self.runtime_settings = RuntimeSettings.from_dict(load_defaults()["machine"] | {"device": device})
        self.hardware = Hardware.configure_process(self.runtime_settings)
        self.vocabulary_directory = working_directory / "vocab"
        self.train_tokens_path, self.dev_tokens_path = working_directory / "train.npy", working_directory / "dev.npy"

    def build_pretrain_settings(self, **overrides: Any) -> PretrainSettings:
        miniature_overrides = MINIATURE_SETTINGS if self.is_miniature else {}
        return PretrainSettings.from_dict(load_defaults()["pretrain"] | overrides | miniature_overrides)

    def report_result(self, has_passed: bool, description: str) -> None:
        self.failure_count += not has_passed
        print(f"{'ok    ' if has_passed else 'FAILED'} {description}", flush=True)

    def prepare_corpus(self, dump_path: Path) -> None:
        articles_path, train_path, dev_path = (
            self.working_directory / f"{name}.jsonl" for name in ("articles", "train", "dev")
        )
        vocab_size = 500 if self.is_miniature else load_defaults()["corpus"]["vocabulary_size"]
        commands: list[list[object]] = [
            ["extract", dump_path, "--out", articles_path],
            ["split", articles_path, "--train", train_path, "--dev", dev_path],
            ["vocab", train_path, "--size", vocab_size, "--out", self.vocabulary_directory],
            ["tokenize", train_path, "--vocab", self.vocabulary_directory, "--out", self.train_tokens_path],
            ["tokenize", dev_path, "--vocab", self.vocabulary_directory, "--out", self.dev_tokens_path],
        ]
        for command in commands:
            run_cli(list(map(str, command)))

    def write_padded_vocabulary(self, vocab_size: int) -> Path:
        """Pad to `vocab_size` with unused tokens: a small corpus yields few tokens, which inflates throughput."""
        if self.is_miniature:
            return self.vocabulary_directory
        directory = shutil.copytree(self.vocabulary_directory, self.working_directory / f"vocab{vocab_size}")
        tokens = read_vocab_file(directory)
        unused_tokens = [f"[unused{index}]" for index in range(len(tokens), vocab_size)]
        build_wordpiece_tokenizer(tokens + unused_tokens).save(str(directory / TOKENIZER_FILENAME))
        return directory

    def pretrain_encoder(self, name: str, vocabulary_directory: Path, **overrides: Any) -> Path:
        output_directory = self.working_directory / name
        run_pretraining(
            vocabulary_directory,
            self.train_tokens_path,
            self.dev_tokens_path,
            init_source=None,
            output_directory=output_directory,
            settings=self.build_pretrain_settings(**overrides),
            runtime_settings=self.runtime_settings,
        )
        return output_directory

    def check_workflow(self, log_directory: Path) -> None:
        (study_directory := self.working_directory / "study").mkdir()
        for has_passed, description in check_study(study_directory, log_directory):
            self.report_result(has_passed, description)

    def check_gradients(self) -> None:
        torch.manual_seed(0)
        vocabulary = Vocabulary.from_directory(self.vocabulary_directory)
        model = MaskedLanguageModel(build_bert_config(self.build_pretrain_settings(layers=2, dropout=0), vocabulary))
        generator, cpu = np.random.default_rng(0), Hardware(torch.device("cpu"), "fp32", self.runtime_settings)
        for layout, lengths in {"equal rows": [32] * 8, "packed rows": [3, 37, 5, 19, 8, 21]}.items():
            examples = [Example(ids, np.arange(len(ids)), ids) for ids in map(generator.permutation, lengths)]
            expected = compute_gradient(copy.deepcopy(model), examples, cpu)
            for precision in dict.fromkeys(["fp32", self.hardware.precision]):
                model_copy, hardware = copy.deepcopy(model), replace(self.hardware, precision=precision)
                matches_pretraining = layout == "equal rows" and precision == self.hardware.precision
                should_compile = matches_pretraining and hardware.should_compile(is_long_run=True)
                BertEncoder(model_copy.bert).accelerate_training(hardware, should_compile, should_capture_graphs=False)
                actual = compute_gradient(model_copy, examples, hardware)
                relative_error = ((actual - expected).norm() / expected.norm()).item()
                self.report_result(
                    relative_error < MAX_GRADIENT_ERROR[precision],
                    f"{layout}, {precision}: gradient error {relative_error:.1e}",
                )
        torch.compiler.reset()  # otherwise the next model would be compiled with dynamic shapes

    def check_throughput(self, treebank_path: Path) -> None:
        peak_flops = measure_peak_flops(self.hardware)
        print_hardware(self.hardware, peak_flops)
        if self.is_miniature:
            schedule = Schedule(warmup_steps=1, round_count=2, steps_per_round=1)
        else:
            schedule = Schedule(warmup_steps=10, round_count=3, steps_per_round=20)
        encoder_directory = self.pretrain_encoder("untrained", self.write_padded_vocabulary(MBERT_VOCAB_SIZE), steps=0)
        vocabulary_directory = self.write_padded_vocabulary(load_defaults()["corpus"]["vocabulary_size"])
        pretrain_settings = self.build_pretrain_settings(dev_tokens=1)
        finetune_settings = FinetuneSettings.from_dict(load_defaults()["finetune"])
        pretraining = PretrainingWorkload(
            "pre-training base", vocabulary_directory, self.train_tokens_path, pretrain_settings, schedule
        )
        finetuning = FinetuningWorkload(
            "fine-tuning at mBERT's size", encoder_directory, "upos", treebank_path, finetune_settings, schedule
        )
        for workload, systems in ((pretraining, SYSTEMS), (finetuning, ("forxa", "default", "tuned"))):
            results = run_benchmark(
                workload, ("forxa", "tuned") if self.is_miniature else systems, self.runtime_settings
            )
            print_results(workload, results, peak_flops)
            forxa_result = results.pop("forxa")
            speedup = forxa_result.throughput / max(result.throughput for result in results.values())
            throughput_target = f"{TARGET_TOKENS_PER_SECOND:,} tokens/s and " if workload is pretraining else ""
            print(
                f"  {speedup:.2f} times the fastest baseline;"
                f" the target on an H100 is {throughput_target}{TARGET_SPEEDUP} times"
            )
            if self.hardware.device.type == "cuda":
                self.check_no_synchronization(workload)

    def check_no_synchronization(self, workload: Workload) -> None:
        with ExitStack() as exit_stack:
            trainer = Trainer(workload.build_training_spec(self.hardware, exit_stack), self.hardware)
            trainer.run_step()
            trainer.state.step = 0  # repeat the batch: a new shape would capture a CUDA graph, which synchronizes
            exit_stack.callback(torch.cuda.set_sync_debug_mode, "default")
            torch.cuda.set_sync_debug_mode("error")
            try:
                trainer.run_step()
                self.report_result(True, "a step does not synchronize with the GPU")
            except RuntimeError as error:
                self.report_result(False, f"a step synchronizes with the GPU: {error}")
        torch.compiler.reset()

    def check_training(self, train_path: Path, dev_path: Path) -> None:
        token_count = 40_000 if self.is_miniature else 20_000_000
        short_run_overrides = {"layers": 6, "hours": 0, "tokens": token_count, "evaluations": 4}
        finetune_settings = FinetuneSettings.from_dict(load_defaults()["finetune"] | {"epochs": 3})
        for name, recipe in {"paper": {}, "fast": FAST_RECIPE}.items():
            encoder_directory = self.pretrain_encoder(name, self.vocabulary_directory, **recipe | short_run_overrides)
            history = read_manifest(encoder_directory)["pretraining"]["history"]
            dev_losses = [round(evaluation["dev_loss"], 2) for evaluation in history]
            self.report_result(dev_losses[-1] < dev_losses[0], f"{name} recipe: dev loss {dev_losses}")
            tagger_directory = self.working_directory / f"{name}-tagger"
            run_finetuning(
                str(encoder_directory),
                read_finetuning_data("upos", train_path, dev_path),
                tagger_directory,
                finetune_settings,
                seed=1,
                runtime_settings=self.runtime_settings,
            )
            dev_score = read_manifest(tagger_directory)["training"]["history"][-1]["dev_score"]
            self.report_result(dev_score > 60, f"{name} recipe: dev UPOS {dev_score:.2f}")


def compute_gradient(model: nn.Module, examples: list[Example], hardware: Hardware) -> Tensor:
    """Return the gradients of all parameters, concatenated into one fp32 vector on the CPU."""
    hardware.cast_linear_layers(model.to(hardware.device))
    with hardware.autocast():
        loss = model(pack_examples(examples, hardware.device))
    loss.backward()
    gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
    return torch.cat([gradient.float().flatten().cpu() for gradient in gradients])


def run_training_checks(check: GpuCheck, dump_path: Path | None, treebank_paths: list[Path] | None) -> None:
    generated_directory = check.working_directory / "generated"
    run_cli(["generate", "--out", str(generated_directory)])
    generated_treebank = generated_directory / "large-train.conllu", generated_directory / "large-dev.conllu"
    train_path, dev_path = treebank_paths or generated_treebank
    print(f"corpus: {dump_path or 'generated'}; treebank: {train_path if treebank_paths else 'generated'}")
    check.prepare_corpus(dump_path or generated_directory / "dump.xml")
    check.check_gradients()
    check.check_throughput(train_path)
    check.check_training(train_path, dev_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dump", type=Path, help="a Wikipedia dump (default: generated text)")
    parser.add_argument(
        "--treebank", type=Path, nargs=2, metavar=("TRAIN", "DEV"), help="CoNLL-U files (default: a generated treebank)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--miniature", action="store_true", help="test this script with tiny models on the CPU; no study")
    mode.add_argument("--only", choices=["study", "training"], help="run only the study, or only the other checks")
    parser.add_argument("--logs", type=Path, default=Path("results/gpu-check"), help="for the study (%(default)s)")
    args = parser.parse_args()
    if not (args.miniature or torch.cuda.is_available()):
        parser.error("torch finds no GPU")
    with TemporaryDirectory() as temporary_directory:
        check = GpuCheck(Path(temporary_directory), args.miniature)
        if args.only != "training" and not args.miniature:  # first, while this process holds no GPU memory
            check.check_workflow(args.logs)
        if args.only != "study":
            run_training_checks(check, args.dump, args.treebank)
    sys.exit(f"{check.failure_count} checks failed" if check.failure_count else 0)


if __name__ == "__main__":
    main()
