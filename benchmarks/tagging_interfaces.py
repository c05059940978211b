"""Measure the time and peak memory of a process that tags running text, from the shell and from Python.

Every figure includes start-up. The inputs are the first words of TEXT, which is repeated if it is too short.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

TOKEN_COUNTS = [25, 10_000, 1_000_000]  # separated by whitespace
MAX_REPEATED_TOKENS, ROUND_COUNT = 10_000, 3  # a larger input is timed once
WORD_ROW = re.compile(r"\d+\t")
PYTHON_PROGRAM = r"""
import itertools, sys, forxa
with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w", encoding="utf-8") as output:
    paragraphs = ("".join(group) for is_blank, group in itertools.groupby(lines, str.isspace) if not is_blank)
    output.writelines(document.to_conllu() for document in forxa.load(sys.argv[1]).stream_documents(paragraphs))
"""


def write_sample(text_path: Path, token_count: int, output_path: Path) -> None:
    """Hold one line at a time, since a child process inherits the peak memory of this one."""
    with output_path.open("w", encoding="utf-8") as output:
        for _ in range(token_count):  # each pass over the text writes at least one token
            with text_path.open(encoding="utf-8") as lines:
                for line in lines:
                    print(*(tokens := line.split()[:token_count]), file=output)
                    if not (token_count := token_count - len(tokens)):
                        return


def measure_process(*arguments: object) -> tuple[float, float, float]:
    """Run Python with `arguments`, and return its wall seconds, CPU seconds and peak resident megabytes."""
    start_time = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(os.waitstatus_to_exitcode(status))
    return time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tagger", type=Path, help="one that has a segmenter")
    parser.add_argument("text", type=Path, help="running text, with blank lines between paragraphs")
    parser.add_argument("--tokens", type=int, nargs="+", default=TOKEN_COUNTS, help="input sizes (%(default)s)")
    args = parser.parse_args()
    print(f"{sum(path.stat().st_size for path in args.tagger.iterdir()) / 2**20:.1f} MB on disk")
    print(f"{'interface':10}{'words':>10}{'seconds':>10}{'CPU s':>10}{'words/s':>10}{'peak MB':>10}")
    with TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "input.txt"), Path(directory, "output.conllu")
        commands = {
            "shell": ["-m", "forxa", "tag", args.tagger, input_path, "--format=raw", "--out", output_path],
            "python": ["-c", PYTHON_PROGRAM, args.tagger, input_path, output_path],
        }
        for token_count in args.tokens:
            write_sample(args.text, token_count, input_path)
            for name, command in commands.items():
                rounds = [
                    measure_process(*command) for _ in range(ROUND_COUNT if token_count <= MAX_REPEATED_TOKENS else 1)
                ]
                seconds, cpu_seconds, megabytes = map(statistics.median, zip(*rounds, strict=True))
                with output_path.open(encoding="utf-8") as lines:
                    word_count = sum(1 for _ in filter(WORD_ROW.match, lines))
                figures = f"{seconds:10.2f}{cpu_seconds:10.2f}{word_count / seconds:10,.0f}{megabytes:10.0f}"
                print(f"{name:10}{word_count:10,}{figures}", flush=True)


if __name__ == "__main__":
    main()
