"""Markdown escaping and tables."""

import re
from typing import Any

TableRows = list[dict[str, Any]]
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#")


def escape_markdown(text: str) -> str:
    """Collapse whitespace and escape syntax characters, so that user-supplied `text` renders literally."""
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def format_markdown_table(rows: TableRows) -> str:
    """Cells are padded to the column width, so that the table is also readable in a terminal."""
    header = list(rows[0])
    grid = [[escape_markdown(str(cell)) for cell in row] for row in [header, *(row.values() for row in rows)]]
    widths = [max(*map(len, column), 1) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in grid)
