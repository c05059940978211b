"""The command that imports text sources, and the --text argument of the commands that read them directly."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from dataclasses import asdict

from forxa.cli.path_types import TEXT_OUTPUT, DeclaredPaths, PathType, Role
from forxa.files import write_json
from forxa.sources.text_files import is_hub_source, list_local_files


def list_source_paths(source: str, _: Namespace) -> DeclaredPaths:
    return [] if is_hub_source(source) else [(Role.INPUT_FILE, path) for path in list_local_files(source)]


def add_text_argument(container: _ActionsContainer, is_required: bool) -> None:
    container.add_argument(
        "--text",
        type=PathType(list_source_paths, str),
        nargs="+",
        action="extend",
        required=is_required,
        help="articles, or any source of forxa import-text",
    )


def run_import_text(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "source",
        type=PathType(list_source_paths, str),
        nargs="+",
        help="text, JSON lines or Parquet: a file, a directory, a glob, a tar or zip archive, or hf://datasets/...",
    )
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True, help='one {"text"} per line')
    parser.add_argument("--field", default="text", help="JSON key or Parquet column of the text (%(default)s)")
    parser.add_argument("--max-words", type=int, default=0, help="stop at this word count; 0 reads everything")
    parser.add_argument("--statistics", type=TEXT_OUTPUT, help="JSON file for the counts of files, articles and words")
    args = parser.parse_args(argv)
    if args.max_words < 0:
        parser.error(f"--max-words must not be negative, got {args.max_words}")
    from forxa.corpus.text_import import import_text

    statistics = import_text(args.source, args.out, args.field, args.max_words)
    if args.statistics:
        write_json(args.statistics, asdict(statistics))
