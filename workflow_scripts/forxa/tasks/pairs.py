"""One text or a pair of texts as an encoder's input, with the special tokens that its tokenizer would add."""

import numpy as np
from tokenizers import Tokenizer

from forxa.models.architectures import EncoderConfig
from forxa.models.examples import Example, IntArray
from forxa.storage.model_directory import EncoderMetadata


class PairTemplate:
    def __init__(self, tokenizer: Tokenizer, metadata: EncoderMetadata, config: EncoderConfig, max_length: int) -> None:
        self.prefix_ids, self.suffix_ids = metadata.prefix_ids, metadata.suffix_ids
        sample = tokenizer.encode("a", "a")
        segment_a, segment_b = (
            [index for index, sequence_id in enumerate(sample.sequence_ids) if sequence_id == segment]
            for segment in (0, 1)
        )
        self.separator_ids = sample.ids[segment_a[-1] + 1 : segment_b[0]]
        self.has_token_types = sample.type_ids[segment_b[0]] > 0 and config.get("type_vocab_size", 0) > 1
        self.max_single_tokens = metadata.get_max_content_tokens(max_length)
        self.max_pair_tokens = self.max_single_tokens - len(self.separator_ids)

    def get_segment_b_start(self, segment_a: list[int]) -> int:
        return len(self.prefix_ids) + len(segment_a) + len(self.separator_ids)

    def build_example(self, segments: list[list[int]], output_positions: IntArray, targets: IntArray) -> Example:
        if len(segments) == 1:
            return Example(np.array(self.prefix_ids + segments[0] + self.suffix_ids), output_positions, targets)
        ids = np.array(self.prefix_ids + segments[0] + self.separator_ids + segments[1] + self.suffix_ids)
        return Example(ids, output_positions, targets, self.get_segment_b_start(segments[0]) * self.has_token_types)

    def truncate_segments(self, segments: list[list[int]]) -> list[list[int]]:
        """Truncate on the right, the longer segment first."""
        if len(segments) == 1:
            return [segments[0][: self.max_single_tokens]]
        segment_a, segment_b = segments
        segment_a = segment_a[: max(self.max_pair_tokens - len(segment_b), self.max_pair_tokens // 2)]
        return [segment_a, segment_b[: self.max_pair_tokens - len(segment_a)]]
