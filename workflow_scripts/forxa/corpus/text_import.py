"""Conversion of text sources to articles."""

import logging
import unicodedata
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path

from forxa.corpus.articles import format_article, remove_lone_surrogates
from forxa.corpus.readers.text import read_line_texts
from forxa.corpus.word_counts import count_paragraph_words, count_words
from forxa.errors import ForxaError
from forxa.files import get_uncompressed_suffix, write_text_atomically
from forxa.progress import Progress
from forxa.sources.archives import is_archive, open_archive
from forxa.sources.text_files import SourceFile, is_hub_source, list_local_files

log = logging.getLogger("forxa")
MAX_ARCHIVE_DEPTH = 3
MAX_LOGGED_FILES = 10
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
UNSUPPORTED_SUFFIXES = {  # their markup, columns or bytes would become corpus text
    *(".html", ".htm", ".xhtml", ".xml", ".tmx", ".warc", ".wet", ".rtf", ".csv", ".tsv", ".conllu", ".yaml", ".yml"),
    *(".pdf", ".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods", ".epub", ".arrow", ".css", ".js", ".py", ".crc"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".wav", ".mp3", ".flac", ".ogg", ".mp4"),
}


@dataclass
class ImportStatistics:
    files: int = 0
    articles: int = 0
    words: int = 0
    capped: bool = False
    invalid_characters: int = 0
    empty_records: int = 0
    skipped_files: int = 0
    revisions: dict[str, str] = field(default_factory=dict)


class SourceReader:
    def __init__(self, field_name: str) -> None:
        self.field_name = field_name
        self.statistics = ImportStatistics()

    def read_sources(self, sources: Sequence[str]) -> Generator[str, None, None]:
        """Yield the normalized, non-empty texts of `sources`."""
        for source in sources:
            for raw_text in self.read_hub_source(source) if is_hub_source(source) else self.read_local_source(source):
                valid_text = remove_lone_surrogates(raw_text)
                self.statistics.invalid_characters += len(raw_text) - len(valid_text)
                if text := normalize_text(valid_text):
                    yield text
                else:
                    self.statistics.empty_records += 1

    def read_hub_source(self, source: str) -> Iterator[str]:
        from forxa.sources.hub_datasets import list_hub_files, report_hub_errors  # slow to import

        with report_hub_errors(source):
            revisions, files = list_hub_files(source)
            self.statistics.revisions |= revisions
            yield from self.read_files(files)

    def read_local_source(self, source: str) -> Iterator[str]:
        yield from self.read_files([SourceFile(path, partial(path.open, "rb", 0)) for path in list_local_files(source)])

    def read_files(self, files: list[SourceFile], archive_depth: int = 0) -> Iterator[str]:
        """A file in an unsupported format is skipped, unless it is the whole source."""
        for file in files:
            suffix = get_uncompressed_suffix(file.name)
            if is_archive(file.name):
                if archive_depth == MAX_ARCHIVE_DEPTH:
                    raise ForxaError(f"{file.name}: archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
                with open_archive(file) as members:
                    yield from self.read_files(members, archive_depth + 1)
            elif suffix in UNSUPPORTED_SUFFIXES:
                self.skip_file(file.name, is_whole_source=len(files) == 1 and not archive_depth)
            elif suffix in PARQUET_SUFFIXES:
                from forxa.corpus.readers.parquet import read_parquet_texts  # slow to import

                self.statistics.files += 1
                yield from read_parquet_texts(file, self.field_name)
            else:
                self.statistics.files += 1
                yield from read_line_texts(file, self.field_name)

    def skip_file(self, path: Path, is_whole_source: bool) -> None:
        problem = f"{path}: {get_uncompressed_suffix(path)} is not plain text, JSON lines or Parquet"
        if is_whole_source:
            raise ForxaError(f"{problem}; convert the file, or name it .txt to read it as plain text")
        self.statistics.skipped_files += 1
        if self.statistics.skipped_files <= MAX_LOGGED_FILES:
            log.warning("skipped %s", problem)


def normalize_text(text: str) -> str:
    """Apply NFC, collapse whitespace within lines, and drop blank lines."""
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).split("\n"))
    return "\n".join(filter(None, lines))


def truncate_text(text: str, max_words: int) -> str:
    """Return the leading paragraphs of `text` that have at most `max_words` words in total."""
    paragraphs = text.split("\n")
    paragraph_count = sum(total <= max_words for total in accumulate(count_paragraph_words(paragraphs)))
    return "\n".join(paragraphs[:paragraph_count])


def import_text(sources: Sequence[str], output_path: Path, field_name: str, max_words: int) -> ImportStatistics:
    """Write the articles of `sources`, and stop reading at `max_words` unless it is 0."""
    reader = SourceReader(field_name)
    statistics, progress = reader.statistics, Progress("importing, word", max_words or None)
    with write_text_atomically(output_path) as file, closing(reader.read_sources(sources)) as texts:
        for text in texts:
            word_count = count_words(text)
            if max_words and statistics.words + word_count >= max_words:
                statistics.capped = True
                text = truncate_text(text, max_words - statistics.words)
                word_count = count_words(text)
            if text:
                print(format_article({"text": text}), file=file)
                statistics.articles += 1
                statistics.words += word_count
                progress.advance(word_count)
            if statistics.capped:
                break
        if statistics.capped and not statistics.articles:
            raise ForxaError(f"{sources[0]}: the first paragraph is longer than --max-words {max_words}")
        if not statistics.articles:
            raise ForxaError(f"{sources[0]}: the source has no text")
    if statistics.invalid_characters:
        log.warning("lone surrogates removed: %d", statistics.invalid_characters)
    return statistics


def validate_text_source(source: str, field: str = "text") -> None:
    """Read a local `source` up to its first article. Archives are not opened, since that can take minutes."""
    if any(map(is_archive, list_local_files(source))):
        return
    with closing(SourceReader(field).read_sources([source])) as texts:
        if next(texts, None) is None:
            raise ForxaError(f"{source}: the source has no text")
