"""A copy of an encoder or a tagger with only the embeddings that a corpus needs."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load_file

from forxa.errors import ForxaError
from forxa.files import read_json, write_json
from forxa.progress import log
from forxa.storage.model_directory import (
    CONFIG_FILENAME,
    WEIGHTS_FILENAME,
    EncoderMetadata,
    read_manifest,
    write_manifest,
)
from forxa.storage.weights import write_weights
from forxa.tokenization.trimming import count_subwords, select_subwords, trim_vocabulary
from forxa.tokenization.vocabulary import Vocabulary

VOCABULARY_TENSOR = re.compile(
    r"\.(word_embeddings|tok_embeddings|embed_tokens)\.weight$|^(lm_head|cls\.predictions|decoder)\.bias$"
)
# Other forms of the untrimmed vocabulary, which transformers may have saved beside tokenizer.json.
STALE_FILES = ("*.model", "vocab.json", "merges.txt", "added_tokens.json")


def trim_model(source_directory: Path, texts: Iterable[str], max_size: int, output_directory: Path) -> None:
    vocabulary, weights = Vocabulary.from_directory(source_directory), load_file(source_directory / WEIGHTS_FILENAME)
    config, manifest = read_json(source_directory / CONFIG_FILENAME), read_manifest(source_directory)
    if not (tensor_names := list(filter(VOCABULARY_TENSOR.search, weights))):
        raise ForxaError(f"cannot find the word embeddings of the model type {config['model_type']}")
    if not (counts := count_subwords(vocabulary, texts)):
        raise ForxaError("--text has no words")
    kept_ids = select_subwords(vocabulary, counts, max_size)
    new_ids = {old_id: new_id for new_id, old_id in enumerate(kept_ids)}
    ignore = shutil.ignore_patterns(WEIGHTS_FILENAME, ".*", *STALE_FILES)
    shutil.copytree(source_directory, output_directory, ignore=ignore, dirs_exist_ok=True)
    trim_vocabulary(vocabulary, new_ids).save(output_directory)
    write_weights(
        weights | {name: weights[name][kept_ids] for name in tensor_names}, output_directory / WEIGHTS_FILENAME
    )
    token_ids = {key: new_ids.get(value) for key, value in config.items() if key.endswith("_token_id")}
    write_json(output_directory / CONFIG_FILENAME, config | token_ids | {"vocab_size": len(kept_ids)})
    metadata = EncoderMetadata.from_directory(source_directory)
    metadata = replace(
        metadata,
        prefix_ids=[new_ids[old_id] for old_id in metadata.prefix_ids],
        suffix_ids=[new_ids[old_id] for old_id in metadata.suffix_ids],
        unknown_id=new_ids[metadata.unknown_id],
    )
    coverage = sum(counts[old_id] for old_id in kept_ids) / counts.total()
    sections = {key: value for key, value in manifest.items() if key not in ("format", "encoder")}
    sections["trimmed"] = {"original_size": vocabulary.size, "size": len(kept_ids), "coverage": coverage}
    write_manifest(output_directory, metadata, **sections)
    log.info("kept %d of %d subwords, which cover %.3f%% of the text's", len(kept_ids), vocabulary.size, 100 * coverage)
