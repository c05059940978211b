"""An estimate of the size of a study's corpus, from the sizes of its local files. Nothing is read or downloaded."""

import math
from pathlib import Path

from forxa.corpus.text_import import PARQUET_SUFFIXES
from forxa.files import is_compressed
from forxa.sources.archives import TAR_COMPRESSIONS
from forxa.sources.text_files import is_hub_source, list_local_files
from forxa.sources.urls import split_archive_member
from forxa.study.corpus_paths import is_file_collection
from forxa.study.paths import StudyPaths

SUBWORDS_PER_WORD = 1.6
BYTES_PER_SUBWORD = 4
COMPRESSION_RATIO = 3.5
DUMP_PROSE_FRACTION = 1 / 3  # the rest is markup, metadata, and pages that are not articles


def estimate_corpus_subwords(paths: StudyPaths) -> int | None:
    """Return the subwords of the train split, ignoring the filters; None if the size of a source is unknown."""
    corpus, config = paths.corpus, paths.config.corpus
    subword_count = 0.0
    if config.dump:
        subword_count += estimate_source_subwords(paths, config.dump, corpus.dump_articles_path, DUMP_PROSE_FRACTION)
    for name, text in corpus.texts.items():
        source_subword_count = estimate_source_subwords(paths, [text.source], corpus.text_pattern.format(text=name))
        subword_count += min(source_subword_count, SUBWORDS_PER_WORD * text.max_words or math.inf)
    return math.ceil(config.train_share * subword_count) if math.isfinite(subword_count) else None


def estimate_source_subwords(
    paths: StudyPaths, sources: list[str], articles_path: str, prose_fraction: float = 1
) -> float:
    """Return infinity unless all `sources` are local. `articles_path` is their text, once a job has extracted it."""
    file_lists = [list_source_files(paths, source) for source in sources]
    if not all(file_lists):
        return math.inf
    files, articles = [file for file_list in file_lists for file in file_list], Path(articles_path)
    if articles.exists() and all(file.stat().st_ctime <= articles.stat().st_mtime for file in files):
        return articles.stat().st_size / BYTES_PER_SUBWORD
    return prose_fraction * sum(map(estimate_uncompressed_bytes, files)) / BYTES_PER_SUBWORD


def list_source_files(paths: StudyPaths, source: str) -> list[Path]:
    """Return the local files of `source`, or its whole archive; empty if a job has yet to download or create them."""
    if is_hub_source(source):
        return []
    if is_file_collection(source):
        return list_local_files(source)
    path = paths.inputs.get_local_path(split_archive_member(source)[0])
    return list_local_files(str(path)) if path.exists() else []


def estimate_uncompressed_bytes(path: Path) -> float:
    has_compression = is_compressed(path) or path.suffix.lower() in (".zip", *TAR_COMPRESSIONS, *PARQUET_SUFFIXES)
    return path.stat().st_size * (COMPRESSION_RATIO if has_compression else 1)
