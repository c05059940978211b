"""Tagger input: CoNLL-U, columns, or plain text with one sentence of space-separated words per line."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from forxa.errors import ForxaError
from forxa.formats.column_names import ColumnNames
from forxa.formats.columns import ColumnSentence
from forxa.formats.conllu import FIELD_COUNT, ConlluSentence
from forxa.formats.detection import is_plain_text_file
from forxa.formats.prose import find_untokenized_text, is_running_text
from forxa.formats.reader import MAX_SENTENCE_LENGTH, NumberedLines, parse_lines, peek_lines, stream_sentences
from forxa.formats.sentence import EMPTY, Sentence
from forxa.progress import log

InputFormat = Literal["auto", "raw", "text", "columns", "conllu"]
NUMBERED_LINE = re.compile(r"([^\s\d]*\d\S*) *\t([^\t]+)")  # such as "12" or "s12", a tab, and a sentence
UNTOKENIZED_TEXT_REMEDY = (
    "use a tagger that has a segmenter or borrows one (--segmenter DIR), or pass --format text to split at spaces"
)


class TextSentence(ConlluSentence):
    """A sentence whose words all come from one input line."""

    def get_location(self, word_index: int = 0) -> str:
        return f"{self.path}:{self.first_line_number}"


def build_text_sentence(path: Path, line_number: int, words: Sequence[str], sentence_id: str = "") -> TextSentence:
    if len(words) > MAX_SENTENCE_LENGTH:
        raise ForxaError(f"{path}:{line_number}: this sentence has more than {MAX_SENTENCE_LENGTH:,} words")
    comments = [[f"# sent_id = {sentence_id or line_number}"], [f"# text = {' '.join(words)}"]]
    rows = comments + [[str(word_id), word, *[EMPTY] * (FIELD_COUNT - 2)] for word_id, word in enumerate(words, 1)]
    return TextSentence(path, line_number, rows, list(range(len(comments), len(rows))))


def has_numbered_sentences(first_lines: Sequence[str]) -> bool:
    """Test whether every line is a number, a tab and text, which is mostly several words."""
    matches = [NUMBERED_LINE.fullmatch(line.strip()) for line in first_lines if line.strip()]
    return all(matches) and 2 * sum(" " in match[2] for match in matches if match) >= len(matches) > 0


def parse_text_lines(path: Path, numbered_lines: NumberedLines, has_ids: bool) -> Iterator[Sentence]:
    for line_number, line in numbered_lines:
        match = NUMBERED_LINE.fullmatch(line.strip()) if has_ids else None
        sentence_id, text = match.groups() if match else ("", line)
        if words := text.split():
            yield build_text_sentence(path, line_number, words, sentence_id)


def require_tokenized_text(path: Path, first_lines: Sequence[str], remedy: str) -> None:
    if evidence := find_untokenized_text(first_lines):
        line_number, cause = evidence
        raise ForxaError(f"{path}:{line_number}: the text is not tokenized: {cause}; {remedy}")


def require_replaceable_labels(sentence: Sentence, tags: Collection[str]) -> None:
    """Raise if the label column could be text, after a comma or a line number, which tagging would overwrite."""
    if not isinstance(sentence, ColumnSentence) or sentence.layout.header or sentence.layout.has_entity_labels:
        return
    labels = sentence.get_column("label")
    is_suspect = sentence.layout.dialect.is_csv or all(map(str.isdecimal, sentence.get_column("form")))
    if is_suspect and labels and {EMPTY, *tags}.isdisjoint(labels):
        raise sentence.make_error(
            0,
            f"{labels[0]!r} could be part of a sentence, or a label to replace ({sentence.describe_layout()}); "
            "choose --format text or --format columns",
        )


def stream_input(
    path: Path,
    input_format: InputFormat,
    tags: Collection[str],
    columns: ColumnNames | None = None,
    numbered_lines: NumberedLines | None = None,
) -> Iterator[Sentence]:
    """`tags` are the labels that the model can write to a column file; only format detection uses them."""

    def parse_text(numbered_lines: NumberedLines) -> Iterator[Sentence]:
        first_lines, numbered_lines = peek_lines(numbered_lines)
        if input_format == "text" or (input_format == "auto" and not columns):
            has_ids = has_numbered_sentences(first_lines)
            if input_format == "auto" and has_ids:
                require_tokenized_text(path, first_lines, "remove the IDs and " + UNTOKENIZED_TEXT_REMEDY)
            elif input_format == "auto" and is_running_text(path, first_lines, tags):
                require_tokenized_text(path, first_lines, UNTOKENIZED_TEXT_REMEDY)
            if input_format == "text" or has_ids or is_plain_text_file(path, first_lines, tags):
                return parse_text_lines(path, numbered_lines, has_ids)
        is_conllu = None if input_format == "auto" else input_format == "conllu"
        return parse_lines(path, numbered_lines, is_conllu, columns=columns)

    if input_format == "text" and columns:
        raise ForxaError(f"{path}: --column does not apply to --format text")
    sentences = stream_sentences(path, columns, parse_text=parse_text, numbered_lines=numbered_lines)
    first_sentences = list(islice(sentences, 1))
    if first_sentences and not isinstance(first_sentences[0], TextSentence):
        if input_format == "auto" and not columns:
            require_replaceable_labels(first_sentences[0], tags)
        log.info("%s: %s", path, first_sentences[0].describe_layout())
    return chain(first_sentences, sentences)
