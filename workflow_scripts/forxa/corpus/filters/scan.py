"""The sharded stage of filtering: the verdicts and hashes that depend on one article alone."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from forxa.corpus.filters.blocks import ArticleBlock, read_blocks
from forxa.corpus.filters.boilerplate import hash_patterns, mark_menus
from forxa.corpus.filters.exact_dedup import hash_paragraphs
from forxa.corpus.filters.minhash import BAND_COUNT, compute_signatures
from forxa.corpus.filters.scan_file import (
    BAND_COLUMNS,
    BOILERPLATE,
    KEPT,
    OTHER_LANGUAGE,
    PARAGRAPH_COLUMNS,
    ScanBlock,
    compute_checksums,
    get_article_indices,
    write_scan,
)
from forxa.corpus.filters.settings import FilterSettings
from forxa.corpus.filters.word_hashes import hash_words
from forxa.corpus.word_counts import count_paragraph_words
from forxa.files import write_atomically
from forxa.progress import Progress
from forxa.stage_versions import VERSIONS


def build_header(paths: Sequence[Path], language: str, settings: FilterSettings) -> dict[str, Any]:
    """Return what a scan depends on, apart from its shard."""
    return {
        "version": VERSIONS["filter"],
        "language": language,
        "filters": settings.list_enabled_filters(),
        "input sizes": [path.stat().st_size for path in paths],
    }


def scan_shard(
    paths: Sequence[Path], language: str, settings: FilterSettings, shard: int, shard_count: int, output_path: Path
) -> None:
    """Write the scan of the 1-based `shard`."""
    labels = []
    if settings.other_languages:
        from forxa.corpus.filters.language_id import find_labels  # slow to import

        labels = find_labels(language)
    header = build_header(paths, language, settings)
    header |= {
        "shard": shard,
        "shards": shard_count,
        "language_is_supported": bool(labels) or not settings.other_languages,
    }

    def scan_blocks() -> Iterator[ScanBlock]:
        progress = Progress(f"scanning shard {shard}, byte", sum(header["input sizes"]) // shard_count)
        for block in read_blocks(paths, shard - 1, shard_count):
            yield scan_block(block, labels, settings)
            progress.advance(len(block.data))

    with write_atomically(output_path) as temporary_path:
        write_scan(temporary_path, header, scan_blocks())


def scan_block(block: ArticleBlock, labels: list[str], settings: FilterSettings) -> ScanBlock:
    """The columns of a disabled filter are 0."""
    texts = block.parse_texts()
    paragraphs = [paragraph for text in texts for paragraph in unicodedata.normalize("NFC", text).split("\n")]
    scan: ScanBlock = {name: np.zeros(len(paragraphs), dtype) for name, dtype in PARAGRAPH_COLUMNS.items()}
    scan["checksum"] = compute_checksums(block.split_lines())
    scan["paragraph_count"] = np.array([text.count("\n") + 1 for text in texts], np.int32)
    scan["word_count"][:] = count_paragraph_words(paragraphs)
    article_indices, verdicts = get_article_indices(scan), scan["verdict"]
    scan["name_fraction"] = np.zeros(len(texts), np.float32)
    band_keys = np.zeros((BAND_COUNT, len(texts)), np.uint32)
    if settings.boilerplate:
        verdicts[mark_menus(paragraphs, scan["word_count"])] = BOILERPLATE
    if labels and paragraphs:
        from forxa.corpus.filters.language_id import mark_other_languages

        verdicts[mark_other_languages(paragraphs, article_indices, labels)] = OTHER_LANGUAGE
    if settings.boilerplate or settings.near_duplicates:
        words = hash_words(paragraphs)
        scan["pattern"] = hash_patterns(words, len(paragraphs))
    if settings.near_duplicates:
        is_kept = (verdicts == KEPT)[words.paragraph_indices]
        hashes, is_name, paragraph_indices = (values[is_kept] for values in words)
        band_keys, scan["name_fraction"] = compute_signatures(
            hashes, is_name, article_indices[paragraph_indices], len(texts)
        )
    if settings.duplicate_paragraphs:
        scan["exact_hash"] = hash_paragraphs(paragraphs)
    return scan | dict(zip(BAND_COLUMNS, band_keys, strict=True))
