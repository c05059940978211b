"""The command that trims a model's vocabulary."""

from argparse import ArgumentParser

from forxa.cli.path_types import ENCODER_SOURCE, OUTPUT_DIRECTORY
from forxa.cli.text_sources import add_text_argument
from forxa.files import require_empty_directory, write_directory_atomically
from forxa.settings import MAX_TRIMMED_VOCAB_SIZE


def run_trim(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("model", type=ENCODER_SOURCE, help="Hugging Face name, or directory of an encoder or a tagger")
    add_text_argument(parser, is_required=True)
    parser.add_argument(
        "--max-size", type=int, default=MAX_TRIMMED_VOCAB_SIZE, help="maximum vocabulary size (%(default)s)"
    )
    parser.add_argument("--out", type=OUTPUT_DIRECTORY, required=True, help="output directory")
    args = parser.parse_args(argv)
    require_empty_directory(args.out)
    from forxa.corpus.text_import import SourceReader
    from forxa.models.loading import open_model_directory
    from forxa.models.trimming import trim_model
    from forxa.storage.model_card import copy_model_card

    with open_model_directory(args.model) as source_directory, write_directory_atomically(args.out) as directory:
        trim_model(source_directory, SourceReader("text").read_sources(args.text), args.max_size, directory)
        copy_model_card(source_directory, directory)
