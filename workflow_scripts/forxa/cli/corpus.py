"""Commands that build a pre-training corpus."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from forxa.cli.output import write_json_output
from forxa.cli.path_types import (
    INPUT_FILE,
    MODEL_DIRECTORY,
    OUTPUT_DIRECTORY,
    REGULAR_INPUT_FILE,
    TEXT_OUTPUT,
    DeclaredPaths,
    PathType,
    Role,
)
from forxa.errors import ForxaError
from forxa.files import is_compressed
from forxa.runtime.cpu import count_usable_cores

STATISTICS_HELP = "JSON file for the corpus statistics (standard output)"


def list_dump_paths(path: Path, _: Namespace) -> DeclaredPaths:
    from forxa.corpus.readers.wikipedia import list_dump_parts

    return [(Role.REGULAR_INPUT_FILE, part) for part in (list_dump_parts(path) if path.is_dir() else [path])]


def list_array_paths(path: Path, _: Namespace) -> DeclaredPaths:
    if is_compressed(path):
        raise ForxaError(f"--out {path}: a token array is memory-mapped, so it cannot be compressed")
    return [(Role.BINARY_OUTPUT, path)]


def run_extract(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "dump",
        type=PathType(list_dump_paths),
        nargs="+",
        help=".xml, .xml.bz2 or .xml.gz; its parts, or their directory",
    )
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True, help='one {"id", "title", "text"} per line')
    parser.add_argument("--statistics", type=TEXT_OUTPUT, help=STATISTICS_HELP)
    parser.add_argument(
        "--templates",
        type=PathType(list_dump_paths),
        action="append",
        default=[],
        help="another part of the dump, or its directory, to read only templates from; may be repeated",
    )
    parser.add_argument("--processes", type=int, default=count_usable_cores())
    args = parser.parse_args(argv)
    from forxa.corpus.extract import extract_articles

    process_count = max(min(args.processes, count_usable_cores()), 1)
    write_json_output(extract_articles(args.dump, args.out, process_count, args.templates), args.statistics)


def run_split(parser: ArgumentParser, argv: list[str]) -> None:
    from forxa.settings import load_defaults  # pydantic is slow to import, and run_extract does not need it

    parser.add_argument("articles", type=REGULAR_INPUT_FILE, nargs="+")
    parser.add_argument(
        "--train-share",
        type=float,
        default=load_defaults()["corpus"]["train_share"],
        help="fraction of each file's articles that is written to train (%(default)s)",
    )
    parser.add_argument("--deduplicate", action="store_true", help="keep only the first occurrence of a paragraph")
    parser.add_argument("--train", type=TEXT_OUTPUT, action="append", required=True, help="repeat for each shard")
    parser.add_argument("--dev", type=TEXT_OUTPUT, required=True)
    args = parser.parse_args(argv)
    if not 0 < args.train_share < 1:
        parser.error(f"--train-share must be between 0 and 1, got {args.train_share}")
    from forxa.corpus.split import split_articles

    split_articles(args.articles, args.train, args.dev, args.train_share, args.deduplicate)


def run_vocab(parser: ArgumentParser, argv: list[str]) -> None:
    from forxa.cli.options import add_settings_arguments, parse_settings
    from forxa.settings import VocabularySettings, load_defaults

    parser.add_argument("articles", type=REGULAR_INPUT_FILE, nargs="+")
    parser.add_argument("--size", type=int, default=load_defaults()["corpus"]["vocabulary_size"], help="(%(default)s)")
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory for the tokenizer")
    add_settings_arguments(parser, "vocabulary", VocabularySettings)
    args = parser.parse_args(argv)
    from forxa.corpus.vocabulary import train_vocabulary

    train_vocabulary(args.articles, args.size, parse_settings(args, VocabularySettings), args.out)


def run_join(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "shards", type=REGULAR_INPUT_FILE, nargs="+", help="arrays from forxa tokenize, with the same vocabulary"
    )
    parser.add_argument("--out", type=PathType(list_array_paths), required=True)
    args = parser.parse_args(argv)
    from forxa.corpus.token_arrays import concatenate_token_arrays

    concatenate_token_arrays(args.shards, args.out)


def run_tokenize(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("articles", type=INPUT_FILE)
    parser.add_argument(
        "--vocab", type=MODEL_DIRECTORY, required=True, help="directory from forxa vocab, or of an encoder"
    )
    parser.add_argument("--out", type=PathType(list_array_paths), required=True, help=".npy file")
    parser.add_argument("--statistics", type=TEXT_OUTPUT, help=STATISTICS_HELP)
    args = parser.parse_args(argv)
    from forxa.corpus.token_arrays import tokenize_articles

    write_json_output(tokenize_articles(args.articles, args.vocab, args.out), args.statistics)
