"""What the operators share."""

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

    def stand_in(self) -> onnx.NodeProto:
        return helper.make_node("Identity", self.onnx_node.input[:1], self.onnx_node.output)

    def get_nodeattr_types(self) -> dict[str, Any]:
        return {name: (letter, True, None) for name, letter in self.attributes.items()}

    def make_shape_compatible_op(self, model: Any) -> onnx.NodeProto:
        return self.stand_in()

    def execute_node(self, context: dict[str, NDArray[Any]], graph: Any) -> None:
        context[self.onnx_node.output[0]] = self.compute(*(context[name] for name in self.onnx_node.input))

    def infer_node_datatype(self, model: Any) -> None:
        """No annotation: qonnx would round an annotated tensor to float32."""

    def verify_node(self) -> None:
        for name in self.attributes:
            self.get_nodeattr(name)


def stand_in(node: onnx.NodeProto) -> onnx.NodeProto:
    """A standard node whose result has the shape of this one's, for shape inference."""
    return getCustomOp(node).stand_in()
