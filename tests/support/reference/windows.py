"""Convolution, pooling and reductions, position by position."""

import itertools
import math
from functools import partial

import numpy as np
from gmpy2 import mpq


def _split_padding(total, auto_pad):
    return total // 2 if auto_pad == "SAME_UPPER" else total - total // 2


def geometry(sizes, kernel_shape, strides=None, dilations=None, pads=None, auto_pad="NOTSET", ceil_mode=0):
    """For each axis and each output along it: the (tap, place) pairs on the input, and the count with padding."""
    rank, axes = len(sizes), []
    for axis, (size, taps) in enumerate(zip(sizes, kernel_shape, strict=True)):
        stride, dilation = (strides or [1] * rank)[axis], (dilations or [1] * rank)[axis]
        span = (taps - 1) * dilation + 1
        before, after = (pads or [0] * 2 * rank)[axis::rank]
        if auto_pad.startswith("SAME"):
            total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
            before = _split_padding(total, auto_pad)
            after = total - before
        count = (math.ceil if ceil_mode else math.floor)((size + before + after - span) / stride) + 1
        windows = [[(tap, at * stride - before + tap * dilation) for tap in range(taps)] for at in range(count)]
        axes.append([([p for p in w if 0 <= p[1] < size], sum(p[1] < size + after for p in w)) for w in windows])
    return axes


def _windows(axes):
    """Each output position, with the (tap, place) index pairs of its window and their count with padding."""
    for position in np.ndindex(*map(len, axes)):
        parts, counts = zip(*(axis[at] for axis, at in zip(axes, position, strict=True)), strict=True)
        yield position, [tuple(zip(*pairs, strict=True)) for pairs in itertools.product(*parts)], math.prod(counts)


def _dense_weights(weights, group):
    """Spell out the zeros between groups: (A, B / group, ...) becomes (A, B, ...)."""
    rows, columns = len(weights) // group, weights.shape[1]
    dense = np.full((len(weights), columns * group, *weights.shape[2:]), mpq(0))
    for g in range(group):
        dense[g * rows : (g + 1) * rows, g * columns : (g + 1) * columns] = weights[g * rows : (g + 1) * rows]
    return dense


def _biases(x, channels, sizes, bias):
    start = np.full((len(x), channels, *sizes), mpq(0))
    return start if bias is None else start + bias.reshape(-1, *[1] * len(sizes))


def conv(x, weights, bias=None, group=1, kernel_shape=None, **window):
    axes, weights = geometry(x.shape[2:], weights.shape[2:], **window), _dense_weights(weights, group)
    y = _biases(x, len(weights), [len(axis) for axis in axes], bias)
    for position, pairs, _ in _windows(axes):
        for tap, place in pairs:
            y[:, :, *position] += x[:, :, *place] @ weights[:, :, *tap].T
    return y


def conv_transpose(
    x, weights, bias=None, group=1, kernel_shape=None, strides=None, dilations=None, pads=None, auto_pad="NOTSET",
    output_padding=None, output_shape=None,
):  # fmt: skip
    rank, weights = x.ndim - 2, _dense_weights(weights, group)
    sizes, kernel = np.array(x.shape[2:]), np.array(weights.shape[2:])
    strides, dilations = np.array(strides or [1] * rank), np.array(dilations or [1] * rank)
    whole = strides * (sizes - 1) + (output_padding or 0) + (kernel - 1) * dilations + 1
    if output_shape or auto_pad.startswith("SAME"):
        wanted = np.array(output_shape or sizes * strides)
        before = _split_padding(whole - wanted, auto_pad)
    else:
        before, after = np.reshape(pads or [0] * 2 * rank, (2, rank))
        wanted = whole - before - after
    y = _biases(x, weights.shape[1], wanted, bias)
    for place, tap in itertools.product(np.ndindex(*sizes), np.ndindex(*kernel)):
        position = strides * place + dilations * tap - before
        if ((position >= 0) & (position < wanted)).all():
            y[:, :, *position] += x[:, :, *place] @ weights[:, :, *tap]
    return y


def pool(average, x, count_include_pad=0, **window):
    axes = geometry(x.shape[2:], **window)
    y = np.empty((*x.shape[:2], *map(len, axes)), object)
    for position, pairs, padded_count in _windows(axes):
        values = np.array([x[:, :, *place] for _, place in pairs])
        count = padded_count if count_include_pad else len(pairs)
        y[:, :, *position] = values.sum(axis=0) / count if average else values.max(axis=0)
    return y


def _mean(x, axes, keepdims):
    return x.sum(axes, keepdims=keepdims) / math.prod(x.shape[axis] for axis in axes)


def reduction(function):
    return lambda x, axes, keepdims=1: function(x, tuple(map(int, axes)), keepdims=bool(keepdims))


OPERATORS = {
    "AveragePool": partial(pool, True),
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "GlobalAveragePool": lambda x: reduction(_mean)(x, range(2, x.ndim)),
    "GlobalMaxPool": lambda x: reduction(np.max)(x, range(2, x.ndim)),
    "MaxPool": partial(pool, False),
    "ReduceMax": reduction(np.max),
    "ReduceMean": reduction(_mean),
    "ReduceMin": reduction(np.min),
    "ReduceSum": reduction(np.sum),
}
