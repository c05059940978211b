"""Measure the training throughput of forxa and of transformers.Trainer, on the data of a finished study."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from forxa.models.loading import open_model_directory
from forxa.runtime.device import Hardware
from forxa.settings import PretrainSettings, load_defaults
from forxa.study.config import StudyConfig
from forxa.study.overlays import read_study
from forxa.study.study import Study
from harness import SYSTEMS, measure_peak_flops, print_hardware, print_results, run_benchmark
from workloads import FinetuningWorkload, PretrainingWorkload, Schedule, Workload

ENCODERS = {
    "mbert": "google-bert/bert-base-multilingual-cased",
    "xlmr": "FacebookAI/xlm-roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
}
TASKS = ("treegal_upos", "ctg_upos", "ctag_ner", "xnli", "tar_mlqa")  # each runs only if the study selects it
PRETRAINING_TOKENS_PER_STEP = 2048  # one CPU micro-batch; the paper's batches are six or eight of them
FINETUNING_SCHEDULE = Schedule(warmup_steps=3, round_count=3, steps_per_round=3)
PRETRAINING_SCHEDULE = Schedule(warmup_steps=3, round_count=3, steps_per_round=1)


def is_selected(workload_name: str, name_filters: list[str]) -> bool:
    return any(substring in workload_name for substring in name_filters)


def build_finetuning_workloads(study: Study, name_filters: list[str], exit_stack: ExitStack) -> Iterator[Workload]:
    config = study.config
    for encoder_name, encoder_source in ENCODERS.items():
        names_by_task = {task: f"finetune {encoder_name} {task}" for task in TASKS if task in config.study.tasks}
        tasks = [task for task, name in names_by_task.items() if is_selected(name, name_filters)]
        if not tasks:
            continue
        encoder_directory = exit_stack.enter_context(open_model_directory(encoder_source))
        for task in tasks:
            yield FinetuningWorkload(
                names_by_task[task],
                encoder_directory,
                config.tasks[task].kind,
                Path(study.paths.get_task_split_path(task, "train")),
                config.resolve_finetune_settings(task),
                FINETUNING_SCHEDULE,
            )


def build_pretraining_workloads(study: Study, name_filters: list[str]) -> Iterator[Workload]:
    if not study.selection.list_pretrained_models():
        return
    vocabulary_directory, train_path = Path(study.paths.root, "vocabulary"), Path(study.paths.root, "corpus/train.npy")
    default_config = StudyConfig.from_dict(load_defaults())
    for model in ("small", "base"):
        for length in (128, 512):
            if not is_selected(name := f"pretrain {model} {length}", name_filters):
                continue
            overrides = {"length": length, "batch_size": PRETRAINING_TOKENS_PER_STEP // length, "dev_tokens": 1}
            default_settings = default_config.resolve_pretrain_settings(model)
            settings = PretrainSettings.from_dict(default_settings.model_dump() | overrides)
            yield PretrainingWorkload(name, vocabulary_directory, train_path, settings, PRETRAINING_SCHEDULE)


def build_workloads(study: Study, name_filters: list[str], exit_stack: ExitStack) -> Iterator[Workload]:
    yield from build_finetuning_workloads(study, name_filters, exit_stack)
    yield from build_pretraining_workloads(study, name_filters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, nargs="+", help="the study's configuration overlays")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="substrings of the workload names to run, such as xlmr or pretrain"
    )
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    args = parser.parse_args()
    study = read_study(args.study)
    runtime_settings = study.config.machine
    hardware = Hardware.from_settings(runtime_settings)
    peak_flops = measure_peak_flops(hardware)
    print_hardware(hardware, peak_flops)
    with ExitStack() as exit_stack:
        for workload in build_workloads(study, args.only, exit_stack):
            print_results(workload, run_benchmark(workload, args.systems, runtime_settings), peak_flops)


if __name__ == "__main__":
    main()
