"""The tagger's subwords in windows of running text, aligned with the windows' characters."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from forxa.models.examples import Example, IntArray, split_by_sizes
from forxa.tasks.prediction.base import Predictor

NO_TARGETS = np.zeros(0, np.int64)


class SubwordAlignment(NamedTuple):
    """`indices` and `edges` have one entry per character, concatenated over the windows."""

    examples: list[Example]  # whose output positions are all the subwords, in order
    indices: IntArray  # of the character's subword; whitespace takes the previous one
    edges: IntArray  # 1 if the character starts its subword, plus 2 if it ends it


def align_subwords(tagger: Predictor, windows: Sequence[str]) -> SubwordAlignment:
    """No window may be empty."""
    encodings = tagger.vocabulary.tokenizer.encode_batch(windows, add_special_tokens=False)
    # Control characters may have no subword.
    id_lists = [encoding.ids or [tagger.metadata.unknown_id] for encoding in encodings]
    spans = (encoding.offsets or [(0, len(window))] for window, encoding in zip(windows, encodings, strict=True))
    offsets = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.int64).reshape(-1, 2).T
    lengths, counts = np.array(list(map(len, windows))), np.array(list(map(len, id_lists)))
    window_starts = lengths.cumsum() - lengths
    firsts, lasts = window_starts.repeat(counts) + (offsets - [[0], [1]]).clip(0, lengths.repeat(counts) - 1)
    indices, edges = np.zeros((2, lengths.sum()), np.int64)
    indices[window_starts] = counts.cumsum() - counts
    np.maximum.at(indices, firsts, np.arange(len(firsts)))
    edges[firsts] |= 1
    edges[lasts] |= 2
    return SubwordAlignment(build_subword_examples(tagger, id_lists), np.maximum.accumulate(indices), edges)


def build_subword_examples(tagger: Predictor, id_lists: Sequence[list[int]]) -> list[Example]:
    """A list that exceeds the tagger's sequence length is split into near-equal parts."""
    prefix_ids, suffix_ids = tagger.metadata.prefix_ids, tagger.metadata.suffix_ids
    max_count, examples = tagger.metadata.get_max_content_tokens(tagger.config["length"]), []
    for ids in id_lists:
        part_count = -(-len(ids) // max_count)
        for part in split_by_sizes(ids, (len(ids[index::part_count]) for index in range(part_count))):
            output_positions = np.arange(len(prefix_ids), len(prefix_ids) + len(part))
            examples.append(Example(np.array(prefix_ids + part + suffix_ids), output_positions, NO_TARGETS))
    return examples


def locate_boundary_subwords(alignment: SubwordAlignment, windows: Sequence[str], lasts: IntArray) -> IntArray:
    """Return the subwords on both sides of each token end. `lasts` index the concatenation of `windows`."""
    text, window_ends = "".join(windows), np.cumsum([len(window) for window in windows])
    next_firsts = lasts + 1 + [text.startswith(" ", last + 1) for last in lasts.tolist()]
    next_firsts = np.minimum(next_firsts, window_ends[window_ends.searchsorted(lasts, "right")] - 1)
    return alignment.indices[np.column_stack([lasts, next_firsts])]
