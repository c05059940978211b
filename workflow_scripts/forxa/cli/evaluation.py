"""The commands score, compare, trees, errors and overlap."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from forxa.cli.assignments import add_column_argument
from forxa.cli.output import write_json_output, write_output
from forxa.cli.path_types import (
    DATASET_FILE,
    INPUT_FILE,
    TEXT_OUTPUT,
)
from forxa.errors import ForxaError
from forxa.evaluate.alignment import SegmentationError
from forxa.evaluate.metrics import compute_percentage, count_arc_matches
from forxa.evaluate.scoring import count_file_matches
from forxa.formats.reader import read_sentences
from forxa.formats.registry import QUESTIONS, SENTENCES, detect_format
from forxa.tasks.label_codecs import build_tree_codec
from forxa.trees.encodings import ENCODINGS


def add_output_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=TEXT_OUTPUT, help="output file (standard output)")


def add_articles_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--articles",
        type=lambda text: text.lower().split(","),
        default=[],
        help="comma-separated grammatical articles, which answer normalisation removes",
    )


def add_raw_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--raw", action="store_true", help="give the scores of raw text even if the files are segmented alike"
    )
    parser.add_argument(
        "--if-possible", action="store_true", help="write {} for the empty output of forxa tag --if-possible"
    )


def should_skip_scoring(args: Namespace, prediction_paths: list[Path]) -> bool:
    return args.if_possible and any(path.stat().st_size == 0 for path in prediction_paths)


def run_score(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("gold", type=DATASET_FILE)
    parser.add_argument("predicted", type=DATASET_FILE)
    add_output_argument(parser)
    add_articles_argument(parser)
    add_raw_arguments(parser)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    if should_skip_scoring(args, [args.predicted]):
        return write_json_output({}, args.out)
    [counts_by_metric] = count_file_matches(args.gold, [args.predicted], args.articles, args.columns, args.raw)
    write_json_output({metric: compute_percentage(counts) for metric, counts in counts_by_metric.items()}, args.out)


def run_compare(parser: ArgumentParser, argv: list[str]) -> None:
    from forxa.cli.options import add_settings_arguments, parse_settings
    from forxa.evaluate.significance import compare_systems
    from forxa.settings import SignificanceSettings

    parser.add_argument("gold", type=DATASET_FILE)
    parser.add_argument(
        "predictions", type=DATASET_FILE, nargs="+", metavar="A B", help="one pair of files per training seed"
    )
    add_output_argument(parser)
    add_articles_argument(parser)
    add_raw_arguments(parser)
    add_settings_arguments(parser, "significance", SignificanceSettings)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    if len(args.predictions) % 2:
        parser.error(f"expected prediction files in pairs (A B), got {len(args.predictions)} file(s)")
    settings = parse_settings(args, SignificanceSettings)
    if should_skip_scoring(args, args.predictions):
        return write_json_output({}, args.out)
    runs = count_file_matches(args.gold, args.predictions, args.articles, args.columns, args.raw)
    results = compare_systems(runs[::2], runs[1::2], settings.rounds, settings.seed)
    if not results:
        raise ForxaError("the prediction files have no annotated column in common")
    write_json_output(results, args.out)


def run_trees(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", type=DATASET_FILE, help="CoNLL-U file")
    parser.add_argument("--encoding", choices=ENCODINGS, default="bracket")
    parser.add_argument("--out", type=TEXT_OUTPUT, help="output file for the decoded trees")
    parser.add_argument("--scores", type=TEXT_OUTPUT, help="output file for their UAS and LAS (standard output)")
    add_column_argument(parser)
    args = parser.parse_args(argv)
    codec = build_tree_codec(ENCODINGS[args.encoding])
    pairs = [(gold, codec.decode(gold, codec.encode(gold))) for gold in read_sentences(args.file, args.columns)]
    if args.out:
        write_output(SENTENCES.serialize(decoded for _, decoded in pairs), args.out)
    counts_by_metric = count_arc_matches(pairs)
    correct_counts, word_counts = counts_by_metric["las"].T
    changed_count = int((correct_counts < word_counts).sum())
    scores = {metric: compute_percentage(counts) for metric, counts in counts_by_metric.items()}
    summary = {"encoding": args.encoding, "sentences": len(pairs), "changed_sentences": changed_count}
    write_json_output(scores | summary, args.scores)


def run_errors(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("gold", type=DATASET_FILE)
    parser.add_argument("predicted", type=DATASET_FILE)
    parser.add_argument("--train", type=DATASET_FILE, help="training file, for accuracy on seen and unseen words")
    parser.add_argument("--other", type=DATASET_FILE, help="another system's predictions")
    add_output_argument(parser)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    from forxa.evaluate.error_analysis import analyze_errors

    dataset_format = detect_format(args.gold, args.predicted, columns=args.columns)
    if dataset_format is QUESTIONS:
        raise ForxaError("error analysis does not support question answering")
    train, other = (dataset_format.read(path, args.columns) if path else [] for path in (args.train, args.other))
    gold, predicted = dataset_format.read(args.gold, args.columns), dataset_format.read(args.predicted, args.columns)
    try:
        write_json_output(analyze_errors(gold, predicted, train, other).build_tables(), args.out)
    except SegmentationError as error:
        raise ForxaError(f"{error}; error analysis needs gold words and sentences: tag GOLD with --blank") from None


def run_overlap(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("test", type=DATASET_FILE)
    parser.add_argument("--train", type=DATASET_FILE, required=True)
    parser.add_argument("--dev", type=DATASET_FILE)
    parser.add_argument(
        "--corpus", type=INPUT_FILE, action="append", help="articles from forxa extract; may be repeated"
    )
    add_output_argument(parser)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    from forxa.corpus.articles import read_text_chunks
    from forxa.evaluate.overlap import count_overlapping_items, get_full_text

    dataset_format = detect_format(args.test, args.train, columns=args.columns)
    test = dataset_format.read(args.test, args.columns)
    counts = {"sentences": len(test)}
    for key, path in {"in_train": args.train, "in_dev": args.dev}.items():
        if path:
            counts[key] = count_overlapping_items(test, map(get_full_text, dataset_format.read(path, args.columns)))
    if args.corpus:
        texts = (text for path in args.corpus for chunk in read_text_chunks(path, "searching") for text in chunk)
        counts["in_corpus"] = count_overlapping_items(test, texts)
    write_json_output(counts, args.out)
