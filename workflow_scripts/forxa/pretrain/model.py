"""Encoders with their language-model heads, under the parameter names of transformers' masked language models."""

from abc import ABC, abstractmethod
from typing import ClassVar, cast

from torch import Tensor, nn, zeros
from torch.nn import functional

from forxa.models.architectures import EncoderConfig
from forxa.models.bert import PackedBert
from forxa.models.head_guards import WEIGHTS_CONFIG_KEY
from forxa.models.kernels import FusedLinearCrossEntropy
from forxa.models.modernbert import PackedModernBert, build_layer_norm
from forxa.models.packed_body import PackedBody
from forxa.models.packing import Batch
from forxa.settings import PretrainSettings
from forxa.tokenization.vocabulary import Vocabulary

INITIALIZER_STD = 0.02


def build_bert_config(settings: PretrainSettings, vocabulary: Vocabulary) -> EncoderConfig:
    return {
        "architectures": ["BertForMaskedLM"],
        "model_type": "bert",
        "vocab_size": vocabulary.size,
        "pad_token_id": vocabulary.special_ids["pad_token"],
        "num_hidden_layers": settings.layers,
        "hidden_size": settings.width,
        "intermediate_size": settings.get_intermediate_size(),
        "num_attention_heads": settings.heads,
        "max_position_embeddings": settings.positions,
        "type_vocab_size": 2,
        "hidden_act": "gelu",
        "hidden_dropout_prob": settings.dropout,
        "attention_probs_dropout_prob": settings.dropout,
        "layer_norm_eps": 1e-12,
        "initializer_range": INITIALIZER_STD,
        "tie_word_embeddings": True,
    }


def build_modernbert_config(source: EncoderConfig, settings: PretrainSettings, vocabulary: Vocabulary) -> EncoderConfig:
    """Return the configuration for continuing the encoder whose own is `source`."""
    special_ids = vocabulary.special_ids
    roles = {"pad": "pad", "cls": "cls", "bos": "cls", "sep": "sep", "eos": "sep"}
    return (
        {key: value for key, value in source.items() if key not in (WEIGHTS_CONFIG_KEY, "id2label", "label2id")}
        | {f"{name}_token_id": special_ids[f"{role}_token"] for name, role in roles.items()}
        | {f"{name}_dropout": settings.dropout for name in ("embedding", "attention", "mlp")}
        | {"architectures": ["ModernBertForMaskedLM"], "vocab_size": vocabulary.size}
        | {"tie_word_embeddings": True, "decoder_bias": True}
    )


class LanguageModel(nn.Module, ABC):
    """The output layer is tied to the word embeddings. `forward` returns the summed loss."""

    weight_prefix: ClassVar[str]  # the attribute that holds the encoder
    output_bias_key: ClassVar[str]

    def get_body(self) -> PackedBody:
        return cast(PackedBody, self.get_submodule(self.weight_prefix))

    def list_head_parameters(self) -> list[nn.Parameter]:
        return [weight for name, weight in self.named_parameters() if not name.startswith(f"{self.weight_prefix}.")]

    @abstractmethod
    def get_head_layers(self) -> tuple[nn.Module, nn.Module]:
        """Return the linear layer and the normalization that precede the output layer."""

    def initialize_weights(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=INITIALIZER_STD)
            if isinstance(module, nn.Linear) and module.bias is not None:
                nn.init.zeros_(module.bias)

    def forward(self, batch: Batch) -> Tensor:
        body, (dense, layer_norm) = self.get_body(), self.get_head_layers()
        word_embeddings = cast(nn.Embedding, body.get_submodule(body.word_embeddings_path))
        # A sparse gradient is added into the tied head's gradient, which saves a second dense table.
        word_embeddings.sparse = batch.ids.is_cpu
        projection = dense(body(batch))
        dtype, bias = projection.dtype, self.get_parameter(self.output_bias_key)
        hidden_states = layer_norm(functional.gelu(projection)).to(dtype)
        return FusedLinearCrossEntropy.apply(
            hidden_states, word_embeddings.weight.to(dtype), bias.to(dtype), batch.targets
        )


class MaskedLanguageModel(LanguageModel):
    weight_prefix, output_bias_key = "bert", "cls.predictions.bias"

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        hidden_size = config["hidden_size"]
        self.bert = PackedBert(config)
        layer_norm, predictions = nn.LayerNorm(hidden_size, config["layer_norm_eps"]), nn.Module()
        predictions.transform = nn.ModuleDict({"dense": nn.Linear(hidden_size, hidden_size), "LayerNorm": layer_norm})
        predictions.bias = nn.Parameter(zeros(config["vocab_size"]))
        self.cls = nn.ModuleDict({"predictions": predictions})
        self.initialize_weights()

    def get_head_layers(self) -> tuple[nn.Module, nn.Module]:
        dense, layer_norm = self.cls.get_submodule("predictions.transform").children()
        return dense, layer_norm


class ModernMaskedLanguageModel(LanguageModel):
    weight_prefix, output_bias_key = "model", "decoder.bias"

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.model = PackedModernBert(config)
        dense = nn.Linear(config["hidden_size"], config["hidden_size"], config["classifier_bias"])
        self.head = nn.ModuleDict({"dense": dense, "norm": build_layer_norm(config)})
        self.decoder = nn.ParameterDict({"bias": zeros(config["vocab_size"])})
        self.initialize_weights()

    def get_head_layers(self) -> tuple[nn.Module, nn.Module]:
        return self.head["dense"], self.head["norm"]
