"""Gathering all that cannot be compiled into one message."""

from collections import defaultdict

import onnx
from onnx import shape_inference

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import Shape
from qnn2rtl.lowering.registry import HANDLERS, QONNX

MAX_NAMES = 50
"""Past this many nodes with one reason, the rest are counted."""


def _listed(places: list[str]) -> str:
    rest = f" and {len(places) - MAX_NAMES:,} more" if len(places) > MAX_NAMES else ""
    return ", ".join(places[:MAX_NAMES]) + rest


class Problems:
    """The places that were refused, by reason."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, place: str, reason: str) -> None:
        self._places[reason].append(place)

    def raise_any(self) -> None:
        lines = [f"{_listed(places)}: {reason}" for reason, places in self._places.items()]
        if lines:
            raise ModelError(lines[0] if len(lines) == 1 else "\n  ".join(["several nodes cannot be compiled", *lines]))


def guess_shapes(model: onnx.ModelProto) -> dict[str, Shape]:
    """The shapes that ONNX can infer, so that the walk can go on past a node that it refused."""
    standard = onnx.ModelProto()
    standard.CopyFrom(model)
    for node in standard.graph.node:
        if node.domain in QONNX and node.op_type in HANDLERS and node.input:
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output[:1]))
    try:
        graph = shape_inference.infer_shapes(standard, data_prop=True).graph
    except (shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        return {}
    dims = {info.name: info.type.tensor_type.shape.dim for info in (*graph.value_info, *graph.output)}
    shapes = {name: (dim[0].dim_value or 1, *(d.dim_value for d in dim[1:])) for name, dim in dims.items() if dim}
    return {name: shape for name, shape in shapes.items() if min(shape) > 0}
