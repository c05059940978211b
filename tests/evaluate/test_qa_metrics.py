import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.text import squad as compute_reference_scores

from forxa.evaluate.metrics import compute_percentage
from forxa.evaluate.qa_metrics import count_answer_matches
from forxa.formats.squad import Question
from support import run_expecting_error, write_file

PHRASES = st.lists(st.sampled_from(["the", "A", "cat", "Cat,", "an", "dog's", "(x)"]), max_size=5).map(" ".join)


@given(PHRASES, PHRASES)
def test_scores_match_torchmetrics(gold_phrase, predicted_text):
    gold_text = f"{gold_phrase} x"
    gold = [Question(None, "1", "", "", [{"text": gold_text, "answer_start": 0}])]
    counts_by_metric = count_answer_matches(gold, {"1": predicted_text}, ["a", "an", "the"])
    reference_scores = compute_reference_scores(
        {"id": "1", "prediction_text": predicted_text}, {"id": "1", "answers": {"text": [gold_text]}}
    )
    actual = {metric: compute_percentage(counts) for metric, counts in counts_by_metric.items()}
    assert actual == pytest.approx({metric: score.item() for metric, score in reference_scores.items()}, abs=1e-3)


def test_score_ignores_articles_and_unicode_punctuation_and_counts_unanswered_questions(tmp_path, forxa_json):
    questions = [
        {"id": index, "question": "o ?", "answers": [{"text": text, "answer_start": 0}]}
        for index, text in enumerate(["«La casa»", "otra"])
    ]
    document = {"data": [{"paragraphs": [{"context": "", "qas": questions}]}]}
    gold_path = write_file(tmp_path / "gold.json", json.dumps(document, ensure_ascii=False))
    predicted_path = write_file(tmp_path / "predicted", '{"0": "¡una casa!"}')
    assert forxa_json("score", gold_path, predicted_path, "--articles=la,una") == {"f1": 50, "exact_match": 50}
    assert forxa_json("score", gold_path, predicted_path) == {"f1": 25, "exact_match": 0}


@pytest.mark.parametrize(
    ("content", "expected_location"),
    [('{\n"data": [', "line 2"), ('{"data": [{}]}', "data.0.paragraphs")],
    ids=["truncated", "missing key"],
)
def test_score_reports_location_in_invalid_gold_file(tmp_path, content, expected_location):
    gold_path = write_file(tmp_path / "gold.json", content)
    predicted_path = write_file(tmp_path / "predicted", '{"0": "¡una casa!"}')
    assert expected_location in run_expecting_error("score", gold_path, predicted_path)


@pytest.mark.parametrize(
    ("gold_text", "predicted_text", "expected"),
    [
        ("ริมแม่น้ำใหญ่", "ริมแม่น้ำ", {"f1": 81.8182, "official_f1": 0}),
        ("ແມ່ນ້ຳ", "ນ້ຳ", {"f1": 66.6667, "official_f1": 0}),
        ("ភ្នំពេញ", "ពេញ", {"f1": 60, "official_f1": 0}),
        ("ရန်ကုန်", "ရန်", {"f1": 60, "official_f1": 0}),
        ("ལྷ་ས", "ས", {"f1": 50, "official_f1": 0}),
        ("東京タワー", "タワ", {"f1": 57.1429, "official_f1": 0}),
        ("北京大学", "北京", {"f1": 66.6667}),
        ("서울 대학교", "서울", {"f1": 66.6667}),
    ],
    ids=["Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Japanese", "Chinese", "Korean"],
)
def test_f1_is_by_character_in_scripts_without_spaces(gold_text, predicted_text, expected):
    gold = [Question(None, "1", "", "", [{"text": gold_text, "answer_start": 0}])]
    counts_by_metric = count_answer_matches(gold, {"1": predicted_text})
    actual = {metric: compute_percentage(counts) for metric, counts in counts_by_metric.items()}
    assert actual == pytest.approx({"exact_match": 0, **expected})
