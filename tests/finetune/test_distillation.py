import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forxa.evaluate.overlap import OverlapIndex
from forxa.finetune import annotation, distillation, text_sample
from forxa.formats.reader import read_sentences
from forxa.formats.tokens import get_tokens, join_tokens
from forxa.inference.pipeline import Pipeline
from forxa.training.trainer import Trainer
from support import run_expecting_error, run_forxa, write_file


def get_sentence_texts(path):
    return [join_tokens(get_tokens(sentence)).strip() for sentence in read_sentences(path)]


@pytest.fixture(scope="module")
def teachers(encoder, generated, tmp_path_factory):
    directory = tmp_path_factory.mktemp("teachers")
    for task, name in {"joint": "small-train.conllu", "ner": "ner-train.tsv"}.items():
        flags = ["--train", generated / name, "--epochs", 3, "--segmenter-epochs", 10]
        run_forxa("finetune", "--encoder", encoder, "--task", task, *flags, "--out", directory / task)
    return directory


@pytest.fixture
def articles(corpus):
    return corpus[1].parent / "train.jsonl"


@pytest.fixture
def tiny_student(monkeypatch):
    monkeypatch.setitem(
        distillation.STUDENT_SHAPES, "small", {"layers": 1, "width": 128, "intermediate_size": 256, "heads": 2}
    )
    monkeypatch.setitem(distillation.FINETUNE_OVERRIDES, "batch_size", 8)
    monkeypatch.setitem(distillation.FINETUNE_OVERRIDES, "learning_rate", 4e-5)  # for the smaller batch
    monkeypatch.setitem(distillation.FINETUNE_OVERRIDES, "segmenter_epochs", 4)
    return ["--size", "small", "--max-words", 3000, "--epochs", 3]


@given(st.lists(st.text("ab ", min_size=1).filter(str.strip), min_size=1, max_size=30), st.integers(1, 20))
def test_sample_is_a_minimal_distinct_prefix_of_any_larger_one(paragraphs, max_words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_sample, "read_paragraphs", lambda text, _: [(text, len(text.split()))])
        sample = text_sample.sample_paragraphs(paragraphs, max_words, OverlapIndex([]))
        everything = text_sample.sample_paragraphs(paragraphs[::-1], 10**6, OverlapIndex([]))
    assert sorted(text for text, _ in everything) == sorted(set(paragraphs))
    assert sample == everything[: len(sample)]
    word_counts = [count for _, count in sample]
    assert sum(word_counts[:-1]) < max_words
    assert sum(word_counts) >= max_words or sample == everything


def test_annotate_leaves_out_excluded_sentences(teachers, generated, tmp_path):
    test_path = generated / "small-test.conllu"
    test_texts, train_texts = map(get_sentence_texts, (test_path, generated / "small-train.conllu"))
    kept = sorted(set(train_texts) - set(test_texts), key=lambda text: (len(text), text))[-5:]
    long_text = max(test_texts, key=len)
    text_path = write_file(tmp_path / "text.txt", "\n".join([*test_texts, *kept, f"{kept[0]} {long_text.upper()}"]))
    run_forxa("annotate", teachers / "joint", "--text", text_path, "--exclude", test_path, "--out", tmp_path / "out")
    actual = "".join(get_sentence_texts(tmp_path / "out"))
    assert sorted(actual.replace(" ", "")) == sorted("".join(set(kept)).replace(" ", ""))


def test_shards_partition_the_sample_and_resume(teachers, articles, tmp_path, monkeypatch):
    monkeypatch.setattr(annotation, "CHUNK_WORDS", 100)
    command = ["annotate", teachers / "joint", "--text", articles, "--max-words", 800]
    for shard in (1, 2):
        run_forxa(*command, "--shard", shard, "--shards", 2, "--out", tmp_path / f"shard{shard}")
    annotate_texts, calls = Pipeline.annotate_texts, []

    def fail_on_third_call(pipeline, texts):
        calls.append(texts)
        if len(calls) == 3:
            raise OSError("interrupted")
        return annotate_texts(pipeline, texts)

    monkeypatch.setattr(Pipeline, "annotate_texts", fail_on_third_call)
    run_expecting_error(*command, "--out", tmp_path / "all")
    run_forxa(*command, "--out", tmp_path / "all")
    assert [calls.count(texts) for texts in calls[:3]] == [1, 1, 2]
    shards = [(tmp_path / name).read_text().splitlines() for name in ("shard1", "shard2")]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == sorted((tmp_path / "all").read_text().splitlines())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all", "shard1", "shard2"]


def test_joint_student_tags_running_text(teachers, generated, articles, tiny_student, forxa_json, tmp_path):
    train_path, test_path, student = tmp_path / "train.conllu", generated / "small-test.conllu", tmp_path / "student"
    train_path.write_text("".join(item.serialize() for item in read_sentences(generated / "small-train.conllu")[:30]))
    data = ["--text", articles, "--train", train_path, "--exclude", test_path]
    run_forxa("distill", teachers / "joint", *data, *tiny_student, "--out", student)
    record = json.loads((student / "forxa.json").read_text())["training"]["distillation"]
    assert (record["teacher"], record["size"]) == ("joint", "small")
    assert record["annotated_words"] >= 2000
    assert record["pretraining_seconds"] > 0
    run_forxa("tag", student, test_path, "--format", "raw", "--blank", "--out", tmp_path / "predicted.conllu")
    scores = forxa_json("score", test_path, tmp_path / "predicted.conllu")
    assert scores["words"] > 90
    assert scores["upos"] > 80
    assert not (tmp_path / "student.resume").exists()


def test_entity_student_learns_from_annotations(teachers, generated, articles, tiny_student, forxa_json, tmp_path):
    annotation_path, test_path = tmp_path / "annotation.conllu.gz", generated / "ner-test.tsv"
    command = ["annotate", teachers / "ner", "--text", articles, "--max-words", 3000, "--out", annotation_path]
    assert "--segmenter" in run_expecting_error(*command)
    run_forxa(*command, "--segmenter", teachers / "joint")
    data = ["--annotations", annotation_path, "--train", generated / "ner-train.tsv"]
    run_forxa("distill", teachers / "ner", *data, *tiny_student, "--out", tmp_path / "student")
    run_forxa("tag", tmp_path / "student", test_path, "--blank", "--out", tmp_path / "predicted.tsv")
    assert forxa_json("score", test_path, tmp_path / "predicted.tsv")["f1"] > 40


@pytest.mark.parametrize("stage", ["student-small", "student"])
def test_interrupted_student_resumes_with_its_own_recipe(
    teachers, generated, tiny_student, tmp_path, monkeypatch, stage
):
    train_path, student = tmp_path / "train.conllu", tmp_path / "student"
    train_path.write_text("".join(item.serialize() for item in read_sentences(generated / "small-train.conllu")[:30]))
    data = ["--annotations", generated / "small-train.conllu", "--train", train_path]
    command = ["distill", teachers / "joint", *data, *tiny_student, "--epochs=1", "--save-minutes=0", "--out", student]
    monkeypatch.setitem(distillation.FINETUNE_OVERRIDES, "segmenter_epochs", 0)
    monkeypatch.setitem(distillation.PRETRAIN_OVERRIDES, "batch_size", 4)
    run_step, steps = Trainer.run_step, []

    def fail_on_second_step(trainer):
        if Path(trainer.spec.name).name == stage:
            steps.append(trainer.state.step)
            if len(steps) == 2:
                raise OSError("interrupted")
        run_step(trainer)

    monkeypatch.setattr(Trainer, "run_step", fail_on_second_step)
    with monkeypatch.context() as patch:
        patch.setitem(distillation.STUDENT_SHAPES["small"], "intermediate_size", 0)
        for overrides in (distillation.PRETRAIN_OVERRIDES, distillation.FINETUNE_OVERRIDES):
            patch.setitem(overrides, "muon_factor", 0)
        run_expecting_error(*command)
    run_forxa(*command)
    assert steps[:3] == [0, 1, 1]
    assert json.loads((student / "config.json").read_text())["intermediate_size"] == 512


def test_encoder_is_refused_as_teacher(encoder, articles, tmp_path):
    assert "is an encoder" in run_expecting_error("annotate", encoder, "--text", articles, "--out", tmp_path / "out")
