"""Time `forxa extract` against plain wikiextractor on a dump, or the rendering of pathological pages at two sizes."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from forxa.corpus.wikitext.page import render_page
from forxa.corpus.wikitext.site import Site

BOMB_DEPTH = 30
PATHOLOGICAL_TEMPLATES = {
    "Loop": "a{{Loop}}{{Loop}}",
    "Double": "{{{1}}}{{{1}}}",
    "Bomb0": "a",
    **{f"Bomb{depth}": f"{{{{Bomb{depth - 1}}}}}" * 10 for depth in range(1, BOMB_DEPTH + 1)},
}
REPEATED_UNITS = [
    *("[http://example.org/c text ", "[[a|", "[[File:a.png|b\n", "[[a:", "]]", "[", "{{a|", "{{{a|", "{", "}", "-{a:"),
    *("<ref>a ", "<ref ", "<nowiki>", "<!-- a", "<b>", '<b a="', "<table>", "</div>", "\n{|\n|a", "=", "'''a", "&"),
    *("(", "(;", "a {{x|1}}. ", "a\n", "a\n{{x|1}}\n", " ", ".", "__", "__a", "<ref/> ", "<math>x^2</math>", "{{x}}"),
    *(
        "{{Loop}} ",
        f"{{{{Bomb{BOMB_DEPTH}}}}} ",
        "<b>[[a:b|" * 60 + "]]" * 55 + "\n",
        '<i a="[//a ' * 90 + "]" * 90 + "\n",
    ),
]
REPEATED_UNITS += [
    "<b>" * 190 + "a" + "</b>" * 190 + "\n",
    "[[a:b|" * 95 + "]]" * 95 + "\n",
    "[[//a " * 95 + "]]" * 95 + "\n",
]
NESTED_PAIRS = [
    *(("{{a|", "}}"), ("{{Double|", "}}"), ("{{#if:a|", "}}"), ("{{", "}}"), ("[[a|", "]]"), ("[[File:a.png|", "]]")),
    *(("<sup>", "</sup>"), ("<table>", "</table>"), ("-{", "}-"), ("(", ")"), ("\n{|\n", "\n|}\n")),
]


def build_pathological_pages(character_count: int) -> dict[str, str]:
    """Return wikitext of about `character_count` characters, by a label that shows its pattern."""
    pages = {repr(unit[:30]): unit * (character_count // len(unit) + 1) for unit in REPEATED_UNITS}
    for opening, closing in NESTED_PAIRS:
        depth = character_count // len(opening + closing)
        pages[repr(f"{opening}…{closing}")] = opening * depth + "a" + closing * depth
    return pages


def measure_rendering(wikitext: str) -> float:
    start_time = time.process_time()
    render_page(Site(templates=PATHOLOGICAL_TEMPLATES), "Title", f"Some {wikitext} text.", Counter())
    return time.process_time() - start_time


def report_scaling(character_count: int) -> None:
    small_pages, large_pages = map(build_pathological_pages, (character_count, 10 * character_count))
    print(f"{'CPU seconds by page size':40}{character_count:>10,}{10 * character_count:>10,}{'ratio':>8}")
    for label in small_pages:
        small, large = measure_rendering(small_pages[label]), measure_rendering(large_pages[label])
        print(f"{label:40}{small:10.3f}{large:10.3f}{large / small:8.1f}", flush=True)


def measure_command(arguments: list[object]) -> tuple[float, float]:
    """Return the wall seconds and the CPU seconds of `python -m ARGUMENTS`, with its child processes."""
    start = os.times()
    subprocess.run([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    end = os.times()
    cpu_seconds = end.children_user + end.children_system - start.children_user - start.children_system
    return end.elapsed - start.elapsed, cpu_seconds


def report_comparison(dump_path: Path, process_count: int, round_count: int) -> None:
    builders: dict[str, Callable[[Path], list[object]]] = {
        "wikiextractor": lambda path: ["wikiextractor.WikiExtractor", dump_path, "--json", "--quiet", "-o", path],
        "forxa": lambda path: ["forxa", "extract", dump_path, "--out", path],
    }
    timings: dict[str, list[tuple[float, float]]] = {name: [] for name in builders}
    for _ in range(round_count):
        for name, build_arguments in builders.items():
            with TemporaryDirectory() as directory:
                arguments = [*build_arguments(Path(directory, "articles")), "--processes", process_count]
                timings[name].append(measure_command(arguments))
    medians = {name: [*map(statistics.median, zip(*rounds, strict=True))] for name, rounds in timings.items()}
    medians["ratio"] = [a / b for a, b in zip(medians["forxa"], medians["wikiextractor"], strict=True)]
    print(f"{f'Median of {round_count}':16}{'wall s':>8}{'CPU s':>8}")
    for name, (wall_seconds, cpu_seconds) in medians.items():
        print(f"{name:16}{wall_seconds:8.2f}{cpu_seconds:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, nargs="?", help="without it, the pathological pages are measured")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--characters", type=int, default=20_000, help="size of the smaller pathological pages")
    args = parser.parse_args()
    if args.dump:
        report_comparison(args.dump, args.processes, args.rounds)
    else:
        report_scaling(args.characters)


if __name__ == "__main__":
    main()
