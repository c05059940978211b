"""The graphs of the task heads in `forxa.tasks`."""

from pathlib import Path

import numpy as np
from onnx import ModelProto

from forxa.inference.onnx.builder import NetworkBuilder, Value
from forxa.storage.model_directory import WEIGHTS_FILENAME, read_manifest

BIAFFINE_PATH = "classifier.deprel"


class HeadBuilder(NetworkBuilder):
    """An instance builds one graph."""

    def __init__(self, directory: Path) -> None:
        super().__init__("heads", directory / WEIGHTS_FILENAME)
        manifest = read_manifest(directory)
        self.config, self.hidden_size = manifest["tagger"], manifest["encoder"]["width"]

    def build_heads(self) -> ModelProto:
        """The joint model has one output per column, and every other model has `logits`."""
        states = self.add_input("word_states", np.float32, "words", "layers", self.hidden_size)
        if "classifier.weight" in self.weight_names:
            self.add_logits("logits", self.add_head_input(states, 0), "classifier")
            return self.model
        for index, column in enumerate(self.config["labels"]):
            if column == "deprel":
                self.add_arc_outputs(self.add_head_input(states, index))
            else:
                self.add_logits(column, self.add_head_input(states, index), f"classifier.{column}")
        return self.model

    def add_head_input(self, states: Value, head_index: int) -> Value:
        if self.config.get("layer_mix"):
            logits = self.read_weight("classifier.layer_mix.logits")[head_index]
            states = self.add_node("MatMul", self.add_node("Softmax", logits[None]), states)
        return self.add_node("Squeeze", states, [1])

    def add_logits(self, name: str, states: Value, path: str) -> None:
        self.add_output(name, self.add_linear(states, path), "words", self.get_weight_shape(f"{path}.weight")[0])

    def add_arc_outputs(self, states: Value) -> None:
        """The equivalent of `Biaffine.forward`. Row 0 is the root, and each sentence's `word_rows` start with it."""
        arc_size, relation_size = (
            self.get_weight_shape(f"{BIAFFINE_PATH}.{name}.weight")[1] for name in ("arc", "relation")
        )
        candidate_rows = self.add_input("word_rows", np.int64, "sentences", "candidates")
        rows = self.add_node("Concat", self.add_cast(self.read_weight(f"{BIAFFINE_PATH}.root")[None]), states, axis=0)
        projections = self.add_node("Gelu", self.add_linear(rows, f"{BIAFFINE_PATH}.roles"))
        dependents, heads, *relation_states = self.add_split(projections, [arc_size] * 2 + [relation_size] * 2, axis=1)
        dependents = self.add_node("Gather", self.add_linear(dependents, f"{BIAFFINE_PATH}.arc"), candidate_rows)
        heads = self.add_node("Transpose", self.add_node("Gather", heads, candidate_rows), perm=[0, 2, 1])
        scores = self.add_node("Mul", self.add_node("MatMul", dependents, heads), np.float32(arc_size**-0.5))
        scores = self.add_node("Add", scores, self.add_distance_bias(candidate_rows))
        self.add_output("arc_scores", scores, "sentences", "candidates", "candidates")
        for name, value in zip(("dependent_states", "head_states"), relation_states, strict=True):
            self.add_output(name, value, "rows", relation_size)

    def add_distance_bias(self, candidate_rows: Value) -> Value:
        biases = self.read_weight(f"{BIAFFINE_PATH}.distance")
        positions = self.add_node("Range", 0, self.add_node("Gather", self.add_node("Shape", candidate_rows), 1), 1)
        shifted_positions = self.add_node("Add", positions, len(biases) // 2)
        indices = self.add_node("Sub", shifted_positions, self.add_node("Unsqueeze", positions, [1]))
        bias = self.add_node("Gather", self.add_cast(biases), self.add_node("Clip", indices, 0, len(biases) - 1))
        return self.add_node("Mul", bias, self.add_cast(self.add_node("Greater", positions, 0)))

    def build_relations(self) -> ModelProto:
        """The equivalent of `Biaffine.score_relations`, given the states of each word and of its head."""
        output_size, size = self.get_weight_shape(f"{BIAFFINE_PATH}.relation.weight")
        dependents, heads = (
            self.add_input(name, np.float32, "words", size) for name in ("dependent_states", "head_states")
        )
        weights = self.add_node("Reshape", self.add_linear(dependents, f"{BIAFFINE_PATH}.relation"), [0, -1, size + 1])
        heads = self.add_node("Unsqueeze", self.add_node("Pad", heads, [0, 0, 0, 1], np.float32(1)), [2])
        logits = self.add_node("Squeeze", self.add_node("MatMul", weights, heads), [2])
        self.add_output("logits", logits, "words", output_size // (size + 1))
        return self.model
