"""Counts the classifier inputs that exceed `length`. Does not import torch, so that tables can report them too."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer

from forxa.formats.records import TextRecord, read_records
from forxa.storage.card_content import describe_truncations
from forxa.storage.model_directory import EncoderMetadata, read_manifest
from forxa.tokenization.vocabulary import Vocabulary

TOKENIZER_BATCH_SIZE = 1000  # records


def count_truncated_records(tokenizer: Tokenizer, records: Sequence[TextRecord], max_length: int) -> int:
    """Count the records whose texts and special tokens are more than `max_length` tokens."""
    inputs = (texts[0] if len(texts) == 1 else tuple(texts) for texts in map(TextRecord.get_texts, records))
    truncated_count = 0
    while batch := list(islice(inputs, TOKENIZER_BATCH_SIZE)):
        truncated_count += sum(len(encoding) > max_length for encoding in tokenizer.encode_batch_fast(batch))
    return truncated_count


def describe_all_truncations(model_directory: Path, test_path: Path) -> str | None:
    """Describe the counts that training recorded and that of `test_path`; None if no text was truncated."""
    manifest = read_manifest(model_directory)
    records, tokenizer = read_records(test_path), Vocabulary.from_directory(model_directory).tokenizer
    max_length = EncoderMetadata.from_manifest(manifest).clip_length(manifest["tagger"]["length"])
    truncated_count = count_truncated_records(tokenizer, records, max_length)
    counts = manifest["training"].get("truncated", {}) | {"test": [truncated_count, len(records)]}
    return describe_truncations(counts, manifest) if any(count for count, _ in counts.values()) else None
