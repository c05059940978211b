"""The commands annotate and distill."""

from argparse import ArgumentParser

from forxa.cli.assignments import add_column_argument
from forxa.cli.options import add_settings_arguments, load_finetune_defaults, parse_runtime_settings, parse_settings
from forxa.cli.path_types import DATASET_FILE, MODEL_DIRECTORY, OUTPUT_DIRECTORY, TEXT_OUTPUT
from forxa.cli.text_sources import add_text_argument
from forxa.settings import DistillSettings, RunMetadata, RuntimeSettings, load_defaults


def add_teacher_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("teacher", type=MODEL_DIRECTORY, help="directory from forxa finetune")
    parser.add_argument("--segmenter", type=MODEL_DIRECTORY, help="another tagger, whose segmenter is used for --text")
    parser.add_argument(
        "--exclude",
        type=DATASET_FILE,
        nargs="+",
        action="extend",
        default=[],
        help="dev and test sets, whose sentences are left out of the text",
    )
    add_settings_arguments(parser, "machine", RuntimeSettings)
    add_column_argument(parser)


def run_annotate(parser: ArgumentParser, argv: list[str]) -> None:
    add_teacher_arguments(parser)
    add_text_argument(parser, is_required=True)
    parser.add_argument(
        "--max-words", type=int, default=load_defaults()["distill"]["max_words"], help="over all shards (%(default)s)"
    )
    parser.add_argument("--shard", type=int, default=1, help="the shard to annotate, counted from 1")
    parser.add_argument("--shards", type=int, default=1, help="the number of shards (%(default)s)")
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True, help="model-labelled CoNLL-U")
    args = parser.parse_args(argv)
    if not 1 <= args.shard <= args.shards:
        parser.error(f"--shard must be from 1 to --shards {args.shards}, got {args.shard}")
    if args.max_words < 1:
        parser.error(f"--max-words must be positive, got {args.max_words}")
    runtime_settings = parse_runtime_settings(args)
    from forxa.finetune import annotation

    paths = annotation.annotate_sample(
        annotation.Teacher(args.teacher, args.segmenter),
        args.text,
        annotation.read_excluded_sets(args.exclude, args.columns),
        args.max_words,
        annotation.get_work_directory(args.out),
        runtime_settings,
        slice(args.shard - 1, None, args.shards),
    )
    annotation.concatenate_annotations(paths, args.out)
    annotation.delete_work_directory(args.out)


def run_distill(parser: ArgumentParser, argv: list[str]) -> None:
    add_teacher_arguments(parser)
    unlabelled_text = parser.add_mutually_exclusive_group(required=True)
    add_text_argument(unlabelled_text, is_required=False)
    unlabelled_text.add_argument(
        "--annotations", type=DATASET_FILE, nargs="+", action="extend", help="outputs of forxa annotate"
    )
    parser.add_argument("--train", type=DATASET_FILE, required=True, help="the teacher's training set")
    parser.add_argument("--dev", type=DATASET_FILE, help="selects the best epoch, and is left out of the text")
    parser.add_argument("--seed", type=int, default=load_defaults()["study"]["seeds"][0], help="(%(default)s)")
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory for the student")
    add_settings_arguments(parser, "distill", DistillSettings)
    add_settings_arguments(parser, "about", RunMetadata)
    args = parser.parse_args(argv)
    if args.seed < 0:
        parser.error("--seed cannot be negative")
    settings, runtime_settings = parse_settings(args, DistillSettings), parse_runtime_settings(args)
    from forxa.finetune import annotation
    from forxa.finetune.data import read_finetuning_data
    from forxa.finetune.distillation import run_distillation

    teacher = annotation.Teacher(args.teacher, args.segmenter)
    data = read_finetuning_data(teacher.get_task(), args.train, args.dev, args.columns)
    excluded = annotation.read_excluded_sets(filter(None, [args.dev, *args.exclude]), args.columns)
    annotation_paths = args.annotations or annotation.annotate_sample(
        teacher, args.text, excluded, settings.max_words, annotation.get_work_directory(args.out), runtime_settings
    )
    run_distillation(
        teacher,
        data,
        annotation_paths,
        excluded,
        args.out,
        settings,
        load_finetune_defaults(data.task),
        args.seed,
        runtime_settings,
        parse_settings(args, RunMetadata),
    )
    annotation.delete_work_directory(args.out)
