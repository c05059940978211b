"""Merging of one overlay into the configuration: recursive, except that new sources inherit nothing from old ones."""

from collections.abc import Iterator
from typing import Any

from snakemake.utils import update_config

from forxa.errors import ForxaError
from forxa.study.schema import MODEL_SOURCE_KEYS

Values = dict[str, Any]  # configuration values, not yet validated

DATASET_SOURCE_KEYS = ("treebank", "train", "test")
DATASET_TASK_KEYS = ("format", "kind", "articles")  # what tasks rely on; every other key describes the sources


def apply_overlay(values: Values, overlay: Values, defaults: Values) -> None:
    """Merge `overlay` into `values` in place. `defaults` is config.yaml."""
    for name, dataset, update in list_updated_entries(values, overlay, "datasets"):
        remove_replaced_dataset_keys(name, dataset, update, get_mapping(defaults, "datasets", name))
    for _, model, update in list_updated_entries(values, overlay, "models"):
        if any(update.get(key) for key in MODEL_SOURCE_KEYS):
            for key in MODEL_SOURCE_KEYS:
                model.pop(key, None)
    for kind in get_mapping(values, "finetune_by_kind"):  # an overlay's `finetune` applies to every kind
        for key in get_mapping(overlay, "finetune"):
            get_mapping(values, "finetune_by_kind", kind).pop(key, None)
    # A section whose entries are all commented out parses as None, and must not erase the defaults.
    empty_sections = {key for key in overlay if overlay[key] is None and isinstance(values.get(key), dict)}
    if overlay.get("grid", {}) is None:  # no grid is the default, so null disables an earlier overlay's
        values["grid"] = {}
    update_config(values, {key: value for key, value in overlay.items() if key not in empty_sections})


def get_mapping(values: Any, *key_path: Any) -> Values:
    """Return the mapping at `key_path`, or {} for a missing or mistyped one, which schema validation reports."""
    for key in key_path:
        values = values.get(key) if isinstance(values, dict) and isinstance(key, str | int) else None
    return values if isinstance(values, dict) else {}


def list_updated_entries(values: Values, overlay: Values, section: str) -> Iterator[tuple[str, Values, Values]]:
    """Yield (name, existing entry, its update) for the entries of `section` that are in both mappings."""
    for name in get_mapping(overlay, section):
        if entry := get_mapping(values, section, name):
            yield name, entry, get_mapping(overlay, section, name)


def remove_replaced_dataset_keys(name: str, dataset: Values, update: Values, default_dataset: Values) -> None:
    """Remove the keys of `dataset` that do not apply to the sources in `update`."""
    if update.get("dev_share"):
        dataset.pop("dev_lines", None)  # it would take precedence
    changed_keys = [key for key in DATASET_SOURCE_KEYS if update.get(key) and update[key] != dataset.get(key)]
    if not changed_keys:
        return
    if update.get("treebank") or (update.get("train") and update.get("test")):
        retained_keys = ("kind",) if update.get("treebank") else DATASET_TASK_KEYS
        for key in dataset.keys() - retained_keys:
            del dataset[key]
        return
    [new_split] = changed_keys
    other_split = "test" if new_split == "train" else "train"
    if default_dataset and dataset.get(other_split) == default_dataset.get(other_split):
        raise ForxaError(
            f"datasets.{name}: a new {new_split} replaces all the sources of the default {dataset.get('title')}, so "
            f"{other_split} is required too. To keep the default's, set {other_split}: {dataset.get(other_split)}"
        )
    if "title" in dataset:
        dataset["title"] = f"{dataset['title']} (with another {new_split} set)"


def list_column_sources(values: Values) -> dict[tuple[str, str], list[Any]]:
    """Return, by (table, column), the sources of the dataset that the column is scored on."""
    sources = {}
    for table in get_mapping(values, "tables"):
        for column, task_and_metric in get_mapping(values, "tables", table, "columns").items():
            if task_and_metric and isinstance(task_and_metric, list):
                dataset_name = get_mapping(values, "tasks", task_and_metric[0]).get("dataset")
                dataset = get_mapping(values, "datasets", dataset_name)
                sources[table, column] = [dataset.get(key) for key in DATASET_SOURCE_KEYS]
    return sources


def remove_paper_scores(values: Values, table: str, column: str) -> None:
    paper = get_mapping(values, "tables", table, "paper")
    for model in list(paper):
        if (scores := get_mapping(paper, model)).pop(column, None) is not None and not scores:
            del paper[model]
