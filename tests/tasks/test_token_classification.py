import shutil
import sys

import conllu
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForTokenClassification
from udtools import udeval

from forxa.files import read_json, write_json
from forxa.formats.reader import read_sentences
from forxa.inference.loading import load_task_model
from forxa.storage.model_directory import read_manifest
from forxa.tasks.base import TrainingSet
from forxa.training.trainer import Trainer
from support import make_hardware, run_expecting_error, run_forxa, write_file

EDGE_CASE_CONLLU = """# newdoc id = a

# text = do 1 000 # _ NA null
1-2\tdo\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No
1\tde\tde\tOLD\tP\tA=b\t0\troot\t0:root\tx=y
2\to\to\tOLD\tD\t_\t1\tdet\t1:det\t_
2.1\té\tser\tAUX\t_\t_\t_\t_\t1:cop\t_
3\t1 000\t_\tOLD\t_\t_\t1\tdep\t_\t_
4\t#\t_\tOLD\t_\t_\t1\tdep\t_\t_
5\t_\t_\tOLD\t_\t_\t1\tdep\t_\t_
6\tNA\t_\tOLD\t_\t_\t1\tdep\t_\t_
7\tnull\t_\tOLD\t_\t_\t1\tdep\t_\t_

"""


@pytest.fixture
def score_tagger(tmp_path, forxa_json):
    """Tag a gold file into `tmp_path / "predicted"`, and return the scores."""

    def compute_scores(tagger_directory, gold_path):
        run_forxa("tag", tagger_directory, gold_path, "--blank", "--out", tmp_path / "predicted")
        return forxa_json("score", gold_path, tmp_path / "predicted")

    return compute_scores


def set_format_version(model_directory, version):
    manifest_path = model_directory / "forxa.json"
    write_json(manifest_path, read_json(manifest_path) | {"format": version})


def test_taggers_learn_and_only_predicted_columns_are_scored(score_tagger, taggers, generated):
    assert score_tagger(taggers / "upos", generated / "large-test.conllu") == {"upos": pytest.approx(100, abs=5)}
    assert score_tagger(taggers / "ner", generated / "ner-test.tsv")["f1"] > 80
    parsing_scores = score_tagger(taggers / "parse", generated / "large-test.conllu")
    assert set(parsing_scores) == {"uas", "las"}
    assert parsing_scores["las"] > 75


def test_official_scorer_accepts_parses_and_gives_same_las(score_tagger, taggers, generated, tmp_path):
    gold_path, predicted_path = generated / "small-test.conllu", tmp_path / "predicted"
    scores = score_tagger(taggers / "parse", gold_path)
    official_scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path)))
    assert scores["las"] == pytest.approx(100 * official_scores["LAS"].f1)


def test_only_word_rows_change_and_unseen_gold_label_counts_as_error(taggers, tmp_path, forxa, score_tagger):
    gold_path = write_file(tmp_path / "edge_cases.conllu", EDGE_CASE_CONLLU)
    output = forxa("tag", taggers / "upos", gold_path)
    expected_text = EDGE_CASE_CONLLU.replace("null\n1-2", "null\n# predicted_columns = UPOS\n1-2")
    for input_line, output_line in zip(expected_text.split("\n"), output.split("\n"), strict=True):
        expected = input_line.replace("OLD", output_line.split("\t")[3]) if "OLD" in input_line else input_line
        assert output_line == expected
    assert "OLD" not in output
    assert len(conllu.parse(output)[-1]) == 9
    assert score_tagger(taggers / "upos", gold_path) == {"upos": 0}


@pytest.mark.parametrize(
    "word", ["\u00ad", "\u200b", "\u0097", "\ufffd", "\u00a0", "[SEP]", pytest.param("x" * 5000, id="5000 characters")]
)
def test_word_without_regular_subwords_is_labelled(taggers, tmp_path, forxa, word):
    output = forxa("tag", taggers / "ner", write_file(tmp_path / "words.tsv", f"o\n{word}\ncamiño\n"))
    rows = [line.split("\t") for line in output.split("\n")[:-2]]
    assert [row[0] for row in rows] == ["o", word, "camiño"]
    assert all(len(row) == 2 for row in rows)


def test_long_sentence_is_not_truncated_in_training_or_prediction(encoder, tmp_path, score_tagger):
    gold_path = write_file(tmp_path / "long.tsv", "o\tO\nun\tO\n" * 149 + "dom\tO\nKika\tB-PER\n")
    flags = ["--task=ner", "--train", gold_path, "--epochs=30"]
    run_forxa("finetune", "--encoder", encoder, *flags, "--out", tmp_path / "ner")
    assert score_tagger(tmp_path / "ner", gold_path)["f1"] == 100
    assert [len(sentence) for sentence in read_sentences(tmp_path / "predicted")] == [300]


@pytest.mark.slow
def test_best_dev_epoch_is_selected_after_resume(encoder, generated, tmp_path, score_tagger, monkeypatch):
    # Every dev word has the most frequent tag, so the dev score falls as the tagger learns.
    sentences = read_sentences(generated / "large-dev.conllu")
    relabelled_sentences = [sentence.replace_column("upos", ["NOUN"] * len(sentence)) for sentence in sentences]
    dev_path = write_file(tmp_path / "dev", "".join(sentence.serialize() for sentence in relabelled_sentences))
    command = ["finetune", "--encoder", encoder, "--task=upos", "--train", generated / "small-train.conllu"]
    command += ["--dev", dev_path, "--batch-size=50", "--epochs=5", "--device=cpu", "--save-minutes=0"]
    reference_directory, resumed_directory = tmp_path / "uninterrupted", tmp_path / "resumed"
    run_forxa(*command, "--out", reference_directory)
    run_step = Trainer.run_step

    def run_step_or_exit(trainer):
        if trainer.state.step >= 13:
            sys.exit("interrupted")
        run_step(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run_step", run_step_or_exit)
        assert run_expecting_error(*command, "--out", resumed_directory) == "interrupted"
    run_forxa(*command, "--out", resumed_directory)
    expected_bytes = (reference_directory / "model.safetensors").read_bytes()
    assert (resumed_directory / "model.safetensors").read_bytes() == expected_bytes
    dev_scores = [evaluation["dev_score"] for evaluation in read_manifest(resumed_directory)["training"]["history"]]
    assert score_tagger(resumed_directory, dev_path)["upos"] == max(dev_scores) > dev_scores[-1]


def test_tagger_is_relocatable_and_newer_format_is_rejected(taggers, generated, tmp_path, forxa):
    copy_directory, input_path = shutil.copytree(taggers / "ner", tmp_path / "outro camiño"), generated / "ner-test.tsv"
    assert forxa("tag", copy_directory, input_path) == forxa("tag", taggers / "ner", input_path)
    set_format_version(copy_directory, 99)
    assert "needs a newer forxa" in run_expecting_error("tag", copy_directory, input_path)


def test_fp16_halves_file_size_and_format_1_loads_in_full_precision(taggers, generated, tmp_path, forxa):
    fp16_directory, fp32_directory = taggers / "upos", shutil.copytree(taggers / "upos", tmp_path / "format_1")
    fp16_path, fp32_path = fp16_directory / "model.safetensors", fp32_directory / "model.safetensors"
    fp32_weights = {name: weight.float() * (1 + 2**-20) for name, weight in load_file(fp16_path).items()}
    save_file(fp32_weights, fp32_path)
    set_format_version(fp32_directory, 1)
    assert fp16_path.stat().st_size < 0.52 * fp32_path.stat().st_size

    tagger = load_task_model(fp32_directory, make_hardware())
    loaded_weights = tagger.encoder.body.state_dict(prefix="bert.") | tagger.classifier.state_dict(prefix="classifier.")
    torch.testing.assert_close(loaded_weights, fp32_weights, atol=0, rtol=0)
    arguments = [generated / "small-test.conllu", "--device=cpu"]
    assert forxa("tag", fp32_directory, *arguments) == forxa("tag", fp16_directory, *arguments)


def test_entity_labels_are_written_to_misc_in_conllu(taggers, tmp_path, forxa):
    output = forxa("tag", taggers / "ner", write_file(tmp_path / "edge_cases.conllu", EDGE_CASE_CONLLU))
    words = conllu.parse(output)[-1].filter(id=1)
    assert set(words[0]["misc"]) == {"x", "NER"}


def test_invalid_arguments_are_reported_and_write_no_output(encoder, taggers, generated, tmp_path):
    column_path, output_flags = generated / "pos-train.tsv", ["--out", tmp_path / "output"]
    command = ["finetune", "--train", column_path, *output_flags]
    assert "needs CoNLL-U" in run_expecting_error(*command, "--encoder", encoder, "--task=parse")
    assert "pos-train.tsv:1" in run_expecting_error(*command, "--encoder", encoder, "--task=ner")
    assert "epochs" in run_expecting_error(*command, "--encoder", encoder, "--task=xpos", "--epochs=0")
    assert "cannot load" in run_expecting_error(*command, "--encoder", tmp_path, "--task=xpos")
    assert "not a tagger" in run_expecting_error("tag", encoder, column_path)
    assert "missing.tsv" in run_expecting_error("tag", taggers / "ner", tmp_path / "missing.tsv", *output_flags)
    assert not list(tmp_path.iterdir())


def test_finetuning_learns_in_bf16(encoder, generated, tmp_path):
    flags = ["--train", generated / "small-train.conllu", "--dev", generated / "large-dev.conllu", "--epochs=1"]
    run_forxa("finetune", "--encoder", encoder, "--task=upos", *flags, "--precision=bf16", "--out", tmp_path / "tagger")
    assert read_manifest(tmp_path / "tagger")["training"]["history"][0]["dev_score"] > 70


def test_transformers_loads_tagger_with_same_logits(taggers, generated):
    tagger = load_task_model(taggers / "upos", make_hardware())
    hf_model = AutoModelForTokenClassification.from_pretrained(taggers / "upos")
    sentences = read_sentences(generated / "large-test.conllu")[:1]
    train_set = TrainingSet(sentences, tagger.extract_labels("upos", sentences), tagger.config)
    [example] = tagger.build_training_examples(train_set)
    [logits] = tagger.predict_examples([example])
    expected = hf_model(torch.from_numpy(example.ids)[None]).logits[0, example.output_positions]
    torch.testing.assert_close(torch.from_numpy(logits), expected, atol=1e-4, rtol=1e-4)
    assert list(hf_model.config.id2label.values()) == tagger.labels
