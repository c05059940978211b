"""The graphs of a tagger: built from its weights, or stored by `forxa export`."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from safetensors.numpy import load_file, save

from forxa.errors import ForxaError
from forxa.files import read_json, write_json
from forxa.inference.onnx.encoder_graphs import create_encoder_builder
from forxa.inference.onnx.head_graphs import HeadBuilder
from forxa.inference.onnx.segmenter_graphs import SegmenterBuilder
from forxa.storage.model_directory import (
    CONFIG_FILENAME,
    MANIFEST_FILENAME,
    ONNX_FORMAT_VERSION,
    SEGMENTER_CONFIG_FILENAME,
    SEGMENTER_WEIGHTS_FILENAME,
    WEIGHTS_FILENAME,
    has_segmenter,
    is_export,
    read_manifest,
    read_tagger_config,
    require_weights,
)
from forxa.tasks.segmentation.decoding import KEYS_TENSOR
from forxa.tokenization.vocabulary import Vocabulary

MAX_WEIGHT_BYTES = 2_000_000_000  # a protobuf message is limited to 2 GiB


def list_graph_builders(directory: Path) -> dict[str, Callable[[], onnx.ModelProto]]:
    """Return, by name, a function that builds each graph that the tagger needs."""
    config, layer_count = read_tagger_config(directory), read_manifest(directory)["encoder"]["layers"]
    create_builder = partial(create_encoder_builder, directory)
    builders = {
        "embeddings": lambda: create_builder().build_embeddings(),
        "layers": lambda: create_builder().build_layers(layer_count, bool(config.get("layer_mix"))),
        "heads": lambda: HeadBuilder(directory).build_heads(),
    }
    if config.get("root"):
        builders["relations"] = lambda: HeadBuilder(directory).build_relations()
    if has_segmenter(directory):
        builders |= {
            "segmenter": lambda: SegmenterBuilder(directory).build_network(),
            "probe_layers": lambda: create_builder().build_layers(
                read_json(directory / SEGMENTER_CONFIG_FILENAME)["probe_layers"]
            ),
            "probe": lambda: SegmenterBuilder(directory).build_probe(),
        }
    return builders


def export_tagger(directory: Path, output_directory: Path) -> None:
    require_weights(directory)
    builders = list_graph_builders(directory)
    if (size := (directory / WEIGHTS_FILENAME).stat().st_size) > MAX_WEIGHT_BYTES:
        raise ForxaError(
            f"{directory}: the weights have {size:,} bytes, and an export at most {MAX_WEIGHT_BYTES:,}; "
            "forxa trim may reduce them"
        )
    for name, build_graph in builders.items():
        onnx.save(build_graph(), output_directory / f"{name}.onnx")
    Vocabulary.from_directory(directory).save(output_directory)
    shutil.copyfile(directory / CONFIG_FILENAME, output_directory / CONFIG_FILENAME)
    if has_segmenter(directory):
        shutil.copyfile(directory / SEGMENTER_CONFIG_FILENAME, output_directory / SEGMENTER_CONFIG_FILENAME)
        feature_keys = load_file(directory / SEGMENTER_WEIGHTS_FILENAME)[KEYS_TENSOR]
        (output_directory / SEGMENTER_WEIGHTS_FILENAME).write_bytes(save({KEYS_TENSOR: feature_keys}))
    write_json(
        output_directory / MANIFEST_FILENAME, read_manifest(directory) | {"onnx": {"format": ONNX_FORMAT_VERSION}}
    )


def load_graph(directory: Path, name: str) -> onnx.ModelProto:
    if not is_export(read_manifest(directory)):
        return list_graph_builders(directory)[name]()
    path = directory / f"{name}.onnx"
    with suppress(DecodeError):
        if (model := onnx.load_model_from_string(path.read_bytes())).opset_import:  # the file's last field
            return model
    raise ForxaError(f"{path}: the file is truncated or is not an ONNX graph")
