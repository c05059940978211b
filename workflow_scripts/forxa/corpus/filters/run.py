"""`forxa filter`: from articles and their scans to filtered articles and statistics."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import zip_longest
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from forxa.corpus.articles import parse_article_text, replace_article_text
from forxa.corpus.filters.blocks import read_blocks
from forxa.corpus.filters.scan import build_header, scan_shard
from forxa.corpus.filters.scan_file import KEPT, ScanBlock, ScanReader, compute_checksums, get_article_indices
from forxa.corpus.filters.settings import FilterSettings
from forxa.corpus.filters.statistics import SourceStatistics, find_article_verdicts
from forxa.corpus.filters.verdicts import CorpusVerdicts
from forxa.errors import ForxaError
from forxa.files import create_temporary_directory, write_text_atomically
from forxa.progress import Progress

log = logging.getLogger("forxa")
MIN_BYTES_PER_PROCESS = 2**24  # a process takes about as long to start as to scan this


def filter_articles(
    paths: Sequence[Path],
    language: str,
    settings: FilterSettings,
    output_paths: Sequence[Path],
    scan_paths: Sequence[Path] = (),
    process_count: int = 1,
) -> dict[str, Any]:
    """Write each of `paths` to its output, or all to a single one, and return the statistics."""
    sources = [SourceStatistics(path) for path in paths]
    with ExitStack() as stack:
        output_files = [stack.enter_context(write_text_atomically(path)) for path in output_paths]
        directory = stack.enter_context(create_temporary_directory(output_paths[0]))
        scan_paths = scan_paths or scan_in_processes(paths, language, settings, process_count, directory)
        scans = ScanReader(scan_paths, build_header(paths, language, settings))
        if not scans.is_language_supported:
            log.warning("the language identifier lacks %s, so no text is removed for its language", language)
        progress = Progress("writing, byte", None)
        scan_blocks = CorpusVerdicts(scans, settings, directory).read_blocks("checksum")
        for block, scan in zip_longest(read_blocks(paths), scan_blocks):
            lines = block.split_lines() if block else []
            if not block or not scan or not np.array_equal(compute_checksums(lines), scan["checksum"]):
                raise ForxaError(f"{block.path if block else paths[-1]}: the file has changed since it was scanned")
            output_file = output_files[block.source_index % len(output_files)]
            output_file.buffer.writelines(apply_verdicts(lines, scan, sources[block.source_index]))
            progress.advance(len(block.data))
        statistics = [source.to_dict(settings.list_enabled_filters()) for source in sources]
        require_remaining_text(statistics, language)
    return {
        "language": language,
        "language_is_supported": scans.is_language_supported,
        "settings": settings.model_dump(),
        "sources": statistics,
    }


def scan_in_processes(
    paths: Sequence[Path], language: str, settings: FilterSettings, process_count: int, directory: Path
) -> list[Path]:
    shard_count = min(process_count, sum(path.stat().st_size for path in paths) // MIN_BYTES_PER_PROCESS + 1)
    jobs = [
        (paths, language, settings, shard, shard_count, directory / f"scan.{shard}")
        for shard in range(1, shard_count + 1)
    ]
    with ProcessPoolExecutor(max(shard_count - 1, 1), get_context("spawn")) as pool:
        futures = [pool.submit(scan_shard, *job) for job in jobs[1:]]
        scan_shard(*jobs[0])
        for future in futures:
            future.result()
    return [job[-1] for job in jobs]


def apply_verdicts(lines: list[bytes], scan: ScanBlock, statistics: SourceStatistics) -> Iterator[bytes]:
    """Yield the lines that remain. An article that loses nothing is copied without parsing."""
    article_verdicts = find_article_verdicts(scan)
    statistics.add_block(scan, article_verdicts)
    is_changed = np.bincount(get_article_indices(scan), scan["verdict"] != KEPT) > 0
    all_verdicts, paragraph_ends = scan["verdict"].tolist(), np.cumsum(scan["paragraph_count"]).tolist()
    for index, line in enumerate(lines):
        if not is_changed[index]:
            yield line + b"\n"
            continue
        paragraphs = parse_article_text(line.decode()).split("\n")
        texts: dict[int, list[str]] = {}
        verdicts = all_verdicts[paragraph_ends[index] - len(paragraphs) : paragraph_ends[index]]
        for verdict, paragraph in zip(verdicts, paragraphs, strict=True):
            texts.setdefault(verdict, []).append(paragraph)
        kept_text = "\n".join(texts.pop(KEPT, []))
        if article_verdicts[index] == KEPT:
            yield f"{replace_article_text(line.decode(), kept_text)}\n".encode()
        for verdict, removed_paragraphs in texts.items():
            statistics.add_example(verdict, "\n".join(removed_paragraphs))


def require_remaining_text(sources: list[dict[str, Any]], language: str) -> None:
    if any(source["words_after"] for source in sources):
        return
    removals = [
        f"{step['name']} removed {step['words_before'] - step['words_after']:,} words of {source['path']}"
        for source in sources
        for step in source["filters"]
        if step["words_after"] < step["words_before"]
    ]
    if not removals:
        raise ForxaError(f"{sources[0]['path']}: the file has no text")
    raise ForxaError(f"no text remains with --language {language}: {'; '.join(removals)}")
