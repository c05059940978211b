"""Writing safetensors files."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from forxa.errors import ForxaError


def write_weights(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    try:
        save_file(tensors, path, metadata or {"format": "pt"})
    except SafetensorError as error:  # raised instead of OSError for a full disk
        raise ForxaError(f"cannot write {path}: {error}") from None
