"""Expansion of shorthand: `datasets.NAME.treebank`, `study.datasets` and {wiki} in `corpus.dump`."""

import copy
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from forxa.errors import ForxaError
from forxa.settings import load_defaults
from forxa.sources.languages import find_wiki_name, format_wiki_name, get_iso_code
from forxa.sources.treebanks import TreebankRelease
from forxa.study.evaluation_modes import list_table_metrics
from forxa.study.schema import SPLITS
from forxa.study.treebank_directory import find_treebank_files
from forxa.tasks.registry import DEFAULT_TASK_BY_FORMAT, TASK_SPECS


def expand_shorthand(raw_values: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the unvalidated configuration `raw_values` with its shorthand expanded."""
    values = copy.deepcopy(raw_values)
    with suppress(TypeError, AttributeError):  # a section has the wrong type, which schema validation then reports
        expand_dump_url(values)
        for name, dataset in values["datasets"].items():
            if treebank := dataset.pop("treebank", None):
                defaults = {"title": Path(treebank).name.replace("@", " ") or name, "format": "conllu"}
                sources = resolve_treebank_sources(treebank, values)
                if "dev" in dataset:
                    sources.pop("dev_may_be_absent", None)
                values["datasets"][name] = defaults | sources | dataset
            else:
                dataset.setdefault("title", name)
        for name in values["study"]["datasets"]:
            add_task_and_table(name, values)
    return values


def expand_dump_url(values: dict[str, Any]) -> None:
    corpus = values["corpus"]
    if isinstance(corpus.get("dump"), str) and "{wiki}" in corpus["dump"]:
        code = str(values["language"])
        # A Wikipedia may be newer than the list of them.
        corpus["dump"] = corpus["dump"].replace("{wiki}", find_wiki_name(code) or format_wiki_name(code))


def resolve_treebank_sources(treebank: str, values: dict[str, Any]) -> dict[str, Any]:
    """Return the dataset keys for `treebank`, which is REPOSITORY@RELEASE or a directory."""
    if release := TreebankRelease.from_string(treebank):
        url_fields = {
            "repository": release.repository,
            "release": release.release,
            "language": release.find_language_code() or get_iso_code(str(values["language"])),
            "name": release.name.lower(),
        }
        urls = {split: values["treebank_files"].format(split=split, **url_fields) for split in SPLITS}
        return urls | {"dev_may_be_absent": True}
    directory = Path(treebank).expanduser()
    if not directory.exists() and not re.match("UD_|.*@", treebank):
        # Input validation reports these with the other missing inputs, if a selected run needs them.
        return {split: str(directory / f"{split}.conllu") for split in ("train", "test")}
    require_treebank_directory(directory)
    return find_treebank_files(directory)


def require_treebank_directory(directory: Path) -> None:
    if not directory.is_dir():
        raise ForxaError(
            "treebank must be REPOSITORY@RELEASE, such as UD_Basque-BDT@r2.14, "
            f"or a directory with train and test .conllu files, got {directory}"
        )


def add_task_and_table(dataset_name: str, values: dict[str, Any]) -> None:
    """Declare and select a task and a table named `dataset_name`. Keys that `values` already sets take precedence."""
    dataset = values["datasets"].get(dataset_name)
    if not dataset:
        raise ForxaError(f"study.datasets: {dataset_name!r} is not declared under datasets")
    kind = dataset.get("kind") or DEFAULT_TASK_BY_FORMAT.get(dataset.get("format"))
    if kind not in TASK_SPECS:
        raise ForxaError(f"datasets.{dataset_name}.kind must be one of: {', '.join(TASK_SPECS)}")
    columns = {metric: [dataset_name, metric] for metric in list_table_metrics(kind)}
    entries = {
        "tasks": {"dataset": dataset_name, "kind": kind},
        "tables": {"title": dataset.get("title", dataset_name), "columns": columns},
    }
    for section, entry in entries.items():
        reject_default_entry(section, dataset_name, entry, values)
        values[section][dataset_name] = entry | values[section].get(dataset_name, {})
        values["study"][section] = list(dict.fromkeys([*values["study"][section], dataset_name]))


def reject_default_entry(section: str, name: str, generated_entry: dict[str, Any], values: dict[str, Any]) -> None:
    """Raise if an unrelated entry of config.yaml, which has the same `name`, would override `generated_entry`."""
    if name not in values[section]:
        return
    default_entry = load_defaults()[section].get(name, {})
    for key, generated_value in generated_entry.items():
        if key in default_entry and values[section][name].get(key) == default_entry[key] != generated_value:
            raise ForxaError(
                f"study.datasets: config.yaml already declares {section}.{name}, with {key}: {default_entry[key]}; "
                "give the dataset another name"
            )
