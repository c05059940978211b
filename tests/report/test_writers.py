import pandas as pd
import pytest

from forxa.report.display import DisplayCell, DisplayTable
from forxa.report.writers import MAX_LATEX_ROWS, write_latex, write_markdown, write_tsv


@pytest.mark.parametrize(("text", "expected"), [("=1+1", "'=1+1"), ("a\tb\nc", "a b c"), ("-2.50", "-2.50")])
def test_write_tsv_escapes_formulas_and_whitespace(tmp_path, text, expected):
    write_tsv(pd.DataFrame({"a": [text]}), tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_text() == f"a\n{expected}\n"


def test_write_markdown_escapes_syntax(tmp_path):
    write_markdown([DisplayTable("T", ["ner_f1"], [[DisplayCell("<b> | _a_ <\\")]], [])], tmp_path / "table.md")
    lines = (tmp_path / "table.md").read_text().splitlines()
    assert lines[2].startswith("| ner_f1 ")
    assert lines[4] == r"| \<b\> \| \_a\_ \<\\ |"


def test_write_latex_escapes_syntax(tmp_path):
    table = DisplayTable("Table 1: a_b", ["a&b"], [[DisplayCell("[<\\ 5% --")]], ["#1"])
    write_latex([table], tmp_path / "table.tex")
    latex = (tmp_path / "table.tex").read_text()
    for expected in (r"\caption{A\_b}", r"a\&b \\", r"{[}\textless{}\textbackslash{} 5\% -{}-{} \\", r"\#1"):
        assert expected in latex


def test_write_latex_splits_a_table_that_exceeds_a_page(tmp_path):
    rows = [[DisplayCell(f"row{index}")] for index in range(MAX_LATEX_ROWS + 1)]
    write_latex([DisplayTable("T", ["a"], rows, [])], tmp_path / "table.tex")
    floats = (tmp_path / "table.tex").read_text().split(r"\begin{table}")[1:]
    assert [text.count("row") for text in floats] == [MAX_LATEX_ROWS, 1]
