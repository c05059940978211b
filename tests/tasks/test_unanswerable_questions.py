"""SQuAD 2 in reading, training, prediction and scoring."""

import json
from pathlib import Path

import numpy as np
import pytest

from forxa.formats.squad import read_questions
from forxa.storage.model_directory import read_manifest
from forxa.tasks.base import TrainingSet
from forxa.tasks.question_answering import QuestionAnsweringModel
from support import make_hardware, run_expecting_error, run_forxa, write_file

STORED_ENCODER = Path(__file__).parents[1] / "storage/fixtures/format2/encoder"
ANSWERABLE = {"question": "kon ?", "answers": [{"text": "1884", "answer_start": 20}], "is_impossible": False}
UNANSWERABLE = {"question": "vil ?", "answers": [], "is_impossible": True}


def write_squad(path, entries, paragraph_count=1, **keys):
    paragraphs = [
        {
            "context": "O faro acendeuse en 1884." + " o" * index,
            "qas": [{"id": f"q{number}", **entry} for number, entry in enumerate(entries, 1 + index * len(entries))],
        }
        for index in range(paragraph_count)
    ]
    return write_file(path, json.dumps({"data": [{"paragraphs": paragraphs}], **keys}))


@pytest.mark.parametrize("entry", [UNANSWERABLE, {"question": "vil ?", "answers": []}])
@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"q1": "1884", "q2": ""}, [100, 100, 100, 100, 100]),
        ({"q1": "1884", "q2": "faro"}, [50, 50, 100, 100, 0]),
        ({"q1": "", "q2": "."}, [50, 50, 0, 0, 100]),
        ({"q1": "en 1884 o"}, [25, 0, 50, 0, 0]),
    ],
)
def test_scores_follow_the_squad_2_script(tmp_path, forxa_json, entry, answers, expected):
    gold_path = write_squad(tmp_path / "gold.json", [ANSWERABLE, entry])
    scores = forxa_json("score", gold_path, write_file(tmp_path / "predicted.json", json.dumps(answers)))
    metrics = ["f1", "exact_match", "answerable_f1", "answerable_exact_match", "unanswerable_exact_match"]
    assert scores == dict(zip(metrics, expected, strict=True))


@pytest.mark.parametrize(("other_entries", "keys"), [([], {}), ([ANSWERABLE], {"version": "1.1"})])
def test_unlabelled_question_is_not_unanswerable(tmp_path, other_entries, keys):
    gold_path = write_squad(tmp_path / "gold.json", [{"question": "vil ?", "answers": []}, *other_entries], **keys)
    assert "no gold answer" in run_expecting_error("score", gold_path, write_file(tmp_path / "p.json", '{"q1": ""}'))


def test_prepare_and_hold_out_keep_unanswerable_questions(tmp_path):
    prepared, train, dev = (tmp_path / f"{name}.json" for name in ("prepared", "train", "dev"))
    run_forxa("prepare", write_squad(tmp_path / "a.json", [ANSWERABLE, UNANSWERABLE], 2), "--out", prepared)
    run_forxa("hold-out", prepared, "--share=0.5", "--train", train, "--dev", dev)
    for path in (train, dev):
        assert [question.is_unanswerable for question in read_questions(path)] == [False, True]


def test_unanswerable_question_targets_position_zero(tmp_path):
    questions = read_questions(write_squad(tmp_path / "a.json", [ANSWERABLE, UNANSWERABLE]))
    model = QuestionAnsweringModel(STORED_ENCODER, make_hardware(), {"task": "qa", "length": 32, "overlap": 0})
    examples = model.build_training_examples(TrainingSet(questions, model.extract_labels("qa", questions), {}))
    assert [bool(example.targets.any()) for example in examples] == [True, False]


@pytest.mark.parametrize(
    ("config", "window_logits", "expected"),
    [({"unanswerable": True}, [9, 9], ""), ({"unanswerable": True}, [9, -9], "O"), ({}, [9, 9], "O")],
)
def test_model_abstains_only_if_trained_to_and_every_window_agrees(tmp_path, config, window_logits, expected):
    [question] = read_questions(write_squad(tmp_path / "a.json", [UNANSWERABLE]))
    model = QuestionAnsweringModel(STORED_ENCODER, make_hardware(), {"task": "qa", "length": 32, "overlap": 0} | config)
    [[window]] = model.build_windows([question])
    logits = [np.array([[first] * 2] + [[0.0, 0.0]] * len(window.offsets)) for first in window_logits]
    assert model.select_answer(question, [window, window], logits) == expected


def test_model_learns_to_abstain(tmp_path, forxa):
    paragraphs = [
        {"context": "O faro acendeuse en 1884.", "qas": [{"id": "q1", **ANSWERABLE}]},
        {"context": "o kas dom", "qas": [{"id": "q2", **UNANSWERABLE}]},
    ]
    path = write_file(tmp_path / "a.json", json.dumps({"data": [{"paragraphs": paragraphs}]}))
    flags = ["--task=qa", "--train", path, "--epochs=40", "--learning-rate=4e-4"]
    run_forxa("finetune", "--encoder", STORED_ENCODER, *flags, "--out", tmp_path / "model")
    training = read_manifest(tmp_path / "model")["training"]
    assert (training["unanswerable"], training["dropped"]) == (1, 0)
    assert list(json.loads(forxa("tag", tmp_path / "model", path)).values()) == ["1884", ""]
