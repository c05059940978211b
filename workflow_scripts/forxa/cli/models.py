"""Commands that train or run a model."""

import os
from argparse import ArgumentParser

from forxa.cli.assignments import add_column_argument
from forxa.cli.options import add_settings_arguments, parse_finetune_arguments, parse_runtime_settings, parse_settings
from forxa.cli.path_checks import CommandParser
from forxa.cli.path_types import (
    DATASET_FILE,
    ENCODER_SOURCE,
    INPUT_FILE,
    MODEL_DIRECTORY,
    OUTPUT_DIRECTORY,
    REGULAR_INPUT_FILE,
    PathType,
    Role,
)
from forxa.files import write_directory_atomically
from forxa.runtime.cpu import count_usable_cores
from forxa.settings import (
    EMPTY_RUN_METADATA,
    FinetuneSettings,
    PretrainSettings,
    RunMetadata,
    RuntimeSettings,
    load_defaults,
)

FINETUNE_OUTPUT = PathType(lambda path, args: [(Role.TEXT_OUTPUT if args.trial else Role.OUTPUT_DIRECTORY, path)])


def run_pretrain(parser: CommandParser, argv: list[str]) -> None:
    parser.add_argument(
        "--vocab", type=MODEL_DIRECTORY, required=True, help="directory from forxa vocab, or an encoder's"
    )
    parser.add_argument("--train", type=REGULAR_INPUT_FILE, required=True, help="token array from forxa tokenize")
    parser.add_argument("--dev", type=REGULAR_INPUT_FILE, required=True, help="token array from forxa tokenize")
    parser.add_argument(
        "--init", type=ENCODER_SOURCE, help="Hugging Face name or directory of an encoder to continue; sets the shape"
    )
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory for the encoder")
    parser.add_argument("--processes", type=int, default=1, help="data-parallel processes, one GPU each (1)")
    add_settings_arguments(parser, "pretrain", PretrainSettings)
    add_settings_arguments(parser, "about", RunMetadata)
    add_settings_arguments(parser, "machine", RuntimeSettings)
    args = parser.parse_args(argv)
    settings, run_metadata = parse_settings(args, PretrainSettings), parse_settings(args, RunMetadata)
    runtime_settings = parse_runtime_settings(args, max(args.processes, 1))
    if args.processes > 1 and "LOCAL_RANK" not in os.environ:
        os.environ.setdefault("OMP_NUM_THREADS", str(count_usable_cores()))  # divided among the processes
        from forxa.training.launcher import launch_processes

        parser.resources.close()  # rank 0 locks the output again, since it outlives a launcher that is killed
        launch_processes(args.processes, ["pretrain", *argv])
        return
    from forxa.pretrain.run import run_pretraining

    run_pretraining(args.vocab, args.train, args.dev, args.init, args.out, settings, runtime_settings, run_metadata)


def run_import_encoder(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("encoder", type=ENCODER_SOURCE, help="Hugging Face NAME[@REVISION] or directory")
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory for the encoder")
    args = parser.parse_args(argv)
    from forxa.models.huggingface import import_encoder
    from forxa.storage.model_card import write_model_card

    with write_directory_atomically(args.out) as directory:
        import_encoder(args.encoder, directory)
        write_model_card(directory, [], EMPTY_RUN_METADATA, None)


def run_finetune(parser: ArgumentParser, argv: list[str]) -> None:
    from forxa.finetune.grid_search import select_best_settings
    from forxa.tasks.registry import TASK_SPECS

    parser.add_argument(
        "--encoder", type=ENCODER_SOURCE, required=True, help="Hugging Face NAME[@REVISION] or directory"
    )
    parser.add_argument("--task", required=True, choices=TASK_SPECS)
    parser.add_argument("--train", type=DATASET_FILE, required=True, help="CoNLL-U, columns, records or SQuAD JSON")
    parser.add_argument("--dev", type=DATASET_FILE, help="selects the best epoch; without it, the last is kept")
    parser.add_argument(
        "--auxiliary", type=DATASET_FILE, action="append", help="another data set to train on, which adds no labels"
    )
    parser.add_argument("--seed", type=int, default=load_defaults()["study"]["seeds"][0], help="(%(default)s)")
    parser.add_argument("--out", type=FINETUNE_OUTPUT, required=True, help="output directory for the tagger")
    grid = parser.add_mutually_exclusive_group()
    grid.add_argument("--trial", action="store_true", help="write only the settings and dev scores, as JSON")
    grid.add_argument(
        "--among", type=INPUT_FILE, action="append", help="use the settings of the trial that is best on dev"
    )
    add_settings_arguments(parser, "finetune", FinetuneSettings)
    add_settings_arguments(parser, "about", RunMetadata)
    add_settings_arguments(parser, "machine", RuntimeSettings)
    add_column_argument(parser)
    args = parse_finetune_arguments(parser, argv)
    if args.seed < 0:
        parser.error("--seed cannot be negative")
    if args.trial and not args.dev:
        parser.error("--trial requires --dev")
    settings = select_best_settings(args.among) if args.among else parse_settings(args, FinetuneSettings)
    runtime_settings = parse_runtime_settings(args)
    from forxa.finetune.data import read_finetuning_data
    from forxa.finetune.run import run_finetuning

    data = read_finetuning_data(args.task, args.train, args.dev, args.columns, args.auxiliary or ())
    run_metadata = parse_settings(args, RunMetadata)
    run_finetuning(args.encoder, data, args.out, settings, args.seed, runtime_settings, run_metadata, args.trial)
