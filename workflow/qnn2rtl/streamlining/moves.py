"""QONNX transformations that move arithmetic with a scalar past a MatMul, in any graph, quantized or not.

The compiler does not need them: lowering carries scales and offsets along. Use them through qonnx's
`ModelWrapper.transform`, or as `--transform qnn2rtl.streamlining.moves:MoveScalarMulPastMatMul`.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation

Shape = list[int | None]


class _MoveScalarPastMatMul(Transformation):
    """Turns MatMul(op(x, scalar), other) into op(MatMul(x, other), something), on either side of the MatMul.

    An operator stays where it is if anything else reads its result.
    """

    either_way: str
    """The operator that may have its scalar on either side."""
    scalar_second: str

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        graph = model.graph
        readers, shapes = Counter(_reads(graph)), _shapes(model.model)
        producers = {name: node for node in graph.node for name in node.output}
        for place, matmul in enumerate(graph.node):
            for side, operand in enumerate(matmul.input if _is(matmul, "MatMul") else ()):
                node = producers.get(operand)
                if node is None or readers[operand] > 1 or not (found := self._operands(model, node, shapes)):
                    continue
                x, scalar = found
                other = matmul.input[1 - side]
                if moved := self._carry(model, scalar, side, shapes.get(operand), other, shapes.get(other)):
                    name, new_nodes = moved
                    result, product = matmul.output[0], _new_name(graph, "product")
                    matmul.input[side], matmul.output[0] = x, product
                    last = helper.make_node(node.op_type, [product, name], [result], node.name)
                    for new in reversed([*new_nodes, last]):
                        graph.node.insert(place + 1, new)
                    graph.node.remove(node)
                    _redeclare(graph, operand, result, product)
                    return model, True
        return model, False

    def _operands(self, model: ModelWrapper, node: onnx.NodeProto, shapes: dict[str, Shape]) -> tuple[str, Any] | None:
        """The tensor and the scalar of a node that may move."""
        if not _is(node, self.either_way, self.scalar_second):
            return None
        for first in (0, 1) if node.op_type == self.either_way else (0,):
            x, scalar = node.input[first], _constant(model, node.input[1 - first])
            # A scalar with more axes than its tensor changes the shape, and dividing integers rounds.
            if scalar is not None and scalar.size == 1 and scalar.ndim <= len(shapes.get(x) or [None]):
                return None if node.op_type == "Div" and scalar.dtype.kind != "f" else (x, scalar.reshape(()))
        return None

    def _carry(
        self, model: ModelWrapper, scalar: Any, side: int, shape: Shape | None, other: str, other_shape: Shape | None
    ) -> tuple[str, list[onnx.NodeProto]] | None:
        """What the scalar becomes behind the MatMul, with the nodes that compute it; None if it cannot move."""
        return _new_constant(model, scalar), []


class MoveScalarMulPastMatMul(_MoveScalarPastMatMul):
    """(x * a) @ W becomes (x @ W) * a, and likewise for x / a."""

    either_way, scalar_second = "Mul", "Div"


class MoveScalarAddPastMatMul(_MoveScalarPastMatMul):
    """(x + a) @ W becomes x @ W + a * (the sums of W's columns), and likewise for x - a."""

    either_way, scalar_second = "Add", "Sub"

    def _carry(
        self, model: ModelWrapper, scalar: Any, side: int, shape: Shape | None, other: str, other_shape: Shape | None
    ) -> tuple[str, list[onnx.NodeProto]] | None:
        length = other_shape and other_shape[-1 if side else -min(len(other_shape), 2)]
        if not length or not other_shape:
            return None
        filler = np.full(length, scalar)
        # A vector gives a result that broadcasts wrongly, unless it stands left of a plain matrix or x is one too.
        if side or len(other_shape) > 2:
            if shape is None:
                return None
            if len(shape) > 1:
                filler = filler[:, None] if side else filler[None]
        if (weights := _constant(model, other)) is not None:
            return _new_constant(model, weights @ filler if side else filler @ weights), []
        operands, name = [_new_constant(model, filler), other], _new_name(model.graph, "sums")
        dims = list(other_shape)
        dims[-1 if side else -min(len(dims), 2)] = 1 if filler.ndim > 1 and len(dims) > 1 else 0
        dims = [size for size in dims if size != 0] or [1] * (filler.ndim - 1)
        kind = helper.np_dtype_to_tensor_dtype(filler.dtype)
        model.graph.value_info.append(helper.make_tensor_value_info(name, kind, dims))
        return name, [helper.make_node("MatMul", operands[::-1] if side else operands, [name], f"MatMul_{name}")]


def _is(node: onnx.NodeProto, *op_types: str) -> bool:
    return node.op_type in op_types and node.domain in ("", "ai.onnx")


def _reads(graph: onnx.GraphProto) -> Iterator[str]:
    """A tensor's name for each use of it, those by the graph's outputs and inside branches and loops included."""
    yield from (output.name for output in graph.output)
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            for inner in (attribute.g, *attribute.graphs):
                yield from _reads(inner)


def _shapes(model: onnx.ModelProto) -> dict[str, Shape]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes: dict[str, Shape] = {
        value.name: [dim.dim_value or None for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.HasField("shape")
    }
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Quant", "IntQuant", "BipolarQuant") and node.input[0] in shapes:
            shapes.setdefault(node.output[0], shapes[node.input[0]])
    return shapes


def _constant(model: ModelWrapper, name: str) -> Any:
    node = model.find_producer(name)
    if node is not None and _is(node, "Constant") and node.attribute[0].name == "value":
        return numpy_helper.to_array(node.attribute[0].t)
    return model.get_initializer(name)


def _new_name(graph: onnx.GraphProto, role: str) -> str:
    """Unlike qonnx's own new names, these are the same on every run."""
    taken = {*_reads(graph), *(name for node in graph.node for name in node.output)}
    taken |= {value.name for value in (*graph.input, *graph.value_info, *graph.initializer)}
    return next(name for index in count() if (name := f"moved_{role}_{index}") not in taken)


def _new_constant(model: ModelWrapper, array: Any) -> str:
    name = _new_name(model.graph, "constant")
    model.set_initializer(name, np.asarray(array))
    return name


def _redeclare(graph: onnx.GraphProto, gone: str, result: str, product: str) -> None:
    """Forget the tensor that is `gone`, and give the bare `product` the shape of `result`."""
    for value in [value for value in (*graph.value_info, *graph.output) if value.name in (gone, result)]:
        if value.name == gone:
            graph.value_info.remove(value)
        else:
            graph.value_info.append(helper.make_value_info(product, value.type))
