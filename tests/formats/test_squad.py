"""Answer spans in published SQuAD-format datasets."""

import pytest

from forxa.formats.squad import read_questions
from support import require_test_data


@pytest.mark.parametrize(
    ("relative_path", "question_count"),
    [
        ("mirror/raw.githubusercontent.com/deepmind/xquad/master/xquad.es.json", 1190),
        ("data/spanish/mlqa/dev-context-es-question-es.json", 500),
    ],
)
def test_every_answer_span_matches_answer_text(relative_path, question_count):
    questions = read_questions(require_test_data(relative_path))
    span_texts = [question.context[slice(*question.find_answer_span())] for question in questions]
    assert span_texts == [question.answers[0]["text"] for question in questions]
    assert len(questions) == question_count


@pytest.mark.parametrize(
    "relative_path",
    ["tar/dev-v1.1-es_small.json", "mlqa/format_samples/mlqa-translate-train/es_squad-translate-train-dev-v1.1.json"],
)
def test_most_machine_translated_answers_have_a_span(relative_path):
    questions = read_questions(require_test_data(f"data/spanish/{relative_path}"))
    spans = [question.find_answer_span() for question in questions]
    assert sum(map(bool, spans)) >= 0.5 * len(spans)
