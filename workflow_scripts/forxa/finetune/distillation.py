"""Training of a small student on a teacher's annotation and the gold data."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from forxa.corpus.articles import format_article
from forxa.corpus.token_arrays import tokenize_articles
from forxa.corpus.vocabulary import train_vocabulary
from forxa.errors import ForxaError
from forxa.evaluate.overlap import OverlapIndex
from forxa.files import compute_sha256, write_text_atomically
from forxa.finetune.annotation import Teacher, get_work_directory, hash_values
from forxa.finetune.data import FinetuningData
from forxa.finetune.run import run_finetuning
from forxa.formats.reader import pause_garbage_collection, stream_sentences
from forxa.formats.sentence import Sentence
from forxa.pretrain.run import run_pretraining
from forxa.settings import (
    STUDENT_PRETRAIN_EPOCHS,
    STUDENT_SHAPES,
    STUDENT_VOCAB_SIZE,
    DistillSettings,
    FinetuneSettings,
    PretrainSettings,
    RunMetadata,
    RuntimeSettings,
    Settings,
    VocabularySettings,
    load_defaults,
)
from forxa.storage.model_directory import WEIGHTS_FILENAME, read_manifest
from forxa.training.checkpoint_lookup import get_checkpoint_directory, list_stored_runs

# The fast recipe, on the annotated text. Its dev loss is on that text too, and selects nothing.
PRETRAIN_OVERRIDES = {
    "start": "local",
    "max_epochs": STUDENT_PRETRAIN_EPOCHS,
    "positions": 128,
    "batch_size": 16,
    "muon_factor": 2,
    "dropout": 0,
    "extra_masking": 0.25,
    "warmup": 0.2,
    "evaluations": 4,
    "dev_tokens": 4096,
}
PRETRAIN_RATE_TIMES_WIDTH = 0.25
# A student underfits, so it has higher rates and less regularization than a pre-trained encoder.
FINETUNE_OVERRIDES = {
    "batch_size": 48,
    "learning_rate": 2.5e-4,
    "muon_factor": 4,
    "embedding_factor": 8,
    "head_learning_rate": 8e-3,
    "weight_decay": 0.1,
    "pooling": "mean",
    "word_masking": 0.05,
    "head_dropout": 0,
    "biaffine_dropout": 0,
    "relation_size": 48,
    "segmenter_epochs": 15,
}
SEGMENTER_SIZES = {"small": 24, "medium": 32, "large": 48}  # hidden sizes, in proportion to the encoder's time
GOLD_FRACTION = 0.08  # the gold sentences are repeated until they have this fraction of the model-labelled words


def run_distillation(
    teacher: Teacher,
    data: FinetuningData,
    annotation_paths: Sequence[Path],
    excluded: OverlapIndex,
    output_directory: Path,
    settings: DistillSettings,
    finetune_defaults: dict[str, Any],
    seed: int,
    runtime_settings: RuntimeSettings,
    run_metadata: RunMetadata,
) -> None:
    sentences = chain.from_iterable(stream_sentences(path, None) for path in annotation_paths)
    with pause_garbage_collection():
        annotated = list(filterfalse(excluded.has_overlap_with_sentence, filter(len, sentences)))
    if not (annotated_words := sum(map(len, annotated))):
        raise ForxaError(f"{annotation_paths[0]}: the annotation has no sentence outside the excluded sets")
    gold_repeat_count = max(round(GOLD_FRACTION * annotated_words / sum(map(len, data.train_items))), 1)
    key = hash_values([compute_sha256(path) for path in (data.paths["train"], *annotation_paths)], annotated_words)
    encoder_directory = get_work_directory(output_directory) / f"{key}-{seed}" / f"student-{settings.size}"
    if not encoder_directory.exists():
        build_student_encoder(data.train_items + annotated, encoder_directory, settings.size, seed, runtime_settings)
    record = {"teacher": teacher.directory.resolve().name, "size": settings.size, "annotated_words": annotated_words}
    record["pretraining_seconds"] = read_manifest(encoder_directory)["pretraining"]["elapsed"]
    student_data = replace(
        data,
        paths=data.paths | {f"annotation {number}": path for number, path in enumerate(annotation_paths, 1)},
        extra_items=data.train_items * (gold_repeat_count - 1) + annotated,
        provenance={"distillation": record},
    )
    recipe = FINETUNE_OVERRIDES | {"segmenter_size": SEGMENTER_SIZES[settings.size]}
    encoder_hash = compute_sha256(encoder_directory / WEIGHTS_FILENAME)
    recipe = restore_recipe(recipe, FinetuneSettings, output_directory, encoder_hash)
    finetune_settings = FinetuneSettings.from_dict(finetune_defaults | recipe | {"epochs": settings.epochs})
    run_finetuning(
        str(encoder_directory), student_data, output_directory, finetune_settings, seed, runtime_settings, run_metadata
    )


def restore_recipe(
    recipe: dict[str, Any], schema: type[Settings], output_directory: Path, encoder_hash: str | None = None
) -> dict[str, Any]:
    """Return `recipe` with the values of an interrupted run on that encoder, whose release may have had others."""
    for run in list_stored_runs(get_checkpoint_directory(output_directory)):
        if run.settings and run.input_hashes.get("encoder") == encoder_hash:
            return {name: run.settings.get(name, schema.model_fields[name].default) for name in recipe}
    return recipe


def build_student_encoder(
    sentences: Sequence[Sentence], output_directory: Path, size: str, seed: int, runtime_settings: RuntimeSettings
) -> None:
    """Pre-train an encoder, with a new vocabulary, on `sentences`. Its inputs are stored beside it."""
    articles_path, vocabulary_directory, tokens_path = (
        output_directory.with_name(name) for name in ("articles.jsonl", "vocabulary", "tokens.npy")
    )
    with write_text_atomically(articles_path) as file:
        for sentence in sentences:
            print(format_article({"text": " ".join(sentence.get_column("form"))}), file=file)
    if not vocabulary_directory.exists():
        train_vocabulary([articles_path], STUDENT_VOCAB_SIZE, VocabularySettings.from_dict({}), vocabulary_directory)
    tokenize_articles(articles_path, vocabulary_directory, tokens_path)
    shape = STUDENT_SHAPES[size]
    recipe = PRETRAIN_OVERRIDES | shape | {"learning_rate": PRETRAIN_RATE_TIMES_WIDTH / shape["width"]}
    recipe = restore_recipe(recipe, PretrainSettings, output_directory)
    settings = PretrainSettings.from_dict(load_defaults()["pretrain"] | recipe | {"seed": seed})
    run_pretraining(vocabulary_directory, tokens_path, tokens_path, None, output_directory, settings, runtime_settings)
