"""The table that shows how each vocabulary tokenizes one sentence."""

from pathlib import Path

import pandas as pd

from forxa.report.display import DisplayCell, DisplayTable
from forxa.report.writers import write_latex, write_markdown, write_tsv
from forxa.tokenization.vocabulary import Vocabulary


def write_tokenization_table(
    sentence: str, vocabulary_directories: dict[str, Path], title: str, data_note: str, output_path: Path
) -> None:
    """Write one row per model to `output_path` as TSV, and sibling .md and .tex files."""
    rows = []
    for model, directory in vocabulary_directories.items():
        subwords = Vocabulary.from_directory(directory).tokenizer.encode(sentence, add_special_tokens=False).tokens
        rows.append({"model": model, "tokenization": " ".join(subwords), "subwords": str(len(subwords))})
    write_tsv(pd.DataFrame(rows).assign(data=data_note), output_path)
    notes = [f"Sentence: {sentence}", *([f"Study: {data_note}."] if data_note else [])]
    cells = [list(map(DisplayCell, row.values())) for row in rows]
    table = DisplayTable(title, ["Model", "Tokenisation", "Subwords"], cells, notes, text_column_count=2)
    write_markdown([table], output_path.with_suffix(".md"))
    write_latex([table], output_path.with_suffix(".tex"))
