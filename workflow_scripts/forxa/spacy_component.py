"""The spaCy component "forxa". spaCy imports this module through an entry point, whichever pipeline it loads."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Token
from spacy.util import filter_spans, minibatch
from spacy.vocab import Vocab

import forxa
from forxa.errors import ForxaError
from forxa.files import write_directory_atomically
from forxa.sources.hub_models import list_model_files, resolve_model_directory

if TYPE_CHECKING:
    from forxa.api import LoadedTagger
    from forxa.formats.document import Document, Entity, Sentence, Word

WORDS_EXTENSION = "forxa_words"
WORD_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel")
TOKEN_ANNOTATIONS = ("TAG", "POS", "MORPH", "LEMMA", "DEP", "ENT_IOB")

Token.set_extension(WORDS_EXTENSION, default=None, force=True)


@dataclass(slots=True)
class TokenRow:
    """A token of a Doc: a word, the words of a contraction that does not spell them, or extra whitespace."""

    start_char: int
    end_char: int
    words: Sequence["Word"] = ()
    main_word: "Word | None" = None  # the one nearest the root, which gives the token its tags and its head
    head_row: "TokenRow | None" = None
    is_sentence_start: bool = False
    index: int = 0


class ForxaComponent:
    """Models load on first use, since `spacy.load` creates a component before it passes the saved directory."""

    def __init__(self, vocab: Vocab, sources: dict[str, str | Path], options: dict[str, Any]) -> None:
        self.vocab, self.sources, self.options = vocab, sources, options

    @cached_property
    def directories(self) -> dict[str, Path]:
        return {role: resolve_model_directory(source).resolve() for role, source in self.sources.items()}

    @cached_property
    def taggers(self) -> "list[LoadedTagger]":
        """The model, then the entity model if there is one. They share a segmenter."""
        model_directory, segmenter_directory = self.directories["model"], self.directories.get("segmenter")
        taggers = [forxa.load(model_directory, segmenter=segmenter_directory, **self.options)]
        if entity_directory := self.directories.get("entity_model"):
            taggers.append(
                forxa.load(entity_directory, segmenter=segmenter_directory or model_directory, **self.options)
            )
        return taggers

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            texts = list(map(get_unannotated_text, batch))
            streams = (tagger.stream_documents(texts) for tagger in self.taggers)
            for original, *documents in zip(batch, *streams, strict=True):
                doc = build_doc(self.vocab, documents[0])
                if any(sentence.words[0].ner for sentence in documents[-1].sentences):
                    set_entities(doc, documents[-1].entities)
                elif len(documents) > 1 and documents[-1].sentences:
                    raise ForxaError(f"entity_model {self.sources['entity_model']} does not label entities")
                doc.user_data.update(original.user_data)
                doc.cats, doc._context = original.cats, original._context  # nlp.pipe(as_tuples=True) sets the latter
                yield doc

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Copy the models, so that the saved pipeline needs neither their directories nor the Hub."""
        for role, source_directory in self.directories.items():
            if (output_directory := Path(path, role).resolve()) != source_directory:
                shutil.rmtree(output_directory, ignore_errors=True)
                with write_directory_atomically(output_directory) as directory:
                    for file in list_model_files(source_directory):
                        shutil.copyfile(file, directory / file.name)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.sources = {role: Path(path, role).resolve() for role in self.sources}
        for name in ("directories", "taggers"):
            vars(self).pop(name, None)
        return self


@Language.factory(
    "forxa",
    default_config={"entity_model": None, "segmenter": None, "options": {}},
    assigns=[
        "token.tag",
        "token.pos",
        "token.morph",
        "token.lemma",
        "token.dep",
        "token.head",
        "doc.sents",
        "doc.ents",
    ],
    retokenizes=True,
)
def create_component(
    nlp: Language, name: str, model: str, entity_model: str | None, segmenter: str | None, options: dict[str, Any]
) -> ForxaComponent:
    """`model`, `entity_model` and `segmenter` are directories or Hub names. `options` go to `forxa.load`."""
    sources = {"model": model, "entity_model": entity_model, "segmenter": segmenter}
    return ForxaComponent(nlp.vocab, {role: source for role, source in sources.items() if source is not None}, options)


def get_unannotated_text(doc: Doc) -> str:
    if doc.spans or (len(doc) and any(map(doc.has_annotation, TOKEN_ANNOTATIONS))):
        raise ForxaError("the component forxa replaces the tokens, and would lose their annotation; add it first")
    return doc.text


def compute_depth(word: "Word", sentence: "Sentence") -> int:
    depth = 0
    while word.head:
        word, depth = sentence.words[word.head - 1], depth + 1
    return depth


def build_sentence_rows(sentence: "Sentence") -> list[TokenRow]:
    """Words with one span share a row. Attaching it as its word nearest the root creates no cycle."""
    rows: list[TokenRow] = []
    rows_by_id: dict[int, TokenRow] = {}
    for (start_char, end_char), group in groupby(sentence.words, lambda word: (word.start_char, word.end_char)):
        words = list(group)
        main_word = min(words, key=lambda word: compute_depth(word, sentence)) if len(words) > 1 else words[0]
        rows.append(TokenRow(start_char, end_char, words, main_word))
        rows_by_id |= dict.fromkeys((word.id for word in words), rows[-1])
    for row in rows:
        assert row.main_word
        row.head_row = rows_by_id.get(row.main_word.head or 0)
    rows[0].is_sentence_start = True
    return rows


def insert_whitespace_rows(text: str, word_rows: list[TokenRow]) -> list[TokenRow]:
    """As in spaCy, a token owns one following space, and any other gap is a token that depends on its neighbour."""
    rows: list[TokenRow] = []
    for next_row in [*word_rows, None]:
        start_char, end_char = rows[-1].end_char if rows else 0, next_row.start_char if next_row else len(text)
        if rows and text.startswith(" ", start_char, end_char):
            start_char += 1
        if start_char < end_char:
            rows.append(TokenRow(start_char, end_char, head_row=rows[-1] if rows else next_row))
        if next_row:
            rows.append(next_row)
    if rows and not rows[0].words:  # leading whitespace belongs to the first sentence
        for row in word_rows[:1]:
            row.is_sentence_start = False
        rows[0].is_sentence_start = True
    for index, row in enumerate(rows):
        row.index = index
    return rows


def get_token_annotation(row: TokenRow, text: str) -> dict[str, Any]:
    """Return the token's value for each list argument of Doc. An empty string means no annotation."""
    head_index = (row.head_row or row).index
    if not (word := row.main_word):
        relation = "dep" if row.head_row else "ROOT"
        return {"lemmas": text, "pos": "SPACE", "tags": "_SP", "morphs": "", "heads": head_index, "deps": relation}
    return {
        "lemmas": " ".join(part.lemma for part in row.words if part.lemma and (part.lemma != "_" or text == "_")),
        "pos": word.upos if word.upos in UNIVERSAL_TAGS else "",
        "tags": next((tag for tag in (word.xpos, word.upos) if tag and tag != "_"), ""),
        "morphs": word.feats or "",
        "heads": head_index,
        "deps": word.deprel if row.head_row else "ROOT",
    }


def build_doc(vocab: Vocab, document: "Document") -> Doc:
    """Return a Doc whose text is `document.text`."""
    text = document.text
    rows = insert_whitespace_rows(text, list(chain.from_iterable(map(build_sentence_rows, document.sentences))))
    if not rows:
        return Doc(vocab)
    texts = [text[row.start_char : row.end_char] for row in rows]
    next_starts = [*(row.start_char for row in rows[1:]), len(text)]
    spaces = [row.end_char < next_start for row, next_start in zip(rows, next_starts, strict=True)]
    annotations = list(map(get_token_annotation, rows, texts))
    columns: dict[str, Any] = {name: [annotation[name] for annotation in annotations] for name in annotations[0]}
    if not any(sentence.words[0].head is not None for sentence in document.sentences):
        del columns["heads"], columns["deps"]
        columns["sent_starts"] = [row.is_sentence_start for row in rows]
    doc = Doc(vocab, texts, spaces, **columns)
    for row in rows:
        if len(row.words) > 1:
            words = [{name: getattr(word, name) for name in WORD_FIELDS} for word in row.words]
            doc[row.index]._.set(WORDS_EXTENSION, words)
    return doc


def set_entities(doc: Doc, entities: Iterable["Entity"]) -> None:
    """Two entities can share a contraction, which is one token; the longer one is kept."""
    spans = [
        doc.char_span(entity.start_char, entity.end_char, entity.type, alignment_mode="expand") for entity in entities
    ]
    doc.set_ents(filter_spans(span for span in spans if span))
