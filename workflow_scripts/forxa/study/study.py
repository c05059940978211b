"""A configuration together with the paths and the run selection that are derived from it."""

from collections.abc import Sequence
from pathlib import Path

from forxa.settings import RunMetadata
from forxa.sources.languages import get_iso_code
from forxa.sources.text_files import is_hub_source
from forxa.study.config import StudyConfig
from forxa.study.corpus_paths import is_file_collection
from forxa.study.paths import StudyPaths
from forxa.study.selection import RunSelection


class Study:
    def __init__(self, config: StudyConfig, overlay_paths: Sequence[Path] = ()) -> None:
        self.config = config
        self.paths = StudyPaths(config, overlay_paths)
        self.selection = RunSelection(config)

    def describe_data(self) -> str:
        """Return the data note of tables and figures: `study.data`, and the corpus if a model learns from it."""
        if not (self.selection.list_pretrained_models() or self.selection.students):
            return self.config.study.data
        corpus = self.config.corpus
        names = ", ".join(map(abbreviate_source, corpus.list_sources()))
        return (
            f"{self.config.study.data} ({'filtered ' if corpus.filters.list_enabled_filters() else ''}corpus: {names})"
        )

    def build_run_metadata(self, run_name: str, task: str | None = None) -> RunMetadata:
        """Return the metadata for fine-tuning on `task`, or for pre-training if `task` is None."""
        dataset = self.config.get_task_dataset(task) if task else None
        return RunMetadata(
            language=get_iso_code(self.config.language),
            data=dataset.title if dataset else self.describe_data(),
            licence=(dataset or self.config.corpus).licence,
            tensorboard=f"{self.paths.root}/tensorboard/{run_name}",
        )


def abbreviate_source(source: str) -> str:
    """Return the base name of `source`, or all of it where that would not identify it."""
    is_ambiguous = source.endswith("/") or is_hub_source(source) or is_file_collection(source)
    return source if is_ambiguous else Path(source).name
