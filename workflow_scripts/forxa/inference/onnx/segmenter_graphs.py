"""The graphs of the segmenter's network and probe, in `forxa.tasks.segmentation`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto

from forxa.files import read_json
from forxa.inference.onnx.builder import NetworkBuilder, Value
from forxa.storage.model_directory import SEGMENTER_CONFIG_FILENAME, SEGMENTER_WEIGHTS_FILENAME
from forxa.tasks.segmentation.features import CHARACTER_FEATURE_COUNT, NGRAM_SPANS

FEATURE_COUNT = CHARACTER_FEATURE_COUNT + len(NGRAM_SPANS)  # per character
GATE_ORDER = [0, 3, 1, 2]  # ONNX's input, output, forget and cell gates, as indices into torch's


class SegmenterBuilder(NetworkBuilder):
    """An instance builds one graph."""

    def __init__(self, directory: Path) -> None:
        super().__init__("segmenter", directory / SEGMENTER_WEIGHTS_FILENAME)
        self.shape: dict[str, int] = read_json(directory / SEGMENTER_CONFIG_FILENAME)["shape"]

    def build_network(self) -> ModelProto:
        """The equivalent of `SegmenterNetwork.compute_logits`. A slot is a position in the padded windows."""
        states = self.add_character_inputs()
        character_indices = self.add_input("character_indices", np.int64, "length", "windows")
        slot_indices = self.add_input("slot_indices", np.int64, "characters")
        lengths = self.add_input("lengths", np.int32, "windows")
        for index in range(self.shape["layer_count"]):
            slots = self.add_lstm(
                self.add_node("Gather", states, character_indices), lengths, f"network.layers.{index}"
            )
            outputs = self.add_node("Gather", slots, slot_indices)
            states = self.add_node("Add", states, outputs) if index else outputs
        states = self.add_node("Add", states, self.add_node("Gelu", self.add_linear(states, "network.interaction")))
        self.add_output("logits", self.add_linear(states, "network.output"), "characters", "outputs")
        return self.model

    def add_character_inputs(self) -> Value:
        encoder_size = self.shape["encoder_hidden_size"]
        feature_ids = self.add_input("feature_ids", np.int64, "characters", FEATURE_COUNT)
        subword_states = self.add_input("subword_states", np.float32, "subwords", encoder_size)
        indices, edges = (self.add_input(name, np.int64, "characters") for name in ("subword_indices", "subword_edges"))
        subword_states = self.add_node("LayerNormalization", subword_states, np.ones(encoder_size, np.float32))
        subwords = self.add_node("Gather", self.add_linear(subword_states, "network.subwords"), indices)
        characters = self.add_node("Gather", self.add_weight("network.edges.weight"), edges)
        table = self.add_weight("network.features.weight")
        for index in range(FEATURE_COUNT):  # one lookup of all features would not fit in the cache
            features = self.add_node("Gather", table, self.add_node("Gather", feature_ids, index, axis=1))
            characters = self.add_node("Add", characters, features)
        return self.add_node("Concat", characters, subwords, axis=1)

    def add_lstm(self, inputs: Value, lengths: Value, path: str) -> Value:
        """Return both directions' states, with one row per slot."""
        size = self.shape["hidden_size"]

        def read_directions(name: str) -> NDArray[Any]:
            weights = np.stack([self.read_weight(f"{path}.{direction}.{name}_l0") for direction in range(2)])
            return weights.reshape(2, len(GATE_ORDER), -1)[:, GATE_ORDER].reshape(weights.shape)

        biases = np.hstack([read_directions("bias_ih"), read_directions("bias_hh")])
        parameters = map(self.add_cast, (read_directions("weight_ih"), read_directions("weight_hh"), biases))
        outputs = self.add_node("LSTM", inputs, *parameters, lengths, direction="bidirectional", hidden_size=size)
        return self.add_node("Reshape", self.add_node("Transpose", outputs, perm=[0, 2, 1, 3]), [-1, 2 * size])

    def build_probe(self) -> ModelProto:
        states = self.add_input("boundary_states", np.float32, "tokens", 2 * self.shape["encoder_hidden_size"])
        self.add_output("logits", self.add_linear(states, "probe"), "tokens", "outputs")
        return self.model
