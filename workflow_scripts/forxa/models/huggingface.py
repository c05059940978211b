"""Conversion of a Hugging Face model to a forxa model directory. Importing transformers takes seconds."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, normalizers
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer, BertConfig
from transformers.utils import cached_file, logging

from forxa.errors import ForxaError
from forxa.models.architectures import get_position_offset
from forxa.models.head_guards import INDEX_FILENAME, WEIGHTS_CONFIG_KEY
from forxa.models.loading import find_packed_class
from forxa.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME, EncoderMetadata, write_manifest
from forxa.storage.weights import write_weights
from forxa.tokenization.defects import has_marked_tokens, needs_prefix_space
from forxa.tokenization.wordpiece import is_cased

LM_HEAD_PREFIXES = ("cls.", "lm_head.", "head.", "decoder.weight", "decoder.bias")

logging.set_verbosity_error()  # its warning about unused pre-training heads is expected here
logging.disable_progress_bar()
# For a repository with only .bin weights, transformers would have the Hub open a pull request that converts them.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


def import_encoder(source: str, output_directory: Path) -> None:
    """Write the model `source`, a local directory or a Hugging Face NAME[@REVISION], into `output_directory`."""
    torch.manual_seed(0)  # a missing pooler is initialized randomly, and checkpoint names hash the weights file
    name, revision = split_revision(source)
    try:
        config = load_config(name, revision)
        if getattr(config, WEIGHTS_CONFIG_KEY, None) == INDEX_FILENAME:  # a tagger, whose head guards do not apply
            delattr(config, WEIGHTS_CONFIG_KEY)
        # An encoder that supports continued pre-training keeps its language-model head.
        model_class = AutoModelForMaskedLM if find_packed_class(config.to_dict()) else AutoModel
        model, loading_info = model_class.from_pretrained(
            name,
            revision=revision,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
        tokenizer = load_tokenizer(name, revision, config)
    except (OSError, ValueError, ImportError) as error:
        may_be_offline = isinstance(error, OSError) and not Path(source).is_dir()
        remedy = "\nWith no network, copy its directory here and pass that path." if may_be_offline else ""
        raise ForxaError(f"cannot load the encoder {source}: {error}{remedy}") from None
    missing_keys = loading_info["missing_keys"]
    if required_keys := sorted(name for name in missing_keys if not name.startswith(("pooler.", *LM_HEAD_PREFIXES))):
        raise ForxaError(f"the encoder {source} lacks {len(required_keys)} weights, such as {required_keys[0]}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ForxaError(f"the encoder {source} has no tokenizer files")
    metadata = derive_metadata(model, tokenizer)
    weights = model.base_model.state_dict(prefix=f"{metadata.weight_prefix}.")
    for key, weight in model.state_dict().items():
        is_tied = ".decoder." in key or key == "decoder.weight"
        if key.startswith(LM_HEAD_PREFIXES) and not is_tied and key not in missing_keys:
            weights[key] = weight
    write_weights({name: weight.contiguous() for name, weight in weights.items()}, output_directory / WEIGHTS_FILENAME)
    model.config.to_json_file(output_directory / CONFIG_FILENAME, use_diff=False)
    tokenizer.save_pretrained(output_directory)
    write_manifest(output_directory, metadata, imported=describe_source(name, revision))


def split_revision(source: str) -> tuple[str, str | None]:
    name, _, revision = (source, "", "") if Path(source).is_dir() else source.partition("@")
    return name, revision or None


def describe_source(name: str, revision: str | None) -> dict[str, str]:
    """Return the manifest's record of a model that was just loaded. A directory has no commit."""
    if Path(name).is_dir():
        return {"source": name}
    config_path = cached_file(name, CONFIG_FILENAME, revision=revision, local_files_only=True)
    return {"source": name, "revision": Path(str(config_path)).parent.name}  # the cache has a directory per commit


def derive_metadata(model: Any, tokenizer: Any) -> EncoderMetadata:
    config, sample = model.config, tokenizer("a", return_special_tokens_mask=True)
    content_positions = [index for index, is_special in enumerate(sample["special_tokens_mask"]) if not is_special]
    position_count = config.max_position_embeddings - get_position_offset(config.to_dict())
    return EncoderMetadata(
        weight_prefix=model.base_model_prefix,
        layer_count=config.num_hidden_layers,
        hidden_size=config.hidden_size,
        max_length=min(tokenizer.model_max_length, position_count),
        prefix_ids=sample["input_ids"][: content_positions[0]],
        suffix_ids=sample["input_ids"][content_positions[-1] + 1 :],
        unknown_id=next(index for index in (tokenizer.unk_token_id, tokenizer.pad_token_id, 0) if index is not None),
    )


def load_config(name: str, revision: str | None) -> Any:
    """Assume BERT if there is no `model_type`, as in the earliest BERT releases."""
    values, _ = BertConfig.get_config_dict(name, revision=revision)
    if values and "model_type" not in values:
        return BertConfig.from_dict(values)
    return AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)


def load_tokenizer(name: str, revision: str | None, config: Any) -> Any:
    options = {"revision": revision, "config": config, "add_prefix_space": True, "trust_remote_code": False}
    load = partial(AutoTokenizer.from_pretrained, name, **options)
    # BertTokenizer lowercases and strips accents by default, and a bare vocab.txt does not override that.
    if getattr(tokenizer := load(), "do_lower_case", False):
        if is_cased(tokens := tokenizer.get_vocab()):
            tokenizer = load(do_lower_case=False)
        elif has_marked_tokens(tokens):
            tokenizer = load(strip_accents=False)
    if backend := getattr(tokenizer, "backend_tokenizer", None):
        ensure_prefix_space(backend)
    return tokenizer


def ensure_prefix_space(tokenizer: Tokenizer) -> None:
    """Give a lone word the subwords that it has after a space. Some tokenizer classes ignore `add_prefix_space`."""
    if needs_prefix_space(tokenizer):
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend(" "), *filter(None, [tokenizer.normalizer])])
