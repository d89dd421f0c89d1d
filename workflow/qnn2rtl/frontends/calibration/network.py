"""A float model opened for editing."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from qnn2rtl.frontends.calibration.kinds import QUANTIZERS, WEIGHTED
from qnn2rtl.frontends.cleanup_steps import remove_unused
from qnn2rtl.frontends.execution import Runner
from qnn2rtl.frontends.graphs import refill, unused_name

Array = NDArray[Any]


def attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


class Network(Runner):
    """`nodes` are those that depend on the sample; what any other tensor holds is known."""

    def __init__(self, model: onnx.ModelProto, samples: list[Array]) -> None:
        super().__init__(model, samples)
        self.model = model
        self.fixed_nodes = [node for node in model.graph.node if self.varying.isdisjoint(node.output)]
        self.quantized_constants: set[str] = set()
        for node in self.fixed_nodes:
            if node.op_type in QUANTIZERS or not self.quantized_constants.isdisjoint(node.input):
                self.quantized_constants.update(node.output)

    def value(self, name: str) -> Array:
        """A constant, or a tensor as the first sample makes it."""
        return self._example[name]

    def claim(self, wanted: str, like: Array) -> str:
        name = unused_name(wanted, self._example)
        self._example[name] = like
        return name

    def constant(self, wanted: str, values: Any) -> str:
        name = self.claim(wanted, np.asarray(values, np.float32))
        self.model.graph.initializer.append(numpy_helper.from_array(self.value(name), name))
        return name

    def operands(self, node: onnx.NodeProto) -> list[str]:
        return [name for name in node.input if name in self.varying]

    def sole_reader(self, name: str) -> onnx.NodeProto | None:
        readers = [node for node in self.nodes if name in node.input]
        alone = len(readers) == 1 and name not in self.outputs and self.operands(readers[0]) == [name]
        return readers[0] if alone else None

    def has_float_weights(self, node: onnx.NodeProto) -> bool:
        weighted = node.op_type in WEIGHTED and self.operands(node) == node.input[:1]
        return weighted and node.input[1] not in self.quantized_constants

    def output_axis(self, node: onnx.NodeProto) -> int | None:
        """The axis of a layer's weights that runs along its outputs, if there is one."""
        if node.op_type == "ConvTranspose":
            return 1 if attribute(node, "group", 1) == 1 else None
        if node.op_type == "Conv" or attribute(node, "transB", 0):
            return 0
        return self.value(node.input[1]).ndim - 1 or None

    def finish(self) -> onnx.ModelProto:
        """The model as it now stands. Shape computations have become constants."""
        graph = self.model.graph
        kept = [node for node in self.fixed_nodes if not self.quantized_constants.isdisjoint(node.output)]
        given = {tensor.name for tensor in graph.initializer} | {name for node in kept for name in node.output}
        wanted = {name for node in kept + self.nodes for name in node.input} | set(self.outputs)
        for node in self.fixed_nodes:
            folded = [name for name in node.output if name in wanted - given]
            graph.initializer.extend(numpy_helper.from_array(self.value(name), name) for name in folded)
        refill(graph.node, kept + self.nodes)
        remove_unused(self.model)
        return self.model
