"""Checks of local files and directories, which read at most their start. Each raises ForxaError or OSError."""

import re
from pathlib import Path

from forxa.corpus.readers.wikipedia import DumpReader
from forxa.corpus.text_import import validate_text_source
from forxa.errors import ForxaError
from forxa.sources.text_files import list_local_files
from forxa.storage.model_directory import CONFIG_FILENAME

# NAMESPACE/NAME[@REVISION]. The Hub has names without a namespace only for the earliest models.
HUB_NAME_PATTERN = re.compile(
    r"(\w[\w.-]*/|(albert|bert|camembert|distilbert|distilroberta|roberta|xlm|xlnet)-)[\w.-]+(@[\w./-]+)?"
)
GIT_LFS_PREFIX = b"version https://git-lfs"
# The glob patterns of each required component of a directory.
ENCODER_PATTERNS = {
    "configuration": (CONFIG_FILENAME,),
    "weights": ("model*.safetensors", "pytorch_model*.bin"),
    "tokenizer": ("tokenizer.json", "vocab.txt", "vocab.json", "*.model", "*.spm"),
}
VOCABULARY_PATTERNS: dict[str, tuple[str, ...]] = {"tokenizer": ("tokenizer.json", "vocab.txt")}


def is_hub_name(encoder: str) -> bool:
    """Tell a Hugging Face name from a path, even a missing one: PARENT/NAME is a path if PARENT exists."""
    return bool(HUB_NAME_PATTERN.fullmatch(encoder)) and not Path(Path(encoder).parts[0]).is_dir()


def check_file(path: Path) -> None:
    if not path.exists():
        raise ForxaError(f"{path}: no such file")
    if not path.is_file():
        raise ForxaError(f"{path}: expected a file, got a {'directory' if path.is_dir() else 'pipe or device'}")
    with path.open("rb") as file:
        prefix = file.read(len(GIT_LFS_PREFIX))
    if not prefix:
        raise ForxaError(f"{path}: the file is empty")
    if prefix == GIT_LFS_PREFIX:
        raise ForxaError(f"{path}: the file is a Git LFS pointer; run git lfs pull")


def check_text(field: str, path: Path) -> None:
    check_file(path)
    validate_text_source(str(path), field)


def check_text_collection(source: str, field: str, output_directory: Path) -> None:
    """`source` is a directory or a glob, which must not reach the study's `output_directory`."""
    output_directory = output_directory.resolve()
    is_parent = output_directory.is_relative_to(Path(source).expanduser().resolve())
    if is_parent or any(path.resolve().is_relative_to(output_directory) for path in list_local_files(source)):
        raise ForxaError(f"{source}: the source includes {output_directory}, so the study would read its own outputs")
    validate_text_source(source, field)


def check_dump(path: Path) -> None:
    """`path` is one file, or a directory of parts."""
    for part_path in DumpReader([path]).part_paths:
        check_file(part_path)
        next(DumpReader([part_path]).read_articles(), None)


def check_encoder(directory: Path) -> None:
    if not directory.exists():
        raise ForxaError(f"{directory}: no such directory, and it is not a Hugging Face name (NAMESPACE/NAME)")
    check_directory(directory, ENCODER_PATTERNS)


def check_vocabulary(directory: Path) -> None:
    check_directory(directory, VOCABULARY_PATTERNS)


def check_directory(directory: Path, patterns_by_component: dict[str, tuple[str, ...]]) -> None:
    if not directory.is_dir():
        cause = "expected a directory, got a file" if directory.exists() else "no such directory"
        raise ForxaError(f"{directory}: {cause}")
    paths = sorted(directory.iterdir())
    missing_components, required_paths = [], []
    for component, patterns in patterns_by_component.items():
        # Only the first pattern that matches is loaded: a clone may have LFS pointers for its other weight formats.
        matches = next(filter(None, ([path for path in paths if path.match(pattern)] for pattern in patterns)), [])
        required_paths += matches
        if not matches:
            missing_components.append(f"no {component} ({' or '.join(patterns)})")
    if missing_components:
        raise ForxaError(f"{directory}: the directory has {' and '.join(missing_components)}")
    for path in required_paths:
        check_file(path)
