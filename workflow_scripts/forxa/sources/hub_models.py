"""The directory of a model that is given as a path or as a Hugging Face Hub name."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from forxa.errors import ForxaError

HUB_SCHEME = "hf://"
HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>.+))?", re.ASCII)
MANIFEST_FILENAME = "forxa.json"
MODEL_FILE_PATTERNS = (
    *(MANIFEST_FILENAME, "config.json", "README.md", "segmenter.json", "*.onnx"),
    *("*.safetensors", "*.safetensors.index.json"),
    *("tokenizer*.json", "*_tokens*.json", "vocab.txt", "vocab.json", "merges.txt", "*.model"),
)


def is_model_file(name: str) -> bool:
    """`name` is relative to the model directory, which has no subdirectories or hidden files of its own."""
    is_visible = "/" not in name and not name.startswith(".")
    return is_visible and any(fnmatchcase(name, pattern) for pattern in MODEL_FILE_PATTERNS)


def list_model_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if is_model_file(path.name) and path.is_file())


def parse_hub_name(source: str | os.PathLike[str]) -> re.Match[str] | None:
    """Return None for a local path. OWNER/NAME is one if OWNER exists, so that a typo in NAME downloads nothing."""
    if not isinstance(source, str) or not (match := HUB_NAME.fullmatch(source.removeprefix(HUB_SCHEME))):
        return None
    return match if source.startswith(HUB_SCHEME) or not os.path.lexists(match["owner"]) else None


def resolve_model_directory(source: str | os.PathLike[str]) -> Path:
    """Return the local directory `source`, or the cached download of the Hub model [hf://]OWNER/NAME[@REVISION]."""
    if match := parse_hub_name(source):
        return download_model(str(source), match["repository"], match["revision"])
    if not (directory := Path(source)).exists():
        hint = f"; for a Hub model, pass {HUB_SCHEME}{source}" if HUB_NAME.fullmatch(str(source)) else ""
        raise ForxaError(f"{directory}: No such file or directory{hint}")
    return directory


def download_model(source: str, repository: str, revision: str | None) -> Path:
    """The manifest is downloaded first, so that a model of another library is refused before its weights are."""
    from huggingface_hub import snapshot_download  # a local model does not pay for this import

    from forxa.sources.hub_datasets import report_hub_errors

    with report_hub_errors(f"{source} is not a local directory, and its download from the Hub failed"):
        # hf_hub_download would retry for 20 s before it reports a mistyped path on a machine with no network.
        directory = Path(snapshot_download(repository, revision=revision, allow_patterns=MANIFEST_FILENAME))
        if not (directory / MANIFEST_FILENAME).is_file():
            raise ForxaError(f"{source} is not a model that forxa wrote: it has no {MANIFEST_FILENAME}")
        commit = directory.name  # the cache has a directory per commit
        return Path(snapshot_download(repository, revision=commit, allow_patterns=list(MODEL_FILE_PATTERNS)))
