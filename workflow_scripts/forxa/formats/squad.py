"""Extractive question answering. Questions are SQuAD 1.1 or 2 JSON; predictions are a JSON object of answers by id."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from forxa.errors import ForxaError
from forxa.files import read_text
from forxa.formats.column_names import ColumnNames
from forxa.progress import log

normalize_nfc = partial(unicodedata.normalize, "NFC")


class Answer(TypedDict):
    text: str
    answer_start: int


class SquadQuestion(TypedDict):
    id: str
    question: str
    answers: NotRequired[list[Answer]]
    is_impossible: NotRequired[bool]


SquadQuestion.__pydantic_config__ = {"coerce_numbers_to_str": True}  # type: ignore[attr-defined]


class SquadParagraph(TypedDict):
    context: str
    qas: list[SquadQuestion]


class SquadArticle(TypedDict):
    paragraphs: list[SquadParagraph]


class SquadFile(TypedDict):
    version: NotRequired[Any]
    data: list[SquadArticle]


@dataclass(frozen=True)
class Question:
    path: Path
    id: str
    text: str
    context: str
    answers: list[Answer]  # empty if the question is unanswerable or unlabelled
    is_unanswerable: bool = False

    def get_texts(self) -> list[str]:
        return [self.text]

    def get_gold_answers(self) -> list[str]:
        if not self.answers and not self.is_unanswerable:
            raise self.make_error('it has no gold answer; mark an unanswerable question with "is_impossible": true')
        return [answer["text"] for answer in self.answers]

    def find_answer_span(self) -> tuple[int, int] | None:
        """Return the character span of the first answer that occurs in `context`, or None."""
        for answer in self.answers:
            text, start = answer["text"], answer["answer_start"]
            if text.strip() and start >= 0 and self.context.startswith(text, start):
                return start, start + len(text)
            if span := find_nearest_span(self.context, text, start):
                return span
        return None

    def make_error(self, message: str) -> ForxaError:
        return ForxaError(f"{self.path}: question {self.id}: {message}")


def find_nearest_span(context: str, text: str, offset: int) -> tuple[int, int] | None:
    """Return the occurrence of `text` in `context` that starts nearest to `offset`, preferring whole-word matches.

    Case and whitespace between tokens are ignored, because translated data sets change both.
    """
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", text)))
    if not pattern:
        return None
    for candidate_pattern in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if spans := [match.span() for match in re.finditer(candidate_pattern, context, re.IGNORECASE)]:
            return min(spans, key=lambda span: abs(span[0] - offset))
    return None


def read_validated_json(path: Path, schema: Any, schema_description: str) -> Any:
    from pydantic import TypeAdapter, ValidationError  # slow to import, and the other formats do not need it

    try:
        return TypeAdapter(schema).validate_json(read_text(path))
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = ".".join(map(str, first_error["loc"]))
        raise ForxaError(f"{path}: expected {schema_description}; {key_path} {first_error['msg']}") from None


def normalize_answer(answer: Answer, raw_context: str) -> Answer:
    """Normalize the text to NFC, and convert its offset in `raw_context` to one in the normalized context."""
    start = len(normalize_nfc(raw_context[: answer["answer_start"]]))
    return Answer(text=normalize_nfc(answer["text"]), answer_start=start)


def has_answer_text(entry: SquadQuestion) -> bool:
    return any(answer["text"] for answer in entry.get("answers", []))


def read_questions(path: Path, columns: ColumnNames | None = None) -> list[Question]:
    """`is_impossible` marks an unanswerable question.

    Without that key, so does an empty list of answers, except in version 1 or in a file with no answers at all.
    """
    if columns:
        raise ForxaError(f"{path}: SQuAD's JSON has no columns to name; remove --column (in a study, columns)")
    document = read_validated_json(path, SquadFile, "SQuAD's JSON")
    paragraphs = [paragraph for article in document["data"] for paragraph in article["paragraphs"]]
    is_labelled = any(has_answer_text(entry) for paragraph in paragraphs for entry in paragraph["qas"])
    is_empty_unanswerable = is_labelled and not re.match("v?1", str(document.get("version")))
    questions = []
    for paragraph in paragraphs:
        context = normalize_nfc(paragraph["context"])
        for entry in paragraph["qas"]:
            is_empty = "answers" in entry and not has_answer_text(entry)
            is_unanswerable = entry.get("is_impossible", is_empty and is_empty_unanswerable)
            raw_answers = [] if is_unanswerable else entry.get("answers", [])
            answers = [normalize_answer(answer, paragraph["context"]) for answer in raw_answers]
            text = normalize_nfc(entry["question"])
            questions.append(Question(path, entry["id"], text, context, answers, is_unanswerable))
    if not questions:
        raise ForxaError(f"{path}: the file has no questions")
    log.info("%s: %s", path, describe_question_layout(questions))
    return questions


def describe_question_layout(questions: Sequence[Question]) -> str:
    unanswerable_count = sum(question.is_unanswerable for question in questions)
    if not unanswerable_count:
        return "SQuAD 1.1"
    return f"SQuAD 2; {unanswerable_count:,} of {len(questions):,} questions are unanswerable"


def index_by_id(questions: Iterable[Question]) -> dict[str, Question]:
    questions_by_id: dict[str, Question] = {}
    for question in questions:
        if questions_by_id.setdefault(question.id, question) is not question:
            raise question.make_error("another question has the same id")
    return questions_by_id


def read_answers(path: Path) -> dict[str, str]:
    answers = read_validated_json(path, dict[str, str], "an object of answers by question id")
    return {question_id: normalize_nfc(answer) for question_id, answer in answers.items()}


def serialize_questions(questions: Iterable[Question]) -> Iterator[str]:
    """Yield SQuAD 2 if any question is unanswerable, and otherwise SQuAD 1.1."""
    questions = list(questions)
    is_version_2 = any(question.is_unanswerable for question in questions)
    paragraphs = []
    for context, group in groupby(questions, lambda question: question.context):
        entries = []
        for question in group:
            entries.append(SquadQuestion(id=question.id, question=question.text, answers=question.answers))
            if is_version_2:
                entries[-1]["is_impossible"] = question.is_unanswerable
        paragraphs.append(SquadParagraph(context=context, qas=entries))
    document = {"version": "v2.0" if is_version_2 else "1.1", "data": [{"title": "", "paragraphs": paragraphs}]}
    yield json.dumps(document, ensure_ascii=False) + "\n"
