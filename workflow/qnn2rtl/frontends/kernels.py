"""Computes one node of a QONNX graph: qonnx's own operators by qonnx, the standard ones by onnxruntime."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from qnn2rtl.frontends.graphs import CHANNELS_LAST, STANDARD_DOMAINS, reads
from qnn2rtl.frontends.shapes import channels_last_orders

Array = NDArray[Any]
Kernel = Callable[[dict[str, Array]], Sequence[Array]]  # from the node's inputs by name, to its results

QONNX = "qonnx.custom_op.general"
QONNX_ALIASES = ("onnx.brevitas", "finn.custom_op.general", "finn")
# onnxruntime cannot exchange 4-bit arrays with NumPy.
BY_REFERENCE = ("QuantizeLinear", "DequantizeLinear")


def make_kernel(node: onnx.NodeProto, opset: int, example: dict[str, Array]) -> Kernel:
    """A function that computes `node` on arrays of the same types as `example`, at any batch size."""
    if node.domain == CHANNELS_LAST:
        return _channels_last(node, opset, example)
    if node.op_type in ("Quant", "IntQuant"):
        return partial(_quant, node)
    if node.domain not in STANDARD_DOMAINS:
        return partial(_custom, node)
    if node.op_type == "Erf" and example[node.input[0]].dtype == np.float64:
        return lambda values: [np.vectorize(math.erf)(values[node.input[0]])]  # onnx's own rounds to float32.
    return _standard(node, opset, example)


def _standard(node: onnx.NodeProto, opset: int, example: dict[str, Array]) -> Kernel:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(example[name].dtype), None)
        for name in dict.fromkeys(reads(node))
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = helper.make_graph([node], "node", inputs, outputs)
    graph.node[0].domain = ""
    if node.op_type in BY_REFERENCE:
        return _reference(graph, max(opset, 19))
    import onnxruntime  # Most models compile without it.

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return partial(onnxruntime.InferenceSession(_model(graph, opset).SerializeToString(), settings).run, None)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:  # as for most operators in float64
        return _reference(graph, opset)


def _model(graph: onnx.GraphProto, opset: int) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def _reference(graph: onnx.GraphProto, opset: int) -> Kernel:
    from onnx.reference import ReferenceEvaluator

    return partial(ReferenceEvaluator(_model(graph, opset)).run, None)  # type: ignore[return-value]


def _channels_last(node: onnx.NodeProto, opset: int, example: dict[str, Array]) -> Kernel:
    """qonnx runs these at opset 1, where attributes such as ceil_mode fail."""
    kernel = _standard(node, opset, example)
    first, last = channels_last_orders(example[node.input[0]].ndim)

    def compute(values: dict[str, Array]) -> list[Array]:
        moved = {name: array.transpose(first) if array.ndim == len(first) else array for name, array in values.items()}
        return [result.transpose(last) for result in kernel(moved)]

    return compute


def _operator(node: onnx.NodeProto) -> Any:
    from qonnx.custom_op.registry import getCustomOp

    renamed = onnx.NodeProto()
    renamed.CopyFrom(node)
    renamed.domain = QONNX if node.domain in QONNX_ALIASES else node.domain
    return getCustomOp(renamed, 1 if node.op_type == "Trunc" and len(node.input) == 5 else None)


def _custom(node: onnx.NodeProto, values: dict[str, Array]) -> list[Array]:
    context = dict(values)
    _operator(node).execute_node(context, None)
    return [context[name] for name in node.output]


def _quant(node: onnx.NodeProto, values: dict[str, Array]) -> list[Array]:
    """qonnx's operator insists on float32 and on one bit width; its function does not."""
    from qonnx.custom_op.general.intquant import int_quant

    operator = _operator(node)
    data, scale, zero_point, widths = (values[name] for name in node.input)
    settings = [operator.get_nodeattr(name) for name in ("signed", "narrow", "rounding_mode")]
    result = None
    for bits in np.unique(widths):
        quantized = int_quant(data, scale, zero_point, bits, *settings)
        result = quantized if result is None else np.where(widths == bits, quantized, result)
    return [np.asarray(result, np.float64 if data.dtype == np.float64 else np.float32)]
