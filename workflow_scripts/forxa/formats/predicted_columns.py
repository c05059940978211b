"""The CoNLL-U comment that tells a tagger's predictions from the annotation that it copied from its input."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from forxa.formats.conllu import ConlluSentence, is_comment_row
from forxa.formats.sentence import Sentence, has_annotation

SCORED_COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel", "ner")
COMMENT_PREFIX = "# predicted_columns = "
COMMENT_PATTERN = re.compile(r"#\s*predicted_columns\s*=(.*)")


def find_predicted_columns(sentences: Iterable[Sentence]) -> set[str] | None:
    """Return the columns that the comments in `sentences` name, or None if there is no such comment."""
    comments = (row[0] for sentence in sentences for row in takewhile(is_comment_row, sentence.rows))
    matches = list(filter(None, map(COMMENT_PATTERN.match, comments)))
    return {name for match in matches for name in match[1].lower().split()} if matches else None


def replace_predicted_columns(sentence: ConlluSentence, columns: Collection[str]) -> Sentence:
    """Return `sentence` with a comment that names `columns`, or with no such comment if `columns` is empty."""
    comments = list(takewhile(is_comment_row, sentence.rows))
    new_comments = [row for row in comments if not COMMENT_PATTERN.match(row[0])]
    if columns:
        new_comments.append([COMMENT_PREFIX + " ".join(name.upper() for name in SCORED_COLUMNS if name in columns)])
    offset = len(new_comments) - len(comments)
    return replace(
        sentence,
        first_line_number=sentence.first_line_number - offset,
        rows=new_comments + sentence.rows[len(comments) :],
        word_row_indices=[index + offset for index in sentence.word_row_indices],
    )


def strip_predictions(sentence: Sentence) -> Sentence:
    """Blank the annotation of `sentence`, and remove any comment that describes it."""
    sentence = sentence.strip_annotations()
    return replace_predicted_columns(sentence, ()) if isinstance(sentence, ConlluSentence) else sentence


def record_predicted_columns(sentences: Iterable[Sentence], columns: Collection[str]) -> Iterator[Sentence]:
    """Add `columns` to an earlier tagger's comment, or write one in the first sentence that has other annotation."""
    copied_columns = [name for name in SCORED_COLUMNS if name not in columns]
    is_recorded = False
    for sentence in sentences:
        if isinstance(sentence, ConlluSentence):
            earlier_columns = find_predicted_columns([sentence])
            if earlier_columns is not None or (
                not is_recorded and any(has_annotation([sentence], name) for name in copied_columns)
            ):
                sentence, is_recorded = replace_predicted_columns(sentence, {*columns, *(earlier_columns or ())}), True
        yield sentence
