"""A teacher's annotation of unlabelled text. Finished chunks are kept, so that an interrupted run resumes."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from forxa.errors import ForxaError
from forxa.evaluate.overlap import OverlapIndex
from forxa.files import compute_sha256, open_text, write_text_atomically
from forxa.finetune.text_sample import group_paragraphs, sample_paragraphs
from forxa.formats.column_names import ColumnNames
from forxa.formats.registry import detect_format
from forxa.inference.pipeline import load_pipeline
from forxa.progress import Progress
from forxa.settings import RuntimeSettings
from forxa.storage.model_directory import (
    SEGMENTER_WEIGHTS_FILENAME,
    WEIGHTS_FILENAME,
    has_segmenter,
    read_manifest,
    require_weights,
)
from forxa.tasks.registry import TASK_SPECS
from forxa.training.checkpoint_lookup import get_checkpoint_directory

CHUNK_WORDS = 20_000  # a few minutes of a base-size teacher on one core


@dataclass(frozen=True)
class Teacher:
    directory: Path
    segmenter_directory: Path | None = None

    def get_task(self) -> str:
        task = read_manifest(self.directory).get("tagger", {}).get("task")
        if not task or "conllu" not in TASK_SPECS[task].formats:
            actual = f"has the task {task}" if task else "is an encoder"
            raise ForxaError(f"{self.directory} {actual}, but a teacher must be a tagger that labels words")
        return task

    def list_weight_paths(self) -> list[Path]:
        """Return the weight files that determine the annotation. Raise unless it can annotate running text."""
        self.get_task()
        segmenter_directory = self.segmenter_directory or self.directory
        if not has_segmenter(segmenter_directory):
            remedy = "pass --segmenter DIR, a joint tagger with one"
            raise ForxaError(f"{segmenter_directory} has no segmenter for the text; {remedy}")
        directories = list(dict.fromkeys([self.directory, segmenter_directory]))
        for directory in directories:
            require_weights(directory)
        return [*(path / WEIGHTS_FILENAME for path in directories), segmenter_directory / SEGMENTER_WEIGHTS_FILENAME]


def read_excluded_sets(paths: Iterable[Path], columns: ColumnNames | None) -> OverlapIndex:
    """`paths` are labelled files in any format."""
    return OverlapIndex([item for path in paths for item in detect_format(path, columns=columns).read(path, columns)])


def get_work_directory(output_path: Path) -> Path:
    return get_checkpoint_directory(output_path) / "distillation"


def delete_work_directory(output_path: Path) -> None:
    shutil.rmtree(get_work_directory(output_path), ignore_errors=True)
    with suppress(OSError):  # the directory may hold checkpoints of other runs
        get_checkpoint_directory(output_path).rmdir()


def hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


def annotate_sample(
    teacher: Teacher,
    sources: Sequence[str],
    excluded: OverlapIndex,
    max_words: int,
    work_directory: Path,
    runtime_settings: RuntimeSettings,
    shard: slice = slice(None),
) -> list[Path]:
    """Return the CoNLL-U files of the chunks that `shard` selects. Each is named by a hash of its inputs."""
    run_key = hash_values(list(map(compute_sha256, teacher.list_weight_paths())), sorted(excluded.candidates_by_prefix))
    chunks = list(group_paragraphs(sample_paragraphs(sources, max_words, excluded), CHUNK_WORDS))[shard]
    paths = [work_directory / f"{hash_values(run_key, chunk)}.conllu.gz" for chunk in chunks]
    if pending := [(path, chunk) for path, chunk in zip(paths, chunks, strict=True) if not path.exists()]:
        pipeline = load_pipeline(teacher.directory, runtime_settings, "auto", teacher.segmenter_directory)
        progress = Progress(f"annotating with {teacher.directory}, chunk", len(paths), len(paths) - len(pending))
        for path, chunk in pending:
            with write_text_atomically(path) as file:
                for sentence in pipeline.annotate_texts(["\n\n".join(chunk)]):
                    if not excluded.has_overlap_with_sentence(sentence):
                        file.write(sentence.serialize())
            progress.advance()
    return paths


def concatenate_annotations(paths: Iterable[Path], output_path: Path) -> None:
    with write_text_atomically(output_path) as output_file:
        for path in paths:
            with open_text(path) as file:
                shutil.copyfileobj(file, output_file)
