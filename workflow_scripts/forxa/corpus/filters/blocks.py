"""Article files in blocks, which are the unit of sharding. Block boundaries do not depend on the shard count."""

import codecs
import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from forxa.corpus.articles import PARSE_ERRORS, parse_article_text, read_text_chunks
from forxa.errors import ForxaError
from forxa.files import MAX_LINE_LENGTH, is_compressed, open_decompressed

BLOCK_BYTES = 2**21


class ArticleBlock(NamedTuple):
    source_index: int
    path: Path
    data: bytes  # whole lines

    def split_lines(self) -> list[bytes]:
        return [line for line in self.data.removeprefix(codecs.BOM_UTF8).splitlines() if line.strip()]

    def parse_texts(self) -> list[str]:
        try:
            return [parse_article_text(line.decode()) for line in self.split_lines()]
        except PARSE_ERRORS:
            raise find_invalid_line(self.path) from None


def find_invalid_line(path: Path) -> ForxaError:
    """A shard skips blocks, so it knows no line numbers. Read `path` from its start to report the first error."""
    try:
        deque(read_text_chunks(path, "checking"), maxlen=0)
    except ForxaError as error:
        return ForxaError(f"{error}; forxa import-text converts other formats to articles")
    return ForxaError(f"{path}: expected lines of at most {MAX_LINE_LENGTH:,} bytes, each a JSON object")


def read_blocks(paths: Sequence[Path], shard_index: int = 0, shard_count: int = 1) -> Iterator[ArticleBlock]:
    """Yield the blocks whose index, counted across `paths`, is `shard_index` modulo `shard_count`."""
    block_index = 0
    for source_index, path in enumerate(paths):
        with open_decompressed(path) as file:
            while file.peek(1):
                is_selected = block_index % shard_count == shard_index
                if is_selected or is_compressed(path):
                    data = file.read(BLOCK_BYTES)
                else:
                    file.seek(BLOCK_BYTES, os.SEEK_CUR)
                line_end = file.readline(MAX_LINE_LENGTH)
                if len(line_end) == MAX_LINE_LENGTH:
                    raise find_invalid_line(path)
                if is_selected:
                    yield ArticleBlock(source_index, path, data + line_end)
                block_index += 1
