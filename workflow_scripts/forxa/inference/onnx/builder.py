"""Construction of an ONNX graph from the tensors of a safetensors file.

torch.onnx is not used: a distilled tagger's graphs are built at every load, which must not import torch.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper
from safetensors import safe_open

OPSET_VERSION, IR_VERSION = 20, 9  # the first with Gelu
Value = str  # the name of a graph's input or initializer, or of a node's output
Operand = Value | NDArray[Any] | np.generic | int | list[int]  # any but a `Value` becomes an initializer
Shape = Sequence[int | str]  # a string names a dimension that varies


class GraphBuilder:
    def __init__(self, name: str) -> None:
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            producer_name="forxa",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET_VERSION)],
        )
        self.graph = self.model.graph

    def add_input(self, name: str, dtype: DTypeLike, *shape: int | str) -> Value:
        self.graph.input.append(describe_tensor(name, dtype, shape))
        return name

    def add_output(self, name: str, value: Value, *shape: int | str) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(describe_tensor(name, np.float32, shape))

    def add_constant(self, values: Operand) -> Value:
        if isinstance(values, Value):
            return values
        name = f"{self.graph.name}_constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def add_node(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        return self.add_multi_output_node(operator, 1, *operands, **attributes)[0]

    def add_multi_output_node(self, operator: str, count: int, *operands: Operand, **attributes: Any) -> list[Value]:
        outputs = [f"{self.graph.name}_{operator}_{len(self.graph.node)}_{index}" for index in range(count)]
        self.graph.node.append(
            helper.make_node(operator, list(map(self.add_constant, operands)), outputs, **attributes)
        )
        return outputs

    def add_cast(self, values: Operand) -> Value:
        """Cast to fp32. Weights are stored as in the tagger, mostly in fp16, and ONNX Runtime casts them at load."""
        return self.add_node("Cast", values, to=TensorProto.FLOAT)

    def add_split(self, values: Value, sizes: list[int], axis: int) -> list[Value]:
        return self.add_multi_output_node("Split", len(sizes), values, sizes, axis=axis)


class NetworkBuilder(GraphBuilder):
    """Adds the equivalents of torch modules, given their paths in the file `weights_path`."""

    def __init__(self, name: str, weights_path: Path) -> None:
        super().__init__(name)
        self.weights = safe_open(weights_path, "np")
        self.weight_names = set(self.weights.keys())

    def read_weight(self, name: str) -> NDArray[Any]:
        return self.weights.get_tensor(name)

    def get_weight_shape(self, name: str) -> list[int]:
        return self.weights.get_slice(name).get_shape()

    def add_weight(self, *names: str) -> Value:
        """Several tensors are concatenated."""
        return self.add_cast(np.concatenate(list(map(self.read_weight, names))))

    def add_parameters(self, *paths: str) -> list[Value]:
        """Return the weight, and the bias if there is one."""
        kinds = [kind for kind in ("weight", "bias") if f"{paths[0]}.{kind}" in self.weight_names]
        return [self.add_weight(*(f"{path}.{kind}" for path in paths)) for kind in kinds]

    def add_linear(self, rows: Value, *paths: str) -> Value:
        """`rows` is a matrix. The outputs of several layers are concatenated."""
        return self.add_node("Gemm", rows, *self.add_parameters(*paths), transB=1)

    def add_layer_norm(self, values: Value, path: str, epsilon: float) -> Value:
        return self.add_node("LayerNormalization", values, *self.add_parameters(path), epsilon=epsilon)

    def add_embedding(self, ids: Operand, path: str) -> Value:
        """The cast follows the lookup, so that the table is never held in fp32."""
        return self.add_cast(self.add_node("Gather", self.read_weight(f"{path}.weight"), ids))


def describe_tensor(name: str, dtype: DTypeLike, shape: Shape) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
