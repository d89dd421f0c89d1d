"""Collecting ONNX nodes, with the shape and type of every tensor, as qonnx's executor needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnn2rtl import __version__
from qnn2rtl.lbir.arrays import Shape, signed_width

QONNX = "qonnx.custom_op.general"
OPSET = 13

EXACT_FLOATS = 2**22
"""Below this, float32 holds integers and the halves that rounding adds to them. Larger values travel as int64."""


def kind_for(*bounds: Any) -> Any:
    """The type that holds every integer up to these in magnitude."""
    return np.float32 if max(int(np.max(np.abs(bound))) for bound in bounds) < EXACT_FLOATS else np.int64


@dataclass(frozen=True)
class Value:
    """An ONNX tensor. Its shape leaves out the batch axis, and so do the axes that the Writer's methods take."""

    name: str
    shape: Shape
    kind: Any

    @property
    def rank(self) -> int:
        return len(self.shape)


class Writer:
    """Each node is named after `layer`, the LBIR node or port that is being written."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self.layer = ""
        self._names = set(reserved)
        self._nodes: list[onnx.NodeProto] = []
        self._values: dict[str, Value] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._datatypes: dict[str, str] = {}
        self._transposes: dict[Value, tuple[Value, Shape]] = {}

    def _claim(self, role: str) -> str:
        name, copies = f"{self.layer}/{role}", 1
        while name in self._names:
            copies += 1
            name = f"{self.layer}/{role}_{copies}"
        self._names.add(name)
        return name

    def constant(self, array: Any, kind: Any) -> Value:
        name, array = self._claim("constant"), np.asarray(array).astype(kind)
        self._constants[name] = numpy_helper.from_array(array, name)
        return Value(name, array.shape, kind)

    def node(
        self, op: str, x: Value, *others: Any, shape: Shape | None = None, kind: Any = None, **fields: Any
    ) -> Value:
        """Add a node. Arrays among `others` become constants of the type of `x`. By default the result is like `x`."""
        operands = [x, *(other if isinstance(other, Value) else self.constant(other, x.kind) for other in others)]
        name = self._claim(op)
        fields.setdefault("domain", QONNX if op in ("Quant", "MultiThreshold") else "")
        self._nodes.append(helper.make_node(op, [value.name for value in operands], [name], name, **fields))
        self._values[name] = Value(name, x.shape if shape is None else tuple(map(int, shape)), kind or x.kind)
        return self._values[name]

    def cast(self, x: Value, kind: Any) -> Value:
        return x if x.kind is kind else self.node("Cast", x, kind=kind, to=_element_type(kind))

    def multiply(self, x: Value, factor: Any) -> Value:
        return self.node("Mul", x, factor) if np.any(factor != 1) else x

    def add(self, x: Value, addend: Any) -> Value:
        return self.node("Add", x, addend) if np.any(addend != 0) else x

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self.node("Reshape", x, self.constant([-1, *shape], np.int64), shape=shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        """Successive transposes merge, so those that change the layout for one node and back again vanish."""
        if x in self._transposes:
            x, earlier = self._transposes[x]
            order = [earlier[axis] for axis in order]
        if list(order) == sorted(order):
            return x
        perm = [0, *(axis + 1 for axis in order)]
        result = self.node("Transpose", x, shape=tuple(x.shape[axis] for axis in order), perm=perm)
        self._transposes[result] = x, tuple(order)
        return result

    def channels_first(self, x: Value) -> Value:
        return self.transpose(x, np.roll(range(x.rank), 1).tolist())

    def channels_last(self, x: Value) -> Value:
        return self.transpose(x, np.roll(range(x.rank), -1).tolist())

    def gather(self, x: Value, indices: Any, axis: int) -> Value:
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        return self.node("Gather", x, self.constant(indices, np.int64), shape=shape, axis=axis + 1)

    def annotate(self, x: Value, low: int, high: int) -> None:
        """Record the integer type, as QONNX tools read it."""
        if x.kind is np.float32:
            self._datatypes[x.name] = datatype(low, high)

    def model(self, name: str, inputs: Sequence[Value], outputs: dict[str, Value]) -> onnx.ModelProto:
        """The graph of the nodes that lead to `outputs`, which take the given names."""
        needed, nodes = {value.name for value in outputs.values()}, []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        nodes.reverse()
        inner = [self._values[node.output[0]] for node in nodes]
        for output, value in outputs.items():
            if output != value.name:
                nodes.append(helper.make_node("Identity", [value.name], [output], f"{output}/output"))
        graph = helper.make_graph(
            nodes,
            name or "model",
            [_declare(value.name, value) for value in inputs],
            [_declare(*entry) for entry in outputs.items()],
            [tensor for key, tensor in self._constants.items() if key in needed],
            value_info=[_declare(value.name, value) for value in inner],
        )
        for key, text in self._datatypes.items():
            if key in needed:
                annotation = graph.quantization_annotation.add(tensor_name=key)
                annotation.quant_parameter_tensor_names.add(key="finn_datatype", value=text)
        versions = {"": OPSET} | {node.domain: 1 for node in nodes if node.domain}
        opsets = [helper.make_opsetid(*entry) for entry in versions.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=8, producer_name="qnn2rtl", producer_version=__version__
        )


def datatype(low: int, high: int) -> str:
    bits, signed = signed_width(low, high)
    return f"INT{max(bits, 2)}" if signed else f"UINT{bits}"


def _element_type(kind: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def _declare(name: str, value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(value.kind), (1, *value.shape))
