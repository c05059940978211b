"""For each output, a record of the input hashes and the params that produced it. Records decide what is stale.

A record is written after the job's old outputs are removed and before its command starts. Commands write atomically,
so an output that exists always belongs to its record, even if Snakemake was killed in between.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from forxa import __version__
from forxa.files import compute_sha256, read_json, write_json
from forxa.study.content_hashes import ContentHasher

FORMAT_VERSION = 1


@dataclass(frozen=True)
class JobDescription:
    inputs: list[Path]
    named_inputs: dict[str, list[Path]]
    outputs: list[Path]
    params: list[Any]  # the tracked ones
    wildcards: dict[str, str]


class InputRecord(TypedDict):
    path: str  # informative only: renaming an input invalidates nothing
    sha256: str | None
    record_sha256: str | None  # of the input's own record, which identifies an intermediate file after its deletion


class RecordStore:
    def __init__(self, root: Path, directory: Path) -> None:
        self.root, self.directory = root, directory
        self.hasher = ContentHasher(directory / ".hash_cache")

    def get_record_path(self, output_path: Path) -> Path:
        return self.directory / f"{output_path.relative_to(self.root)}.json"

    def has_record(self, job: JobDescription) -> bool:
        return all(self.get_record_path(path).is_file() for path in job.outputs)

    def write_record(self, job: JobDescription) -> None:
        inputs = [self.describe_input(path) for path in job.inputs]
        record = {"format": FORMAT_VERSION, "forxa": __version__, "params": job.params, "inputs": inputs}
        for path in job.outputs:
            write_json(self.get_record_path(path), record)

    def describe_input(self, path: Path) -> InputRecord:
        has_record = path.is_relative_to(self.root) and self.get_record_path(path).is_file()
        record_sha256 = compute_sha256(self.get_record_path(path)) if has_record else None
        return {"path": str(path), "sha256": self.hasher.hash_path(path), "record_sha256": record_sha256}

    def find_changes(self, job: JobDescription) -> Iterator[str]:
        """Yield each difference between `job` and the record of its outputs."""
        try:
            record = read_json(self.get_record_path(job.outputs[0]))
        except ValueError:
            yield "its record is corrupt"
            return
        recorded_params, current_params = flatten_params(record["params"]), flatten_params(job.params)
        if recorded_params != current_params:
            yield describe_param_change(recorded_params, current_params)
        if len(record["inputs"]) != len(job.inputs):
            yield f"it has {len(job.inputs)} inputs instead of {len(record['inputs'])}"
            return
        for recorded, current in zip(record["inputs"], map(self.describe_input, job.inputs), strict=True):
            if recorded["sha256"] and current["sha256"]:
                is_unchanged = recorded["sha256"] == current["sha256"]
            else:
                is_unchanged = bool(current["record_sha256"]) and recorded["record_sha256"] == current["record_sha256"]
            if not is_unchanged:
                yield f"the content of {current['path']} changed"


def flatten_params(params: list[Any]) -> list[str]:
    """Return comparable strings. A list of flags gives one string per flag, so that a message can name it."""
    values = [value for param in params for value in (param if isinstance(param, list) else [param])]
    return [value if isinstance(value, str) else json.dumps(value, sort_keys=True) for value in values]


def describe_param_change(recorded: list[str], current: list[str], max_length: int = 200) -> str:
    removed = " ".join(value for value in recorded if value not in current)
    added = " ".join(value for value in current if value not in recorded)
    if not 0 < len(removed + added) <= max_length:
        return "its params changed"
    return f"it was made with {removed or 'the default'}, and now has {added or 'the default'}"
