"""Checks that another system's prediction file can be scored on its task, before any job runs."""

from pathlib import Path
from tempfile import TemporaryDirectory

from forxa.errors import ForxaError
from forxa.evaluate.scoring import count_file_matches
from forxa.files import compute_sha256
from forxa.formats.preprocessing import RecordFilter, prepare_dataset
from forxa.formats.registry import DATASET_FORMATS
from forxa.sources.archives import extract_member
from forxa.sources.urls import split_archive_member
from forxa.study.config import StudyConfig
from forxa.study.dataset_summary import suppress_info_logs
from forxa.study.evaluation_modes import SEGMENTING_KINDS, Mode
from forxa.study.schema import PREDICTION_KEYS


def check_predictions(config: StudyConfig, task: str, mode: Mode, source: str, local_paths: dict[str, Path]) -> None:
    """Score `source` as the workflow will. `local_paths` has the file or archive of it and of each test source."""
    dataset, spec = config.get_task_dataset(task), config.get_task_spec(task)
    with TemporaryDirectory() as directory, suppress_info_logs():
        predicted_path, *test_paths = [
            unpack_source(name, local_paths[name], Path(directory, str(index)))
            for index, name in enumerate([source, *dataset.test])
        ]
        if compute_sha256(predicted_path) in map(compute_sha256, test_paths):
            raise ForxaError(f"{source}: expected predictions, got a copy of the test set of {task}")
        gold_path = test_paths[0]
        if dataset.should_prepare("test"):
            record_filter = RecordFilter(dataset.keep, dataset.drop, dataset.rename)
            dataset_format, gold_path = DATASET_FORMATS[dataset.format], Path(directory, "test")
            chunks = prepare_dataset(
                test_paths, dataset_format, dataset.encoding, record_filter, dataset.columns or None
            )
            gold_path.write_text("".join(chunks), encoding="utf-8")
        try:
            [counts] = count_file_matches(gold_path, [predicted_path], dataset.articles, is_raw=mode is Mode.RAW_TEXT)
        except ForxaError as error:
            raise ForxaError(f"{source} cannot be scored on {task}: {error}") from None
    if mode is Mode.RAW_TEXT:
        return
    if "words" in counts:
        raise ForxaError(
            f"{source}: its words or sentences differ from those of the test set of {task}, so it is not on gold "
            f"words; list it under {PREDICTION_KEYS[Mode.RAW_TEXT]}, for a {' or '.join(SEGMENTING_KINDS)} task"
        )
    if not any(spec.get_score_key(metric, dataset.format) in counts for metric in spec.metrics):
        raise ForxaError(f"{source}: the file predicts none of the metrics of {task}: {', '.join(spec.metrics)}")


def unpack_source(source: str, path: Path, output_directory: Path) -> Path:
    """Return `path`, or the archive member that `source` names, extracted into `output_directory`."""
    if not (member := split_archive_member(source)[1]):
        return path
    extract_member(path, member, output_directory / Path(member).name)
    return output_directory / Path(member).name
