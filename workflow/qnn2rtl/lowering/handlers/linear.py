"""Matrix products and convolutions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Window
from qnn2rtl.lowering.constants import Constant, Weights
from qnn2rtl.lowering.exact import exact
from qnn2rtl.lowering.forms import shape_of
from qnn2rtl.lowering.handlers.elementwise import combine
from qnn2rtl.lowering.registry import CHANNELS_LAST, ONNX, Operand, choice, handles
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import Value
from qnn2rtl.lowering.weighting import weighted
from qnn2rtl.lowering.windows import PAD_MODES, from_image, image_of, per_axis, split_padding, window_of

Sizes = Sequence[int] | None


def _dense(site: Site, x: Value, weights: Weights) -> Value:
    inputs, outputs = weights.codes.shape
    if x.shape[-1:] != (inputs,):
        raise ModelError(f"its input has the shape {list(x.shape)}, and its weights take {inputs}; check their sizes")
    shape = (*x.shape[:-1], outputs)
    if math.prod(x.shape) == inputs:  # The weights follow the elements, so a Flatten moves nothing.
        form, positions = x.flattened(site)
        rows = np.argsort(positions)
        return Value.stored(weighted(site.emit, form, weights.moved(lambda array: array[rows])), shape)
    last = len(shape) - 1
    order = (*(axis for axis in x.layout.nearest_order() if axis != last), last)
    return Value.stored(weighted(site.emit, x.arranged(site, order).form, weights), shape, order)


def _swapped(site: Site, x: Value) -> Value:
    rank = len(x.shape)
    return x.transposed(site, (*range(rank - 2), rank - 1, rank - 2)) if rank > 1 else x


def _matrix(constant: Constant, transposed: bool) -> Weights:
    if len(constant.shape) < 1 or math.prod(constant.shape[:-2]) != 1:
        raise ModelError(f"its weights have the shape {list(constant.shape)}; they must be one matrix")
    if len(constant.shape) == 1:
        return constant.as_weights(None).moved(lambda array: array[:, None])
    weights = constant.as_weights(-2 if transposed else -1).moved(lambda array: array.reshape(array.shape[-2:]))
    return weights.moved(np.transpose) if transposed else weights


def _product(site: Site, a: Operand, b: Operand, *, swap_a: bool = False, swap_b: bool = False) -> Value:
    if isinstance(a, Value) and isinstance(b, Constant):
        y = _dense(site, _swapped(site, a) if swap_a else a, _matrix(b, swap_b))
        return y.reshaped(y.shape[:-1] if len(b.shape) == 1 else (1,) * (len(b.shape) - len(y.shape)) + y.shape)
    if isinstance(a, Constant) and isinstance(b, Value):
        y = _product(site, b, a, swap_a=not swap_b, swap_b=not swap_a)
        return y if len(a.shape) == 1 else _swapped(site, y)
    raise ModelError("both its inputs are computed; one must be constant weights (Mul and ReduceSum take two tensors)")


@handles("MatMul")
def matmul(site: Site, a: Operand, b: Operand) -> Value:
    """One side is a constant matrix."""
    return _product(site, a, b)


@handles("Gemm")
def gemm(
    site: Site,
    a: Operand,
    b: Operand,
    c: Operand | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    """One side is a constant matrix."""
    y = _product(site, a, b, swap_a=bool(transA), swap_b=bool(transB))
    return combine(site, lambda y, c: y * alpha + c * beta, y, 0 if c is None else c)


def _biased(site: Site, y: Value, bias: Constant | None) -> Value:
    if bias is None:
        return y
    shape = (-1,) if site.channels_last else (-1, *[1] * (len(y.shape) - 2))
    return combine(site, lambda y, bias: y + bias, y, bias.precise().reshape(shape))


def _check_kernel(
    image: Sequence[int], kernel: Sequence[int], stated: Sizes, inputs: int, split: int, group: int
) -> None:
    if len(kernel) != len(image) - 1 or tuple(stated or kernel) != tuple(kernel):
        raise ModelError(
            f"its weights' kernel {list(kernel)} does not suit its input or kernel_shape; check their sizes"
        )
    if group < 1 or inputs != image[-1] or split % group:
        raise ModelError(f"its weights do not suit {image[-1]} channels in {group} groups; check their sizes")


@handles("Conv", domains=(*ONNX, CHANNELS_LAST))
def conv(
    site: Site,
    x: Value,
    weights: Constant,
    bias: Constant | None = None,
    *,
    kernel_shape: Sizes = None,
    strides: Sizes = None,
    dilations: Sizes = None,
    pads: Sizes = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Value:
    """In any number of dimensions."""
    rank = len(weights.shape)
    axes = (*range(1, rank), 0) if site.channels_last else (*range(2, rank), 1, 0)
    taps = weights.as_weights(0).moved(lambda array: array.transpose(axes))
    form = image_of(site, x)
    *kernel, inputs, outputs = taps.codes.shape
    _check_kernel(shape_of(form), kernel, kernel_shape, inputs * group, outputs, group)
    window = window_of(shape_of(form)[:-1], kernel, strides, dilations, pads, auto_pad)
    return _biased(site, from_image(site, weighted(site.emit, form, taps, window, group)), bias)


@handles("ConvTranspose")
def conv_transpose(
    site: Site,
    x: Value,
    weights: Constant,
    bias: Constant | None = None,
    *,
    kernel_shape: Sizes = None,
    strides: Sizes = None,
    dilations: Sizes = None,
    pads: Sizes = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Sizes = None,
    output_shape: Sizes = None,
) -> Value:
    """One convolution for each phase of the stride, so inserted zeros cost nothing."""
    form = image_of(site, x)
    spatial, (inputs, per_group, *kernel) = shape_of(form)[:-1], weights.shape
    _check_kernel(shape_of(form), kernel, kernel_shape, inputs, inputs, group)
    given, rank = window_of(spatial, kernel, strides, dilations, pads, "NOTSET"), len(spatial)
    stride = np.array(given.strides)
    full = stride * (np.array(spatial) - 1) + given.spans + per_axis("output_padding", output_padding, rank, 0)
    start, sizes = np.array(given.before), full - given.before - given.after
    if output_shape or choice("auto_pad", auto_pad, *PAD_MODES).startswith("SAME"):
        sizes = np.array(output_shape[-rank:]) if output_shape else stride * spatial
        start = np.array(split_padding(np.maximum(full - sizes, 0).tolist(), auto_pad))
    check_shape(sizes.tolist())

    # Output `block * stride + phase` takes input `block - back` through the tap at `back * stride + phase`.
    reach = (np.array(given.spans) - 1) // stride
    first = np.minimum(start // stride, reach)
    after = np.maximum((start + sizes - 1) // stride - (np.array(spatial) - 1), 0)
    ones = (1,) * rank
    window = Window(tuple((reach + 1).tolist()), ones, ones, tuple((reach - first).tolist()), tuple(after.tolist()))
    taps = _by_phase(weights.as_weights(1), given, window, group)
    # A channel's phases keep one scale, so that they can share their activation.
    blocks = weighted(site.emit, form, taps, window, group, factored=False)

    counts = shape_of(blocks)[:-1]
    y = Value.stored(blocks, (1, *shape_of(blocks))).reshaped((1, *counts, group, *given.strides, per_group))
    interleaved = [axis for index in range(rank) for axis in (1 + index, rank + 2 + index)]
    y = y.transposed(site, (0, rank + 1, 2 * rank + 2, *interleaved)).reshaped((1, group * per_group, *stride * counts))
    crop = {2 + axis: np.arange(sizes[axis]) + (start - first * stride)[axis] for axis in range(rank)}
    return _biased(site, y.gathered(site, crop), bias)


def _by_phase(weights: Weights, given: Window, window: Window, group: int) -> Weights:
    """From (inputs, outputs / group, *kernel) to (*window.kernel, inputs / group, group * phases * outputs / group)."""
    rank, tables = len(given.kernel), []
    for size, stride, dilation, count in zip(given.kernel, given.strides, given.dilations, window.kernel, strict=True):
        table, places = np.full((count, stride), -1), np.arange(size) * dilation
        table[count - 1 - places // stride, places % stride] = np.arange(size)
        tables.append(table)
    check_shape([*weights.codes.shape[:2], *(table.size for table in tables)])

    def spread(array: Any) -> Any:
        for axis in reversed(range(rank)):
            array = array.take(tables[axis], 2 + axis)
        array = array.reshape(group, -1, *array.shape[1:])
        array = array.transpose(*range(3, 3 + 2 * rank, 2), 1, 0, *range(4, 4 + 2 * rank, 2), 2)
        return array.reshape(*array.shape[: rank + 1], -1)

    # Index -1 picks a last tap of zeros, under a neighbour's scale.
    extra = [(0, 0), (0, 0), *[(0, 1)] * rank]
    scale = np.pad(
        weights.scale, [(0, int(n > 1)) if i > 1 else (0, 0) for i, n in enumerate(weights.scale.shape)], "edge"
    )
    return Weights(np.pad(weights.codes, extra), exact(scale)).moved(spread)
