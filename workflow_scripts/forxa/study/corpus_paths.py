"""Paths of the pre-training text, from each source's articles through the filters to the train shards."""

from pathlib import Path

from forxa.sources.text_files import GLOB_CHARACTER, is_hub_source, list_local_files
from forxa.sources.urls import is_url, split_archive_member
from forxa.study.inputs import InputPaths, build_unique_name
from forxa.study.path_aliases import link_without_braces


class CorpusPaths:
    """Each `*_pattern` contains Snakemake wildcards, and is also a `str.format` template."""

    def __init__(self, inputs: InputPaths) -> None:
        self.inputs, self.config = inputs, inputs.config.corpus
        self.directory = directory = f"{inputs.root}/corpus"
        self.dump_articles_path = f"{directory}/articles.jsonl"
        self.dump_statistics_path = f"{directory}/statistics.json"
        self.text_pattern = f"{directory}/texts/{{text}}.jsonl"
        self.text_statistics_pattern = f"{directory}/texts/{{text}}.statistics.json"
        self.scan_pattern = f"{directory}/filtered/scan.{{number}}.bin"
        self.filter_statistics_path = f"{directory}/filtered/statistics.json"
        # By the value of the wildcard `text`.
        self.texts = {
            build_unique_name(text.source, GLOB_CHARACTER.sub("_", text.source)): text for text in self.config.texts
        }

    def list_text_names(self, is_on_hub: bool) -> list[str]:
        return [name for name, text in self.texts.items() if is_hub_source(text.source) == is_on_hub]

    def get_text_argument(self, name: str) -> str:
        """Return the source as `forxa import-text` takes it."""
        source = self.texts[name].source
        return source if is_hub_source(source) else self.inputs.get_source_path(source)

    def list_text_files(self, name: str) -> list[str]:
        """Return the local files that the articles of a source depend on."""
        source, argument = self.texts[name].source, self.get_text_argument(name)
        if is_hub_source(source):
            return []
        if not is_file_collection(source):
            return [argument]
        return [link_without_braces(path) for path in list_local_files(argument)]

    def list_article_paths(self) -> list[str]:
        """Return the articles of each source, before the filters. The dump comes first."""
        dump_paths = [self.dump_articles_path] if self.config.dump else []
        return dump_paths + [self.text_pattern.format(text=name) for name in self.texts]

    def list_filtered_paths(self) -> list[str]:
        """Return the articles of each source after the filters, if any is enabled."""
        paths = self.list_article_paths()
        if not self.config.filters.list_enabled_filters():
            return paths
        return [f"{self.directory}/filtered/source{number}.jsonl" for number in range(1, len(paths) + 1)]

    def list_scan_paths(self) -> list[str]:
        shard_count = self.config.shards
        return [self.scan_pattern.format(number=index + 1) for index in range(shard_count) if shard_count > 1]

    def list_shard_names(self) -> list[str]:
        shard_count = self.config.shards
        return ["train"] if shard_count == 1 else [f"train.{number}" for number in range(1, shard_count + 1)]

    def list_shard_paths(self) -> list[str]:
        return [f"{self.directory}/{shard}.jsonl" for shard in self.list_shard_names()]


def is_file_collection(source: str) -> bool:
    """Return whether `source` is a local directory or a glob."""
    if is_url(source) or is_hub_source(source) or split_archive_member(source)[1]:
        return False
    path = Path(source).expanduser()
    return path.is_dir() or (bool(GLOB_CHARACTER.search(source)) and not path.exists())
