"""A linear classifier of token ends on deep encoder states."""

from collections.abc import Sequence

from torch import Tensor, nn

from forxa.models.examples import IntArray
from forxa.models.packing import to_device
from forxa.tasks.base import TaskModel
from forxa.tasks.segmentation.alignment import align_subwords, locate_boundary_subwords
from forxa.tasks.segmentation.batches import encode_subwords
from forxa.tasks.segmentation.uncertainty import NETWORK_WEIGHTS


def compute_probe_features(tagger: TaskModel, layer_count: int, windows: Sequence[str], lasts: IntArray) -> Tensor:
    """Return the states on both sides of each token end. `lasts` index the concatenation of `windows`."""
    alignment = align_subwords(tagger, windows)
    states = encode_subwords(tagger, layer_count, alignment.examples)
    return states[to_device(locate_boundary_subwords(alignment, windows, lasts), states.device)].flatten(1)


def build_probe(tagger: TaskModel) -> nn.Linear:
    return nn.Linear(2 * tagger.encoder.shape.hidden_size, len(NETWORK_WEIGHTS), device=tagger.hardware.device)
