"""Walks the TFLite graph, and gives it real inputs and outputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.cleanup_steps import remove_unused
from qnn2rtl.frontends.refusals import refusing
from qnn2rtl.frontends.tflite import elementwise, layers, rearrange  # noqa: F401 (they fill HANDLERS)
from qnn2rtl.frontends.tflite.dilation import fuse_dilations
from qnn2rtl.frontends.tflite.emitter import HANDLERS, OPSET, QONNX, Emitter
from qnn2rtl.frontends.tflite.reader import DAMAGED, Network, Operator, Tensor, read

INDEX_TYPES = ("INT32", "INT64")
CHANGING_TYPE = ("SHAPE", "ARG_MAX")
AFTER_SOFTMAX = ("QUANTIZE", "DEQUANTIZE", "RESHAPE", "SQUEEZE")

# Their kernels copy or compare codes and never look at the scales.
KEEPING_CODES = (
    "AVERAGE_POOL_2D", "DEPTH_TO_SPACE", "EXPAND_DIMS", "GATHER", "MAX_POOL_2D", "MAXIMUM", "MINIMUM", "MIRROR_PAD",
    "PACK", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RESHAPE", "RESIZE_NEAREST_NEIGHBOR", "SLICE", "SPACE_TO_DEPTH",
    "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK",
)  # fmt: skip


def input_shapes(path: Path) -> dict[str, tuple[int | None, ...]]:
    """The shape of each input, with None for an open size."""
    return {tensor.name: tensor.shape for tensor in read(Path(path)).inputs}


def convert(path: Path, shapes: Mapping[str, Sequence[int]] | None = None) -> onnx.ModelProto:
    """The model as QONNX, at batch 1. Inputs and outputs are real values, even where TFLite's are codes."""
    network, g = read(Path(path)), Emitter()
    operators = _needed(network)
    _check(network, operators)
    input_names = [g.claim(tensor.name or "input") for tensor in network.inputs]
    output_names = [g.claim(tensor.name or "output") for tensor in network.outputs]
    for tensor, name in zip(network.inputs, input_names, strict=True):
        _enter(g, tensor, name, (shapes or {}).get(tensor.name, tensor.shape))
    for op in operators:
        try:
            with refusing("it is malformed", DAMAGED):
                _convert_operator(g, op)
        except ModelError as error:
            raise ModelError(f"{op.kind} {op.name!r}: {error}") from error
    for tensor, name in zip(network.outputs, output_names, strict=True):
        _leave(g, tensor, name, output_names)

    inputs, outputs = ([helper.make_value_info(x, g.types[x]) for x in side] for side in (input_names, output_names))
    constants = [numpy_helper.from_array(array, name) for name, array in g.constants.items()]
    model = helper.make_model(helper.make_graph(g.nodes, Path(path).stem, inputs, outputs, constants), ir_version=9)
    remove_unused(model)
    inner = (node.output[0] for node in model.graph.node if node.output[0] not in output_names)
    model.graph.value_info.extend(helper.make_value_info(name, g.types[name]) for name in inner)
    model.opset_import[0].version = OPSET
    used = {node.domain for node in model.graph.node}
    model.opset_import.extend(helper.make_opsetid(domain, 1) for domain in (QONNX, DOMAIN) if domain in used)
    return model


def _needed(network: Network) -> list[Operator]:
    wanted, operators = set(network.outputs), []
    for op in reversed(fuse_dilations(network.operators)):
        if not wanted.isdisjoint(op.outputs):
            wanted.update(op.inputs)
            operators.append(op)
    return operators[::-1]


def _type_fault(tensor: Tensor) -> str | None:
    if tensor.type not in ("FLOAT32", "INT8", "UINT8", *INDEX_TYPES) and tensor.data is None:
        return f"tensor {tensor.name!r} is {tensor.type}; convert the model to int8, uint8 or float32"
    if tensor.quantized and not (tensor.scales.size and (np.isfinite(tensor.scales) & (tensor.scales > 0)).all()):
        return f"tensor {tensor.name!r} is {tensor.type} with no positive scale; quantize with TFLite's converter"
    if tensor.quantized and tensor.data is None and tensor.scales.size > 1:
        return f"tensor {tensor.name!r} has several scales; only weights may"
    return None


def _check(network: Network, operators: list[Operator]) -> None:
    """Report at once every operator that cannot be converted."""
    faults = [f"input: {fault}" for tensor in network.inputs if (fault := _type_fault(tensor))]
    for op in operators:
        if op.kind not in HANDLERS:
            faults.append(f"{op.kind} {op.name!r}: not supported; replace it, or cut the model ahead of it")
        elif fault := next(filter(None, map(_type_fault, op.inputs + op.outputs)), None):
            faults.append(f"{op.kind} {op.name!r}: {fault}")
    if faults:
        more = [f"and {len(faults) - 10} more"] if len(faults) > 10 else []
        raise ModelError("\n".join(faults[:10] + more))


def _enter(g: Emitter, tensor: Tensor, name: str, shape: Sequence[int | None]) -> None:
    if tensor.type in INDEX_TYPES:
        raise ModelError(f"input {name!r} is {tensor.type}; give the model an int8, uint8 or float32 input")
    if None in shape[1:]:
        raise ModelError(f"input {name!r} has an open shape; give it with --input-shape, as in 1,32,32,3")
    g.stem, g.names[tensor] = name, name
    g.types[name] = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, (1, *shape[1:]))
    if tensor.quantized:
        g.names[tensor] = g.narrow(g.emit("Div", name, g.constant(tensor.scale)), tensor)


def _convert_operator(g: Emitter, op: Operator) -> None:
    g.stem = op.name
    if op.kind == "DEQUANTIZE" and op.inputs[0].data is not None:
        op.output.data = op.inputs[0].real()
        return
    behind_softmax = any(tensor.type == "HOST" for tensor in op.inputs)
    if behind_softmax and op.kind not in AFTER_SOFTMAX:
        raise ModelError("it reads an integer softmax, which only the host can run; end the model at the softmax")
    if behind_softmax or (op.kind.endswith("SOFTMAX") and op.output.quantized):
        op.output.type = "HOST"
    if op.kind not in CHANGING_TYPE and op.output.type != "HOST":
        _check_types(op)
    if op.kind in KEEPING_CODES or (op.kind, op.output.type) == ("CONCATENATION", "INT8"):
        _check_zero_points(op)
    results = HANDLERS[op.kind](g, op)
    g.names.update(zip(op.outputs, [results] if isinstance(results, str) else results, strict=True))


def _check_types(op: Operator) -> None:
    types = {tensor.type for tensor in op.inputs if tensor.data is None} - set(INDEX_TYPES)
    if types - {op.output.type} and not (op.kind.endswith("QUANTIZE") and op.output.type not in INDEX_TYPES):
        raise ModelError(f"it takes {min(types)} and gives {op.output.type}; convert the model to one type throughout")


def _check_zero_points(op: Operator) -> None:
    zeros = {tensor.zero for tensor in op.inputs + op.outputs if tensor.quantized and tensor.data is None}
    if len(zeros) > 1:
        raise ModelError(f"its tensors have the zero points {sorted(zeros)}; TFLite's specification wants just one")


def _leave(g: Emitter, tensor: Tensor, name: str, ends: list[str]) -> None:
    g.stem = name
    with refusing(f"nothing gives output {name!r}", DAMAGED):
        x = g.value(tensor)
    if x in g.constants:
        raise ModelError(f"output {name!r} is a constant; remove it from the model")
    if tensor.quantized:
        x = g.emit("Mul", x, g.constant(tensor.scale))
    elif x in ends or not any(x in node.output for node in g.nodes):
        x = g.emit("Identity", x)
    g.rename(x, name)
