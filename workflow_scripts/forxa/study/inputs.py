"""Local paths of a study's inputs: downloads, archive members, dataset splits and corpus text."""

import hashlib
from pathlib import Path

from forxa.sources.urls import get_mirror_path, is_url, split_archive_member
from forxa.study.config import StudyConfig
from forxa.study.path_aliases import link_without_braces, replace_braces

SUFFIX_BY_FORMAT = {"conllu": "conllu", "columns": "tsv", "records": "tsv", "squad": "json"}


class InputPaths:
    """A source is a URL or a path, with an optional ::MEMBER. Each `*_pattern` contains Snakemake wildcards."""

    def __init__(self, config: StudyConfig, root: str) -> None:
        self.config = config
        self.root = root
        self.prepared_pattern = f"{root}/data/{{dataset}}/prepared/{{split}}.{{suffix}}"
        self.held_out_pattern = f"{root}/data/{{dataset}}/{{split}}.{{suffix}}"

        # The keys of these two are the wildcard values of the rules `download` and `unpack`.
        self.urls: dict[str, str] = {}
        self.archive_members: dict[str, tuple[str, str]] = {}  # the values are (archive, member)
        datasets = config.datasets.values()
        dataset_sources = [source for dataset in datasets for source in dataset.list_sources()]
        prediction_sources = [source for model in config.models.values() for source in model.list_prediction_sources()]
        for source in config.corpus.list_sources() + dataset_sources + prediction_sources:
            container, member = split_archive_member(source)
            if is_url(container):
                self.urls[str(get_mirror_path(container))] = container
            if member:
                self.archive_members[build_unique_name(f"{container}::{member}", member)] = (container, member)
        self.optional_sources = {source for dataset in datasets if dataset.dev_may_be_absent for source in dataset.dev}

    def get_source_path(self, source: str) -> str:
        if member := split_archive_member(source)[1]:
            return f"{self.root}/unpacked/{build_unique_name(source, member)}"
        if is_url(source):
            return f"{self.root}/sources/{get_mirror_path(source)}"
        return link_without_braces(Path(source).expanduser())

    def get_local_path(self, container: str) -> Path:
        """Return the path of a file or an archive, which is the mirror's while its URL is not downloaded."""
        path = Path(self.get_source_path(container))
        if is_url(container) and self.config.mirror and not path.exists():
            return Path(self.config.mirror).expanduser() / get_mirror_path(container)
        return path

    def list_source_paths(self, sources: list[str]) -> list[str]:
        return [self.get_source_path(source) for source in sources]

    def get_prepared_path(self, dataset_name: str, split: str) -> str:
        """Return the path of `split` as a single UTF-8 file, before any dev set is held out."""
        dataset = self.config.datasets[dataset_name]
        if not dataset.should_prepare(split):
            return self.get_source_path(dataset.get_split_sources(split)[0])
        return self.prepared_pattern.format(dataset=dataset_name, split=split, suffix=SUFFIX_BY_FORMAT[dataset.format])

    def get_split_path(self, dataset_name: str, split: str) -> str:
        """Return the path that training and evaluation read for `split`."""
        dataset = self.config.datasets[dataset_name]
        if split == "test" or (dataset.dev and not dataset.dev_may_be_absent):
            return self.get_prepared_path(dataset_name, split)
        return self.held_out_pattern.format(dataset=dataset_name, split=split, suffix=SUFFIX_BY_FORMAT[dataset.format])


def build_unique_name(source: str, path: str) -> str:
    """Return HASH/BASENAME, which differs between sources whose `path` has the same base name."""
    return f"{hashlib.sha256(source.encode()).hexdigest()[:8]}/{replace_braces(Path(path).name)}"


def find_missing_files(sources: list[str]) -> list[str]:
    """Return the local files and archives in `sources` that do not exist. URLs are ignored."""
    local_paths = [split_archive_member(source)[0] for source in sources if not is_url(source)]
    return [path for path in local_paths if not Path(path).expanduser().exists()]
