"""The architectures that have a fast path, identified by their Hugging Face config.json. Does not import torch."""

from typing import Any

EncoderConfig = dict[str, Any]  # a Hugging Face config.json
HAS_POSITION_OFFSET = {"bert": False, "roberta": True, "xlm-roberta": True}  # by supported model type


def is_bert(config: EncoderConfig) -> bool:
    return (
        config["model_type"] in HAS_POSITION_OFFSET
        and config["hidden_act"] == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def get_position_offset(config: EncoderConfig) -> int:
    """Return the position id of a sequence's first token. RoBERTa's ids start after the padding id."""
    return config["pad_token_id"] + 1 if HAS_POSITION_OFFSET.get(config["model_type"]) else 0


def is_modernbert(config: EncoderConfig) -> bool:
    """Test for the variant that this module implements. `config` is as transformers 5 writes it."""
    return (
        config["model_type"] == "modernbert"
        and config["hidden_activation"] == config["classifier_activation"] == "gelu"
        and all(config["rope_parameters"][name]["rope_type"] == "default" for name in config["layer_types"])
    )
