"""The forxa command. It imports only the selected command's module, and torch only after argument validation."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module

from forxa import __version__
from forxa.errors import ForxaError
from forxa.runtime.cpu import limit_openmp_spin_count

# command: (module in forxa.cli, description)
COMMANDS = {
    "init": ("study", "write a study configuration for a language"),
    "plan": ("study", "estimate a study's jobs, run time and disk usage, and validate its input"),
    "run": ("study", "run the workflow in the current directory; takes Snakemake's arguments"),
    "download": ("sources", "download a URL and verify its checksum"),
    "unpack": ("sources", "extract one file from a tar or zip archive"),
    "prepare": ("sources", "concatenate, convert and filter labelled files"),
    "hold-out": ("sources", "split a dev set off the end of a labelled file"),
    "generate": ("sources", "write a dump and labelled data sets in a synthetic language"),
    "extract": ("corpus", "convert a Wikipedia dump to one JSON article per line"),
    "import-text": ("text_sources", "convert text, JSON lines, Parquet, archives or Hub data sets to articles"),
    "filter": ("filtering", "remove other languages, near-duplicates and boilerplate from articles"),
    "filter-scan": ("filtering", "identify languages and compute hashes for one shard of forxa filter"),
    "split": ("corpus", "split articles into train and dev"),
    "vocab": ("corpus", "train a vocabulary"),
    "tokenize": ("corpus", "convert articles to a token array"),
    "join": ("corpus", "concatenate the token arrays of shards"),
    "pretrain": ("models", "pre-train a BERT"),
    "import-encoder": ("models", "convert a Hugging Face encoder to a fast-loading model directory"),
    "trim": ("trimming", "copy an encoder or a tagger with only the subwords that a text uses"),
    "finetune": ("models", "train a tagger, a parser, a classifier or a question-answering model"),
    "annotate": ("distillation", "label running text with a tagger, as training data for a student"),
    "distill": ("distillation", "train a small, fast tagger on a teacher's labels"),
    "tag": ("tagging", "segment and label text, label sentences, or answer questions"),
    "export": ("export", "write a tagger as ONNX graphs, which run without torch"),
    "card": ("sharing", "set the language, data, licence or test scores in a model's card"),
    "publish": ("sharing", "upload a model to the Hugging Face Hub, privately by default"),
    "score": ("evaluation", "score predictions, in percent"),
    "compare": ("evaluation", "test whether two systems differ"),
    "errors": ("evaluation", "analyse a system's errors"),
    "overlap": ("evaluation", "count test sentences that occur in a training set or a corpus"),
    "trees": ("evaluation", "encode and decode a treebank, to find an encoding's ceiling"),
    "table": ("reports", "aggregate scores into a table"),
    "tokenization-table": ("reports", "show how each vocabulary splits a sentence"),
    "versus-paper": ("reports", "compare a table with published scores"),
    "figure": ("reports", "plot dev perplexity over pre-training"),
    "report": ("reports", "write a study's report as one HTML page"),
    "study-cards": ("sharing", "write a study's licences and test scores into its model cards"),
}


def load_handler(command: str) -> Callable[..., None]:
    """Import the module of `command` and return its handler: `run_hold_out` for `hold-out`."""
    module_name, _ = COMMANDS[command]
    return getattr(import_module(f"forxa.cli.{module_name}"), "run_" + command.replace("-", "_"))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="forxa",
        description="From a Wikipedia dump to a BERT, taggers, parsers and tables with significance tests.",
        epilog="commands:\n" + "\n".join(f"  {name:20}{description}" for name, (_, description) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see forxa COMMAND --help")
    args = parser.parse_args(argv)
    limit_openmp_spin_count()
    import logging  # these two after parsing, so that --help does not import them

    from forxa.cli.path_checks import CommandParser

    handler = load_handler(args.command)
    _, description = COMMANDS[args.command]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("forxa").setLevel(logging.INFO)
    command_parser = CommandParser(prog=f"forxa {args.command}", description=description)
    try:
        with command_parser.resources:
            handler(command_parser, args.arguments)
    except BrokenPipeError:  # the reader closed standard output, as `| head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ForxaError, OSError) as error:
        sys.exit(f"forxa {args.command}: {error}")
    except KeyboardInterrupt:
        if argv is None:  # the process exits, and a second Ctrl-C would print a traceback from its exit handlers
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(130)
