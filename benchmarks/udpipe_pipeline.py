"""Train UDPipe 1's tokenizer, tagger and parser on a treebank. Needs ufal.udpipe, and not forxa."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ufal.udpipe import InputFormat, Model, Pipeline, ProcessingError, Sentence, Sentences, Trainer

MODEL_FILENAME = "model.udpipe"


def parse_sentences(conllu: str) -> Sentences:
    reader, sentences = InputFormat.newConlluInputFormat(), Sentences()
    reader.setText(conllu)
    while reader.nextSentence(sentence := Sentence()):
        sentences.push_back(sentence)
    return sentences


def train_model(train: str, dev: str, tokenizer_options: str, other_options: str, output_directory: Path) -> None:
    """`train` and `dev` are CoNLL-U. `other_options` are the tagger's and the parser's; "none" omits both."""
    options, error = (tokenizer_options, other_options, other_options), ProcessingError()
    model_bytes = Trainer.train("morphodita_parsito", parse_sentences(train), parse_sentences(dev), *options, error)
    if error.occurred():
        raise SystemExit(error.message)
    (output_directory / MODEL_FILENAME).write_bytes(model_bytes)


def load_annotator(directory: Path, options: str = "") -> Callable[[Iterable[str]], Iterator[str]]:
    """Return a function from paragraphs to CoNLL-U. `options` are as `other_options` of `train_model`."""
    model = Model.load(str(directory / MODEL_FILENAME))

    def annotate_paragraphs(paragraphs: Iterable[str]) -> Iterator[str]:
        return map(Pipeline(model, "tokenize", options, options, "conllu").process, paragraphs)

    return annotate_paragraphs


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="CoNLL-U")
    parser.add_argument("out", type=Path, help="an existing directory")
    parser.add_argument("--tokenizer-epochs", type=int, required=True)
    args = parser.parse_args()
    train_model(args.train.read_text(encoding="utf-8"), "", f"epochs={args.tokenizer_epochs}", "", args.out)


if __name__ == "__main__":
    main()
