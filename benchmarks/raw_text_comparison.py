"""Compare forxa's taggers with spaCy and UDPipe 1, from the raw text of a treebank to CoNLL-U, on one core.

The peers are trained on TRAIN the first time, and cached. They run in an environment of their own, without torch:

    python -m venv peers && peers/bin/pip install spacy ufal.udpipe

Each round of each system is a new process, so no cache has seen the text, and rounds alternate between the systems.
The scores are those of the official scorer. It writes OUT, and a figure beside it as .png and .pdf.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from udtools import udeval

from forxa.cli.assignments import parse_assignment
from forxa.files import compute_sha256, write_atomically, write_directory_atomically
from forxa.formats.reader import read_sentences
from forxa.formats.tokens import build_running_text
from forxa.report.writers import write_tsv

BENCHMARK_DIRECTORY = Path(__file__).parent
SINGLE_THREAD_VARIABLES = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
OFFICIAL_METRICS = ("LAS", "UAS", "UPOS", "Lemmas", "Words", "Sentences")
MAX_SECONDS_PER_SYSTEM = 30  # a system that has taken longer gets no further round
LARGE_TEXT_WORD_COUNT = 1_000_000
SENTENCES_PER_PARAGRAPH = 10  # in the large text


class System(NamedTuple):
    name: str
    library: str
    python: str
    directory: Path


class Round(NamedTuple):
    startup_seconds: float
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def prepare_peer(name: str, library: str, flag: str, args: Namespace) -> System:
    directory = args.cache / f"{library}-{flag.lstrip('-')}-{compute_sha256(args.train)[:12]}"
    if not directory.exists():
        with write_directory_atomically(directory) as output_directory:
            script = BENCHMARK_DIRECTORY / f"{library}_pipeline.py"
            subprocess.run([args.peer_python, script, args.train, output_directory, flag], check=True)
    return System(name, library, args.peer_python, directory)


def run_round(system: System, sentence_path: Path, text_path: Path, output_path: Path) -> Round:
    paths = (system.directory, sentence_path, text_path, output_path)
    command: list[str | Path] = [system.python, BENCHMARK_DIRECTORY / "raw_text_worker.py", system.library, *paths]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        process.stdout.readline()
        startup_seconds = time.perf_counter() - start_time
        measurements = process.stdout.read()
    if process.returncode:
        raise SystemExit(f"{system.name} failed with exit status {process.returncode}")
    return Round(startup_seconds, **json.loads(measurements))


def summarize_rounds(system: System, rounds: list[Round], word_count: int) -> dict[str, Any]:
    throughputs = [word_count / measured.seconds for measured in rounds]
    size = sum(path.stat().st_size for path in system.directory.rglob("*") if path.is_file())
    return {
        "words_per_second": round(statistics.median(throughputs)),
        "slowest": round(min(throughputs)),
        "fastest": round(max(throughputs)),
        "words_per_cpu_second": round(word_count / statistics.median(measured.cpu_seconds for measured in rounds)),
        "startup_seconds": round(statistics.median(measured.startup_seconds for measured in rounds), 2),
        "rounds": len(rounds),
        "size_mb": round(size / 1e6, 1),
    }


def compute_official_scores(gold_path: Path, predicted_path: Path) -> dict[str, float]:
    scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold_path, predicted_path)))
    return {metric.lower(): round(100 * scores[metric].f1, 2) for metric in OFFICIAL_METRICS}


def measure_systems(systems: list[System], args: Namespace, directory: Path) -> pd.DataFrame:
    sentences = read_sentences(args.test)
    word_count = sum(map(len, sentences))
    sentence_path, text_path, large_path = (directory / name for name in ("sentence.txt", "test.txt", "large.txt"))
    sentence_path.write_text(build_running_text(read_sentences(args.train)[:1]), encoding="utf-8")
    text_path.write_text(build_running_text(sentences), encoding="utf-8")
    starts = range(0, len(sentences), SENTENCES_PER_PARAGRAPH)
    paragraphs = "".join(
        build_running_text(sentences[start : start + SENTENCES_PER_PARAGRAPH]) + "\n" for start in starts
    )
    copy_count = -(-LARGE_TEXT_WORD_COUNT // word_count)
    large_path.write_text(paragraphs * copy_count, encoding="utf-8")
    output_paths = {system: directory / f"{index}.conllu" for index, system in enumerate(systems)}
    rounds: dict[System, list[Round]] = {system: [] for system in systems}
    for system in systems * args.rounds:
        if sum(measured.seconds for measured in rounds[system]) < MAX_SECONDS_PER_SYSTEM:
            rounds[system].append(run_round(system, sentence_path, text_path, output_paths[system]))
    rows = []
    for system in systems:
        row = {
            "system": system.name,
            "library": system.library,
            **compute_official_scores(args.test, output_paths[system]),
        }
        rows.append(row | summarize_rounds(system, rounds[system], word_count))
        if system.name in args.memory:
            measured = run_round(system, sentence_path, large_path, Path(os.devnull))
            rows[-1]["million_words_per_second"] = round(copy_count * word_count / measured.seconds)
            rows[-1]["million_words_peak_mb"] = round(measured.peak_bytes / 1e6)
    return pd.DataFrame(rows)


def plot_accuracy_against_speed(table: pd.DataFrame, caption: str, output_path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    for row in table.to_dict("records"):
        speed, color = row["words_per_second"], "tab:blue" if row["library"] == "forxa" else "tab:gray"
        speed_range = [[speed - row["slowest"]], [row["fastest"] - speed]]
        axes.errorbar(
            speed, row["las"], xerr=speed_range, color=color, marker="o" if row["library"] == "forxa" else "s"
        )
        label_options: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small", "parse_math": False}
        axes.annotate(row["system"], (speed, row["las"]), (5, 5), color=color, **label_options)
    axes.set(xlabel="Words per second on one core", ylabel="LAS from raw text", xscale="log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.supxlabel(caption, fontsize="small", parse_math=False)
    for suffix in (".png", ".pdf"):
        with write_atomically(output_path.with_suffix(suffix)) as temporary_path:
            figure.savefig(temporary_path, dpi=150)


def parse_arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="CoNLL-U")
    parser.add_argument("test", type=Path, help="CoNLL-U")
    parser.add_argument("--tagger", type=parse_assignment, action="append", default=[], metavar="NAME=DIR")
    parser.add_argument("--peer-python", required=True, help="interpreter with spacy and ufal.udpipe, without torch")
    parser.add_argument("--cache", type=Path, required=True, help="directory of the trained peers")
    parser.add_argument("--spacy-steps", type=int, default=2000, help="(%(default)s)")
    parser.add_argument("--udpipe-epochs", type=int, default=20, help="of its tokenizer (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="(%(default)s)")
    parser.add_argument(
        "--memory", action="append", default=[], metavar="NAME", help="also run this system on a million words"
    )
    parser.add_argument("--out", type=Path, required=True, help=".tsv file")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    os.environ.update(SINGLE_THREAD_VARIABLES)
    systems = [
        *(System(name, "forxa", sys.executable, Path(directory)) for name, directory in args.tagger),
        prepare_peer("spaCy", "spacy", f"--steps={args.spacy_steps}", args),
        prepare_peer("UDPipe 1", "udpipe", f"--tokenizer-epochs={args.udpipe_epochs}", args),
    ]
    if unknown_names := set(args.memory) - {system.name for system in systems}:
        raise SystemExit(f"--memory names no system: {', '.join(sorted(unknown_names))}")
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with TemporaryDirectory() as directory:
        table = measure_systems(systems, args, Path(directory))
    processor = "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1])
    write_tsv(table.assign(data=args.test.name, processor=processor), args.out)
    plot_accuracy_against_speed(table, f"{args.test.name}; {processor}. Bars span the rounds.", args.out)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
