import unicodedata

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import forxa
from forxa.formats.records import TextRecord, read_records
from forxa.models.packing import pack_examples
from forxa.tasks.sequence_classification import SequenceClassifier
from support import make_hardware, run_expecting_error, run_forxa, write_file

PAIRS = 'id\tsentence1\tsentence2\tlabel\n1\t"Camiño a\testá b\tsí\n\n2\tNA\tnull\t0\n'


@pytest.mark.parametrize(
    ("train_text", "dev_text", "message"),
    [
        (PAIRS + "3\ta\tb\tc\td\n", PAIRS, "train:5: this row has 5"),
        (PAIRS + "3\ta\tb\n", PAIRS, "train:5: this row has no label"),
        (PAIRS, PAIRS.replace("\t0", "\t1"), "dev:4: the label '1' is not in the training set"),
        ("a\tb\tlabel\n", PAIRS, "train:1: expected a header"),
        (PAIRS.replace("\t", ","), PAIRS, "train:2: this row is not valid comma-separated text"),
        (PAIRS, "0\ta text\n", "dev:1: found 1 text(s)"),
    ],
    ids=["extra column", "missing label", "unknown dev label", "unknown header", "commas", "text count"],
)
def test_finetune_rejects_invalid_records(encoder, tmp_path, train_text, dev_text, message):
    data_flags = [
        "--train",
        write_file(tmp_path / "train", train_text),
        "--dev",
        write_file(tmp_path / "dev", dev_text),
    ]
    assert message in run_expecting_error(
        "finetune", "--encoder", encoder, "--task=classify", *data_flags, "--out", tmp_path / "model"
    )


def test_pair_encoding_matches_transformers(encoder):
    config = {"task": "classify", "length": 16, "labels": ["a", "b"], "texts": 2}
    model = SequenceClassifier(encoder, make_hardware(), config).eval()
    pairs = [("o kas", "dom vil en"), ("o", "un " * 40), ("en " * 40, "kon")]
    records = [TextRecord(None, 1, {"premise": premise, "hypo": hypothesis}) for premise, hypothesis in pairs]
    examples = model.build_examples(records, range(3))
    premises, hypotheses = map(list, zip(*pairs, strict=True))
    hf_inputs = AutoTokenizer.from_pretrained(encoder)(
        premises, hypotheses, truncation=True, max_length=16, padding=True, return_tensors="pt"
    )
    expected = AutoModel.from_pretrained(encoder)(**hf_inputs).last_hidden_state[:, 0]
    actual = model.encoder(pack_examples(examples, torch.device("cpu")))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_classifier_trains_predicts_and_scores_end_to_end(encoder, generated, tmp_path, forxa_json):
    gold_path, predicted_path = generated / "pairs-test.tsv", tmp_path / "predicted"
    model_directory = tmp_path / "model"
    training_flags = ["--train", generated / "pairs-train.tsv", "--epochs=8"]
    run_forxa("finetune", "--encoder", encoder, "--task=classify", *training_flags, "--out", model_directory)
    run_forxa("tag", model_directory, gold_path, "--out", predicted_path)
    assert forxa_json("score", gold_path, predicted_path)["accuracy"] > 80  # 88 to 100 across seeds and precisions
    assert forxa_json("compare", gold_path, predicted_path, predicted_path)["accuracy"]["p"] == 1

    records, model = read_records(predicted_path), forxa.load(model_directory)
    nfd_texts = [[unicodedata.normalize("NFD", text) for text in record.get_texts()] for record in records]
    assert list(model.classify(nfd_texts)) == [record.get_label() for record in records]
    with pytest.raises(forxa.ForxaError, match="task classify"):
        model.tag(["o kas"])
