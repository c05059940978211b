"""Checks of a labelled file's annotation, which report every problem instead of raising at the first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from forxa.errors import ForxaError
from forxa.formats.labels import get_entity_labels, require_conllu
from forxa.formats.records import TextRecord
from forxa.formats.sentence import Sentence, has_annotation
from forxa.formats.squad import Question, index_by_id
from forxa.tasks.label_sets import MAX_UNCHECKED_LABEL_COUNT, MAX_UNCHECKED_TAG_COUNT, find_label_set_problems

ProblemFinder = Callable[[Sequence[Any], bool], Iterator[str]]  # takes a file's items, and whether it is for training


def collect_errors(validate: Callable[[Any], object], items: Iterable[Any]) -> Iterator[str]:
    for item in items:
        try:
            validate(item)
        except ForxaError as error:
            yield str(error)


def find_tag_set_problems(sentences: Sequence[Sentence], columns: Iterable[str], is_training: bool) -> Iterator[str]:
    if is_training:
        forms = [form for sentence in sentences for form in sentence.get_column("form")]
        for column in columns:
            tags = [tag for sentence in sentences for tag in sentence.get_column(column)]
            yield from find_label_set_problems(sentences[0].path, column, forms, tags, MAX_UNCHECKED_TAG_COUNT)


def find_tag_problems(column: str, sentences: Sequence[Sentence], is_training: bool) -> Iterator[str]:
    if not has_annotation(sentences, column):
        yield f"{sentences[0].path}: no word has a label for the task {column}"
    yield from find_tag_set_problems(sentences, [column], is_training)


def find_entity_problems(sentences: Sequence[Sentence], is_training: bool) -> Iterator[str]:
    yield from find_tag_problems("ner", sentences, is_training)
    if has_annotation(sentences, "ner"):
        yield from collect_errors(get_entity_labels, sentences)


def find_tree_problems(sentences: Sequence[Sentence], is_training: bool) -> Iterator[str]:
    yield from collect_errors(lambda sentence: require_conllu(sentence).get_heads(), sentences)
    yield from find_tag_set_problems(sentences, ["deprel"], is_training)


def find_joint_problems(sentences: Sequence[Sentence], is_training: bool) -> Iterator[str]:
    """Trees are optional, since the joint model learns whichever columns are annotated."""

    def validate_sentence(sentence: Sentence) -> None:
        if has_annotation([treebank_sentence := require_conllu(sentence)], "head"):
            treebank_sentence.get_heads()

    yield from collect_errors(validate_sentence, sentences)
    yield from find_tag_set_problems(sentences, ["upos", "xpos", "feats", "deprel"], is_training)


def find_record_problems(records: Sequence[TextRecord], is_training: bool) -> Iterator[str]:
    problems = list(collect_errors(TextRecord.get_label, records))
    yield from problems
    if is_training and not problems:
        texts, labels = [tuple(record.get_texts()) for record in records], list(map(TextRecord.get_label, records))
        column = records[0].get_label_column()
        yield from find_label_set_problems(records[0].path, column, texts, labels, MAX_UNCHECKED_LABEL_COUNT)


def find_question_problems(questions: Sequence[Question], is_training: bool) -> Iterator[str]:
    """Training drops a question whose answer is missing, and does not read ids."""
    if not is_training:
        yield from collect_errors(Question.get_gold_answers, questions)
        yield from collect_errors(index_by_id, [questions])
