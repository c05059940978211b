"""A segmenter whose networks run on ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from forxa.inference.onnx.graphs import load_graph
from forxa.inference.onnx.session import Session
from forxa.inference.onnx.task_models import OnnxModel
from forxa.models.examples import Example, FloatArray, IntArray, build_position_ids, split_by_sizes
from forxa.tasks.segmentation.alignment import align_subwords, locate_boundary_subwords
from forxa.tasks.segmentation.decoding import WINDOW_SIZE, SegmentDecoder, read_segmenter_tables


@dataclass(frozen=True)
class OnnxSegmenter(SegmentDecoder):
    max_batch_characters = 8 * WINDOW_SIZE  # few, so that the activations stay in the cache
    tagger: OnnxModel
    network: Session
    probe_layers: Session
    probe: Session

    @classmethod
    def from_directory(cls, directory: Path, model: OnnxModel) -> Self:
        return cls(
            tagger=model,
            network=Session(load_graph(directory, "segmenter")),
            probe_layers=model.create_session("probe_layers"),
            probe=Session(load_graph(directory, "probe")),
            **read_segmenter_tables(directory),
        )

    def encode_subwords(self, examples: Sequence[Example], layers: Session | None) -> FloatArray:
        def encode_batch(indices: list[int]) -> list[FloatArray]:
            batch = [examples[index] for index in indices]
            states = self.tagger.encode_examples(batch, layers).reshape(-1, self.tagger.metadata.hidden_size)
            return split_by_sizes(states, (len(example.output_positions) for example in batch))

        return np.concatenate(self.tagger.predict_groups([[example] for example in examples], encode_batch))

    def compute_logits(self, windows: Sequence[str], feature_ids: IntArray) -> FloatArray:
        subwords, lengths = align_subwords(self.tagger, windows), list(map(len, windows))
        slot_indices = build_position_ids(lengths) * len(windows) + np.arange(len(windows)).repeat(lengths)
        character_indices = np.zeros((max(lengths), len(windows)), np.int64)
        character_indices.put(slot_indices, np.arange(len(slot_indices)))
        return self.network.run_graph(
            feature_ids=feature_ids,
            subword_states=self.encode_subwords(subwords.examples, None),
            subword_indices=subwords.indices,
            subword_edges=subwords.edges,
            character_indices=character_indices,
            slot_indices=slot_indices,
            lengths=np.array(lengths, np.int32),
        )["logits"]

    def compute_probe_logits(self, windows: Sequence[str], lasts: IntArray) -> FloatArray:
        subwords = align_subwords(self.tagger, windows)
        states = self.encode_subwords(subwords.examples, self.probe_layers)
        boundary_states = states[locate_boundary_subwords(subwords, windows, lasts)].reshape(len(lasts), -1)
        return self.probe.run_graph(boundary_states=boundary_states)["logits"]

    def get_probe_depth_fraction(self) -> float:
        return self.probe_layer_count / self.tagger.metadata.layer_count
