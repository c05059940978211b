"""Command output: to the path of --out if it is given, otherwise to standard output."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from forxa.files import write_text_atomically


def write_output(chunks: Iterable[str], output_path: Path | None) -> None:
    if output_path:
        with write_text_atomically(output_path) as file:
            file.writelines(chunks)
    else:
        sys.stdout.buffer.writelines(chunk.encode() for chunk in chunks)
        sys.stdout.flush()


def write_json_output(value: Any, output_path: Path | None) -> None:
    write_output([json.dumps(value, indent=2, ensure_ascii=False), "\n"], output_path)
