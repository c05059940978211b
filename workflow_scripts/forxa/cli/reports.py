"""Commands that write tables, figures and the HTML report."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from forxa.cli.path_checks import CommandParser
from forxa.cli.path_types import (
    INPUT_FILE,
    JSON_PLAN,
    MODEL_DIRECTORY,
    TEXT_OUTPUT,
    DeclaredPaths,
    PathType,
    Role,
    list_plan_paths,
)
from forxa.errors import ForxaError
from forxa.files import is_stream

FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".ps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def list_sibling_paths(path: Path, suffixes: list[str]) -> list[Path]:
    if is_stream(path) or path.is_dir():
        raise ForxaError(f"--out {path}: expected a file name, since {' and '.join(suffixes)} are written beside it")
    return [path.with_suffix(suffix) for suffix in suffixes]


def list_table_paths(path: Path, _: Namespace) -> DeclaredPaths:
    return [(Role.TEXT_OUTPUT, output) for output in (path, *list_sibling_paths(path, [".md", ".tex"]))]


def list_score_table_paths(path: Path, args: Namespace) -> DeclaredPaths:
    return [*list_table_paths(path, args), (Role.TEXT_OUTPUT, path.with_suffix(".tests.tex"))]


def list_figure_paths(path: Path, _: Namespace) -> DeclaredPaths:
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise ForxaError(f"--out {path}: expected one of the suffixes {', '.join(FIGURE_SUFFIXES)}")
    return [
        (Role.BINARY_OUTPUT, output) for output in dict.fromkeys([path, *list_sibling_paths(path, [".pdf", ".tsv"])])
    ]


def run_table(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--plan", type=JSON_PLAN, required=True, help="JSON from the workflow: input files by cell")
    parser.add_argument(
        "--out",
        type=PathType(list_score_table_paths),
        required=True,
        help=".tsv file; .md, .tex and .tests.tex are written beside it",
    )
    args = parser.parse_args(argv)
    from forxa.report.tables import write_score_table

    write_score_table(args.plan, args.out)


def run_tokenization_table(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("--sentence", required=True)
    parser.add_argument("--models", nargs="+", required=True, help="row names")
    parser.add_argument("--tokenizers", type=MODEL_DIRECTORY, nargs="+", required=True, help="one directory per model")
    parser.add_argument("--title", default="Tokenisation")
    parser.add_argument("--data", default="", help="description of the vocabularies' training data")
    parser.add_argument(
        "--out", type=PathType(list_table_paths), required=True, help=".tsv file; .md and .tex are written beside it"
    )
    args = parser.parse_args(argv)
    if len(args.models) != len(args.tokenizers):
        parser.error(f"--tokenizers needs one directory per model, got {len(args.tokenizers)} for {len(args.models)}")
    from forxa.report.tokenization import write_tokenization_table

    directories = dict(zip(args.models, args.tokenizers, strict=True))
    write_tokenization_table(args.sentence, directories, args.title, args.data, args.out)


def run_versus_paper(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("table", type=INPUT_FILE, help="from forxa table")
    parser.add_argument("--paper", type=json.loads, required=True, help='JSON: {"MODEL": {"COLUMN": number}}')
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True)
    args = parser.parse_args(argv)
    from forxa.report.tables import write_paper_comparison

    write_paper_comparison(args.table, args.paper, args.out)


def run_figure(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "encoders", type=MODEL_DIRECTORY, nargs="+", help="directories from forxa pretrain, one panel each"
    )
    parser.add_argument("--data", default="", help="description of the pre-training data")
    parser.add_argument(
        "--out", type=PathType(list_figure_paths), required=True, help=".png file; .pdf and .tsv are written beside it"
    )
    args = parser.parse_args(argv)
    from forxa.report.figures import write_perplexity_figure

    write_perplexity_figure(args.encoders, args.data, args.out)


def run_report(parser: CommandParser, argv: list[str]) -> None:
    parser.add_argument("--plan", type=INPUT_FILE, required=True, help="JSON from the workflow: the study's files")
    parser.add_argument("--out", type=TEXT_OUTPUT, required=True, help=".html file")
    args = parser.parse_args(argv)
    from forxa.files import read_json
    from forxa.report.html_report import write_html_report

    plan = read_json(args.plan)
    markdown_tables = [str(Path(path).with_suffix(".md")) for path in plan["tables"]]
    parser.declare_inputs("--plan", list_plan_paths([plan, markdown_tables], args))
    write_html_report(plan, args.out)
