"""The integer operators that TFLite needs and that no float32 quantizer can express.

Their tensors hold whole numbers: a code less its zero point, so that 0 stands for the real 0 and padding needs no
care. A result is the 8-bit code from `low` to `high`, less `zero_point`.
"""

from typing import Any, ClassVar

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from qnn2rtl.custom_ops.base import OwnOp
from qnn2rtl.custom_ops.fixed_point import SCALINGS, add_terms, scale_twice

Array = NDArray[Any]

CODES = {"zero_point": "i", "low": "i", "high": "i"}


class _Clamping(OwnOp):
    def clamp(self, centred: Array) -> Array:
        zero, low, high = map(self.get_nodeattr, CODES)
        return np.clip(centred, low - zero, high - zero).astype(np.float32)


class Requantize(_Clamping):
    """`(x + bias) * multiplier / 2**shift`, rounded "ONCE" or "TWICE". The three constants broadcast against x."""

    attributes: ClassVar = {**CODES, "rounding": "s"}

    def compute(self, *inputs: Array) -> Array:
        x, bias, multiplier, shift = (array.astype(np.int64) for array in inputs)
        return self.clamp(SCALINGS[self.get_nodeattr("rounding")](x + bias, multiplier, shift))


class RescaledAdd(_Clamping):
    """TFLite's ADD, or SUB, of two tensors of one shape. Its multipliers and shifts are for each, and for the sum."""

    attributes: ClassVar = {**CODES, "multipliers": "ints", "shifts": "ints", "subtract": "i"}

    def compute(self, *inputs: Array) -> Array:
        a, b = (array.astype(np.int64) for array in inputs)
        multipliers, shifts = self.get_nodeattr("multipliers"), self.get_nodeattr("shifts")
        left, right = add_terms(a, b, multipliers, shifts, bool(self.get_nodeattr("subtract")))
        return self.clamp(scale_twice(left + right, multipliers[2], shifts[2]))


class Lookup(OwnOp):
    """`table[..., x - first] - zero_point`. The table's other axes broadcast against x."""

    attributes: ClassVar = {"first": "i", "zero_point": "i"}

    def compute(self, *inputs: Array) -> Array:
        x, table = inputs
        rows = np.arange(table[..., 0].size).reshape(table.shape[:-1])
        codes = table.reshape(rows.size, -1)[rows, x.astype(np.int64) - self.get_nodeattr("first")]
        return (codes.astype(np.int64) - self.get_nodeattr("zero_point")).astype(np.float32)


class Wide(OwnOp):
    """The standard `operator`, with the node's other attributes, in float64: its sums can outgrow 24 bits."""

    attributes: ClassVar = {"operator": "s"}

    def stand_ins(self) -> list[onnx.NodeProto]:
        node = self.onnx_node
        standard = helper.make_node(self.get_nodeattr("operator"), node.input, node.output, node.name)
        standard.attribute.extend(attribute for attribute in node.attribute if attribute.name != "operator")
        return [standard]

    def compute(self, *inputs: Array) -> Array:
        from onnx.reference import ReferenceEvaluator

        wide = [array.astype(np.float64) if array.dtype.kind == "f" else array for array in inputs]
        (standard,) = self.stand_ins()
        results: Any = ReferenceEvaluator(standard).run(None, dict(zip(standard.input, wide, strict=True)))
        return results[0]
