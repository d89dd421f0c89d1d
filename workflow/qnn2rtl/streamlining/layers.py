"""LBIR's layers and rearrangements in ONNX.

onnxruntime convolves and pools only floats in up to three dimensions; any other window is gathered and multiplied.
"""

from functools import reduce

import numpy as np
from onnx import helper, numpy_helper

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import Ints, Shape
from qnn2rtl.streamlining.elementwise import moved, reach
from qnn2rtl.streamlining.writer import Value, Writer, kind_for


def _kind_of_sums(node: lbir.Node, weights: Ints, bias: Ints, fill: Ints | int = 0) -> type:
    """The type that holds every partial sum."""
    gain = int(np.abs(weights).reshape(-1, len(bias)).sum(axis=0, dtype=float).max())
    return kind_for(max(reach(node.inputs[0]), int(np.abs(fill).max())) * max(gain, 1) + int(np.abs(bias).max()))


def _weights(out: Writer, weights: Ints, kind: type) -> Value:
    constant = out.constant(weights, kind)
    out.annotate(constant, int(weights.min()), int(weights.max()))
    return constant


def _product(out: Writer, x: Value, weights: Ints, bias: Ints) -> Value:
    return out.add(out.node("MatMul", x, _weights(out, weights, x.kind), shape=(*x.shape[:-1], len(bias))), bias)


def dense(out: Writer, op: lbir.Dense, node: lbir.Node, x: Value) -> Value:
    x = out.cast(x, _kind_of_sums(node, op.weights, op.bias))
    return out.channels_first(_product(out, out.channels_last(x), op.weights, op.bias))


def conv(out: Writer, op: lbir.Conv, node: lbir.Node, x: Value) -> Value:
    x, window = out.cast(x, _kind_of_sums(node, op.weights, op.bias, op.fill)), op.window
    pads = [*window.before, *window.after]
    if not _is_native(x) or (window.padded and op.fill.any()):
        x, pads = _padded(out, x, window, op.fill), [0] * len(pads)
    if _is_native(x):
        operands = [_weights(out, np.moveaxis(op.weights, (-1, -2), (0, 1)), x.kind), *[op.bias] * bool(op.bias.any())]
        return out.node("Conv", x, *operands, shape=_first(node), pads=pads, group=op.groups, **_attributes(window))
    taps = [out.channels_last(tap) for tap in _taps(out, x, window, node)]
    patches = out.node("Concat", *taps, shape=(*taps[0].shape[:-1], window.taps * x.shape[0]), axis=-1)
    group_of_input, group_of_output = (np.arange(n) // (n // op.groups) for n in (x.shape[0], len(op.bias)))
    weights = np.tile(op.weights, (op.groups, 1)) * (group_of_input[:, None] == group_of_output)
    return out.channels_first(_product(out, patches, weights.reshape(-1, len(op.bias)), op.bias))


def pool(out: Writer, op: lbir.Pool, node: lbir.Node, x: Value) -> Value:
    window, channels = op.window, x.shape[0]
    if op.kind == "sum":
        ones, zeros = np.ones((*window.kernel, 1, channels), np.int64), np.zeros(channels, np.int64)
        return conv(out, lbir.Conv(window, ones, zeros, channels, op.fill), node, x)
    x = _padded(out, out.cast(x, kind_for(reach(node.inputs[0]), op.fill)), window, op.fill)
    if _is_native(x):
        return out.node("MaxPool", x, shape=_first(node), **_attributes(window))
    return reduce(lambda a, b: out.node("Max", a, b), _taps(out, x, window, node))


def _is_native(x: Value) -> bool:
    return x.kind is np.float32 and 2 <= x.rank <= 4


def _first(node: lbir.Node) -> Shape:
    return node.output.shape[-1:] + node.output.shape[:-1]


def _attributes(window: lbir.Window) -> dict[str, list[int]]:
    lists = {"kernel_shape": window.kernel, "strides": window.strides, "dilations": window.dilations}
    return {name: [int(size) for size in sizes] for name, sizes in lists.items()}


def _padded(out: Writer, x: Value, window: lbir.Window, fill: Ints) -> Value:
    if not window.padded:
        return x
    widths = list(zip(window.before, window.after, strict=True))
    shape = (x.shape[0], *(size + sum(width) for size, width in zip(x.shape[1:], widths, strict=True)))
    pads = out.constant([0, 0, *window.before, 0, 0, *window.after], np.int64)
    if np.ptp(fill) == 0:
        return out.node("Pad", x, pads, np.ravel(fill)[0], shape=shape)
    border = np.pad(np.zeros(x.shape[1:], np.int64), widths, constant_values=1)
    return out.add(out.node("Pad", x, pads, shape=shape), moved(fill, x.rank) * border)


def _taps(out: Writer, x: Value, window: lbir.Window, node: lbir.Node) -> list[Value]:
    """What each tap sees of a padded tensor."""
    counts, strides = node.output.shape[:-1], np.array(window.strides)
    taps = []
    for tap in np.ndindex(*window.kernel):
        starts = np.multiply(tap, window.dilations)
        lists = starts, starts + (np.array(counts) - 1) * strides + 1, np.arange(2, x.rank + 1), strides
        taps.append(out.node("Slice", x, *(out.constant(v, np.int64) for v in lists), shape=(x.shape[0], *counts)))
    return taps


def argmax(out: Writer, op: lbir.ArgMax, node: lbir.Node, x: Value) -> Value:
    return out.node("ArgMax", x, shape=_first(node), kind=np.int64, axis=1, select_last_index=int(op.last))


def permute(out: Writer, op: lbir.Permute, node: lbir.Node, x: Value) -> Value:
    x = out.transpose(out.reshape(out.channels_last(x), op.view), op.order)
    return out.channels_first(out.reshape(x, op.shape))


def gather(out: Writer, op: lbir.Gather, node: lbir.Node, x: Value) -> Value:
    for axis, index in enumerate(op.indices[-1:] + op.indices[:-1]):
        if not np.array_equal(index, np.arange(x.shape[axis])):
            x = out.gather(x, np.maximum(index, 0), axis)
    filled = op.filled()
    if not filled.any():
        return x
    x = out.cast(x, kind_for(reach(node.output), reach(node.inputs[0])))
    return out.add(out.multiply(x, moved(~filled, x.rank)), moved(filled * op.fill, x.rank))


def concat(out: Writer, op: lbir.Concat, node: lbir.Node, *inputs: Value) -> Value:
    parts = [out.cast(x, kind_for(reach(node.output))) for x in inputs]
    return out.node("Concat", *parts, shape=_first(node), axis=(op.axis + 1) % parts[0].rank + 1)


def audio(out: Writer, op: lbir.Fft | lbir.LogMel, node: lbir.Node, x: Value) -> Value:
    """One node of the project's own domain, which qonnx runs where qnn2rtl is installed."""
    from qnn2rtl.audio.graphs import onnx_node

    written, constant = onnx_node(op, x.name, "")
    fields = {attribute.name: helper.get_attribute_value(attribute) for attribute in written.attribute}
    operand, kind = (
        out.constant(numpy_helper.to_array(constant), np.int64),
        np.float64 if isinstance(op, lbir.Fft) else np.float32,
    )
    return out.node(written.op_type, x, operand, shape=_first(node), kind=kind, domain=written.domain, **fields)
