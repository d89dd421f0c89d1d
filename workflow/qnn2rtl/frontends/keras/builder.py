"""Collects the nodes and constants of an export, and keeps track of where each tensor has its channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnn2rtl.frontends.graphs import unused_name
from qnn2rtl.frontends.kernels import QONNX, Array
from qnn2rtl.frontends.shapes import channels_last_orders

OPSET = 20
QONNX_OPERATORS = ("Quant", "BipolarQuant")


class UnsupportedError(Exception):
    """A layer cannot be exported. The exporter adds its name."""


@dataclass(frozen=True)
class Tensor:
    """`shape` is the one that Keras sees. If `moved`, the ONNX tensor has Keras's last axis as its second."""

    name: str
    shape: tuple[int, ...]
    moved: bool = False

    def axis(self, keras_axis: int) -> int:
        rank = len(self.shape)
        return channels_last_orders(rank)[1][keras_axis] if self.moved else keras_axis % rank

    def aligned(self, values: Any) -> Array:
        """A constant that broadcasts against the Keras tensor, made to broadcast against the ONNX one."""
        values = np.asarray(values, np.float32)
        if values.size == 1:
            return values.reshape(())
        values = values.reshape((1,) * (len(self.shape) - values.ndim) + values.shape)
        return np.moveaxis(values, -1, 1) if self.moved else values


class Builder:
    def __init__(self, inputs: Mapping[str, Sequence[int]]) -> None:
        self.inputs = [Tensor(name, tuple(shape)) for name, shape in inputs.items()]
        self.layer = ""  # New nodes are named after it.
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._node_names: set[str] = set()
        self._tensor_names = set(inputs)

    def node(self, operator: str, *operands: Any, role: str | None = None, **attributes: Any) -> str:
        """Add a node and name its result. An operand is a tensor's name or a constant; numbers become float32."""
        name = self.layer if role is None and self.layer not in self._node_names else f"{self.layer}_{role or operator}"
        name = unused_name(name, self._node_names)
        self._node_names.add(name)
        inputs = [
            operand if isinstance(operand, str) else self._constant(f"{name}_{position}", operand)
            for position, operand in enumerate(operands)
        ]
        result = self._claim(f"{name}_out")
        domain = QONNX if operator in QONNX_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, inputs, [result], name, domain=domain, **attributes))
        return result

    def apply(self, operator: str, x: Tensor, *operands: Any, **attributes: Any) -> Tensor:
        """A node whose result is laid out as `x` is."""
        return replace(x, name=self.node(operator, x.name, *operands, **attributes))

    def arranged(self, x: Tensor, moved: bool) -> Tensor:
        """`x` with its last axis moved to the front for ONNX's convolutions, or as Keras has it."""
        if moved == x.moved or len(x.shape) < 3:
            return x
        order = channels_last_orders(len(x.shape))[0 if moved else 1]
        return Tensor(self.node("Transpose", x.name, role="Transpose", perm=order), x.shape, moved)

    def reshaped(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return Tensor(self.node("Reshape", self.arranged(x, False).name, integers([-1, *shape[1:]])), tuple(shape))

    def finish(self, name: str, outputs: Sequence[tuple[str, Tensor]]) -> onnx.ModelProto:
        results = []
        for wanted, tensor in outputs:
            self.layer = wanted
            source = self.arranged(tensor, False).name
            if not self._nodes or self._nodes[-1].output[0] != source or len(outputs) > 1:
                self.node("Identity", source)
            self._nodes[-1].output[0] = self._claim(wanted)
            results.append(Tensor(self._nodes[-1].output[0], tensor.shape))
        graph = helper.make_graph(self._nodes, name, _declared(self.inputs), _declared(results), self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(QONNX, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="qnn2rtl")

    def _claim(self, wanted: str) -> str:
        name = unused_name(wanted, self._tensor_names)
        self._tensor_names.add(name)
        return name

    def _constant(self, wanted: str, values: Any) -> str:
        is_index = isinstance(values, np.ndarray) and values.dtype == np.int64
        array = values if is_index else np.asarray(values, np.float32)
        self._constants.append(numpy_helper.from_array(array, self._claim(wanted)))
        return self._constants[-1].name


def integers(values: Any) -> Array:
    """An operand that stays int64."""
    return np.asarray(values, np.int64)


def _declared(tensors: Sequence[Tensor]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(tensor.name, onnx.TensorProto.FLOAT, tensor.shape) for tensor in tensors]
