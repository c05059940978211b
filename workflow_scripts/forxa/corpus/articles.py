"""Article files: JSON lines, each an object with a "text" key."""

import json
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from forxa.errors import ForxaError
from forxa.files import is_compressed, read_numbered_lines
from forxa.progress import Progress

CHUNK_CHARACTERS = 2_000_000
PARSE_ERRORS = (ValueError, KeyError, TypeError, RecursionError)


def remove_lone_surrogates(text: str) -> str:
    """JSON can escape half of a surrogate pair, which UTF-8 cannot encode."""
    return text.encode(errors="ignore").decode()


def parse_article_text(line: str) -> str:
    """Raise one of PARSE_ERRORS unless `line` is a JSON object with a string under "text"."""
    return remove_lone_surrogates("" + json.loads(line)["text"])  # the concatenation raises TypeError for a non-string


def format_article(article: dict[str, Any]) -> str:
    return remove_lone_surrogates(json.dumps(article, ensure_ascii=False))


def replace_article_text(line: str, text: str) -> str:
    return format_article(json.loads(line) | {"text": text})


def read_article_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield (line number, line) for each non-blank line."""
    return ((line_number, line) for line_number, line in read_numbered_lines(path) if line.strip())


def sample_text_chunks(paths: Sequence[Path], megabytes: int, progress_label: str) -> Iterator[list[str]]:
    """Yield a seeded, uniform sample of about `megabytes` of article texts; all of them if `megabytes` is 0."""
    total_bytes = max(sum(path.stat().st_size for path in paths), 1)
    sample_rate = 10**6 * megabytes / total_bytes if megabytes else 1
    rng = random.Random(0)
    for path in paths:
        yield from read_text_chunks(path, progress_label, lambda: rng.random() < sample_rate)


def read_text_chunks(
    path: Path, progress_label: str, should_include: Callable[[], bool] = lambda: True
) -> Iterator[list[str]]:
    """Yield lists of article texts, of about CHUNK_CHARACTERS each. Calls `should_include` once per article."""
    total_bytes = None if is_compressed(path) else path.stat().st_size
    progress = Progress(f"{progress_label} {path.name}, byte", total_bytes)
    chunk, character_count = [], 0
    for line_number, line in read_article_lines(path):
        progress.advance(len(line.encode()))
        if not should_include():
            continue
        try:
            chunk.append(parse_article_text(line))
        except PARSE_ERRORS:
            raise ForxaError(f'{path}:{line_number}: expected a JSON object with a string under "text"') from None
        character_count += len(line)
        if character_count >= CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk
