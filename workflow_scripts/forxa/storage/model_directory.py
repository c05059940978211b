"""A model directory: standard Hugging Face files, and a manifest that lets forxa load them without transformers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from forxa.errors import ForxaError
from forxa.files import read_json, write_json

# One loader reads every version. From 2, a tagger's encoder weights are fp16; from 3, it may have a segmenter.
FORMAT_VERSION = 3
ONNX_FORMAT_VERSION = 1  # of an export: its graphs, and their inputs and outputs
MANIFEST_FILENAME = "forxa.json"
CONFIG_FILENAME = "config.json"
WEIGHTS_FILENAME = "model.safetensors"
SEGMENTER_CONFIG_FILENAME = "segmenter.json"
SEGMENTER_WEIGHTS_FILENAME = "segmenter.safetensors"


@dataclass(frozen=True)
class EncoderMetadata:
    """Properties of an encoder that otherwise take transformers to derive from its files."""

    weight_prefix: str  # of the encoder's tensor names in the weights file
    layer_count: int
    hidden_size: int
    max_length: int
    prefix_ids: list[int]  # special tokens before a sequence
    suffix_ids: list[int]  # special tokens after it
    unknown_id: int

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        return cls.from_manifest(read_manifest(directory))

    @classmethod
    def from_manifest(cls, manifest: dict[str, Any]) -> Self:
        stored = manifest["encoder"]
        return cls(
            weight_prefix=stored["prefix"],
            layer_count=stored["layers"],
            hidden_size=stored["width"],
            max_length=stored["max_length"],
            prefix_ids=stored["opening_ids"],
            suffix_ids=stored["closing_ids"],
            unknown_id=stored["unknown_id"],
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "prefix": self.weight_prefix,
            "layers": self.layer_count,
            "width": self.hidden_size,
            "max_length": self.max_length,
            "opening_ids": self.prefix_ids,
            "closing_ids": self.suffix_ids,
            "unknown_id": self.unknown_id,
        }

    def clip_length(self, sequence_length: int) -> int:
        """Return `sequence_length`, or the most tokens that the encoder accepts if that is fewer."""
        return min(sequence_length, self.max_length)

    def get_max_content_tokens(self, sequence_length: int) -> int:
        """Return how many subwords fit between the special tokens of a sequence of at most `sequence_length`."""
        return self.clip_length(sequence_length) - len(self.prefix_ids) - len(self.suffix_ids)


def write_manifest(directory: Path, metadata: EncoderMetadata, **sections: Any) -> None:
    write_json(directory / MANIFEST_FILENAME, {"format": FORMAT_VERSION, "encoder": metadata.to_dict(), **sections})


def read_manifest(directory: Path) -> dict[str, Any]:
    if not (directory / MANIFEST_FILENAME).is_file():
        raise ForxaError(f"{directory} is not a model directory that forxa wrote: it has no {MANIFEST_FILENAME}")
    manifest = read_json(directory / MANIFEST_FILENAME)
    if manifest["format"] > FORMAT_VERSION:
        raise ForxaError(f"{directory} has format {manifest['format']}, which needs a newer forxa")
    if is_export(manifest) and manifest["onnx"]["format"] > ONNX_FORMAT_VERSION:
        raise ForxaError(f"{directory} has ONNX format {manifest['onnx']['format']}, which needs a newer forxa")
    return manifest


def is_export(manifest: dict[str, Any]) -> bool:
    return "onnx" in manifest


def is_distilled(manifest: dict[str, Any]) -> bool:
    return "distillation" in manifest.get("training", {})


def require_weights(directory: Path) -> None:
    if is_export(read_manifest(directory)):
        raise ForxaError(
            f"{directory} is an ONNX export, which can only tag; pass the tagger that it was exported from"
        )


def has_segmenter(directory: Path) -> bool:
    return (directory / SEGMENTER_CONFIG_FILENAME).is_file()


def get_selected_step(run: dict[str, Any]) -> int:
    """Return the step whose weights were kept, given the training record of a manifest or of a trial."""
    return run["best_step"] or run["step"]


def read_tagger_config(directory: Path) -> dict[str, Any]:
    if not (config := read_manifest(directory).get("tagger")):
        raise ForxaError(f"{directory} is an encoder, not a tagger; train one on it with forxa finetune")
    return config


def require_segmenter(directory: Path) -> None:
    read_manifest(directory)  # raises if it is not a model directory
    if not has_segmenter(directory):
        raise ForxaError(f"{directory} has no segmenter; --task joint trains one on a treebank with `# text`")
