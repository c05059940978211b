"""The overlays that `forxa run` and `forxa plan` select, and the Snakemake arguments that they pass on."""

from argparse import ArgumentParser
from pathlib import Path

import yaml

from forxa.errors import ForxaError
from forxa.settings import load_defaults
from forxa.study.packaged import STUDY_FILENAME, WORKFLOW, resolve_packaged_path

# --configfiles and its abbreviations, down to the shortest that is not --config.
CONFIGFILE_OPTIONS = ["--configfiles"[:length] for length in range(len("--configf"), len("--configfiles") + 1)]
MAX_OVERLAY_BYTES = 1_000_000  # for recognizing an overlay by its content


def split_overlay_arguments(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """Return the overlays of the study that `arguments` select, in rising precedence, and the other arguments."""
    parser = ArgumentParser(prog="forxa", add_help=False, allow_abbrev=False)
    parser.add_argument(*CONFIGFILE_OPTIONS, dest="groups", metavar="FILE", nargs="+", action="append", default=[])
    args, other_arguments = parser.parse_known_args(arguments)
    overlay_paths, targets = [], []
    for values in args.groups:
        for index, value in enumerate(map(resolve_packaged_path, values)):
            if index == 0 or is_overlay_path(Path(value)):
                overlay_paths.append(Path(value))
            else:
                targets.append(value)
    return add_study_file(overlay_paths), [*targets, *other_arguments]


def is_overlay_path(path: Path) -> bool:
    """Tell a further argument of --configfile from a target, which can also be an existing JSON file."""
    if path.suffix.lower() in (".yaml", ".yml"):
        return True
    if not path.is_file() or path.stat().st_size > MAX_OVERLAY_BYTES:
        return False
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError:
        return False
    return isinstance(values, dict) and 2 * len(values.keys() & load_defaults().keys()) >= len(values)


def add_study_file(overlay_paths: list[Path]) -> list[Path]:
    """Prepend the working directory's study.yaml, unless `overlay_paths` name a study or start with an experiment."""
    study_path = Path(STUDY_FILENAME)
    if not study_path.exists():
        return overlay_paths
    if any(path.resolve() == study_path.resolve() for path in overlay_paths):
        return overlay_paths
    if overlay_paths and (overlay_paths[0].name == STUDY_FILENAME or is_packaged_experiment(overlay_paths[0])):
        return overlay_paths
    return [study_path, *overlay_paths]


def is_packaged_experiment(path: Path) -> bool:
    """Return whether `path` is a packaged experiment or a copy of one. An edited copy is ambiguous, and raises."""
    packaged_path = WORKFLOW / "experiments" / path.name
    if not (path.is_file() and packaged_path.is_file()):
        return False
    if path.read_bytes().splitlines() == packaged_path.read_bytes().splitlines():
        return True
    if path.parent.name == "experiments":
        raise ForxaError(
            f"{path} differs from the packaged experiment of that name, so it could replace {STUDY_FILENAME} or "
            f"change it. To change it, pass --configfile {STUDY_FILENAME} {path}; "
            f"to replace it, run in a directory without {STUDY_FILENAME}"
        )
    return False


def build_snakemake_arguments(overlay_paths: list[Path], other_arguments: list[str]) -> list[str]:
    # --snakefile ends the values of --configfile, which would otherwise consume a target.
    overlay_arguments = ["--configfile", *map(str, overlay_paths)] if overlay_paths else []
    return [*overlay_arguments, f"--snakefile={WORKFLOW / 'Snakefile'}", *map(resolve_packaged_path, other_arguments)]
