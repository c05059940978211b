"""Backups of stale encoders. Snakemake deletes an output before rebuilding it, and pre-training can take weeks."""

import shutil
from datetime import datetime
from pathlib import Path

from forxa.files import write_atomically
from forxa.storage.model_directory import WEIGHTS_FILENAME


def back_up_encoder(encoder_directory: Path, backup_directory: Path) -> Path | None:
    """Copy an encoder into `backup_directory` and return the copy's path, or None if it has no weights.

    The copy is named after the modification time of the weights, so repeated calls copy once.
    """
    weights_path = encoder_directory / WEIGHTS_FILENAME
    if not weights_path.exists():
        return None
    modification_time = datetime.fromtimestamp(weights_path.stat().st_mtime)
    backup_path = backup_directory / f"{encoder_directory.name}-{modification_time:%Y%m%d-%H%M%S}"
    if not backup_path.exists():
        with write_atomically(backup_path) as temporary_path:
            shutil.copytree(encoder_directory, temporary_path)
    return backup_path
