"""Small questions about an ONNX graph that several frontends ask."""

from collections.abc import Container, Iterator
from typing import Any

import onnx

CHANNELS_LAST = "qonnx.custom_op.channels_last"
STANDARD_DOMAINS = ("", "ai.onnx")


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def standard_opset(model: onnx.ModelProto) -> int:
    return max((opset.version for opset in model.opset_import if opset.domain in STANDARD_DOMAINS), default=1)


def data_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """The inputs that take samples: older files list their weights as inputs too."""
    stored = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in stored]


def declared_shape(value: onnx.ValueInfoProto) -> list[int | None] | None:
    """The sizes of a tensor, with None for each open one; None if even its rank is open."""
    if not value.type.tensor_type.HasField("shape"):
        return None
    return [dim.dim_value if dim.dim_value > 0 else None for dim in value.type.tensor_type.shape.dim]


def reads(node: onnx.NodeProto) -> Iterator[str]:
    """The tensors that a node reads, with those that the bodies of an If or a Loop take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        if attribute.HasField("g"):
            body = attribute.g
            own = {value.name for value in (*body.input, *body.initializer)}
            own.update(name for inner in body.node for name in inner.output)
            yield from (name for inner in body.node for name in reads(inner) if name not in own)


def varying_tensors(graph: onnx.GraphProto) -> set[str]:
    """The tensors whose values depend on the sample, in a sorted graph."""
    varying = {value.name for value in data_inputs(graph)}
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and not varying.isdisjoint(reads(node)):
            varying.update(filter(None, node.output))
    return varying


def unused_name(wanted: str, taken: Container[str]) -> str:
    name, count = wanted, 0
    while name in taken:
        count += 1
        name = f"{wanted}_{count}"
    return name


def refill(field: Any, items: list[Any]) -> None:
    """Make a repeated protobuf field hold `items`, which may be its own."""
    del field[:]
    field.extend(items)
