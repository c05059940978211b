"""Train UDPipe 1's tokenizer on a treebank, and segment the running text of its test set with it.

Needs ufal.udpipe. Score the output with `forxa score`.
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from forxa.formats.registry import SENTENCES
from forxa.formats.tokens import build_running_text
from udpipe_pipeline import load_annotator, train_model


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for split in ("train", "dev", "test"):
        parser.add_argument(split, type=Path, help="CoNLL-U")
    parser.add_argument("--options", default="", help="UDPipe's tokenizer options, such as epochs=10 (its defaults)")
    parser.add_argument("--out", type=Path, required=True, help="output CoNLL-U")
    args = parser.parse_args()
    train, dev = ("".join(SENTENCES.serialize(SENTENCES.read(path, None))) for path in (args.train, args.dev))
    with TemporaryDirectory() as directory:
        train_model(train, dev, args.options, "none", Path(directory))
        annotate_paragraphs = load_annotator(Path(directory), "none")
    text = build_running_text(SENTENCES.read(args.test, None))
    args.out.write_text("".join(annotate_paragraphs([text])), encoding="utf-8")


if __name__ == "__main__":
    main()
