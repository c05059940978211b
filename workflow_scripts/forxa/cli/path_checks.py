"""The parser of every command. It refuses, before any work, paths that cannot work or that would lose data."""

import fcntl
import os
import stat
from argparse import Action, ArgumentParser
from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from forxa.cli.output_locks import lock_output
from forxa.cli.path_types import DATASET_FILE, DeclaredPaths, PathType, Role
from forxa.cli.pipes import copy_pipe
from forxa.errors import ForxaError
from forxa.files import get_descriptor, get_uncompressed_suffix, is_stream, require_empty_directory

OUTPUT_ROLES = (Role.TEXT_OUTPUT, Role.BINARY_OUTPUT, Role.OUTPUT_DIRECTORY, Role.LOG_DIRECTORY)
BINARY_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".zip")
STANDARD_OUTPUT = Path("/dev/stdout")


class PathArgument(NamedTuple):
    name: str  # its flag, or its name in the usage line
    role: Role
    path: Path

    def __str__(self) -> str:
        return f"{self.name} {self.path}"


class CommandParser(ArgumentParser):
    """`parse_args` validates each PathType argument, and locks the outputs until `resources` closes."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.resources = ExitStack()
        self.outputs: list[PathArgument] = []

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments = super().parse_args(args, namespace)
        paths = [path for action in self._actions for path in list_path_arguments(action, arguments)]
        inputs = [path for path in paths if path.role not in OUTPUT_ROLES]
        if int(os.getenv("RANK", "0")) == 0 or "LOCAL_RANK" not in os.environ:  # under torchrun, only rank 0 writes
            self.outputs = [path for path in paths if path.role in OUTPUT_ROLES]
        validate_inputs(inputs, self.outputs)
        validate_outputs(self.outputs)
        for output in self.outputs:
            if output.role is not Role.LOG_DIRECTORY and not is_stream(output.path):
                self.resources.enter_context(lock_output(output.path))
                if output.role is Role.OUTPUT_DIRECTORY:
                    require_empty_directory(output.path)
        self.copy_dataset_pipes(arguments)
        return arguments

    def copy_dataset_pipes(self, arguments: Any) -> None:
        for action in self._actions:
            if action.type is DATASET_FILE and (value := getattr(arguments, action.dest)):
                paths = value if isinstance(value, list) else [value]
                copies = [self.resources.enter_context(copy_pipe(path)) for path in paths]
                setattr(arguments, action.dest, copies if isinstance(value, list) else copies[0])

    def declare_inputs(self, name: str, paths: DeclaredPaths) -> None:
        """Validate inputs that are known only after parsing."""
        validate_inputs([PathArgument(name, role, path) for role, path in paths], self.outputs)


def list_path_arguments(action: Action, arguments: Any) -> Iterator[PathArgument]:
    value = getattr(arguments, action.dest, None)
    if isinstance(action.type, PathType) and value is not None:
        name = action.option_strings[0] if action.option_strings else action.dest
        for item in value if isinstance(value, list) else [value]:
            yield from (PathArgument(name, role, path) for role, path in action.type.list_paths(item, arguments))


def identify_file(path: Path) -> Hashable:
    """Return a value that is equal for all links to one file, and unique for a terminal, a socket or /dev/null."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return os.path.realpath(path)
    is_shareable = stat.S_ISCHR(status.st_mode) or stat.S_ISSOCK(status.st_mode)
    return object() if is_shareable else (status.st_dev, status.st_ino)


def validate_inputs(inputs: list[PathArgument], outputs: list[PathArgument]) -> None:
    written_files = {identify_file(STANDARD_OUTPUT): "standard output"}
    written_files |= {identify_file(output.path): str(output) for output in outputs}
    for argument in inputs:
        if not argument.path.exists():
            if argument.role is Role.OPTIONAL_INPUT:
                continue
            raise ForxaError(f"{argument}: No such file or directory")
        if argument.role is Role.INPUT_DIRECTORY and not argument.path.is_dir():
            raise ForxaError(f"{argument}: expected a directory, got a file")
        if argument.role in (Role.INPUT_FILE, Role.REGULAR_INPUT_FILE) and argument.path.is_dir():
            raise ForxaError(f"{argument}: expected a file, got a directory")
        if argument.role is Role.REGULAR_INPUT_FILE and not argument.path.is_file():
            raise ForxaError(f"{argument}: expected a regular file, got a pipe or a device; it is read more than once")
        if output := written_files.get(identify_file(argument.path)):
            raise ForxaError(f"{output} would overwrite the input ({argument}); choose another output path")


def validate_outputs(outputs: list[PathArgument]) -> None:
    for output in outputs:
        require_writable(output)
        if get_descriptor(output.path) is None and identify_file(output.path) == identify_file(STANDARD_OUTPUT):
            raise ForxaError(f"{output} and standard output are the same file; give each output its own path")
    for first, second in permutations(outputs, 2):
        if identify_file(first.path) == identify_file(second.path):
            raise ForxaError(f"{first} and {second} are the same file; give each output its own path")
        if second.role is not Role.LOG_DIRECTORY and second.path.resolve() in first.path.resolve().parents:
            raise ForxaError(f"{first} is inside {second}; give each output its own path")


def require_writable(output: PathArgument) -> None:
    """Whether a file can be created beside `output` shows when its lock file is."""
    path, suffix = output.path, get_uncompressed_suffix(output.path)
    if output.role is Role.TEXT_OUTPUT and suffix in BINARY_SUFFIXES:
        raise ForxaError(f"{output}: the output is text, so its name cannot end in {suffix}")
    if (descriptor := get_descriptor(path)) is not None:
        if not path.exists() or fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise ForxaError(f"{output}: file descriptor {descriptor} is not open for writing")
    elif path.exists() and not os.access(path, os.W_OK):
        raise ForxaError(f"{output}: Permission denied")
    is_directory_expected = output.role in (Role.OUTPUT_DIRECTORY, Role.LOG_DIRECTORY)
    if path.exists() and path.is_dir() != is_directory_expected:
        expected_kind = "directory" if is_directory_expected else "file"
        raise ForxaError(f"{output} already exists and is not a {expected_kind}; choose another path")
    if output.role is Role.OUTPUT_DIRECTORY and os.path.ismount(path.resolve()):
        raise ForxaError(f"{output} is a mount point, which cannot be replaced; choose a directory inside it")
