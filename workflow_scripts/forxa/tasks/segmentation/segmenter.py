"""A segmenter whose networks run on torch, and its stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file
from torch import nn

from forxa.files import read_json, write_json
from forxa.models.examples import FloatArray, IntArray
from forxa.models.packing import to_numpy
from forxa.storage.model_directory import SEGMENTER_CONFIG_FILENAME, SEGMENTER_WEIGHTS_FILENAME
from forxa.storage.weights import write_weights
from forxa.tasks.base import TaskModel
from forxa.tasks.segmentation.batches import build_character_batch
from forxa.tasks.segmentation.decoding import (
    KEYS_TENSOR,
    SegmentDecoder,
    read_segmenter_tables,
)
from forxa.tasks.segmentation.network import NetworkShape, SegmenterNetwork
from forxa.tasks.segmentation.probe import build_probe, compute_probe_features


@dataclass(frozen=True)
class Segmenter(SegmentDecoder):
    tagger: TaskModel  # whose encoder it reads, frozen
    network: SegmenterNetwork
    probe: nn.Linear

    @classmethod
    def from_directory(cls, directory: Path, model: TaskModel) -> Self:
        """`model` must be the tagger in `directory`."""
        network = SegmenterNetwork(NetworkShape(**read_json(directory / SEGMENTER_CONFIG_FILENAME)["shape"]))
        probe, weights = build_probe(model), load_file(directory / SEGMENTER_WEIGHTS_FILENAME)
        del weights[KEYS_TENSOR]
        nn.ModuleDict({"network": network, "probe": probe}).to(model.hardware.device).eval().load_state_dict(weights)
        return cls(tagger=model, network=network, probe=probe, **read_segmenter_tables(directory))

    def save(self, directory: Path) -> None:
        weights = {name: weight.half() for name, weight in self.network.state_dict(prefix="network.").items()}
        weights |= self.probe.state_dict(prefix="probe.") | {KEYS_TENSOR: torch.tensor(self.feature_keys)}
        write_weights(weights, directory / SEGMENTER_WEIGHTS_FILENAME)
        write_json(directory / SEGMENTER_CONFIG_FILENAME, {"shape": self.network.shape._asdict(), **self.dump_tables()})

    @torch.inference_mode()
    def compute_logits(self, windows: Sequence[str], feature_ids: IntArray) -> FloatArray:
        return to_numpy(self.network.compute_logits(build_character_batch(self.tagger, windows, feature_ids)))

    @torch.inference_mode()
    def compute_probe_logits(self, windows: Sequence[str], lasts: IntArray) -> FloatArray:
        return to_numpy(self.probe(compute_probe_features(self.tagger, self.probe_layer_count, windows, lasts)))

    def get_probe_depth_fraction(self) -> float:
        encoder = self.tagger.encoder
        return self.probe_layer_count / encoder.shape.layer_count if encoder.supports_early_exit else 1
