"""Records the shape of every tensor, without running the model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import onnx
from onnx import helper

from qnn2rtl.frontends.graphs import (
    CHANNELS_LAST,
    STANDARD_DOMAINS,
    data_inputs,
    declared_shape,
    refill,
    standard_opset,
)
from qnn2rtl.frontends.refusals import refusing

SAME_SHAPE = ("Quant", "IntQuant", "BipolarQuant", "FloatQuant", "Trunc", "MultiThreshold")
MOST_SHAPE_ELEMENTS = 1024
FAULTS = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError)


def set_shape(value: onnx.ValueInfoProto, shape: Sequence[int]) -> None:
    value.type.CopyFrom(helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))


def forget_shapes(graph: onnx.GraphProto) -> None:
    """Drop every shape but the inputs'."""
    del graph.value_info[:]
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")


def channels_last_orders(rank: int) -> tuple[list[int], list[int]]:
    """The transposition that puts the channels first, and the one that puts them back."""
    return [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]


def infer_shapes(model: onnx.ModelProto) -> None:
    """Record each shape that can be inferred. Those behind an unknown or faulty operator stay as declared."""
    with refusing("its shapes cannot be inferred", "export the model again"):
        plain = _standard_outline(model)
    if any(node.op_type == "Shape" for node in plain.graph.node) and standard_opset(plain) < 14:
        with suppress(RuntimeError, onnx.version_converter.ConvertError, *FAULTS):
            plain = onnx.version_converter.convert_version(plain, 14)  # Older Reshapes ignore computed shapes.
    try:
        inferred = onnx.shape_inference.infer_shapes(plain, data_prop=True).graph
    except FAULTS:
        return  # Lowering names the node at fault.
    known = {value.name: value for value in model.graph.value_info}
    for value in (*inferred.value_info, *inferred.output):
        shape = declared_shape(value)
        if shape is not None and None not in shape:
            known[value.name] = value
    for value in model.graph.output:
        if value.name in known:
            value.type.CopyFrom(known.pop(value.name).type)
    refill(model.graph.value_info, [known[name] for node in model.graph.node for name in node.output if name in known])


def _standard_outline(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model as onnx's own inference can read it: standard operators, and no data but what may be a shape."""
    graph = model.graph
    ranks = {value.name: len(declared_shape(value) or ()) for value in (*graph.input, *graph.value_info)}
    nodes = [standard for node in graph.node for standard in _stand_ins(node, ranks)]
    small = [tensor for tensor in graph.initializer if math.prod(tensor.dims) <= MOST_SHAPE_ELEMENTS]
    stored = [helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in graph.initializer]
    outline = helper.make_graph(nodes, "outline", [*data_inputs(graph), *stored], graph.output, small)
    forget_shapes(outline)
    versions = dict.fromkeys((node.domain for node in nodes), 1) | {x.domain: x.version for x in model.opset_import}
    opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    return helper.make_model(outline, opset_imports=opsets)


def _stand_ins(node: onnx.NodeProto, ranks: dict[str, int]) -> Iterator[onnx.NodeProto]:
    """Standard nodes whose result has the shape of this node's."""
    if node.domain in STANDARD_DOMAINS or not node.input or not node.output:
        yield node
    elif node.op_type in SAME_SHAPE or (node.domain, node.op_type) == (CHANNELS_LAST, "BatchNormalization"):
        yield helper.make_node("Identity", node.input[:1], node.output[:1])
    elif node.domain == "qnn2rtl.custom_ops":
        from qnn2rtl.custom_ops import stand_ins

        yield from stand_ins(node)
    elif node.domain == CHANNELS_LAST:
        kernels = [len(attribute.ints) + 2 for attribute in node.attribute if attribute.name == "kernel_shape"]
        first, last = channels_last_orders(kernels[0] if kernels else ranks.get(node.input[0], 4))
        result = node.output[0]
        moved = [f"{result}/channels_first_{index}" for index in range(len(node.input[:2]))]
        for source, target in zip(node.input, moved, strict=False):
            yield helper.make_node("Transpose", [source], [target], perm=first)
        standard = helper.make_node(node.op_type, moved, [f"{result}/channels_first"])
        standard.attribute.extend(node.attribute)
        yield standard
        yield helper.make_node("Transpose", standard.output, [result], perm=last)
    else:
        yield node
