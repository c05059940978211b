import numpy as np
import pytest

from forxa.formats.reader import read_sentences
from forxa.inference.loading import load_task_model
from forxa.tasks.prediction import base
from support import make_hardware


@pytest.mark.parametrize(
    ("task", "filename"), [("joint", "small-test.conllu"), ("parse", "small-test.conllu"), ("ner", "ner-test.tsv")]
)
def test_confidences_are_probabilities_of_the_predicted_values(taggers, generated, task, filename):
    tagger = load_task_model(taggers / task, make_hardware())
    gold = list(filter(len, read_sentences(generated / filename)))[:100]
    predicted, confidences = zip(*tagger.predict_with_confidences(gold), strict=True)
    assert list(predicted) == tagger.predict(gold)
    assert set(confidences[0]) == set(tagger.get_predicted_columns())
    for column in confidences[0]:
        assert [len(by_column[column]) for by_column in confidences] == list(map(len, gold))
        probabilities = np.concatenate([by_column[column] for by_column in confidences])
        gold_values, values = (
            np.concatenate([item.get_column(column) for item in items]) for items in (gold, predicted)
        )
        assert ((probabilities >= 0) & (probabilities <= 1)).all()
        assert probabilities.mean() == pytest.approx(np.mean(gold_values == values), abs=0.15)


def test_streaming_with_context_is_independent_of_chunk_size(taggers, generated, monkeypatch):
    tagger = load_task_model(taggers / "ner", make_hardware())
    sentences = read_sentences(generated / "ner-test.tsv")[:10]

    def stream_confidences():
        predictions = tagger.stream_scored_predictions(sentences, with_confidences=True)
        return np.concatenate([confidences["ner"] for _, confidences in predictions])

    without_context = stream_confidences()
    tagger.context_size = 8
    expected = stream_confidences()
    assert not np.allclose(expected, without_context, atol=1e-4)
    monkeypatch.setattr(base, "MAX_CHUNK_ITEMS", 3)
    np.testing.assert_allclose(stream_confidences(), expected, atol=1e-5)
    assert list(tagger.stream_predictions(sentences)) == tagger.predict(sentences)
