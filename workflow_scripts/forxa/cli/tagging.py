"""The command tag."""

from argparse import ArgumentParser
from pathlib import Path
from typing import get_args

from forxa.cli.assignments import add_column_argument
from forxa.cli.options import add_settings_arguments, parse_runtime_settings
from forxa.cli.output import write_output
from forxa.cli.path_types import MODEL_SOURCE, TEXT_OUTPUT, PathType, Role
from forxa.formats.reader import read_sentences
from forxa.formats.text import InputFormat
from forxa.formats.tokens import has_running_text
from forxa.settings import RuntimeSettings, ToggleMode
from forxa.sources.hub_models import resolve_model_directory
from forxa.storage.model_directory import has_segmenter

TAGGER_HELP = "directory from forxa finetune or distill, or Hub name OWNER/NAME[@REVISION]"
TAG_INPUT = PathType(lambda text, _: [(Role.INPUT_FILE, Path("/dev/stdin" if text == "-" else text))], str)


def is_raw_tagging_possible(tagger_directory: Path, treebank_path: Path) -> bool:
    return has_segmenter(tagger_directory) and has_running_text(read_sentences(treebank_path))


def run_tag(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("tagger", type=MODEL_SOURCE, help=TAGGER_HELP)
    parser.add_argument(
        "input", type=TAG_INPUT, nargs="?", default="-", help="a file in the training format, or text (standard input)"
    )
    parser.add_argument(
        "--format",
        choices=get_args(InputFormat),
        default="auto",
        help="raw is running text, or that of a treebank; text is one tokenized sentence per line (%(default)s)",
    )
    parser.add_argument("--segmenter", type=MODEL_SOURCE, help="another tagger, whose segmenter is used for raw text")
    parser.add_argument(
        "--if-possible",
        action="store_true",
        help="with --format raw and a treebank, write nothing if there is no segmenter or no running text",
    )
    parser.add_argument("--out", type=TEXT_OUTPUT, help="(standard output)")
    parser.add_argument("--blank", action="store_true", help="strip the input's labels, so that none can be scored")
    parser.add_argument(
        "--int8", choices=get_args(ToggleMode), default="auto", help="auto quantizes where faster, unless --blank"
    )
    add_settings_arguments(parser, "machine", RuntimeSettings)
    add_column_argument(parser)
    args = parser.parse_args(argv)
    if args.if_possible and (args.format != "raw" or not Path(args.input).is_file()):
        parser.error("--if-possible requires --format raw and a CoNLL-U file")
    directory = resolve_model_directory(args.tagger)
    segmenter_directory = resolve_model_directory(args.segmenter) if args.segmenter else None
    if args.if_possible and not is_raw_tagging_possible(segmenter_directory or directory, Path(args.input)):
        return write_output([], args.out)
    runtime_settings = parse_runtime_settings(args)
    from forxa.api import LoadedTagger

    int8: ToggleMode = "never" if args.blank and args.int8 == "auto" else args.int8  # --blank output gets scored
    tagger = LoadedTagger(directory, runtime_settings, int8, segmenter_directory)
    write_output(tagger.tag_file(args.input, args.format, args.blank, args.columns), args.out)
