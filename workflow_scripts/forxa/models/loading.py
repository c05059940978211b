"""Loading the encoder of a model directory, on the fast path if its architecture has one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file

from forxa.files import read_json
from forxa.models.architectures import EncoderConfig, is_bert, is_modernbert
from forxa.models.bert import PackedBert
from forxa.models.bert_encoder import BertEncoder
from forxa.models.encoder import Encoder
from forxa.models.modernbert import PackedModernBert
from forxa.models.packed_body import PackedBody
from forxa.storage.model_directory import (
    CONFIG_FILENAME,
    MANIFEST_FILENAME,
    WEIGHTS_FILENAME,
    EncoderMetadata,
    require_weights,
)


def find_packed_class(config: EncoderConfig) -> Callable[[EncoderConfig], PackedBody] | None:
    """Return the fast path of the architecture, if it has one."""
    return PackedBert if is_bert(config) else PackedModernBert if is_modernbert(config) else None


def load_encoder(directory: Path) -> Encoder:
    metadata, config = EncoderMetadata.from_directory(directory), read_json(directory / CONFIG_FILENAME)
    encoder: Encoder
    if packed_class := find_packed_class(config):
        with torch.device("meta"):
            encoder = BertEncoder(packed_class(config))
    else:
        from forxa.models.padded_encoder import PaddedEncoder

        encoder = PaddedEncoder(directory, config, metadata)
    weights = load_file(directory / WEIGHTS_FILENAME)
    encoder.load_weights({name: weights[f"{metadata.weight_prefix}.{name}"] for name in encoder.body.state_dict()})
    return encoder


@contextmanager
def open_model_directory(source: str) -> Iterator[Path]:
    """Yield `source` if forxa wrote it, and otherwise a temporary import of that Hugging Face name or directory."""
    if Path(source, MANIFEST_FILENAME).is_file():
        require_weights(Path(source))
        yield Path(source)
        return
    from forxa.models.huggingface import import_encoder

    with TemporaryDirectory(prefix="forxa-") as temporary_directory:
        import_encoder(source, Path(temporary_directory))
        yield Path(temporary_directory)
