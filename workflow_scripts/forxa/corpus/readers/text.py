"""The texts in a plain text, JSON lines or JSON file."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from forxa.corpus.readers.rendered_wikipedia import (
    extract_finewiki_prose,
    extract_search_index_prose,
    is_bulk_action,
    is_finewiki_record,
)
from forxa.errors import ForxaError
from forxa.files import MAX_LINE_LENGTH, get_uncompressed_suffix, read_numbered_lines
from forxa.sources.text_files import SourceFile

# OPUS text has no document boundaries, but the article is the unit of splitting, sampling and sharding.
ARTICLE_CHARACTERS = 20_000
JSON_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines", ".json")
DOCUMENT_START = re.compile(r"\s*(\[|\{\s*$)")  # an array, or an indented object
BUFFER_BYTES = 2**20  # the size of a range request

NumberedLines = Iterable[tuple[int, str]]


def read_line_texts(source_file: SourceFile, field: str) -> Iterator[str]:
    """The file is JSON if its suffix says so, or if its first line is a JSON object."""
    path = source_file.name
    raw_file = io.BufferedReader(source_file.open(), BUFFER_BYTES)
    lines = (numbered_line for numbered_line in read_numbered_lines(path, raw_file) if numbered_line[1].strip())
    if not (first_line := next(lines, None)):
        return
    all_lines = chain([first_line], lines)
    has_json_suffix = get_uncompressed_suffix(path) in JSON_SUFFIXES
    if has_json_suffix and DOCUMENT_START.match(first_line[1]):
        yield from read_record_texts(path, parse_json_document(path, all_lines), field)
    elif has_json_suffix or is_json_object(first_line[1]):
        records = ((number, parse_json(path, number, line.removeprefix("\ufeff"))) for number, line in all_lines)
        yield from read_record_texts(path, records, field)
    else:
        yield from group_lines(line for _, line in all_lines)


def group_lines(lines: Iterable[str]) -> Iterator[str]:
    """Group consecutive lines into texts of about ARTICLE_CHARACTERS."""
    group: list[str] = []
    character_count = 0
    for line in lines:
        group.append(line)
        character_count += len(line.strip())
        if character_count >= ARTICLE_CHARACTERS:
            yield "\n".join(group)
            group, character_count = [], 0
    if group:
        yield "\n".join(group)


def is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def parse_json(path: Path, line_number: int, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line_number += getattr(error, "lineno", 1) - 1
        raise ForxaError(f"{path}:{line_number}: invalid JSON: {getattr(error, 'msg', error)}") from None


def parse_json_document(path: Path, lines: NumberedLines) -> list[tuple[int, Any]]:
    """Return the records of one JSON array or object, each with its 1-based index."""
    document, last_line_number = io.StringIO(), 1
    for line_number, line in lines:
        document.write("\n" * (line_number - last_line_number) + line)
        last_line_number = line_number
        if document.tell() > MAX_LINE_LENGTH:
            raise ForxaError(f"{path}: a JSON document is limited to {MAX_LINE_LENGTH:,} characters; use JSON lines")
    value = parse_json(path, 1, document.getvalue())
    return list(enumerate(value if isinstance(value, list) else [value], 1))


def read_record_texts(path: Path, records: Iterable[tuple[int, Any]], field: str) -> Iterator[str]:
    is_search_index = False
    for number, record in records:
        if not isinstance(record, dict):
            raise ForxaError(f'{path}:{number}: expected a JSON object with a string under "{field}"')
        if is_bulk_action(record):
            is_search_index = True
        elif is_search_index and field == "text" and "namespace" in record:
            yield extract_search_index_prose(record)
        elif not isinstance(record.get(field, False), str | None):
            raise ForxaError(
                f'{path}:{number}: expected a JSON object with a string under "{field}"; '
                f"set --field to one of its keys: {', '.join(record)[:200]}"
            )
        else:
            text = record[field] or ""
            yield extract_finewiki_prose(text) if field == "text" and is_finewiki_record(record) else text
