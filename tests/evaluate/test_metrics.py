import random

import pytest
from seqeval import metrics
from seqeval.scheme import IOB2
from udtools import udeval

from forxa.formats.reader import read_sentences
from forxa.tasks.label_codecs import build_tree_codec
from forxa.trees.encodings import ENCODINGS
from support import make_columns, make_conllu, require_treegal, run_expecting_error, write_file


@pytest.fixture
def score_texts(tmp_path, forxa_json):
    """A function that runs forxa score on the contents of a gold and a prediction file."""
    return lambda gold, predicted: forxa_json(
        "score", write_file(tmp_path / "gold", gold), write_file(tmp_path / "predicted", predicted)
    )


def test_entity_starting_with_i_counts_only_in_conll_convention(score_texts):
    scores = score_texts(make_columns("B-PER I-PER"), make_columns("I-PER I-PER"))
    assert (scores["f1"], scores["strict_f1"]) == (100, 0)


def test_pos_tags_are_not_scored_as_entities(score_texts):
    assert score_texts(make_columns("NOUN NOUN"), make_columns("NOUN VERB")) == {"accuracy": 50}
    assert score_texts(make_columns("N V S-1 N"), make_columns("N V N N")) == {"accuracy": 75}
    assert score_texts(make_columns("S I O B"), make_columns("S I O O")) == {"accuracy": 75}


def test_attachment_scores_ignore_subtypes_and_include_punctuation(score_texts):
    gold = make_conllu(("meu", "DET", 2, "nmod:poss"), ("can", "NOUN", 0, "root"), (".", "PUNCT", 2, "punct"))
    predicted = make_conllu(("meu", "_", 2, "nmod"), ("can", "_", 0, "root"), (".", "_", 1, "punct"))
    assert score_texts(gold, predicted) == pytest.approx({"uas": 200 / 3, "las": 200 / 3})


@pytest.mark.parametrize("seed", range(5))
def test_entity_scores_match_seqeval(score_texts, seed):
    rng = random.Random(seed)
    labels = ["O", "O", "B-PER", "I-PER", "B-WORK-ART", "I-WORK-ART"]
    gold = [rng.choices(labels, k=rng.randint(1, 9)) for _ in range(40)]
    predicted = [[label if rng.random() < 0.8 else rng.choice(labels) for label in sentence] for sentence in gold]
    expected = {
        prefix + metric: 100 * getattr(metrics, f"{metric}_score")(gold, predicted, **options)
        for prefix, options in {"": {}, "strict_": {"mode": "strict", "scheme": IOB2}}.items()
        for metric in ("precision", "recall", "f1")
    }
    expected["accuracy"] = 100 * metrics.accuracy_score(gold, predicted)
    actual = score_texts(make_columns(*map(" ".join, gold)), make_columns(*map(" ".join, predicted)))
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("treebank", ["generated", "treegal"])
def test_treebank_scores_match_official_scorer(tmp_path, generated, forxa_json, treebank):
    gold_path = require_treegal("test") if treebank == "treegal" else generated / "large-test.conllu"
    predicted_path = tmp_path / "predicted.conllu"
    codec = build_tree_codec(ENCODINGS["bracket"])
    rng = random.Random(0)

    def perturb_labels(labels):
        return [label if rng.random() < 0.85 else rng.choice(labels) for label in labels]

    with predicted_path.open("w", encoding="utf-8") as file:
        for sentence in read_sentences(gold_path):
            for column in ("upos", "xpos", "feats", "lemma"):
                sentence = sentence.replace_column(column, perturb_labels(sentence.get_column(column)))
            file.write(codec.decode(sentence, perturb_labels(codec.encode(sentence))).serialize())
    official_scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path)))
    official_names = {"upos": "UPOS", "xpos": "XPOS", "feats": "UFeats", "lemma": "Lemmas", "uas": "UAS", "las": "LAS"}
    expected = {metric: 100 * official_scores[name].f1 for metric, name in official_names.items()}
    assert forxa_json("score", gold_path, predicted_path) == pytest.approx(expected)
    assert max(expected.values()) < 95


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (make_columns("A B"), make_columns("A"), "predicted:1: found the end of the sentence where"),
        (make_columns("A B"), make_columns("A B").replace("w1", "x"), "predicted:2: found 'x' where"),
        (make_columns("A", "B"), make_columns("A"), "has 1 sentences"),
        (make_columns("B-PER O"), make_columns("B-PER PER"), "predicted:2: 'PER' is not an entity label"),
        (make_conllu(("a", "X", 0, "root")), make_conllu(("a", "X", 5, "root")), "predicted:1: HEAD is '5'"),
        (make_conllu(("a", "X", 0, "root")), make_conllu(("a", "_", "_", "_")), "nothing to score"),
    ],
)
def test_mismatched_files_are_rejected(tmp_path, gold, predicted, message):
    assert message in run_expecting_error(
        "score", write_file(tmp_path / "gold", gold), write_file(tmp_path / "predicted", predicted)
    )


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        ("B-A I-A B-A O B-B", "B-A I-A I-A O B-B"),
        ("I-A I-A B-A O I-B", "I-A I-A I-A O I-B"),
        ("B-A E-A S-A O S-B", "B-A I-A E-A O S-B"),
    ],
    ids=["IOB2", "IOB1", "BIOES"],
)
def test_entity_f1_is_independent_of_tagging_scheme(score_texts, gold, predicted):
    assert score_texts(make_columns(gold), make_columns(predicted))["f1"] == 40
