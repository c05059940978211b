"""Reads running text of any length as passages of bounded size, which keep every character."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from forxa.errors import ForxaError
from forxa.files import MAX_LINE_LENGTH, UNDECODABLE_BYTE, make_encoding_error, number_lines, open_text
from forxa.formats.detection import DETECTION_LINE_COUNT
from forxa.formats.reader import NumberedLines

BLOCK_LENGTH = 200_000  # characters per read
MAX_PASSAGE_LENGTH = 40_000  # characters, without the whitespace around them
MAX_WHITESPACE_LENGTH = 1_000_000  # consecutive characters; they become one CoNLL-U attribute
LINE_BREAK = "(?>\r\n|[\r\n\x85\u2028])"
PARAGRAPH_BREAK = re.compile(f"(?:{LINE_BREAK}[^\\S\r\n\x85\u2028]*+{LINE_BREAK}|\u2029)\\s*")
NON_SPACE = re.compile(r"\S")


class Passage(NamedTuple):
    """A paragraph, or a part of a long one, with the whitespace after it. The first also has any before it."""

    text: str
    offset: int  # in the whole text
    is_paragraph_start: bool
    is_paragraph_end: bool
    text_index: int  # in a batch of several texts


class PeekedText:
    """A text file whose first lines are known before it is read, once, as blocks or as lines. It may be a pipe."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path, self._file, self._first_block = path, file, file.read(BLOCK_LENGTH)
        lines = [line.rstrip("\r\n") for line in islice(io.StringIO(self._first_block, ""), DETECTION_LINE_COUNT + 1)]
        is_last_incomplete = len(lines) > 1 and len(self._first_block) == BLOCK_LENGTH
        self.first_lines = lines[: min(len(lines) - is_last_incomplete, DETECTION_LINE_COUNT)]

    def read_lines(self) -> NumberedLines:
        read_line = partial(self._file.readline, MAX_LINE_LENGTH)
        return number_lines(self.path, chain(io.StringIO(self._first_block + read_line(), ""), iter(read_line, "")))

    def read_blocks(self) -> Iterator[str]:
        line_number, whitespace_length = 1, 0
        for block in chain([self._first_block], iter(partial(self._file.read, BLOCK_LENGTH), "")):
            if match := UNDECODABLE_BYTE.search(block):
                raise make_encoding_error(self.path, line_number + block.count("\n", 0, match.start()))
            line_number += block.count("\n")
            whitespace_length = whitespace_length * block.isspace() + len(block) - len(block.rstrip())
            if whitespace_length > MAX_WHITESPACE_LENGTH:
                cause = f"more than {MAX_WHITESPACE_LENGTH:,} consecutive whitespace characters"
                raise ForxaError(f"{self.path}:{line_number}: the text has {cause}")
            yield block


@contextmanager
def peek_text(path: Path) -> Iterator[PeekedText]:
    with open_text(path) as file:
        assert isinstance(file, io.TextIOWrapper)
        file.reconfigure(newline="")  # CR and CRLF stay as they are
        yield PeekedText(path, file)


def split_passages(blocks: Iterable[str], text_index: int = 0) -> Iterator[Passage]:
    """The passages do not depend on how the text is divided into `blocks`. Whitespace alone gives none."""
    buffer, offset, is_paragraph_start = "", 0, True
    for block in chain(blocks, [None]):
        buffer, start = buffer + (block or ""), 0
        while first_character := NON_SPACE.search(buffer, start):
            next_character = NON_SPACE.search(buffer, first_character.start() + MAX_PASSAGE_LENGTH)
            end = next_character.start() if next_character else len(buffer)
            if paragraph_break := PARAGRAPH_BREAK.search(buffer, first_character.start(), end):
                end = paragraph_break.end()
            if end == len(buffer) and block is not None:  # the next block may continue the passage
                break
            is_paragraph_end = bool(paragraph_break) or end == len(buffer)
            yield Passage(buffer[start:end], offset + start, is_paragraph_start, is_paragraph_end, text_index)
            start, is_paragraph_start = end, is_paragraph_end
        buffer, offset = buffer[start:], offset + start
