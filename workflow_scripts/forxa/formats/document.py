"""An annotated text. `start_char` and `end_char` index the text as it was given, whatever its normalization form."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice, pairwise
from typing import Any, Self

from forxa.formats import sentence as rows
from forxa.formats.entities import extract_spans
from forxa.formats.raw_sentence import RawSentence
from forxa.formats.tokens import TokenSpan

Confidences = dict[str, list[float]]  # by column, one probability per word


@dataclass(slots=True)
class Word:
    """A field that the tagger does not predict is None. `id` and `head` count from 1, and the head 0 is the root."""

    id: int
    form: str
    start_char: int
    end_char: int
    confidences: dict[str, float] = field(repr=False)  # the probability of each predicted field's value
    lemma: str | None = None
    upos: str | None = None
    xpos: str | None = None
    feats: str | None = None
    head: int | None = None
    deprel: str | None = None
    ner: str | None = None


@dataclass(slots=True)
class Token:
    text: str
    start_char: int
    end_char: int
    words: list[Word] = field(repr=False)  # several for a multiword token


@dataclass(slots=True)
class Entity:
    text: str
    type: str
    start_char: int
    end_char: int
    confidence: float  # the lowest probability among its words' labels
    words: list[Word] = field(repr=False)


@dataclass(slots=True)
class Sentence:
    text: str
    start_char: int
    end_char: int
    tokens: list[Token] = field(repr=False)
    words: list[Word] = field(repr=False)
    entities: list[Entity] = field(repr=False)
    _rows: rows.Sentence = field(repr=False)

    @classmethod
    def from_prediction(cls, raw: RawSentence, predicted: rows.Sentence, confidences: Confidences) -> Self:
        text, offset = raw.passage.text, raw.passage.offset
        spans = [span for token in raw.tokens for span in locate_words(text, token)]
        word_confidences = (dict(zip(confidences, row, strict=True)) for row in zip(*confidences.values(), strict=True))
        word_values = zip(spans, word_confidences, iterate_word_fields(predicted, confidences), strict=True)
        words = [
            Word(word_id, start_char=offset + start, end_char=offset + end, confidences=probabilities, **fields)
            for word_id, ((start, end), probabilities, fields) in enumerate(word_values, 1)
        ]
        remaining_words = iter(words)
        tokens = [
            Token(text[start:end], offset + start, offset + end, list(islice(remaining_words, len(forms) or 1)))
            for start, end, forms in raw.tokens
        ]
        entities = []
        for entity_type, first, last in extract_spans(predicted.get_column("ner")) if "ner" in confidences else ():
            start, end, confidence = spans[first][0], spans[last][1], min(confidences["ner"][first : last + 1])
            entity_words = words[first : last + 1]
            entities.append(
                Entity(text[start:end], entity_type, offset + start, offset + end, confidence, entity_words)
            )
        return cls(raw.get_text(), tokens[0].start_char, tokens[-1].end_char, tokens, words, entities, predicted)

    def to_conllu(self) -> str:
        """Return the predictions as `forxa tag` writes them. Later changes to the words have no effect on it."""
        return self._rows.serialize()


@dataclass(slots=True)
class Document:
    text: str
    sentences: list[Sentence] = field(repr=False)

    @property
    def tokens(self) -> list[Token]:
        return list(chain.from_iterable(sentence.tokens for sentence in self.sentences))

    @property
    def words(self) -> list[Word]:
        return list(chain.from_iterable(sentence.words for sentence in self.sentences))

    @property
    def entities(self) -> list[Entity]:
        return list(chain.from_iterable(sentence.entities for sentence in self.sentences))

    def to_conllu(self) -> str:
        return "".join(sentence.to_conllu() for sentence in self.sentences)


def locate_words(text: str, token: TokenSpan) -> Sequence[tuple[int, int]]:
    """The words of a multiword token divide its span if they spell it, and otherwise each has the whole span."""
    if token.words and "".join(token.words) == text[token.start : token.end]:
        return list(pairwise(accumulate(map(len, token.words), initial=token.start)))
    return [(token.start, token.end)] * (len(token.words) or 1)


def iterate_word_fields(sentence: rows.Sentence, columns: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield each word's values in `columns`, and its form without normalization."""
    fields: dict[str, list[Any]] = {name: sentence.get_column(name) for name in columns}
    fields["form"] = sentence.get_cells(1)
    if "head" in fields:
        fields["head"] = list(map(int, fields["head"]))
    return (dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True))
