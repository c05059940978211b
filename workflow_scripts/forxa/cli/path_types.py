"""The argparse `type` of every path argument, which declares what the command reads or writes there."""

import json
import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from forxa.sources.hub_models import HUB_NAME, MODEL_FILE_PATTERNS, parse_hub_name

INPUT_FILE_PATTERNS = (*MODEL_FILE_PATTERNS, "pytorch_model*")


class Role(Enum):
    INPUT_FILE = auto()  # or a pipe
    REGULAR_INPUT_FILE = auto()  # read more than once
    INPUT_DIRECTORY = auto()
    OPTIONAL_INPUT = auto()  # the command reports it, or does without it, if it is missing
    TEXT_OUTPUT = auto()
    BINARY_OUTPUT = auto()
    OUTPUT_DIRECTORY = auto()  # absent or empty
    LOG_DIRECTORY = auto()  # which commands may share


DeclaredPaths = Iterable[tuple[Role, Path]]


@dataclass(frozen=True)
class PathType:
    list_paths: Callable[[Any, Namespace], DeclaredPaths]  # takes one converted value, and all the arguments
    convert: Callable[[str], Any] = Path

    def __call__(self, text: str) -> Any:
        return self.convert(text)

    def __repr__(self) -> str:
        return self.convert.__name__  # for argparse's "invalid ... value" message


def declare_path(role: Role) -> PathType:
    return PathType(lambda path, _: [(role, path)])


def list_input_paths(path: Path) -> DeclaredPaths:
    """Return `path`, and the files of the model or tokenizer in it. Other files there may be overwritten."""
    model_files = [file for pattern in INPUT_FILE_PATTERNS for file in path.glob(pattern)]
    return [(Role.OPTIONAL_INPUT, input_path) for input_path in (path, *model_files)]


def list_model_paths(directory: Path, _: Namespace) -> DeclaredPaths:
    return [(Role.INPUT_DIRECTORY, directory), *list_input_paths(directory)]


def list_model_source_paths(source: str, args: Namespace) -> DeclaredPaths:
    """`resolve_model_directory` reports a missing OWNER/NAME, with how to name it on the Hub."""
    is_hub_name_or_missing = parse_hub_name(source) or (HUB_NAME.fullmatch(source) and not Path(source).exists())
    return [] if is_hub_name_or_missing else list_model_paths(Path(source), args)


def list_encoder_paths(source: str, args: Namespace) -> DeclaredPaths:
    """A Hugging Face name has at most one slash, and does not start with a dot, a slash or a tilde."""
    is_local = os.path.lexists(source) or source.startswith((".", "/", "~")) or source.count("/") > 1
    return list_model_paths(Path(source), args) if is_local else []


def list_plan_paths(value: Any, args: Namespace) -> Iterator[tuple[Role, Path]]:
    """Yield the existing paths that the strings in the JSON `value` name."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from list_plan_paths(item, args)
    elif isinstance(value, str) and os.path.lexists(value):  # unlike pathlib, it accepts a string of any length
        yield from list_input_paths(Path(value))


INPUT_FILE = declare_path(Role.INPUT_FILE)
DATASET_FILE = declare_path(Role.INPUT_FILE)  # the command receives a pipe as a temporary copy
REGULAR_INPUT_FILE = declare_path(Role.REGULAR_INPUT_FILE)
MODEL_DIRECTORY = PathType(list_model_paths)
MODEL_SOURCE = PathType(list_model_source_paths, str)
ENCODER_SOURCE = PathType(list_encoder_paths, str)
JSON_PLAN = PathType(list_plan_paths, json.loads)
TEXT_OUTPUT = declare_path(Role.TEXT_OUTPUT)
BINARY_OUTPUT = declare_path(Role.BINARY_OUTPUT)
OUTPUT_DIRECTORY = declare_path(Role.OUTPUT_DIRECTORY)
LOG_DIRECTORY = PathType(lambda text, _: [(Role.LOG_DIRECTORY, Path(text))] if text else [], str)
