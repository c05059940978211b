"""Train spaCy's `efficiency` tagger, morphologizer, lemmatizer and parser on a treebank. Does not need forxa.

spaCy cannot split a contraction, and the official scorer would count all of its words as wrong. So spaCy is trained
on words, and `contraction_rules` splits the tokens of its tokenizer before the pipeline runs.
"""

import json
import re
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.tokens import Doc, DocBin, Span

from contraction_rules import count_rules, iterate_tokens, split_token

COMPONENTS = ["tagger", "morphologizer", "trainable_lemmatizer", "parser"]
SENTENCES_PER_DOC = 10  # spaCy's recommendation, so that the parser learns sentence boundaries
RULES_FILENAME = "contractions.json"
BATCH_SIZE = 16  # documents
# spaCy is fastest on batches of short documents. A paragraph is cut after the first sentence-final word in lower case
# that follows 1,000 characters.
CHUNK = re.compile(r"(?s).{1000,}?[^\W\d_A-Z]{4}[.?!]\s+(?=[^\Wa-z])|.+")

MultiwordTokens = dict[int, tuple[str, int]]  # (form, word count) by the index of the first word


def train_pipeline(conllu: str, step_count: int, output_directory: Path) -> None:
    """Keep the last step: a dev set would take training sentences that the other systems have."""
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train
    from spacy.training.converters import conllu_to_docs

    rows = [line.split("\t") for line in conllu.splitlines() if not re.match(r"#|\d+[-.]", line)]
    words_only = "\n".join("\t".join([*row[:9], "_"]) if len(row) > 1 else "" for row in rows)
    docs = list(conllu_to_docs(words_only, n_sents=SENTENCES_PER_DOC, no_print=True))
    with TemporaryDirectory() as name:
        directory = Path(name)
        DocBin(docs=docs).to_disk(directory / "train.spacy")
        DocBin(docs=docs[:2]).to_disk(directory / "log.spacy")
        init_config(lang="xx", pipeline=COMPONENTS, optimize="efficiency").to_disk(directory / "config.cfg")
        overrides = {
            "paths.train": str(directory / "train.spacy"),
            "paths.dev": str(directory / "log.spacy"),
            "training.max_steps": step_count,
            "training.patience": 0,
        }
        train(directory / "config.cfg", directory, overrides=overrides)
        spacy.load(directory / "model-last").to_disk(output_directory)
    (output_directory / RULES_FILENAME).write_text(json.dumps(count_rules(iterate_tokens(conllu))))


def iterate_sentences(doc: Doc, multiword_tokens: MultiwordTokens) -> Iterator[Span]:
    """The parser can end a sentence inside a multiword token, which CoNLL-U forbids. That boundary is dropped."""
    inner_indices = {start + index for start, (_, count) in multiword_tokens.items() for index in range(1, count)}
    starts = [sentence.start for sentence in doc.sents if sentence.start not in inner_indices]
    return (doc[start:end] for start, end in pairwise([*starts, len(doc)]))


def format_conllu(doc: Doc, multiword_tokens: MultiwordTokens) -> str:
    lines = []
    for sentence in iterate_sentences(doc, multiword_tokens):
        offset, root_arc = 1 - sentence.start, "0\troot"
        for word in sentence:
            word_id, head_id = word.i + offset, word.head.i + offset
            if word.i in multiword_tokens:
                form, word_count = multiword_tokens[word.i]
                lines.append(f"{word_id}-{word_id + word_count - 1}\t{form}" + "\t_" * 8)
            arc = f"{head_id}\t{word.dep_}"
            if head_id == word_id:  # any further root depends on this one
                arc, root_arc = root_arc, f"{word_id}\tdep"
            tags = f"{word.pos_ or '_'}\t{word.tag_ or '_'}\t{str(word.morph) or '_'}"
            lines.append(f"{word_id}\t{word.text}\t{word.lemma_ or '_'}\t{tags}\t{arc}\t_\t_")
        lines.append("")
    return "".join(line + "\n" for line in lines)


def load_annotator(directory: Path) -> Callable[[Iterable[str]], Iterator[str]]:
    """Return a function from paragraphs to CoNLL-U."""
    nlp = spacy.load(directory)
    split_form = cache(partial(split_token, rules=json.loads((directory / RULES_FILENAME).read_text())))

    def tokenize_text(text: str) -> tuple[Doc, MultiwordTokens]:
        words: list[str] = []
        sentence_starts: list[bool | int | None] = []
        multiword_tokens = {}
        for token in nlp.tokenizer(" ".join(text.split())):
            parts = split_form(token.text)
            if len(parts) > 1:
                multiword_tokens[len(words)] = (token.text, len(parts))
            words += parts
            sentence_starts += [None] + [False] * (len(parts) - 1)
        return Doc(nlp.vocab, words, sent_starts=sentence_starts), multiword_tokens

    def annotate_paragraphs(paragraphs: Iterable[str]) -> Iterator[str]:
        inputs = (tokenize_text(chunk) for paragraph in paragraphs for chunk in CHUNK.findall(paragraph))
        return (format_conllu(*output) for output in nlp.pipe(inputs, as_tuples=True, batch_size=BATCH_SIZE))

    return annotate_paragraphs


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="CoNLL-U")
    parser.add_argument("out", type=Path, help="an existing directory")
    parser.add_argument("--steps", type=int, required=True)
    args = parser.parse_args()
    train_pipeline(args.train.read_text(encoding="utf-8"), args.steps, args.out)


if __name__ == "__main__":
    main()
