"""Measure the wall time and peak memory of each corpus stage, through the command line."""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from forxa.settings import load_defaults

POLL_INTERVAL_SECONDS = 0.1


def measure_command(command: str, *arguments: object) -> None:
    """Print the wall time of `forxa COMMAND ARGUMENTS`, and the peak total RSS of its process tree."""
    command_line = [sys.executable, "-m", "forxa", command, *map(str, arguments)]
    start_time, peak_bytes = time.perf_counter(), 0
    with psutil.Popen(command_line, stdout=subprocess.DEVNULL) as root_process:
        while root_process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = [root_process, *root_process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
            time.sleep(POLL_INTERVAL_SECONDS)
    if root_process.returncode:
        sys.exit(root_process.returncode)
    print(f"{command:10}{time.perf_counter() - start_time:8.1f} s{peak_bytes / 2**20:8.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, nargs="+", help="the dump's files; repeat one to measure a larger corpus")
    parser.add_argument("--size", type=int, default=load_defaults()["corpus"]["vocabulary_size"])
    args = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        articles_path, train_path, dev_path, vocabulary_directory, tokens_path = (
            Path(temporary_directory, name) for name in ("all", "train", "dev", "vocabulary", "tokens.npy")
        )
        measure_command("extract", *args.dump, "--out", articles_path)
        measure_command("split", articles_path, "--train", train_path, "--dev", dev_path)
        measure_command("vocab", train_path, "--size", args.size, "--out", vocabulary_directory)
        measure_command("tokenize", articles_path, "--vocab", vocabulary_directory, "--out", tokens_path)


if __name__ == "__main__":
    main()
