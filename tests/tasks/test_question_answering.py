"""Question answering: answer alignment, windows and training."""

import json
import unicodedata

import pytest

from forxa import load
from forxa.formats.squad import Question, read_questions
from forxa.storage.model_directory import read_manifest
from forxa.tasks.base import TrainingSet
from forxa.tasks.question_answering import QuestionAnsweringModel
from support import make_hardware, run_forxa, write_file


def make_squad_json(context, answers):
    """Return a document with one question for each (text, start offset) in `answers`."""
    questions = [
        {"id": index, "question": "o ?", "answers": [{"text": text, "answer_start": start}]}
        for index, (text, start) in enumerate(answers)
    ]
    return json.dumps({"data": [{"paragraphs": [{"context": context, "qas": questions}]}]}, ensure_ascii=False)


@pytest.mark.parametrize("normal_form", ["NFC", "NFD"])
def test_wrong_answer_offsets_are_realigned_or_dropped_and_counted(encoder, tmp_path, normal_form):
    answers = [("kas", 3), ("kas", 23), ("levi ' s", 0), ("vil", 3), (" ", 2)]
    content = make_squad_json("\ufeffá kas dom Levi's en kaso kas", answers)
    path = write_file(tmp_path / "questions.json", "\ufeff" + unicodedata.normalize(normal_form, content))
    spans = [question.find_answer_span() for question in read_questions(path)]
    assert spans == [(3, 6), (26, 29), (11, 17), None, None]
    run_forxa("finetune", "--encoder", encoder, "--task=qa", "--train", path, "--epochs=1", "--out", tmp_path / "model")
    assert read_manifest(tmp_path / "model")["training"]["dropped"] == 2
    run_forxa("tag", tmp_path / "model", path, "--out", tmp_path / "answers")
    assert list(json.loads((tmp_path / "answers").read_text())) == list("01234")


@pytest.mark.parametrize("overlap", [0, 8, 64])
def test_windows_cover_context_and_target_only_complete_answer(encoder, overlap):
    model = QuestionAnsweringModel(encoder, make_hardware(), {"task": "qa", "length": 24, "overlap": overlap})
    for word_offset in range(40):
        context = "o " * word_offset + "dom vil kas" + " en" * (39 - word_offset)
        questions = [Question(None, "1", "kon ?", context, [{"text": "dom vil kas", "answer_start": 2 * word_offset}])]
        train_set = TrainingSet(questions, model.extract_labels("qa", questions), model.config)
        examples = model.build_training_examples(train_set)
        targets = [(example.ids, *example.targets[0]) for example in examples if example.targets.any()]
        answer_texts = {model.vocabulary.tokenizer.decode(ids[first : last + 1]) for ids, first, last in targets}
        assert answer_texts == {"dom vil kas"}
        assert max(len(example.ids) for example in examples) == 24


@pytest.mark.slow
def test_model_learns_to_answer_from_multiple_windows(encoder, generated, tmp_path, forxa_json):
    model_directory = tmp_path / "model"
    gold_path, predicted_path = generated / "questions-test.json", tmp_path / "predicted"
    flags = ["--train", generated / "questions-train.json", "--length=24", "--epochs=3"]
    run_forxa("finetune", "--encoder", encoder, "--task=qa", *flags, "--out", model_directory)
    run_forxa("tag", model_directory, gold_path, "--out", predicted_path)
    assert forxa_json("score", gold_path, predicted_path)["exact_match"] > 70

    questions = read_questions(gold_path)
    gold_answers = {question.id: question.answers[0]["text"] for question in questions}
    oracle_path = write_file(tmp_path / "oracle", json.dumps(gold_answers))
    assert forxa_json("compare", gold_path, oracle_path, predicted_path)["f1"]["a"] == 100

    question, model = questions[0], load(model_directory)
    assert model.answer(question.text, question.context) == json.loads(predicted_path.read_text())[question.id]
    assert model.answer("", "") == ""
