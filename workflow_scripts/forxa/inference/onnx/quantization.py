"""Dynamic int8 quantization of a graph's linear layers.

Each token has its own scale, so that no prediction depends on the rest of its batch, as it would with
onnxruntime.quantization.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, helper, numpy_helper

from forxa.inference.onnx.builder import GraphBuilder, Value

MAX_QUANTIZED_WEIGHT = 63  # without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow
ZERO_POINT = 128
EPSILON = np.float32(1e-12)
CONTRIB_DOMAIN = "com.microsoft"


def quantize_graph(model: ModelProto) -> ModelProto:
    """Return a copy in which every node from `NetworkBuilder.add_linear` multiplies in int8."""
    source, builder = model.graph, GraphBuilder("int8")
    builder.model.opset_import.append(helper.make_opsetid(CONTRIB_DOMAIN, 1))
    builder.graph.input.extend(source.input)
    builder.graph.output.extend(source.output)
    initializers = {tensor.name: tensor for tensor in source.initializer}
    weight_values = {node.input[1] for node in source.node if node.op_type == "Gemm"}
    weights = {}
    for node in source.node:
        if node.output[0] in weight_values:  # the cast of a stored weight
            weights[node.output[0]] = initializers.pop(node.input[0])
        elif node.op_type == "Gemm":
            rows, weight_value, *bias = node.input
            product = add_int8_product(builder, rows, numpy_helper.to_array(weights[weight_value]))
            builder.graph.node.append(helper.make_node("Add" if bias else "Identity", [product, *bias], node.output))
        else:
            builder.graph.node.append(node)
    builder.graph.initializer.extend(initializers.values())
    return builder.model


def add_int8_product(builder: GraphBuilder, rows: Value, weight: NDArray[Any]) -> Value:
    weight = weight.astype(np.float32)
    weight_scales = np.maximum(np.abs(weight).max(1), EPSILON) / MAX_QUANTIZED_WEIGHT
    quantized_weight = np.rint(weight / weight_scales[:, None]).astype(np.int8).T
    maxima = builder.add_node("ReduceMax", builder.add_node("Abs", rows), [1], keepdims=0)
    scales = builder.add_node("Div", builder.add_node("Max", maxima, EPSILON), np.float32(ZERO_POINT - 1))
    zero_points = builder.add_node("Expand", np.uint8(ZERO_POINT), builder.add_node("Shape", scales))
    quantized_rows = builder.add_node("QuantizeLinear", rows, scales, zero_points, axis=0)
    operands = quantized_rows, quantized_weight, np.float32(1), weight_scales, np.uint8(ZERO_POINT)
    product = builder.add_node("MatMulIntegerToFloat", *operands, domain=CONTRIB_DOMAIN)
    return builder.add_node("Mul", product, builder.add_node("Unsqueeze", scales, [1]))
