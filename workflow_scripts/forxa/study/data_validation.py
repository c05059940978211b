"""Validation of the locally available inputs of a study's selected runs. Nothing is downloaded."""

import os
from collections.abc import Callable
from functools import cache, partial
from itertools import filterfalse, product
from pathlib import Path

from forxa.errors import ForxaError
from forxa.files import get_file_version
from forxa.sources.archives import extract_member
from forxa.sources.text_files import is_hub_source
from forxa.sources.urls import is_url, split_archive_member
from forxa.study import input_checks
from forxa.study.corpus_paths import is_file_collection
from forxa.study.dataset_summary import DatasetSize, FileSummary, collect_errors, summarize_file
from forxa.study.evaluation_modes import Mode
from forxa.study.prediction_checks import check_predictions
from forxa.study.split_usage import DatasetSplit, collect_task_kinds, list_disjoint_splits
from forxa.study.study import Study

MAX_PROBLEMS_PER_FILE = 20

# The files that passed validation in this process, by file version and reading options.
summary_cache: dict[tuple[object, ...], FileSummary] = {}
checked_predictions: set[tuple[object, ...]] = set()


def validate_study(
    study: Study, should_read_datasets: bool, is_rule_output: Callable[[Path], bool] = lambda _: False
) -> None:
    """Raise one ForxaError that lists every problem in the inputs of the selected runs.

    A missing input is no problem if `is_rule_output`, as when a workflow that uses forxa as a module creates it.
    """
    validator = DataValidator(study, should_read_datasets, is_rule_output)
    validator.validate_inputs()
    validator.raise_problems()


class DataValidator:
    """Collects every problem instead of stopping at the first, and summarizes the labelled files for `forxa plan`."""

    def __init__(
        self, study: Study, should_read_datasets: bool = True, is_rule_output: Callable[[Path], bool] = lambda _: False
    ) -> None:
        self.study = study
        self.is_rule_output = is_rule_output
        self.should_read_datasets = should_read_datasets
        self.problems: list[str] = []
        self.pending_sources: list[str] = []  # not yet downloaded or generated
        self.pending_encoders: list[str] = []  # Hugging Face names that are not yet imported
        self.layouts: dict[str, str] = {}  # by source
        self.training_sizes: dict[str, DatasetSize] = {}  # by dataset
        self.summaries: dict[tuple[DatasetSplit, str], FileSummary] = {}  # by (split, source), for valid files

    def validate_inputs(self) -> None:
        for dataset_split, task_kinds in collect_task_kinds(self.study).items():
            self.validate_split(dataset_split, task_kinds)
        for first_split, second_split in list_disjoint_splits(self.study):
            self.validate_disjoint(first_split, second_split)
        for task, mode, source in self.study.selection.list_prediction_sources():
            with collect_errors(self.problems):
                self.validate_predictions(task, mode, source)
        self.validate_encoders()
        self.validate_pretraining_inputs()

    def raise_problems(self) -> None:
        if self.problems:
            raise ForxaError("\n  ".join(["problems in the study's input:", *dict.fromkeys(self.problems)]))

    def list_sources(self, dataset_split: DatasetSplit) -> list[str]:
        return self.study.config.datasets[dataset_split.dataset].get_split_sources(dataset_split.split)

    def validate_split(self, dataset_split: DatasetSplit, task_kinds: set[str]) -> None:
        sources = self.list_sources(dataset_split)
        for source in sources:
            with collect_errors(self.problems):
                if (path := self.find_usable_copy(source, input_checks.check_file)) and self.should_read_datasets:
                    self.read_source(dataset_split, source, path, task_kinds)
        summaries = [self.summaries.get((dataset_split, source)) for source in sources]
        if summaries and all(summary and not summary.item_hashes for summary in summaries):
            self.problems.append(f"{dataset_split}: keep and drop remove every row of {', '.join(sources)}")
        if dataset_split.split == "train" and any(summaries):
            self.training_sizes[dataset_split.dataset] = DatasetSize(
                word_count=sum(summary.word_count for summary in summaries if summary),
                item_count=sum(len(summary.item_hashes) for summary in summaries if summary),
            )

    def read_source(self, dataset_split: DatasetSplit, source: str, path: Path, task_kinds: set[str]) -> None:
        dataset, is_training = self.study.config.datasets[dataset_split.dataset], dataset_split.split == "train"
        member = split_archive_member(source)[1]
        key = (path, get_file_version(path), member, dataset.model_dump_json(), frozenset(task_kinds), is_training)
        if key not in summary_cache:
            summary, problems = summarize_file(source, path, member, dataset, task_kinds, is_training)
            self.problems += problems[:MAX_PROBLEMS_PER_FILE]
            if len(problems) > MAX_PROBLEMS_PER_FILE:
                self.problems.append(f"{source}: and {len(problems) - MAX_PROBLEMS_PER_FILE:,} more")
            if problems or not summary:
                return
            summary_cache[key] = summary
        self.summaries[dataset_split, source] = summary_cache[key]
        self.layouts[source] = summary_cache[key].layout

    def validate_disjoint(self, first_split: DatasetSplit, second_split: DatasetSplit) -> None:
        first_dataset, second_dataset = (self.study.config.datasets[name] for name, _ in (first_split, second_split))
        for first, second in product(self.list_sources(first_split), self.list_sources(second_split)):
            first_summary = self.summaries.get((first_split, first))
            second_summary = self.summaries.get((second_split, second))
            # Datasets with different `keep` filters can select disjoint rows of one file.
            if first == second and first_dataset.keep == second_dataset.keep:
                self.problems.append(f"{first}: the file is in both {first_split} and {second_split}")
            elif first_summary and second_summary and first_summary.is_copy_of(second_summary):
                self.problems.append(
                    f"{first} in {first_split} and {second} in {second_split}: one contains all the text of the "
                    "other, so the model would be evaluated on data that it was trained or selected on"
                )

    def validate_predictions(self, task: str, mode: Mode, source: str) -> None:
        config = self.study.config
        sources = [source, *config.get_task_dataset(task).test]
        paths = {name: path for name in sources if (path := self.find_usable_copy(name, input_checks.check_file))}
        key = (
            task,
            mode,
            config.get_task_dataset(task).model_dump_json(),
            *paths,
            *map(get_file_version, paths.values()),
        )
        if self.should_read_datasets and paths.keys() == set(sources) and key not in checked_predictions:
            check_predictions(config, task, mode, source, paths)
            checked_predictions.add(key)

    def validate_encoders(self) -> None:
        config = self.study.config
        for name in self.study.selection.list_required_models():
            if not (encoder := config.models[name].encoder):
                continue
            if not input_checks.is_hub_name(encoder):
                with collect_errors(self.problems):
                    input_checks.check_encoder(Path(encoder).expanduser())
            elif not Path(self.study.paths.get_encoder_directory(name)).exists():
                self.pending_encoders.append(encoder)

    def validate_pretraining_inputs(self) -> None:
        config = self.study.config
        models, students = self.study.selection.list_pretrained_models(), self.study.selection.students
        if not (models or students):
            return
        if not config.corpus.list_sources():
            purpose = f"pre-train {', '.join(models)}" if models else f"distill {', '.join(students)}"
            self.problems.append(f"corpus: dump or texts is required, to {purpose}")
        for source in filterfalse(is_url, config.corpus.dump):
            with collect_errors(self.problems):
                self.find_usable_copy(source, input_checks.check_dump)
        for text in config.corpus.texts:
            with collect_errors(self.problems):
                if is_file_collection(text.source):
                    input_checks.check_text_collection(text.source, text.field, Path(self.study.paths.corpus.directory))
                elif not (is_url(text.source) or is_hub_source(text.source)):
                    self.find_usable_copy(text.source, partial(input_checks.check_text, text.field))
        for owner in map(config.resolve_vocabulary_owner, models):
            if owner in config.vocabularies and (directory := config.vocabularies[owner].folder):
                with collect_errors(self.problems):
                    if (path := Path(directory).expanduser()).exists() or not self.is_rule_output(path):
                        input_checks.check_vocabulary(path)

    def find_usable_copy(self, source: str, check: Callable[[Path], None]) -> Path | None:
        """Return the local file or archive of `source`, or None if a job has yet to create it. Raise if unusable."""
        config, inputs = self.study.config, self.study.paths.inputs
        container, member = split_archive_member(source)
        path = inputs.get_local_path(container)
        is_generated = config.generate and path.is_relative_to(config.generate)
        if not path.exists() and (is_url(container) or is_generated or self.is_rule_output(path)):
            self.pending_sources.append(container)
            return None
        if source in inputs.optional_sources and path.is_file() and not path.stat().st_size:
            return None  # `forxa download --if-published` writes an empty file if the server has none
        if not member:
            check(path)
            return path
        input_checks.check_file(path)
        if not Path(inputs.get_source_path(source)).exists():  # otherwise it has been unpacked
            check_member(path, member, get_file_version(path))
        return path


@cache
def check_member(archive: Path, member: str, file_version: object) -> None:
    """Raise unless `member` can be extracted. `file_version` is part of the cache key."""
    extract_member(archive, member, Path(os.devnull))
