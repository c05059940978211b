"""Continued pre-training: initialization from an existing encoder, possibly with another vocabulary."""

from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.models.architectures import get_position_offset, is_bert
from forxa.models.loading import find_packed_class
from forxa.pretrain.focus_init import blend_with_neighbors
from forxa.pretrain.model import (
    LanguageModel,
    MaskedLanguageModel,
    ModernMaskedLanguageModel,
    build_bert_config,
    build_modernbert_config,
)
from forxa.progress import log
from forxa.settings import PretrainSettings
from forxa.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, EncoderMetadata
from forxa.tokenization.vocabulary import Vocabulary

ROBERTA_HEAD_RENAMES = {
    "lm_head.dense.": "cls.predictions.transform.dense.",
    "lm_head.layer_norm.": "cls.predictions.transform.LayerNorm.",
    "lm_head.bias": "cls.predictions.bias",
}
POSITION_EMBEDDINGS_KEY = "bert.embeddings.position_embeddings.weight"
DUMMY_PREFIX = "0"  # in every vocabulary, and rarely merged with a following letter


def inherit_shape(source_directory: Path, settings: PretrainSettings) -> PretrainSettings:
    """Return `settings` with the source encoder's shape."""
    config = read_json(source_directory / CONFIG_FILENAME)
    if not find_packed_class(config):
        raise ForxaError(f"--init needs a BERT, RoBERTa or ModernBERT, but the model type is {config['model_type']}")
    shape_settings = {
        "layers": config["num_hidden_layers"],
        "width": config["hidden_size"],
        "heads": config["num_attention_heads"],
        "positions": config["max_position_embeddings"] - get_position_offset(config),
    }
    return PretrainSettings.from_dict(settings.model_dump() | shape_settings)


def build_continued_model(source_directory: Path, settings: PretrainSettings, vocabulary: Vocabulary) -> LanguageModel:
    """Return an untrained model of the source's architecture. A RoBERTa continues as a BERT."""
    config = read_json(source_directory / CONFIG_FILENAME)
    if not is_bert(config):
        return ModernMaskedLanguageModel(build_modernbert_config(config, settings, vocabulary))
    inherited = {key: config[key] for key in ("intermediate_size", "type_vocab_size", "layer_norm_eps")}
    return MaskedLanguageModel(build_bert_config(settings, vocabulary) | inherited)


def transfer_weights(
    model: LanguageModel, source_directory: Path, vocabulary: Vocabulary, token_ids: NDArray[np.integer]
) -> None:
    """`token_ids` is the training corpus, in `vocabulary`."""
    weights = load_file(source_directory / WEIGHTS_FILENAME)
    source_prefix = EncoderMetadata.from_directory(source_directory).weight_prefix
    renames = {f"{source_prefix}.": f"{model.weight_prefix}.", **ROBERTA_HEAD_RENAMES}
    for old_prefix, new_prefix in renames.items():
        weights = {
            new_prefix + name.removeprefix(old_prefix) if name.startswith(old_prefix) else name: weight
            for name, weight in weights.items()
        }
    if position_offset := get_position_offset(read_json(source_directory / CONFIG_FILENAME)):
        weights[POSITION_EMBEDDINGS_KEY] = weights[POSITION_EMBEDDINGS_KEY][position_offset:]
    if model.output_bias_key not in weights:
        log.info("%s has no language-model head, so a new one is initialized", source_directory)
    source_vocabulary = Vocabulary.from_directory(source_directory)
    source_ids = map_tokens_to_source(source_vocabulary, vocabulary)
    word_embeddings_key = f"{model.weight_prefix}.{model.get_body().word_embeddings_path}.weight"
    table_names = weights.keys() & {word_embeddings_key, model.output_bias_key}
    tables = {name: average_rows(weights[name].float(), source_ids) for name in table_names}
    source_unknown_id = source_vocabulary.special_ids["unk_token"]
    is_shared = torch.tensor([len(ids) == 1 and ids != [source_unknown_id] for ids in source_ids])
    is_shared[vocabulary.special_ids["unk_token"]] = True
    blend_with_neighbors(tables.values(), is_shared, token_ids)
    weights |= tables
    model.load_state_dict({name: weights.get(name, initial) for name, initial in model.state_dict().items()})


def map_tokens_to_source(source: Vocabulary, target: Vocabulary) -> list[list[int]]:
    """Return, for each token of `target`, the ids of the `source` tokens that spell it."""
    if (target_ids := target.tokenizer.get_vocab()) == source.tokenizer.get_vocab():
        return [[index] for index in range(target.size)]
    if getattr(target.tokenizer.model, "continuing_subword_prefix", None) != "##":
        raise ForxaError(f"{target.directory}: an encoder's vocabulary can be replaced only by a WordPiece one")
    source_ids = [
        encode_with_source_tokenizer(token, source.tokenizer) or [source.special_ids["unk_token"]]
        for token in sorted(target_ids, key=target_ids.__getitem__)
    ]
    for role, index in target.special_ids.items():
        source_ids[index] = [source.special_ids[role]]
    return source_ids


def encode_with_source_tokenizer(token: str, tokenizer: Tokenizer) -> list[int]:
    if not token.startswith("##") or token == "##":
        return tokenizer.encode(token, add_special_tokens=False).ids
    if (token_id := tokenizer.token_to_id(token)) is not None:
        return [token_id]
    # After a prefix, any kind of tokenizer gives word-internal subwords.
    encoding = tokenizer.encode(DUMMY_PREFIX + token[2:], add_special_tokens=False)
    return [index for index, (_, end) in zip(encoding.ids, encoding.offsets, strict=True) if end > len(DUMMY_PREFIX)]


def average_rows(table: Tensor, row_groups: list[list[int]]) -> Tensor:
    indices = torch.tensor([*chain(*row_groups)])
    offsets = torch.tensor([0, *accumulate(map(len, row_groups[:-1]))])
    return functional.embedding_bag(indices, table.view(len(table), -1), offsets, mode="mean").view(
        -1, *table.shape[1:]
    )
