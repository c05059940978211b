"""Sliding windows over sequences that exceed the encoder's length."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from forxa.models.examples import Example, IntArray
from forxa.storage.model_directory import EncoderMetadata


def get_window_starts(sequence_length: int, window_size: int, overlap: int) -> range:
    """Return the starts of the fewest windows that cover the sequence, each sharing `overlap` with the previous."""
    stride = window_size - overlap
    return range(0, max(sequence_length - window_size, 0) + stride, stride)


def partition_outputs(sequence_length: int, window_size: int, overlap: int) -> Iterator[tuple[int, int, int]]:
    """Yield (start, end, output_end) per window. Its outputs run from the previous `output_end` to its own."""
    left_context, right_context = (min(overlap, window_size - 1), 0) if overlap else (window_size // 4,) * 2
    for start in get_window_starts(sequence_length, window_size, left_context + right_context)[:-1]:
        yield start, start + window_size, start + window_size - right_context
    yield max(sequence_length - window_size, 0), sequence_length, sequence_length  # right-aligned, for more context


def build_word_windows(
    sentences: Sequence[list[str]],
    targets: IntArray,
    tokenizer: Tokenizer,
    metadata: EncoderMetadata,
    max_length: int,
    overlap: int = 0,
    pooling: str = "first",
    context: int = 0,
) -> list[Example]:
    """Return examples in which each word is an output exactly once, in order, in the window of its first subword.

    `targets` has one entry per word, over all `sentences`. Each window is extended by up to `context` subwords on each
    side, across sentence boundaries, as far as the encoder's maximum length allows.
    """
    distinct_words = list(dict.fromkeys(chain.from_iterable(sentences)))
    encodings = tokenizer.encode_batch_fast(distinct_words, add_special_tokens=False)
    # A word such as a lone soft hyphen has no subword, but still needs a label.
    subword_ids = {
        word: encoding.ids or [metadata.unknown_id] for word, encoding in zip(distinct_words, encodings, strict=True)
    }
    prefix_ids, suffix_ids = metadata.prefix_ids, metadata.suffix_ids
    window_size = metadata.get_max_content_tokens(max_length)
    context = min(context, (metadata.get_max_content_tokens(metadata.max_length) - window_size) // 2)
    ids = [subword_id for words in sentences for word in words for subword_id in subword_ids[word]]
    examples, target_index, sentence_start = [], 0, 0
    for words in sentences:
        word_offsets = np.cumsum([0] + [len(subword_ids[word]) for word in words])
        word_index, subword_count = 0, int(word_offsets[-1])
        for start, end, output_end in partition_outputs(subword_count, window_size, overlap):
            offsets = word_offsets[word_index : word_offsets.searchsorted(output_end) + 1]
            if word_count := len(offsets) - 1:
                first_index = max(sentence_start + start - context, 0)
                subword_counts = np.minimum(offsets[1:], end) - offsets[:-1]
                example = Example(
                    ids=np.array(prefix_ids + ids[first_index : sentence_start + end + context] + suffix_ids),
                    output_positions=offsets[:-1] + (sentence_start - first_index + len(prefix_ids)),
                    targets=targets[target_index : target_index + word_count],
                    pool_sizes=subword_counts if pooling == "mean" else None,
                    subword_counts=subword_counts,
                )
                examples.append(example)
                word_index, target_index = word_index + word_count, target_index + word_count
        sentence_start += subword_count
    return examples
