"""From a Wikipedia dump to a BERT, taggers, parsers and tables with significance tests."""

import os
from typing import TYPE_CHECKING

from forxa.errors import ForxaError
from forxa.runtime.cpu import limit_openmp_spin_count

if TYPE_CHECKING:
    from forxa.api import LoadedTagger
    from forxa.settings import ToggleMode

__version__ = "0.1.0"
__all__ = ["ForxaError", "load"]


def load(
    folder: str | os.PathLike[str],
    int8: "ToggleMode" = "auto",
    *,
    segmenter: str | os.PathLike[str] | None = None,
    **machine: str | int,
) -> "LoadedTagger":
    """Load a model directory written by forxa, or a Hub name. `machine` takes runtime settings, such as device="cpu".

    `segmenter` is the directory or Hub name of another tagger, whose segmenter is used for running text.
    """
    limit_openmp_spin_count()
    from forxa.api import LoadedTagger
    from forxa.settings import RuntimeSettings, load_defaults
    from forxa.sources.hub_models import resolve_model_directory

    runtime_settings = RuntimeSettings.from_dict(load_defaults()["machine"] | machine)
    segmenter_directory = None if segmenter is None else resolve_model_directory(segmenter)
    return LoadedTagger(resolve_model_directory(folder), runtime_settings, int8, segmenter_directory)
