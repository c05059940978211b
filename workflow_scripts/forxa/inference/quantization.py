"""Dynamic int8 quantization of an encoder's linear layers, for inference on a CPU through oneDNN.

A few outlier channels of the hidden states would dominate the 8-bit range. Inputs are therefore centred, smoothed
against the weights and rotated, and the weights absorb the inverse transform. Each token has its own scale.
ONNX Runtime's dynamic int8 has no such correction: on XLM-R base it is as fast, with six times the error in the logits.
"""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from forxa.errors import ForxaError
from forxa.models.architectures import is_bert
from forxa.models.bert import SelfAttention
from forxa.models.encoder import Encoder
from forxa.models.packing import Example, pack_examples
from forxa.runtime.device import Hardware
from forxa.runtime.torch_internals import multiply_int8, pack_int8_weight
from forxa.settings import ToggleMode
from forxa.storage.model_directory import EncoderMetadata
from forxa.tasks.registry import TaskSpec

CPU_CAPABILITIES = torch.cpu.get_capabilities()
# Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
MAX_QUANTIZED_WEIGHT = 127 if CPU_CAPABILITIES.get("avx512_vnni") else 63
ZERO_POINT = 128
HADAMARD = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 5) / 32**0.5
CALIBRATION_LENGTH = 64
MIN_INT8_HIDDEN_SIZE = 384  # below it, quantizing the inputs costs more time than the product saves
EPSILON = 1e-12


def apply_hadamard(rows: Tensor) -> Tensor:
    """Rotate each block of 32 channels. Rotating both inputs and weights preserves their product."""
    return (rows.reshape(-1, len(HADAMARD)) @ HADAMARD.to(rows.dtype)).view(rows.shape)


def compute_row_absmax(rows: Tensor) -> Tensor:
    """Compare bit patterns, which order positive floats correctly: torch reduces integers much faster than bf16."""
    integer_dtype = torch.int16 if rows.dtype == torch.bfloat16 else torch.int32
    return rows.abs().view(integer_dtype).amax(1, keepdim=True).view(rows.dtype)


class Int8Linear(nn.Module):
    """The matrix product is in int8, and all other arithmetic in `dtype`."""

    def __init__(self, weight: Tensor, bias: Tensor, calibration_inputs: Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.input_transform: tuple[Tensor, Tensor] | None = None  # (shift, scale)
        if calibration_inputs is not None:
            variance, mean = torch.var_mean(calibration_inputs, 0)
            regularized_variance = variance + variance.median() / 10 + EPSILON
            smoothing_scale = (regularized_variance / (weight.square().mean(0) + EPSILON)) ** 0.25
            shift, scale = self.input_transform = (-mean / smoothing_scale).to(dtype), (1 / smoothing_scale).to(dtype)
            weight = weight / scale
            bias = bias - weight @ shift.float()
        self.bias, weight = nn.Parameter(bias.to(dtype)), apply_hadamard(weight)
        self.weight_scales = compute_row_absmax(weight)[:, 0].clamp(min=EPSILON) / MAX_QUANTIZED_WEIGHT
        self.weight_zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self.packed_weight = pack_int8_weight(weight.div_(self.weight_scales[:, None]).round_().to(torch.int8))
        # Adding 2**23 to an fp32 leaves its rounded value in the low mantissa bits, which saves a pass over the inputs.
        self.rounding_offset = torch.full((weight.shape[1],), 2.0**23 + ZERO_POINT)

    def forward(self, inputs: Tensor) -> Tensor:
        dtype = self.bias.dtype
        with torch.autocast("cpu", enabled=False):
            inputs = inputs.to(dtype)
            if self.input_transform:
                inputs = torch.addcmul(self.input_transform[0], inputs, self.input_transform[1])
            inputs = apply_hadamard(inputs)
            scales = compute_row_absmax(inputs).clamp(min=EPSILON) / (ZERO_POINT - 1)
            inputs = inputs.float()
            torch.addcmul(self.rounding_offset, inputs, 1 / scales.float(), out=inputs)
            quantized_values = inputs.view(torch.int32).byte()
            product = multiply_int8(
                quantized_values, ZERO_POINT, self.packed_weight, self.weight_scales, self.weight_zero_points, dtype
            )
            return torch.addcmul(self.bias, product, scales, out=product)


def should_use_int8(mode: ToggleMode, task_spec: TaskSpec, encoder: Encoder, hardware: Hardware) -> bool:
    if mode == "always" and hardware.device.type != "cpu":
        raise ForxaError("int8 runs on the CPU, but a GPU was selected; set the device to cpu")
    shape = encoder.shape
    is_supported = (
        hardware.device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and bool(CPU_CAPABILITIES.get("avx2"))
        and encoder.supports_quantization
        and not any(size % len(HADAMARD) for size in (shape.hidden_size, shape.intermediate_size))
    )
    if mode == "always" and not is_supported:
        raise ForxaError(
            "int8 needs an x86 CPU with AVX2, and a BERT, RoBERTa, XLM-R or ModernBERT whose hidden and "
            "intermediate sizes are multiples of 32"
        )
    # With AMX, bf16 products are so fast that int8 would save little.
    is_faster = not CPU_CAPABILITIES.get("amx_bf16") and shape.hidden_size >= MIN_INT8_HIDDEN_SIZE
    is_default = task_spec.is_int8_default and hardware.settings.precision == "auto" and is_supported and is_faster
    # The cost in accuracy was measured only on the BERT family.
    return mode == "always" or (mode == "auto" and is_default and is_bert(encoder.config))


def collect_calibration_inputs(encoder: Encoder, metadata: EncoderMetadata) -> dict[nn.Module, Tensor]:
    """Record the inputs of the linear layers on one fixed sequence: outlier channels are the same for any text."""
    calibration_inputs: dict[nn.Module, Tensor] = {}
    for module in encoder.modules():
        # The layer after the GELU is skipped, since its outlier channels do depend on the text.
        if isinstance(module, nn.Linear) and module.in_features == encoder.shape.hidden_size:
            module.register_forward_pre_hook(lambda linear, inputs: calibration_inputs.update({linear: inputs[0]}))
    token_count = metadata.get_max_content_tokens(CALIBRATION_LENGTH)
    content_ids = np.linspace(0, encoder.shape.vocab_size, token_count + 2, dtype=int)[1:-1]
    ids = np.array([*metadata.prefix_ids, *content_ids, *metadata.suffix_ids])
    encoder.eval()(pack_examples([Example(ids, np.arange(len(ids)), ids)], torch.device("cpu")))
    return calibration_inputs


@torch.no_grad()
def quantize_encoder(encoder: Encoder, metadata: EncoderMetadata, hardware: Hardware) -> None:
    calibration_inputs = collect_calibration_inputs(encoder, metadata)
    dtype = torch.bfloat16 if hardware.precision == "bf16" else torch.float32  # a scale may underflow fp16

    def quantize_layers(*layers: nn.Linear) -> Int8Linear:
        weight = torch.cat([layer.weight for layer in layers])
        bias = torch.cat([torch.zeros(layer.out_features) if layer.bias is None else layer.bias for layer in layers])
        return Int8Linear(weight, bias, calibration_inputs.get(layers[0]), dtype)

    for attention in [module for module in encoder.modules() if isinstance(module, SelfAttention)]:
        attention.fused_qkv = quantize_layers(attention.query, attention.key, attention.value)
        del attention.query, attention.key, attention.value
    for name, module in list(encoder.named_modules()):
        if isinstance(module, nn.Linear):
            encoder.set_submodule(name, quantize_layers(module))
