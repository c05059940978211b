"""The split of one or more article files into train shards and a dev set."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import compress, cycle
from pathlib import Path

from forxa.corpus.articles import parse_article_text, read_article_lines, replace_article_text
from forxa.corpus.filters.exact_dedup import read_first_occurrence_flags
from forxa.errors import ForxaError
from forxa.files import create_temporary_directory, write_text_atomically


def split_articles(
    source_paths: Sequence[Path], train_paths: Sequence[Path], dev_path: Path, train_fraction: float, deduplicate: bool
) -> None:
    """Write the first `train_fraction` of each source to `train_paths`, round-robin, and the rest to `dev_path`."""
    article_counts = [sum(1 for _ in read_article_lines(path)) for path in source_paths]
    with ExitStack() as stack:
        dev_file = stack.enter_context(write_text_atomically(dev_path))
        train_files = cycle([stack.enter_context(write_text_atomically(path)) for path in train_paths])
        if deduplicate:
            temporary_directory = stack.enter_context(create_temporary_directory(dev_path))
            first_occurrence_flags = read_first_occurrence_flags(source_paths, temporary_directory)
        has_dev_article = False
        for path, article_count in zip(source_paths, article_counts, strict=True):
            train_count = max(min(round(article_count * train_fraction), article_count - 1), 1)
            for index, (_, line) in enumerate(read_article_lines(path)):
                output_line = remove_duplicate_paragraphs(line, first_occurrence_flags) if deduplicate else line
                if output_line:
                    output_file = next(train_files) if index < train_count else dev_file
                    output_file.write(output_line + "\n")
                    has_dev_article |= output_file is dev_file
        if not has_dev_article:
            raise ForxaError(
                f"{source_paths[0]}: train and dev need at least one article each, got {sum(article_counts)} in total"
            )


def remove_duplicate_paragraphs(line: str, first_occurrence_flags: Iterator[bool]) -> str:
    """Return the JSON article in `line` without duplicates, or "" if no text remains. Reads one flag per paragraph."""
    # The first flag triggers the hashing pass, which reports the file and line of invalid JSON. So it precedes parsing.
    flags = [next(first_occurrence_flags)]
    paragraphs = parse_article_text(line).split("\n")
    flags += [next(first_occurrence_flags) for _ in paragraphs[1:]]
    text = "\n".join(compress(paragraphs, flags))
    return replace_article_text(line, text) if text else ""
