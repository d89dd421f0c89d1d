"""Tells whether exact results and a float32 run differ only at ties.

Nearly every sample of a large model has some value near a step, so that alone would excuse any fault. Instead, a
sample that differs is run again in float64, and that run must give the exact result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from qnn2rtl.frontends.execution import Runner, Tensors, listed_inputs
from qnn2rtl.frontends.kernels import Array, make_kernel

# The operators whose result jumps as their first input moves.
STEPS = (
    *("Quant", "IntQuant", "BipolarQuant", "Trunc", "MultiThreshold", "QuantizeLinear"),
    *("Floor", "Ceil", "Round", "Sign", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "ArgMax", "ArgMin"),
)
# These come closer to a limit than float64 can tell, and never reach it.
SATURATING = ("Sigmoid", "Tanh", "Erf", "Gelu", "Elu", "Selu", "Celu", "Mish", "Exp", "Softplus", "Softmax")
OUTPUT_ROUNDING = 2.0**-21  # of the largest output: a few roundings to float32
TIE_BITS = 42  # A step is a float32 scale times a code, so it fits; the noise of float64 lies well below.


@dataclass(frozen=True)
class Comparison:
    outputs: list[Array]  # of the float32 run
    ties: Array  # by sample: the outputs differ, because float32 took a value to the other side of a step
    wrong: Array  # by sample: the outputs differ, and rounding does not explain it


def compare(model: onnx.ModelProto, inputs: Any, exact: Sequence[Array]) -> Comparison:
    """Set `exact`, the decoded value of each output for each sample, against a float32 run of `model`."""
    arrays = listed_inputs(model, inputs)
    count = len(arrays[0])
    claimed = [np.asarray(output, np.float64).reshape(count, -1) for output in exact]
    margins = [OUTPUT_ROUNDING * np.abs(output[np.isfinite(output)]).max(initial=0) for output in claimed]
    single = Runner(model, arrays)
    double: DoubleRunner | None = None
    steps = [node.output[0] for node in single.nodes if node.op_type in STEPS]

    def differing(tensors: Tensors, rows: Array) -> Array:
        outputs = zip(single.outputs, claimed, margins, strict=True)
        return np.any([differs(tensors[name], output[rows], margin) for name, output, margin in outputs], axis=0)

    ties, wrong = np.zeros((2, count), bool)
    parts = []
    for chunk in single.chunks(count):
        rows = np.arange(count)[chunk]
        tensors = single.run([array[rows] for array in arrays])
        parts.append([tensors[name] for name in single.outputs])
        wrong[rows] = differing(tensors, rows)
        for nudge in DoubleRunner.NUDGES:
            suspects = rows[wrong[rows]]
            if not suspects.size:
                break
            double = double or DoubleRunner(model, arrays)
            double.nudge = nudge
            precise = double.run([array[suspects] for array in arrays])
            moved = [differs(tensors[name][wrong[rows]], precise[name], relative=OUTPUT_ROUNDING) for name in steps]
            wrong[suspects] = differing(precise, suspects)
            ties[suspects] = ~wrong[suspects] & np.any(moved, axis=0)
    return Comparison([np.concatenate(output) for output in zip(*parts, strict=True)], ties, wrong)


def differs(ours: Array, theirs: Array, margin: Any = 0.0, relative: float = 0.0) -> Array:
    """For each sample, whether some element differs by more than the margin."""
    ours, theirs = (array.astype(np.float64).reshape(len(array), -1) for array in (ours, theirs))
    return ~np.all(np.isclose(ours, theirs, rtol=relative, atol=margin, equal_nan=True), axis=1)


def largest(values: Array) -> Array:
    """Each sample's largest magnitude, shaped to broadcast against `values`."""
    finite = np.where(np.isfinite(values), np.abs(values), 0)
    return finite.max(axis=tuple(range(1, values.ndim)), keepdims=True, initial=0)


class DoubleRunner(Runner):
    """Runs in float64, and puts a value that is within float64's noise of a step on that step."""

    # Behind such a function, a value on a step may truly lie to either side of it: these are the sides to try.
    NUDGES = (np.zeros_like, lambda x: -np.sign(x), np.ones_like, lambda x: -np.ones_like(x))

    def __init__(self, model: onnx.ModelProto, examples: Sequence[Array]) -> None:
        self.nudge: Any = np.zeros_like
        self.saturated: set[str] = set()
        super().__init__(model, examples)

    def feed(self, arrays: Sequence[Array]) -> Tensors:
        fed = super().feed(arrays)
        pairs = zip(fed.items(), arrays, strict=True)
        return {name: given.astype(np.float64) if own.dtype.kind == "f" else own for (name, own), given in pairs}

    def compute(self, node: onnx.NodeProto, values: Tensors) -> list[Array]:
        if node.op_type in ("Quant", "IntQuant") and node.output[0] not in self.varying:
            return [self._weights(node, values)]
        if node.op_type == "QuantizeLinear" and node.output[0] not in self.varying:
            return super().compute(node, _retyped(values, np.float64, np.float32))
        unchanged = node.input[1:] if node.op_type in ("Resize", "Upsample") else ()  # Their scales must be float32.
        values = _retyped(values, np.float32, np.float64) | {name: values[name] for name in unchanged if name}
        data = values.get(node.input[0]) if node.input else None
        if node.op_type in STEPS and data is not None and data.dtype == np.float64 and node.input[0] in self.varying:
            grid = np.ldexp(1.0, np.frexp(largest(data))[1] - TIE_BITS)
            nudge = self.nudge(data) if node.input[0] in self.saturated else 0
            values[node.input[0]] = (np.rint(data / grid) + nudge) * grid
        elif node.op_type in SATURATING or not self.saturated.isdisjoint(node.input):
            self.saturated.update(node.output)
        return super().compute(node, values)

    def _weights(self, node: onnx.NodeProto, values: Tensors) -> Array:
        """A weight's code is the one that float32 gives it; its value is that code times the scale, unrounded."""
        values = _retyped(values, np.float64, np.float32)
        (rounded,) = make_kernel(node, self.opset, values)(values)
        scale, zero_point = (values[name].astype(np.float64) for name in node.input[1:3])
        return np.asarray((np.rint(rounded / scale + zero_point) - zero_point) * scale)


def _retyped(values: Tensors, old: type, new: type) -> Tensors:
    return {name: array.astype(new) if array.dtype == old else array for name, array in values.items()}
