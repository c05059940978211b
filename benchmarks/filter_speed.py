"""Measure the time and peak memory of `forxa filter`, and of datatrove's MinHash stages on the same cores."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from filter_accuracy import read_cc0_sentences, read_speeches
from forxa.corpus.filters.scan_file import BAND_COLUMNS, ScanBlock, ScanReader, write_scan
from forxa.corpus.filters.settings import FILTER_NAMES, FilterSettings
from forxa.corpus.filters.verdicts import CorpusVerdicts
from forxa.corpus.readers.text import group_lines
from forxa.files import write_text_atomically

FORXA = [sys.executable, "-m", "forxa"]
SHARD_COUNT = 2
MEASUREMENTS = ("stages", "minhash", "datatrove", "billion")
# The shape of the simulated corpus: a block has 300,000 words.
ARTICLES_PER_BLOCK, PARAGRAPHS_PER_ARTICLE, WORDS_PER_PARAGRAPH = 1000, 20, 15


def permute_words(paragraph: str, stride: int) -> str:
    """Reorder the words, which keeps the language and changes the trigrams. A stride of 1 changes nothing."""
    words = paragraph.split(" ")
    return " ".join(chain.from_iterable(words[offset::stride] for offset in range(stride)))


def write_corpus(data_directory: Path, scale: int, path: Path) -> None:
    """Write the stored Galician text, and then `scale` - 1 generated versions of it."""
    texts = [*read_speeches(data_directory), *group_lines(read_cc0_sentences(data_directory))]
    with write_text_atomically(path) as file:
        for stride in range(1, scale + 1):
            for text in texts:
                permuted_text = "\n".join(permute_words(paragraph, stride) for paragraph in text.split("\n"))
                print(json.dumps({"text": permuted_text}, ensure_ascii=False), file=file)


def measure_process(label: str, *command: object) -> None:
    start_time = time.perf_counter()
    with TemporaryDirectory() as directory, Path(directory, "log").open("w+") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(Path(log.name).read_text())
    wall_seconds, cpu_seconds = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    print(f"{label:32}{wall_seconds:8.1f} s wall{cpu_seconds:8.1f} s CPU{usage.ru_maxrss / 1024:7.0f} MB", flush=True)


def measure_stages(articles: Path, directory: Path) -> None:
    arguments = [articles, "--language=gl", "--duplicate-paragraphs=true"]
    for shard in range(1, SHARD_COUNT + 1):
        shard_flags = [f"--shard={shard}", f"--shards={SHARD_COUNT}", f"--out={directory}/scan.{shard}"]
        measure_process(f"filter-scan {shard} of {SHARD_COUNT}", *FORXA, "filter-scan", *arguments, *shard_flags)
    scan_flags = [f"--scan={directory}/scan.{shard}" for shard in range(1, SHARD_COUNT + 1)]
    output_flags = [f"--out={directory}/kept", f"--statistics={directory}/statistics"]
    measure_process("filter --scan", *FORXA, "filter", *arguments, *scan_flags, *output_flags)
    (source,) = json.loads((directory / "statistics").read_bytes())["sources"]
    print(
        f"words: {source['words_before']:,}",
        *(f"{step['name']} {step['words_after']:,}" for step in source["filters"]),
        sep="; ",
    )


def measure_datatrove(articles: Path, directory: Path, process_count: int, python: str) -> None:
    """datatrove gives each process whole files, so the input is split first, which is not timed."""
    (input_directory := directory / "input").mkdir()
    subprocess.run(["split", f"--number=l/{process_count}", articles, f"{input_directory}/"], check=True)
    measure_process("datatrove", python, Path(__file__).with_name("datatrove_minhash.py"), input_directory, directory)


def generate_scan_blocks(word_count: int) -> Iterator[ScanBlock]:
    """Yield blocks with random hashes. All are distinct, which is the most that any pass has to store."""
    rng, paragraph_count = np.random.default_rng(0), ARTICLES_PER_BLOCK * PARAGRAPHS_PER_ARTICLE
    for _ in range(-(-word_count // (paragraph_count * WORDS_PER_PARAGRAPH))):
        yield {
            "paragraph_count": np.full(ARTICLES_PER_BLOCK, PARAGRAPHS_PER_ARTICLE, np.int32),
            "name_fraction": np.zeros(ARTICLES_PER_BLOCK, np.float32),
            "word_count": np.full(paragraph_count, WORDS_PER_PARAGRAPH, np.uint32),
            "verdict": np.zeros(paragraph_count, np.uint8),
            **{name: rng.integers(2**64, size=paragraph_count, dtype=np.uint64) for name in ("pattern", "exact_hash")},
            **{
                name: rng.integers(2**32, size=ARTICLES_PER_BLOCK, dtype=np.uint32)
                for name in ("checksum", *BAND_COLUMNS)
            },
        }


def compute_verdicts(scan_path: str) -> None:
    settings = FilterSettings.from_dict(dict.fromkeys(FILTER_NAMES, True))
    CorpusVerdicts(ScanReader([Path(scan_path)], {}), settings, Path(scan_path).parent)


def measure_billion_words(directory: Path) -> None:
    """Measure the only step whose memory grows with the corpus, on a simulated scan."""
    header = {"shard": 1, "shards": 1, "language_is_supported": True}
    write_scan(directory / "scan", header, generate_scan_blocks(10**9))
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import filter_speed"
    measure_process(
        "verdicts, simulated scan",
        sys.executable,
        "-c",
        f"{code}; filter_speed.compute_verdicts(sys.argv[1])",
        directory / "scan",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of FORXA_TEST_DATA")
    parser.add_argument("directory", type=Path, help="for the corpus, which later runs reuse, and temporary files")
    parser.add_argument("--scale", type=int, default=1, help="multiple of the stored Galician text")
    parser.add_argument("--measure", choices=MEASUREMENTS, nargs="*", default=["stages", "minhash"])
    parser.add_argument("--processes", type=int, default=1, help="for minhash and datatrove")
    parser.add_argument("--datatrove-python", default=sys.executable, help="an interpreter that has datatrove")
    args = parser.parse_args()
    articles = args.directory / f"articles.{args.scale}.jsonl"
    if not articles.exists():
        # In a child, since Linux passes a process's peak memory on to the processes that it starts.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_corpus, args.data, args.scale, articles).result()
    for name in args.measure:
        with TemporaryDirectory(dir=args.directory) as directory:
            if name == "stages":
                measure_stages(articles, Path(directory))
            elif name == "billion":
                measure_billion_words(Path(directory))
            elif name == "minhash":
                flags = ["--other-languages=false", "--boilerplate=false", f"--out={directory}/kept"]
                flags.append(f"--processes={args.processes}")
                measure_process("forxa, near-duplicates only", *FORXA, "filter", articles, *flags)
            else:
                measure_datatrove(articles, Path(directory), args.processes, args.datatrove_python)


if __name__ == "__main__":
    main()
