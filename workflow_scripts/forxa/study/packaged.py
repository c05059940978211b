"""The location of the workflow that ships in the package."""

import hashlib
from contextlib import suppress
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# In a checkout, the packaged Snakefile is a symlink, so this is the repository root.
WORKFLOW = (PACKAGE_DIRECTORY / "workflow/Snakefile").resolve().parent
STUDY_FILENAME = "study.yaml"


def resolve_packaged_path(argument: str) -> str:
    """Redirect an experiments/ or profiles/ path in `argument` to the package, unless it exists locally."""
    option, separator, value = argument.rpartition("=") if argument.startswith("--") else ("", "", argument)
    if value.startswith(("experiments/", "profiles/")) and not Path(value).exists() and (WORKFLOW / value).exists():
        return f"{option}{separator}{WORKFLOW / value}"
    return argument


def prepare_import_directory() -> Path:
    """Return a directory for PYTHONPATH that contains only this package, creating it if necessary.

    Putting site-packages itself on PYTHONPATH would shadow the packages of a job's conda environment.
    """
    if (WORKFLOW / "workflow_scripts").is_dir():
        return PACKAGE_DIRECTORY.parent
    directory = Path(".snakemake/forxa", hashlib.sha256(bytes(PACKAGE_DIRECTORY)).hexdigest()[:8]).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (directory / "forxa").symlink_to(PACKAGE_DIRECTORY)
    return directory
