"""Segments a stream of passages in batches of bounded size."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from forxa.formats.raw_sentence import RawSentence
from forxa.formats.raw_text import MAX_PASSAGE_LENGTH, Passage
from forxa.formats.tokens import TokenSpan

# A passage that ends within a paragraph passes on the sentences that lack this much context, in characters.
RIGHT_CONTEXT_LENGTH = 1000
MAX_CARRIED_LENGTH = 20_000  # characters; a longer sentence ends with its passage
SegmentFunction = Callable[[Sequence[str]], list[list[list[TokenSpan]]]]  # as `Segmenter.segment`


def split_tokenized_text(paragraphs: Sequence[str]) -> list[list[list[TokenSpan]]]:
    """Return each line as a sentence of whitespace-separated tokens."""
    token_pattern = re.compile(r"\S+")
    return [
        [
            [TokenSpan(*token.span()) for token in token_pattern.finditer(paragraph, *line.span())]
            for line in re.finditer(r"\S[^\r\n]*", paragraph)
        ]
        for paragraph in paragraphs
    ]


def segment_batch(passages: Sequence[Passage], segment: SegmentFunction) -> Iterator[RawSentence]:
    for passage, sentences in zip(passages, segment([passage.text.rstrip() for passage in passages]), strict=True):
        boundaries = [0, *(tokens[0].start for tokens in sentences[1:]), len(passage.text)]
        for index, tokens in enumerate(sentences):
            yield RawSentence(passage, tokens, boundaries[index], boundaries[index + 1])


def is_unfinished(sentence: RawSentence) -> bool:
    length = len(sentence.passage.text)
    is_near_end = sentence.end > length - RIGHT_CONTEXT_LENGTH and sentence.start > length - MAX_CARRIED_LENGTH
    return is_near_end and not sentence.passage.is_paragraph_end


def segment_passages(passages: Iterable[Passage], segment: SegmentFunction) -> Iterator[RawSentence]:
    """Yield the sentences in order. Those near a cut within a paragraph are segmented again with the text after it."""
    batch, batch_length, carried_text = [], 0, ""
    for passage in passages:
        if carried_text:
            passage = passage._replace(text=carried_text + passage.text, offset=passage.offset - len(carried_text))
        batch.append(passage)
        batch_length, carried_text = batch_length + len(passage.text), ""
        if batch_length >= MAX_PASSAGE_LENGTH or not passage.is_paragraph_end:
            for sentence in segment_batch(batch, segment):
                if is_unfinished(sentence):
                    carried_text = passage.text[sentence.start :]
                    break
                yield sentence
            batch, batch_length = [], 0
    if batch:
        yield from segment_batch(batch, segment)
