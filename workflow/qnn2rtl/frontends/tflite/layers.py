"""Convolutions, dense layers, pools and reductions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.custom_ops.fixed_point import split_factor
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.tflite.emitter import Emitter, handles
from qnn2rtl.frontends.tflite.reader import Operator, Tensor

SAME = 0


def _per_axis(op: Operator, pattern: str, rank: int) -> list[int]:
    return [op.options.get(pattern.format(letter), 1) for letter in "DHW"[-rank:]]


def _window(op: Operator, spatial: tuple[int, ...], kernel: tuple[int, ...]) -> dict[str, Any]:
    strides, dilations = (_per_axis(op, pattern, len(kernel)) for pattern in ("Stride{}", "Dilation{}Factor"))
    totals = [
        max((size - 1) // stride * stride + (taps - 1) * dilation + 1 - size, 0) if op.options["Padding"] == SAME else 0
        for size, taps, stride, dilation in zip(spatial, kernel, strides, dilations, strict=True)
    ]
    pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": op.options.get("Pads", pads)}


def _weights(op: Operator, weights: Tensor) -> NDArray[Any]:
    if weights.data is None:
        raise ModelError("its weights depend on the sample; they must be constants")
    return weights.centred() if op.output.quantized else weights.real()


def _weighted(g: Emitter, op: Operator, kind: str, x: str, weights: NDArray[Any], **attributes: Any) -> str:
    """A MatMul, Conv or ConvTranspose with its bias and activation; `weights` are laid out as ONNX has them."""
    source, stored, *bias = (op.inputs[2], op.inputs[1], *op.inputs[3:]) if kind == "ConvTranspose" else op.inputs
    if any(tensor.data is None for tensor in bias):
        raise ModelError("its bias depends on the sample; it must be a constant")
    if not op.output.quantized:
        biases = [g.constant(tensor.real().ravel()) for tensor in bias]
        result = g.emit(kind, x, g.constant(weights), *biases * (kind != "MatMul"), label="", **attributes)
        return g.activate(g.emit("Add", result, *biases) if biases and kind == "MatMul" else result, op)

    if kind != "MatMul" and stored.type == "INT8" and stored.zeros.any():
        raise ModelError("its int8 weights have a zero point; TFLite's specification wants it to be 0")
    by_output = weights if kind == "Conv" else weights.swapaxes(0, 1)
    reach = 255 * np.abs(by_output).reshape(len(by_output), -1).sum(axis=1).max()
    sums = g.accumulate(kind, x, g.codes(weights), reach=reach, **attributes)
    factors = float(source.scale) * stored.scales.astype(np.float64) / float(op.output.scale)
    channels = (-1, *[1] * (weights.ndim - 2))
    offsets = np.asarray(bias[0].data).reshape(channels) if bias else 0
    if op.kind == "FULLY_CONNECTED":
        return g.requantize(sums, op, offsets, split_factor(factors, 53), "ONCE")
    return g.requantize(sums, op, offsets, split_factor(factors.reshape(channels)))


@handles("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D")
def convolution(g: Emitter, op: Operator) -> str:
    order = {"CONV_2D": (0, 3, 1, 2), "DEPTHWISE_CONV_2D": (3, 0, 1, 2), "CONV_3D": (4, 3, 0, 1, 2)}[op.kind]
    weights = _weights(op, op.inputs[1]).transpose(order)
    x = g.value(op.inputs[0])
    along_one_axis = len(g.shape(x)) == 3
    x = g.to_channels_first(g.reshape(x, (1, *g.shape(x))) if along_one_axis else x)
    _, channels, *spatial = g.shape(x)
    window = _window(op, tuple(spatial), weights.shape[2:])
    y = g.to_channels_last(_weighted(g, op, "Conv", x, weights, group=channels // weights.shape[1], **window))
    return g.reshape(y, g.shape(y)[1:]) if along_one_axis else y


@handles("TRANSPOSE_CONV")
def transposed_convolution(g: Emitter, op: Operator) -> str:
    weights = _weights(op, op.inputs[1]).transpose(3, 0, 1, 2)
    x = g.to_channels_first(g.value(op.inputs[2]))
    kernel, wanted = weights.shape[2:], g.known(op.inputs[0])[1:3]
    # The padding ahead is that of the convolution that goes the other way.
    window = _window(op, tuple(wanted.tolist()), kernel)
    before = np.array(window["pads"][:2])
    after = (np.array(g.shape(x)[2:]) - 1) * window["strides"] + kernel - before - wanted
    window.update(
        pads=[*before.tolist(), *np.maximum(after, 0).tolist()], output_padding=np.maximum(-after, 0).tolist()
    )
    return g.to_channels_last(_weighted(g, op, "ConvTranspose", x, weights, **window))


@handles("FULLY_CONNECTED")
def dense(g: Emitter, op: Operator) -> str:
    if op.options.get("WeightsFormat"):
        raise ModelError("its weights are shuffled; convert the model with the default format of weights")
    weights, x = _weights(op, op.inputs[1]).T, g.value(op.inputs[0])
    rows = math.prod(g.shape(x)) // len(weights)
    if not op.options.get("KeepNumDims"):
        x = g.reshape(x, (rows, len(weights)))
    return _weighted(g, op, "MatMul", x, weights)


@handles("BATCH_MATMUL")
def matrix_product(g: Emitter, op: Operator) -> str:
    weights = _weights(op, op.inputs[1])
    if op.options.get("AdjX") or math.prod(weights.shape[:-2]) > 1:
        raise ModelError("only a product of the sample with one constant matrix can be compiled; use a Dense layer")
    weights = weights.reshape(weights.shape[-2:])
    return _weighted(g, op, "MatMul", g.value(op.inputs[0]), weights.T if op.options.get("AdjY") else weights)


@handles("MAX_POOL_2D", "AVERAGE_POOL_2D")
def pool(g: Emitter, op: Operator) -> str:
    x = g.to_channels_first(g.value(op.inputs[0]))
    window = _window(op, g.shape(x)[2:], (op.options["FilterHeight"], op.options["FilterWidth"]))
    del window["dilations"]
    result = g.emit("MaxPool" if op.kind == "MAX_POOL_2D" else "AveragePool", x, label="", **window)
    result = g.activate(result, op)
    if op.output.quantized and (op.kind == "AVERAGE_POOL_2D" or op.activation != "NONE"):
        result = g.narrow(result, op.output, "HALF_UP")
    return g.to_channels_last(result)


@handles("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
def reduction(g: Emitter, op: Operator) -> str:
    source, x = op.inputs[0], g.value(op.inputs[0])
    axes = np.unique(g.known(op.inputs[1]) % len(g.shape(x)))
    operands, keep = (x, g.integers(axes)), int(op.options.get("KeepDims", False))
    if not source.quantized or op.kind.startswith("REDUCE"):
        return g.emit("Reduce" + op.kind.removeprefix("REDUCE_").title(), *operands, label="", keepdims=keep)
    count = math.prod(g.shape(x)[axis] for axis in axes)
    multiplier, shift = map(int, split_factor(float(source.scale) / float(op.output.scale)))
    if op.kind == "MEAN":
        places = min(count.bit_length() - 1, 62 - shift)
        multiplier, shift = (multiplier << places) // count, shift + places
    sums = g.accumulate("ReduceSum", *operands, reach=255 * count, keepdims=keep)
    return g.requantize(sums, op, 0, (multiplier, shift))


@handles("ARG_MAX")
def arg_max(g: Emitter, op: Operator) -> str:
    return g.emit("ArgMax", g.value(op.inputs[0]), label="", axis=int(g.known(op.inputs[1]).item()), keepdims=0)
