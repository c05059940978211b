"""Commands that download, unpack, convert and generate input data."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from forxa.cli.assignments import add_column_argument, parse_assignment
from forxa.cli.output import write_json_output, write_output
from forxa.cli.path_types import (
    BINARY_OUTPUT,
    DATASET_FILE,
    REGULAR_INPUT_FILE,
    TEXT_OUTPUT,
    DeclaredPaths,
    PathType,
    Role,
)
from forxa.formats.registry import DATASET_FORMATS, detect_format
from forxa.sources.urls import get_mirror_path


def list_download_paths(path: Path, args: Namespace) -> DeclaredPaths:
    return [(Role.OUTPUT_DIRECTORY if args.url.endswith("/") else Role.BINARY_OUTPUT, path)]


def list_mirror_paths(mirror: str, args: Namespace) -> DeclaredPaths:
    if not mirror:
        return []
    copy = Path(mirror).expanduser() / get_mirror_path(args.url)
    return [(Role.OPTIONAL_INPUT, path) for path in (copy, *copy.glob("*"))]


def list_generated_paths(directory: Path, _: Namespace) -> DeclaredPaths:
    from forxa.demo.datasets import FILES, PAIR_COUNTS, QUESTION_COUNTS

    names = [*FILES, *map("pairs-{}.tsv".format, PAIR_COUNTS), *map("questions-{}.json".format, QUESTION_COUNTS)]
    return [(Role.TEXT_OUTPUT, directory / name) for name in names]


def run_download(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("url", help="of a file; or, ending in a slash, of a directory with a SHA256SUMS file")
    parser.add_argument("--out", type=PathType(list_download_paths), required=True)
    parser.add_argument("--record", type=TEXT_OUTPUT, help="JSON file for the date and checksum (standard output)")
    parser.add_argument("--sha256", help="expected checksum of the file")
    parser.add_argument(
        "--mirror", type=PathType(list_mirror_paths, str), help="look for https://HOST/PATH at MIRROR/HOST/PATH first"
    )
    parser.add_argument("--contact", help="your e-mail address, for the User-Agent")
    parser.add_argument("--if-published", action="store_true", help="write an empty file if the URL is not found")
    args = parser.parse_args(argv)
    from forxa.sources.download import download_file, download_if_published, download_parts
    from forxa.sources.treebank_parts import TRAINING_SET_SUFFIX, download_training_set

    download: Callable[..., dict[str, Any]]
    if args.url.endswith("/"):
        download = download_parts
    elif args.if_published:
        download = download_if_published
    elif args.url.endswith(TRAINING_SET_SUFFIX):
        download = download_training_set
    else:
        download = download_file
    mirror = Path(args.mirror).expanduser() if args.mirror else None
    write_json_output(download(args.url, args.out, args.sha256, mirror, args.contact), args.record)


def run_unpack(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("archive", type=REGULAR_INPUT_FILE)
    parser.add_argument("member")
    parser.add_argument("--out", type=BINARY_OUTPUT, required=True)
    args = parser.parse_args(argv)
    from forxa.sources.archives import extract_member

    extract_member(args.archive, args.member, args.out)


def run_prepare(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("files", type=DATASET_FILE, nargs="+")
    parser.add_argument("--format", choices=DATASET_FORMATS, help="(detected, except for records with no header)")
    parser.add_argument("--encoding", default="utf-8", help="of the input files; the output is UTF-8")
    records = parser.add_argument_group("for records; each may be repeated")
    records.add_argument(
        "--keep",
        type=parse_assignment,
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="keep only matching rows",
    )
    records.add_argument("--drop", action="append", default=[], metavar="TEXT", help="drop rows with this text")
    records.add_argument(
        "--rename", type=parse_assignment, action="append", default=[], metavar="OLD=NEW", help="rename a label"
    )
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    from forxa.formats.preprocessing import RecordFilter, prepare_dataset

    record_filter = RecordFilter(dict(args.keep), args.drop, dict(args.rename))
    dataset_format = DATASET_FORMATS.get(args.format)
    write_output(prepare_dataset(args.files, dataset_format, args.encoding, record_filter, args.columns), args.out)


def run_hold_out(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", type=DATASET_FILE)
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--share", type=float, help="dev is this fraction of the sentences")
    size.add_argument("--lines", type=int, help="dev is the sentences that start in the last LINES lines")
    parser.add_argument("--unless", type=DATASET_FILE, help="existing dev set, used unchanged if the file is not empty")
    parser.add_argument("--train", type=TEXT_OUTPUT, required=True)
    parser.add_argument("--dev", type=TEXT_OUTPUT, required=True)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    from forxa.formats.dev_split import split_dev_set

    dataset_format = detect_format(args.file, columns=args.columns)
    items = dataset_format.read(args.file, args.columns)
    if args.unless and args.unless.stat().st_size:
        train_items, dev_items = items, dataset_format.read(args.unless, args.columns)
    else:
        train_items, dev_items = split_dev_set(items, args.share, args.lines)
    write_output(dataset_format.serialize(train_items), args.train)
    write_output(dataset_format.serialize(dev_items), args.dev)


def run_generate(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--out", type=PathType(list_generated_paths), required=True, help="output directory")
    args = parser.parse_args(argv)
    from forxa.demo.datasets import generate_datasets

    generate_datasets(args.out)
