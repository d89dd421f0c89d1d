"""Which tensors ONNX holds in integer types, whose arithmetic truncates and wraps as real arithmetic does not."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from qnn2rtl.errors import ModelError
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.registry import ONNX

_TRUNCATING = ("Div", "ReduceMean")
_WRAPPING = ("Add", "Sub", "Mul", "Neg", "Abs", "Pow", "ReduceSum", "MatMul", "Gemm")
_OTHER_TYPE = ("DequantizeLinear", "Greater", "Less", "GreaterOrEqual", "LessOrEqual", "Equal")


def _bytes_of(element_type: int) -> int | None:
    known = element_type in TensorProto.DataType.values() and "INT" in TensorProto.DataType.Name(element_type)
    return helper.tensor_dtype_to_np_dtype(element_type).itemsize if known else None


class IntegerTypes:
    """The size in bytes of each computed tensor that has an integer type."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._bytes = {info.name: _bytes_of(info.type.tensor_type.elem_type) for info in graph.input}

    def follow(self, node: onnx.NodeProto, inputs: list[Any], attributes: dict[str, Any]) -> None:
        """Record the type of a node's results; refuse the node if that type would change its arithmetic."""
        index = int(node.op_type == "Where")
        size = self._bytes.get(node.input[index])
        if isinstance(first := inputs[index], Constant) and np.issubdtype(first.array.dtype, np.integer):
            size = first.array.itemsize
        if size and (node.op_type in _TRUNCATING or (node.op_type in _WRAPPING and size < 4)):
            raise ModelError("it computes in an integer type, which truncates or wraps; Cast its inputs to float first")
        if node.op_type == "Cast":
            size = _bytes_of(attributes["to"])
        elif node.op_type in _OTHER_TYPE or node.domain not in ONNX:
            size = None
        size = {"QuantizeLinear": 1, "ArgMax": 8, "ArgMin": 8}.get(node.op_type, size)
        self._bytes.update(dict.fromkeys(node.output, size))
