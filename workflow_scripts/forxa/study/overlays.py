"""Loading a study from YAML overlays, merged into the defaults."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from forxa.errors import ForxaError
from forxa.files import read_text
from forxa.settings import load_defaults
from forxa.study.config import StudyConfig
from forxa.study.merging import apply_overlay, get_mapping, list_column_sources, remove_paper_scores
from forxa.study.study import Study


def merge_overlays(overlays: Iterable[dict[str, Any]]) -> StudyConfig:
    """Apply `overlays` to the defaults, in order, and validate the result.

    A table column whose data an overlay replaces loses the paper's scores, unless that overlay or a later one
    sets `study.compare_with_paper` or that table's `paper`.
    """
    defaults = load_defaults()
    values = copy.deepcopy(defaults)
    incomparable_columns: set[tuple[str, str]] = set()
    for overlay in overlays:
        old_sources = list_column_sources(values)
        apply_overlay(values, overlay, defaults)
        incomparable_columns = {
            (table, column)
            for (table, column), sources in list_column_sources(values).items()
            if (table, column) in incomparable_columns or old_sources.get((table, column), sources) != sources
            if "compare_with_paper" not in get_mapping(overlay, "study")
            and not get_mapping(overlay, "tables", table, "paper")
        }
    for table, column in incomparable_columns:
        remove_paper_scores(values, table, column)
    return StudyConfig.from_dict(values)


def recover_overlays(merged_overlay: dict[str, Any], candidates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return `candidates` if Snakemake merged them into `merged_overlay`, which a Snakefile can also set itself."""
    merged_candidates: dict[str, Any] = {}
    for candidate in candidates:
        update_config(merged_candidates, candidate)
    return candidates if merged_candidates == merged_overlay else [merged_overlay]


def read_overlay(path: Path) -> dict[str, Any]:
    try:
        overlay = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise ForxaError(f"{path}: invalid YAML: {error}") from None
    if not isinstance(overlay, dict):
        raise ForxaError(f"{path}: expected a YAML mapping, as in config.yaml, got {type(overlay).__name__}")
    return overlay


def read_study(overlay_paths: Sequence[Path], overrides: dict[str, Any] | None = None) -> Study:
    config = merge_overlays([*map(read_overlay, overlay_paths), overrides or {}])
    return Study(config, overlay_paths)
