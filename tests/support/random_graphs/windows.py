"""Matrix products, convolutions, pools and reductions."""

import numpy as np

from support.random_graphs.draft import require
from support.random_graphs.quantizers import bias, weights
from support.reference import CHANNELS_LAST
from support.reference.windows import geometry


def in_either_layout(g, op_type, x, *operands, **attributes):
    """A node that now and then stands between transposes, in qonnx's channels-last domain."""
    if x.rank not in (3, 4) or not g.chance(0.12):
        return g.node(op_type, x, *operands, **attributes)
    order = [0, *range(2, x.rank), 1]
    if op_type == "Conv":
        operands = g.node("Transpose", operands[0], perm=order), *operands[1:]
    y = g.node(op_type, g.node("Transpose", x, perm=order), *operands, domain=CHANNELS_LAST, **attributes)
    return g.node("Transpose", y, perm=np.argsort(order).tolist())


def dense(g, x, outputs=None):
    inputs, outputs = x.shape[-1], outputs or g.between(1, 7)
    require(inputs <= 48)
    if x.rank > 2 or g.chance(0.5):
        y = g.node("MatMul", x, weights(g, (inputs, outputs), 1))
        return g.node("Add", y, bias(g, (outputs,), y.spread)) if g.chance(0.5) else y
    flipped = g.chance(0.5)
    matrix = weights(g, (outputs, inputs), 0) if flipped else weights(g, (inputs, outputs), 1)
    added = bias(g, g.pick((outputs,), (1, outputs), ()), x.spread) if g.chance(0.7) else None
    factors = g.some(alpha=float(g.signed_scale(1.0)), beta=float(g.signed_scale(1.0))) if g.chance(0.3) else {}
    return g.node("Gemm", x, matrix, added, transB=int(flipped), **factors)


def _window(g, x, dilated=True):
    """A kernel's shape, and its strides, dilations and padding."""
    rank = x.rank - 2
    require(1 <= rank <= 3)
    kernel = g.between(1, (4, 3, 2)[rank - 1], rank)
    window = g.some(strides=g.between(1, 3, rank))
    window |= {"dilations": g.between(1, 3, rank)} if dilated and g.chance(0.3) else {}
    if g.chance(0.25):
        window["auto_pad"] = g.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    elif g.chance(0.6):
        window["pads"] = g.between(0, 2, 2 * rank)
    spans = (np.array(kernel) - 1) * window.get("dilations", 1) + 1
    # Runtimes disagree where "same" padding would be negative.
    require("SAME" not in window.get("auto_pad", "") or (spans >= window.get("strides", 1)).all())
    return kernel, window


def _groups(g, channels):
    return g.pick(1, *(count for count in range(1, channels + 1) if channels % count == 0))


def _conv_bias(g, x, outputs):
    return bias(g, g.pick(*[(outputs,)] * 8, (1,), ()), x.spread) if g.chance(0.7) else None


def conv(g, x):
    kernel, window = _window(g, x)
    require(x.shape[1] <= 8 and all(geometry(x.shape[2:], kernel, **window)))
    group = _groups(g, x.shape[1])
    outputs = group * g.between(1, 4 if group == 1 else 2)
    matrix = weights(g, (outputs, x.shape[1] // group, *kernel), 0)
    window |= g.some(kernel_shape=kernel) | ({"group": group} if group > 1 else g.some(group=1))
    return in_either_layout(g, "Conv", x, matrix, _conv_bias(g, x, outputs), **window)


def same_shape_layer(g, x):
    """A layer with weights that keeps the shape, as in a residual block."""
    if not 3 <= x.rank <= 5:
        return dense(g, x, x.shape[-1])
    require(x.shape[1] <= 8)
    group, kernel = _groups(g, x.shape[1]), g.between(1, 2 if x.rank == 5 else 3, x.rank - 2)
    before = [g.between(0, size - 1) for size in kernel]
    pads = before + [size - 1 - start for size, start in zip(kernel, before, strict=True)]
    matrix = weights(g, (x.shape[1], x.shape[1] // group, *kernel), 0)
    return g.node("Conv", x, matrix, _conv_bias(g, x, x.shape[1]), kernel_shape=kernel, pads=pads, group=group)


def conv_transpose(g, x):
    kernel, window = _window(g, x)
    rank, group, each = x.rank - 2, _groups(g, x.shape[1]), g.between(1, 2)
    strides = window.get("strides", [1] * rank)
    if "auto_pad" not in window and g.chance(0.5):
        window["output_padding"] = [g.between(0, stride - 1) for stride in strides]
    whole = (np.array(x.shape[2:]) - 1) * strides + (np.array(kernel) - 1) * window.get("dilations", 1) + 1
    whole += window.get("output_padding", 0)
    if not {"pads", "auto_pad"} & set(window) and g.chance(0.4):
        window["output_shape"] = np.maximum(whole - g.between(0, 2, rank), 1).tolist()
    require((whole > np.reshape(window.get("pads", [0] * 2 * rank), (2, rank)).sum(axis=0)).all())
    require(x.shape[1] <= 8 and whole.prod() * group * each < 400)
    matrix = weights(g, (x.shape[1], each, *kernel), 1)
    window |= g.some(kernel_shape=kernel)
    return g.node("ConvTranspose", x, matrix, _conv_bias(g, x, group * each), group=group, **window)


def _pool_window(g, x, dilated):
    kernel, window = _window(g, x, dilated)
    window |= {"kernel_shape": kernel} | ({} if "auto_pad" in window else g.some(ceil_mode=1))
    # A window that holds only padding has no agreed value.
    require(all(axis and all(taps for taps, _ in axis) for axis in geometry(x.shape[2:], **window)))
    require((np.array(window.get("pads", 0)) < kernel * 2).all())
    return window


def max_pool(g, x):
    return in_either_layout(g, "MaxPool", x, **_pool_window(g, x, True))


def average_pool(g, x):
    return g.node("AveragePool", x, **_pool_window(g, x, g.opset >= 19), **g.some(count_include_pad=1))


def reduction(g, x, kinds=("Mean", "Sum", "Max", "Min")):
    kind = g.pick(*kinds)
    if kind in ("Mean", "Max") and x.rank > 2 and g.chance(0.5):
        return g.node("GlobalAveragePool" if kind == "Mean" else "GlobalMaxPool", x)
    chosen = g.pick(range(2, x.rank), [axis for axis in range(1, x.rank) if g.chance(0.5)])
    require(chosen)
    kept = g.some(keepdims=int(len(chosen) == x.rank - 1 or g.chance(0.3)))
    axes = [g.axis(axis, x.rank) for axis in chosen]
    return g.with_list(f"Reduce{kind}", x, "axes", axes, 13 if kind == "Sum" else 18, **kept)
