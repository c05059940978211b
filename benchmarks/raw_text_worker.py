"""One round of raw_text_comparison.py: load a system, annotate a sentence, then annotate a text.

Usage: raw_text_worker.py forxa|spacy|udpipe MODEL SENTENCE TEXT OUTPUT. It prints one line after the sentence, and
its measurements as JSON after the text. It imports little, because start-up is timed.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import groupby
from pathlib import Path


def read_paragraphs(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        yield from ("".join(lines) for is_blank, lines in groupby(file, str.isspace) if not is_blank)


def load_file_annotator(library: str, directory: Path) -> Callable[[Path], Iterable[str]]:
    """Return a function from a text file to CoNLL-U."""
    if library == "forxa":
        import forxa

        tagger = forxa.load(directory, device="cpu")
        return lambda path: tagger.tag_file(path, "raw")
    annotate_paragraphs = import_module(f"{library}_pipeline").load_annotator(directory)
    if "torch" in sys.modules:
        raise SystemExit(f"{library} imported torch, which slows its start-up; use a --peer-python without torch")
    return lambda path: annotate_paragraphs(read_paragraphs(path))


def read_peak_memory_bytes() -> int:
    """Unlike getrusage, /proc does not count the parent's memory at the time of the fork."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    directory, sentence_path, text_path, output_path = map(Path, sys.argv[2:])
    annotate_file = load_file_annotator(sys.argv[1], directory)
    print(json.dumps("".join(annotate_file(sentence_path))), flush=True)
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    with output_path.open("w", encoding="utf-8") as file:
        file.writelines(annotate_file(text_path))
    measurements = {
        "seconds": time.perf_counter() - start_time,
        "cpu_seconds": time.process_time() - start_cpu_time,
        "peak_bytes": read_peak_memory_bytes(),
    }
    print(json.dumps(measurements))


if __name__ == "__main__":
    main()
