"""What the operators share."""

import copy
from abc import abstractmethod
from typing import Any, ClassVar

import onnx
from numpy.typing import NDArray
from onnx import helper
from qonnx.custom_op.base import CustomOp
from qonnx.custom_op.registry import getCustomOp

DOMAIN = "qnn2rtl.custom_ops"


class OwnOp(CustomOp):
    """An operator with one result, which by default has the shape of the first input."""

    attributes: ClassVar[dict[str, str]] = {}
    """The name of each attribute, with qonnx's letter for its type."""

    @abstractmethod
    def compute(self, *inputs: NDArray[Any]) -> NDArray[Any]: ...

    def stand_ins(self) -> list[onnx.NodeProto]:
        return [helper.make_node("Identity", self.onnx_node.input[:1], self.onnx_node.output)]

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {name: (letter, True, None) for name, letter in self.attributes.items()}

    def make_shape_compatible_op(self, model: Any) -> onnx.NodeProto:
        """qonnx wants one node. Where it takes several, a random tensor of their shape and type will do."""
        nodes = self.stand_ins()
        if len(nodes) == 1:
            return nodes[0]
        from qnn2rtl.frontends.shapes import infer_shapes

        known = copy.deepcopy(model.model)
        infer_shapes(known)
        values = (*known.graph.value_info, *known.graph.output)
        result = next(value.type.tensor_type for value in values if value.name == self.onnx_node.output[0])
        shape = [dim.dim_value for dim in result.shape.dim]
        return helper.make_node("RandomNormal", [], self.onnx_node.output, dtype=result.elem_type, shape=shape)

    def execute_node(self, context: dict[str, NDArray[Any]], graph: Any) -> None:
        context[self.onnx_node.output[0]] = self.compute(*(context[name] for name in self.onnx_node.input))

    def infer_node_datatype(self, model: Any) -> None:
        """No annotation: qonnx would round an annotated tensor to float32."""

    def verify_node(self) -> None:
        for name in self.attributes:
            self.get_nodeattr(name)


def stand_ins(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Standard nodes whose result has the shape and type of this one's, for shape inference."""
    return getCustomOp(node).stand_ins()
