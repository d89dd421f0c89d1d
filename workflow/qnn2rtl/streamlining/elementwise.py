"""LBIR's elementwise operators in ONNX. Here, as between all nodes, tensors have their channels first."""

from functools import reduce
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import Ints, compact, signed_width, with_rank
from qnn2rtl.streamlining.writer import Value, Writer, datatype, kind_for


def moved(array: Any, rank: int) -> Any:
    """An operator's array, to broadcast against a tensor with its channels first."""
    array = compact(with_rank(array, rank))
    return array.reshape(()) if array.size == 1 else np.moveaxis(array, -1, 0)


def reach(tensor: lbir.Tensor) -> int:
    return max(-tensor.min, tensor.max, 1)


def _largest(array: Ints) -> int:
    return int(np.abs(array).max())


def add(out: Writer, op: lbir.Add, node: lbir.Node, *inputs: Value) -> Value:
    rank = len(node.output.shape)
    sizes = [_largest(factor) * reach(x) for factor, x in zip(op.multipliers, node.inputs, strict=True)]
    kind = kind_for(sum(sizes) + _largest(op.constant))
    terms = [out.multiply(out.cast(x, kind), moved(m, rank)) for x, m in zip(inputs, op.multipliers, strict=True)]
    return out.add(reduce(lambda a, b: out.node("Add", a, b), terms), moved(op.constant, rank))


def multiply(out: Writer, op: lbir.Multiply, node: lbir.Node, *inputs: Value) -> Value:
    kind = kind_for(*map(reach, (node.output, *node.inputs)))
    return out.node("Mul", *(out.cast(x, kind) for x in inputs))


def rescale(out: Writer, op: lbir.Rescale, node: lbir.Node, x: Value) -> Value:
    kind = kind_for(max(_largest(op.multiplier), 1) * reach(node.inputs[0]) + _largest(op.addend), reach(node.output))
    multiplier, addend, shift = (moved(array, x.rank) for array in (op.multiplier, op.addend, op.shift))
    # The result's own range clamps as the operator's does, and is never too wide for the type.
    low, high = moved(node.output.low, x.rank), moved(node.output.high, x.rank)
    x = out.add(out.multiply(out.cast(x, kind), multiplier), addend)
    if kind is np.float32:
        return quantize(out, out.multiply(x, 0.5**shift), op.rounding, low, high)
    return _clamp(out, _divide(out, x, 1 << shift, op.rounding), low, high)


def quantize(out: Writer, x: Value, rounding: str, low: Any, high: Any) -> Value:
    """Round floats, and clamp them to any bounds."""
    bits, signed = signed_width(int(np.min(low)), int(np.max(high)))
    bits = max(bits, 1 + signed)  # A signed Quant of one bit would give ±1.
    x = out.node("Quant", x, 1, 0, bits, signed=int(signed), narrow=0, rounding_mode=rounding)
    least = -signed << bits - 1
    return _clamp(out, x, None if np.all(low == least) else low, None if np.all(high == least + 2**bits - 1) else high)


def _clamp(out: Writer, x: Value, low: Any, high: Any) -> Value:
    x = x if low is None else out.node("Max", x, low)
    return x if high is None else out.node("Min", x, high)


def _divide(out: Writer, x: Value, divisor: Any, rounding: str) -> Value:
    """Rounded division of integers: every mode is a floor, after adding an amount that depends on one condition."""

    def floor(value: Value) -> Value:
        return out.node("Div", out.node("Sub", value, out.node("Mod", value, divisor)), divisor)

    none, under_half, half, most = 0 * divisor, (divisor - 1) // 2, divisor // 2, divisor - 1
    if rounding in ("FLOOR", "CEIL"):
        return floor(out.add(x, most if rounding == "CEIL" else none))
    usual, otherwise = {
        "ROUND": (under_half, half),
        "UP": (most, none),
        "DOWN": (none, most),
        "HALF_UP": (half, under_half),
        "HALF_DOWN": (under_half, half),
    }[rounding]
    if rounding == "ROUND":
        condition = out.node("Mod", floor(x), 2)
    else:
        condition = out.cast(out.node("Less", x, 0, kind=np.bool_), np.int64)
    return floor(out.node("Add", x, out.add(out.multiply(condition, otherwise - usual), usual)))


def step(out: Writer, op: lbir.Step, node: lbir.Node, x: Value) -> Value:
    """Count the thresholds reached. Where that count is not the level but for a sign and an offset, look it up."""
    tensor, select = node.inputs[0], compact(with_rank(op.select, x.rank))
    thresholds, levels = np.clip(op.thresholds, tensor.min, tensor.max + 1), op.levels
    if not thresholds.shape[1]:
        thresholds, levels = np.full((len(levels), 1), tensor.max + 1), levels.repeat(2, axis=1)
    count, kind = _count(out, x, thresholds, select), kind_for(levels, 2 * levels)
    rises = np.diff(levels)
    stride = rises[:, :1]
    if ((rises == stride) | (thresholds > tensor.max)).all():
        slope, start = moved(stride[select, 0], x.rank), moved(levels[select, 0], x.rank)
        return out.add(out.multiply(out.cast(count, kind), slope), start)
    index = out.add(out.cast(count, np.int64), moved(select * levels.shape[1], x.rank))
    return out.node("Gather", out.constant(levels.ravel(), kind), index, shape=x.shape)


def _count(out: Writer, x: Value, thresholds: Ints, select: Ints) -> Value:
    steps = thresholds.shape[1]
    if x.kind is not np.float32:
        rows = thresholds[np.moveaxis(select, -1, 0)]
        reached = out.node(
            "GreaterOrEqual", out.reshape(x, (*x.shape, 1)), rows, shape=(*x.shape, steps), kind=np.bool_
        )
        last = out.constant([-1], np.int64)
        return out.node("ReduceSum", out.cast(reached, np.float32), last, shape=x.shape, keepdims=0)
    shape = x.shape
    if select.size > select.shape[-1]:  # MultiThreshold has a row a channel, so each element becomes one.
        select, x = np.broadcast_to(np.moveaxis(select, -1, 0), shape), out.reshape(x, (int(np.prod(shape)),))
    layout = "NC" + "DHW"[max(4 - x.rank, 0) :]
    count = out.node("MultiThreshold", x, thresholds[select.ravel()], out_dtype=datatype(0, steps), data_layout=layout)
    return out.reshape(count, shape)
