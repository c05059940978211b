"""Aliases for paths that contain braces. Snakemake reads those as wildcards, and has no way to escape them."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

ALIAS_DIRECTORY = Path(".snakemake/forxa/aliases")
BRACES = re.compile("[{}]")


def replace_braces(name: str) -> str:
    return BRACES.sub("_", name)


def link_without_braces(path: Path, is_output_directory: bool = False) -> str:
    """Return `path`, or a symbolic link to it if it has braces. A missing input is returned, for errors to name it."""
    if not BRACES.search(str(path)) or not (is_output_directory or path.exists()):
        return str(path)
    if is_output_directory:
        path.mkdir(parents=True, exist_ok=True)
    link = ALIAS_DIRECTORY / hashlib.sha256(bytes(path.absolute())).hexdigest()[:8] / replace_braces(path.name)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(path.absolute())
    return str(link)
