"""The last two checkpoints of a run, named by a hash of its inputs and settings."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from forxa.errors import ForxaError
from forxa.files import remove_staging_directory, write_atomically
from forxa.progress import log
from forxa.storage.weights import write_weights
from forxa.training.checkpoint_lookup import PREVIOUS_SUFFIX, get_checkpoint_path, select_checkpoint

FORMAT_VERSION = 1
TensorGroups = dict[str, dict[str, Tensor]]


class Checkpoint(NamedTuple):
    tensor_groups: TensorGroups
    record: dict[str, Any]  # the JSON-serializable state


class CheckpointManager:
    def __init__(self, output_path: Path, input_hashes: dict[str, str], settings: dict[str, Any]) -> None:
        self.output_path, self.input_hashes, self.settings = output_path, input_hashes, settings
        self.path = get_checkpoint_path(output_path, input_hashes, settings)
        self.source_path = self.path  # of the run that this one continues, which may have had another budget

    def save(self, tensor_groups: TensorGroups, record: dict[str, Any]) -> None:
        tensors = {
            f"{group}/{name}": tensor.cpu()
            for group, named_tensors in tensor_groups.items()
            for name, tensor in named_tensors.items()
        }
        metadata = {"forxa_format": str(FORMAT_VERSION), "record": json.dumps(record)}
        metadata |= {"settings": json.dumps(self.settings), "inputs": json.dumps(self.input_hashes)}
        with write_atomically(self.path) as temporary_path:
            write_weights(tensors, temporary_path, metadata | {"crc32": compute_checksum(tensors, metadata["record"])})
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())  # otherwise a node crash could truncate both checkpoints
            with suppress(FileNotFoundError):
                self.path.replace(self.path.with_suffix(PREVIOUS_SUFFIX))
        if self.source_path != self.path:
            delete_checkpoint_files(self.source_path)
            self.source_path = self.path

    def load(self, should_report: bool = True) -> Checkpoint | None:
        """Return the latest intact checkpoint, or None if the run has none."""
        source_path, messages = select_checkpoint(self.output_path, self.input_hashes, self.settings)
        self.source_path = source_path or self.path
        for message in messages if should_report else []:
            log.warning("%s", message)
        corrupt_paths = []
        for path in filter(Path.exists, (self.source_path, self.source_path.with_suffix(PREVIOUS_SUFFIX))):
            try:
                checkpoint = read_checkpoint(path)
            except (SafetensorError, ValueError, KeyError) as error:
                corrupt_paths.append(path)
                log.warning("%s is corrupt (%s)", path, error)
                continue
            for corrupt_path in corrupt_paths:  # the next save would otherwise rotate it over the intact one
                corrupt_path.unlink(missing_ok=True)
            return checkpoint
        if corrupt_paths:
            listing = " and ".join(map(str, corrupt_paths))
            raise ForxaError(f"every checkpoint is corrupt; remove {listing} to train from step 0")
        return None

    def delete_checkpoints(self) -> None:
        for path in {self.source_path, self.path}:
            delete_checkpoint_files(path)
        with suppress(OSError):  # the directory may hold checkpoints of other runs
            self.path.parent.rmdir()


def delete_checkpoint_files(path: Path) -> None:
    path.with_suffix(PREVIOUS_SUFFIX).unlink(missing_ok=True)
    path.unlink(missing_ok=True)
    remove_staging_directory(path)


def compute_checksum(tensors: dict[str, Tensor], record_json: str) -> str:
    checksum = zlib.crc32(record_json.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().data, zlib.crc32(name.encode(), checksum))
    return str(checksum)


def read_checkpoint(path: Path) -> Checkpoint:
    """The tensors are memory-mapped, so the kernel can reclaim their pages. Copy any that must outlive the file."""
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
    if int(metadata["forxa_format"]) > FORMAT_VERSION:
        raise ForxaError(f"{path} has format {metadata['forxa_format']}, which needs a newer forxa")
    tensors = load_file(path)
    if metadata.get("crc32") not in (None, compute_checksum(tensors, metadata["record"])):
        raise ValueError("checksum mismatch")
    tensor_groups: TensorGroups = {}
    for key, tensor in tensors.items():
        group, name = key.split("/", 1)
        tensor_groups.setdefault(group, {})[name] = tensor
    return Checkpoint(tensor_groups, json.loads(metadata["record"]))
