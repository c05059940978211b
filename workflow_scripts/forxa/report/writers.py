"""Tables as TSV, Markdown, LaTeX and terminal text. Each writer escapes user-supplied text."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from forxa.files import write_text_atomically
from forxa.formats.markdown import escape_markdown
from forxa.report.display import MINUS, DisplayCell, DisplayTable, replace_control_characters

LATEX_SYMBOLS = {"\\": "backslash", "<": "less", ">": "greater", "|": "bar", "~": "asciitilde", "^": "asciicircum"}
LATEX_ESCAPES = str.maketrans(
    {character: rf"\text{name}{{}}" for character, name in LATEX_SYMBOLS.items()}
    | {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\, these would be parsed as its arguments
    | {"-": "-{}", "`": r"\textasciigrave{}", '"': r"\textquotedbl{}", "\u2581": r"\_"}
    | {MINUS: "$-$", "±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
)
FORMULA_PREFIXES = ("=", "+", "-", "@")
MAX_LATEX_ROWS = 32  # per float, which cannot break across pages
TEXT_BOLD_MARK = "*"
TEXT_NOTE_WIDTH = 100


def escape_tsv_cell(value: object) -> object:
    """Collapse whitespace in a string, and prefix an apostrophe if a spreadsheet would evaluate it as a formula."""
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    is_formula = text.startswith(FORMULA_PREFIXES) and not re.fullmatch(r"[-+]?[\d.]+", text)
    return "'" + text if is_formula else text


def write_tsv(frame: pd.DataFrame, output_path: Path) -> None:
    with write_text_atomically(output_path) as file:
        frame.map(escape_tsv_cell).to_csv(file, sep="\t", index=False, lineterminator="\n")


def read_tsv(path: Path) -> pd.DataFrame:
    """Read every cell as a string, so that numbers keep their formatting and a model named "NA" is not NaN."""
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def join_cell_parts(text: str, cell: DisplayCell) -> str:
    """Return `text`, which is `cell.text` in the output format, followed by the standard deviation and the mark."""
    return " ".join(filter(None, [text, cell.std and f"± {cell.std}", cell.mark]))


def pad_grid(grid: list[list[str]]) -> list[list[str]]:
    widths = [max(*map(len, column), 1) for column in zip(*grid, strict=True)]
    return [list(map(str.ljust, row, widths)) for row in grid]


def format_markdown_cell(cell: DisplayCell) -> str:
    text = escape_markdown(cell.text)
    return join_cell_parts(f"**{text}**" if cell.is_bold else text, cell)


def write_markdown(tables: list[DisplayTable], output_path: Path) -> None:
    """The title of the first table is the document's. Cells are padded, so that the source is readable too."""
    blocks = []
    for index, table in enumerate(tables):
        cell_texts = [list(map(format_markdown_cell, row)) for row in table.rows]
        header, *rows = pad_grid([list(map(escape_markdown, table.header)), *cell_texts])
        blocks += [
            f"{'##' if index else '#'} {escape_markdown(table.title)}",
            "\n".join(f"| {' | '.join(row)} |" for row in [header, ["-" * len(name) for name in header], *rows]),
            "\n".join(f"- {escape_markdown(note)}" for note in table.notes),
        ]
    with write_text_atomically(output_path) as file:
        print(*blocks, sep="\n\n", file=file)


def format_text_table(table: DisplayTable) -> str:
    cell_texts = [
        [join_cell_parts(cell.text, cell) + f" {TEXT_BOLD_MARK}" * cell.is_bold for cell in row] for row in table.rows
    ]
    header, *rows = pad_grid([table.header, *cell_texts])
    table_lines = ["   ".join(row).rstrip() for row in [header, ["-" * len(name) for name in header], *rows]]
    note_lines = [line for note in table.notes for line in textwrap.wrap(note, TEXT_NOTE_WIDTH, subsequent_indent="  ")]
    return "".join(replace_control_characters(line) + "\n" for line in [table.title, "", *table_lines, "", *note_lines])


def escape_latex(text: str) -> str:
    return " ".join(replace_control_characters(text).split()).translate(LATEX_ESCAPES)


def format_latex_cell(cell: DisplayCell) -> str:
    """The mark has no width, so that the numbers of a right-aligned column stay aligned."""
    text = rf"\textbf{{{escape_latex(cell.text)}}}" if cell.is_bold else escape_latex(cell.text)
    if cell.std:
        text += rf"{{\scriptsize\,$\pm$\,{cell.std}}}"
    return text + (rf"\rlap{{\scriptsize\,{escape_latex(cell.mark)}}}" if cell.mark else "")


def format_latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def format_latex_float(table: DisplayTable) -> list[str]:
    """Return the lines of a table float, which is scaled down if it exceeds the line width."""
    caption = re.sub(r"^Table [0-9]+: (.)", lambda match: match[1].upper(), table.title)  # LaTeX numbers the table
    column_types = [
        ("l" if index < table.text_column_count else "r") + r"@{\hspace{2em}}" * any(cell.mark for cell in column)
        for index, column in enumerate(zip(*table.rows, strict=True))
    ]
    return [
        r"\begin{table}\centering",
        rf"\caption{{{escape_latex(caption)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(column_types)}}}",
        r"\toprule",
        format_latex_row(map(escape_latex, table.header)),
        r"\midrule",
        *(format_latex_row(map(format_latex_cell, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape_latex(' '.join(table.notes))}}}",
        r"\end{table}",
    ]


def write_latex(tables: list[DisplayTable], output_path: Path) -> None:
    """Write a float for each `MAX_LATEX_ROWS` rows of each table."""
    lines = ["% Requires booktabs, graphicx and T1 fonts, or LuaLaTeX for scripts other than Latin."]
    for table in tables:
        for start in range(0, len(table.rows), MAX_LATEX_ROWS):
            title = f"{table.title} (continued)" if start else table.title
            lines += format_latex_float(table._replace(title=title, rows=table.rows[start : start + MAX_LATEX_ROWS]))
    with write_text_atomically(output_path) as file:
        print(*lines, sep="\n", file=file)
