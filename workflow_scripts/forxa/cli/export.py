"""The command export."""

from argparse import ArgumentParser

from forxa.cli.path_types import MODEL_SOURCE, OUTPUT_DIRECTORY
from forxa.cli.tagging import TAGGER_HELP
from forxa.files import write_directory_atomically
from forxa.sources.hub_models import resolve_model_directory


def run_export(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("tagger", type=MODEL_SOURCE, help=TAGGER_HELP)
    parser.add_argument("--format", choices=["onnx"], default="onnx", help="(%(default)s)")
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory")
    args = parser.parse_args(argv)
    from forxa.inference.onnx.graphs import export_tagger
    from forxa.storage.model_card import copy_model_card

    source_directory = resolve_model_directory(args.tagger)
    with write_directory_atomically(args.out) as directory:
        export_tagger(source_directory, directory)
        copy_model_card(source_directory, directory)
