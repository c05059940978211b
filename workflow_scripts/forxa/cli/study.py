"""The commands that act on a whole study: init, run and plan."""

import logging
import os
import re
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING

from forxa.cli.output import write_output
from forxa.errors import ForxaError
from forxa.study.arguments import build_snakemake_arguments, split_overlay_arguments
from forxa.study.packaged import STUDY_FILENAME

if TYPE_CHECKING:
    from forxa.study.cost_estimate import CostEstimate
    from forxa.study.study import Study

logger = logging.getLogger(__name__)

SNAKEMAKE_COMMAND = [sys.executable, "-m", "snakemake"]
WIKIMEDIA_DUMPS_URL = "https://dumps.wikimedia.org/"


def run_init(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("directory", type=Path, help=f"where to write {STUDY_FILENAME}")
    parser.add_argument("--lang", required=True, help="Wikipedia or ISO 639 language code, such as eu")
    parser.add_argument(
        "--treebank",
        action="append",
        default=[],
        help="REPOSITORY@RELEASE, such as UD_Basque-BDT@r2.14, or a directory of .conllu files",
    )
    parser.add_argument("--web", action="store_true", help="also pre-train on that language's FineWeb-2")
    parser.add_argument("--contact", help="your e-mail address, which Wikimedia asks for in the User-Agent")
    args = parser.parse_args(argv)
    from forxa.study.overlays import read_study
    from forxa.study.template import render_study_template

    study_path = args.directory / STUDY_FILENAME
    if study_path.exists():
        raise ForxaError(f"{study_path} already exists")
    write_output([render_study_template(args.lang, args.treebank, args.web, args.contact)], study_path)
    next_step = "Review it" if args.treebank else "Add a treebank to it"
    print(f"Wrote {study_path}. {next_step}, then run forxa plan in its directory.")
    print_contact_request(read_study([study_path]))


def print_contact_request(study: "Study") -> None:
    """Ask for `contact` if the study will download from Wikimedia without it."""
    config, get_source_path = study.config, study.paths.inputs.get_source_path
    urls = [source for source in config.corpus.list_sources() if source.startswith(WIKIMEDIA_DUMPS_URL)]
    is_pending = any(not Path(get_source_path(url)).exists() for url in urls)
    if is_pending and not config.contact and study.selection.list_pretrained_models():
        print("Set contact in the study to your e-mail address: Wikimedia may refuse a download without one.")


def run_run(parser: ArgumentParser, argv: list[str]) -> None:
    os.execv(sys.executable, [*SNAKEMAKE_COMMAND, *build_snakemake_arguments(*select_overlays(argv))])


def select_overlays(argv: list[str]) -> tuple[list[Path], list[str]]:
    """Return the overlays and the other arguments in `argv`, and log the overlays if there are several."""
    overlay_paths, other_arguments = split_overlay_arguments(argv)
    if len(overlay_paths) > 1:
        logger.info("The study is %s, changed by %s", overlay_paths[0], ", ".join(map(str, overlay_paths[1:])))
    return overlay_paths, other_arguments


def run_plan(parser: ArgumentParser, argv: list[str]) -> None:
    parser.add_argument(
        "--configfile",
        nargs="+",
        help=f"overlays on {STUDY_FILENAME}, if it exists; a packaged experiment replaces it",
    )
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE", help="overrides, as in Snakemake")
    overlay_paths, other_arguments = select_overlays(argv)
    args = parser.parse_args(other_arguments)
    from forxa.study.data_validation import DataValidator
    from forxa.study.overlays import read_study
    from forxa.study.snakemake_internals import parse_config_arguments

    study = read_study(overlay_paths, parse_config_arguments(args.config))
    validator = DataValidator(study)
    validator.validate_inputs()
    if not study.selection.list_runs():
        validator.problems.append(
            "the study has no task: declare a dataset under datasets, and list it in study.datasets"
        )
    validator.raise_problems()
    from forxa.study.cost_estimate import estimate_costs
    from forxa.study.discarded_progress import list_discarded_progress

    print(summarize_dry_run(overlay_paths, other_arguments))
    print_section("Labelled files:", [f"{source}: {layout}" for source, layout in validator.layouts.items()])
    print_section("Interrupted runs:", list_discarded_progress(study))
    print_cost_table(estimate_costs(study, validator.training_sizes))
    if study.selection.list_pretrained_models():
        print("In addition, the corpus takes about ten times its compressed size, or 25 GB for a billion words.")
    print_section(
        "Not available locally, so neither validated nor timed; `forxa run data` fetches them:",
        validator.pending_sources,
    )
    print_section(
        "Not local directories, so taken as Hugging Face names, and not validated:", validator.pending_encoders
    )
    print_contact_request(study)
    print(*dict.fromkeys(study.selection.skip_reasons.values()), sep="\n")


def print_section(heading: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{heading}", *dict.fromkeys(lines), sep="\n  ")


def summarize_dry_run(overlay_paths: list[Path], other_arguments: list[str]) -> str:
    """Return the table of job counts from a Snakemake dry run."""
    arguments = build_snakemake_arguments(overlay_paths, ["--dry-run", "--quiet=rules", *other_arguments])
    command = [*SNAKEMAKE_COMMAND, *arguments]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        raise ForxaError(result.stdout)
    job_table = re.search(r"^job +count.*?^total +\d+", result.stdout, re.MULTILINE | re.DOTALL)
    return job_table[0] if job_table else "Every result is up to date."


def print_cost_table(estimates: "list[CostEstimate]") -> None:
    total_hours = sum(estimate.hours or 0 for estimate in estimates)
    total_gigabytes = sum(estimate.gigabytes for estimate in estimates)
    print(f"\n{'From scratch, on this machine':50}{'hours':>10}{'GB':>8}")
    for description, hours, gigabytes in [*estimates, ("total", total_hours, total_gigabytes)]:
        hours_text = "unknown" if hours is None else f"{hours:,.1f}"
        print(f"{description:50}{hours_text:>10}{gigabytes:8.1f}")
