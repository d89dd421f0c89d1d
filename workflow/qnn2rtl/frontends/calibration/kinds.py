"""What each operator means for quantization."""

import onnx
from onnx import numpy_helper

from qnn2rtl.frontends.graphs import reads, varying_tensors

QUANTIZERS = {
    "Quant", "IntQuant", "BipolarQuant", "FloatQuant", "Trunc", "MultiThreshold", "QuantizeLinear", "DequantizeLinear",
}  # fmt: skip
WEIGHTED = {"Conv", "ConvTranspose", "MatMul", "Gemm"}
AFFINE = {"Add", "Sub", "Mul", "Div", "Neg", "BatchNormalization"}
"""Affine, that is, when all operands but the first are constants."""

RESHAPING = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity", "Dropout", "Cast"}
SELECTING = {
    "MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin", "Pad", "Slice", "Split", "Gather", "Resize", "Upsample",
    "DepthToSpace", "SpaceToDepth", "Expand", "Tile", "Concat",
}  # fmt: skip
"""Their results are elements of their inputs, so codes stay codes."""

SUMMING = {"AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"}


def is_float(model: onnx.ModelProto) -> bool:
    """Whether the model has no quantizer, and weights that are not whole numbers."""
    graph = model.graph
    if graph.quantization_annotation or any(node.op_type in QUANTIZERS for node in graph.node):
        return False
    varying = varying_tensors(graph)
    wanted = {name for node in graph.node if node.op_type in WEIGHTED for name in node.input[:2]} - varying
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in reversed(graph.node):
        if not wanted.isdisjoint(node.output):
            wanted.update(reads(node))
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            stored[node.output[0]] = node.attribute[0].t
    arrays = (numpy_helper.to_array(stored[name]) for name in wanted if name in stored)
    return any(array.dtype.kind == "f" and (array != array.round()).any() for array in arrays)
