"""Pools and reductions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Pool, Window
from qnn2rtl.lbir.arrays import Ints, Shape, compact
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import exact, integers, varies
from qnn2rtl.lowering.forms import Emit, Form, Peak, Sum, shape_of
from qnn2rtl.lowering.mixing import fewest_terms, single
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.registry import CHANNELS_LAST, ONNX, handles
from qnn2rtl.lowering.settling import pool_peak, settle, zero_code
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import Value
from qnn2rtl.lowering.windows import from_image, image_of, window_of

Sizes = Sequence[int] | None


def _with_ceiling(window: Window, spatial: Shape) -> Window:
    """Pad for one more output where the last window is partial, unless it would start beyond the input."""
    after = []
    for size, ahead, behind, span, stride in zip(
        spatial, window.before, window.after, window.spans, window.strides, strict=True
    ):
        last = -((span - size - ahead - behind) // stride)
        last -= last * stride >= size + ahead
        after.append(max(last * stride + span - size - ahead, 0))
    return replace(window, after=tuple(after))


def _taps_within(window: Window, spatial: Shape, before: Shape, after: Shape) -> Ints:
    """For each output, how many taps lie on the input or within `before` and `after` of it."""
    axes = zip(window.positions(spatial), spatial, before, after, strict=True)
    counts = [compact(((at >= -ahead) & (at < size + behind)).sum(axis=1)) for at, size, ahead, behind in axes]
    return reduce(np.multiply.outer, counts)[..., None]


def _taps_on_input(window: Window, spatial: Shape) -> Ints:
    zeros = (0,) * len(spatial)
    return _taps_within(window, spatial, zeros, zeros)


def _checked(window: Window, spatial: Shape, *, padding_counts: bool = False) -> Window:
    check_shape(window.output_shape(spatial))
    if not padding_counts and not _taps_on_input(window, spatial).all():
        raise ModelError("a window of it lies wholly on padding; use less padding")
    return window


def _peak(site: Site, form: Form, window: Window, *, lowest: bool = False) -> Form:
    """Pool the codes now if their order is the values' order; else let the next quantizer go first."""
    flag, spatial = np.full((1,) * (len(window.kernel) + 1), lowest), range(len(window.kernel))
    if isinstance(form, Sum) and len(form.terms) == 1 and not site.inputs.is_float(form):
        arrays = (form.term[1], form.offset, *(form.bounds or ()))
        if not any(varies(array, spatial) for array in arrays):
            return pool_peak(site.emit, form, window, flag)
    return Peak(form, window, flag)


def _total(emit: Emit, form: Form, window: Window) -> Sum:
    """The sum of each window, in which padding is the real value 0."""
    shape, total, fill = shape_of(form), fewest_terms(emit, settle(emit, form)), None
    spatial = tuple(range(len(shape) - 1))
    if varies(total.offset, spatial):
        offset = sum(window.slide(np.broadcast_to(total.offset, shape)[None], exact(0)))[0]  # type: ignore[index]
    else:
        if window.padded and len(total.terms) == 1:
            total, fill = zero_code(emit, single(emit, total, spatial))
        offset = total.offset * (_taps_on_input(window, shape[:-1]) if fill is None else window.taps)
    op = Pool(window, "sum", np.zeros(shape[-1], np.int64) + (0 if fill is None else integers(fill).ravel()))
    result = Sum({}, compact(offset))
    for tensor, scale in total.terms.items():
        tensor, scale = single(emit, Sum.of(tensor, scale), spatial).term
        result = result.plus(Sum.of(emit(op, tensor), scale))
    return result


@handles("MaxPool", domains=(*ONNX, CHANNELS_LAST))
def max_pool(
    site: Site,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    strides: Sizes = None,
    dilations: Sizes = None,
    pads: Sizes = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,
) -> Value:
    """Without the second output, to which `storage_order` belongs."""
    form = image_of(site, x)
    spatial = shape_of(form)[:-1]
    window = window_of(spatial, kernel_shape, strides, dilations, pads, auto_pad)
    window = _with_ceiling(window, spatial) if ceil_mode and auto_pad == "NOTSET" else window
    return from_image(site, _peak(site, form, _checked(window, spatial)))


@handles("AveragePool", domains=(*ONNX, CHANNELS_LAST))
def average_pool(
    site: Site,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    strides: Sizes = None,
    dilations: Sizes = None,
    pads: Sizes = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Value:
    """Taps that only `ceil_mode` adds never count, as in onnxruntime and PyTorch."""
    form = image_of(site, x)
    spatial = shape_of(form)[:-1]
    given = window_of(spatial, kernel_shape, strides, dilations, pads, auto_pad)
    window = _with_ceiling(given, spatial) if ceil_mode and auto_pad == "NOTSET" else given
    _checked(window, spatial, padding_counts=bool(count_include_pad))
    count = _taps_on_input(window, spatial)
    if count_include_pad:
        count = _taps_within(window, spatial, given.before, given.after)
    return from_image(site, (Real(site, _total(site.emit, form, window), len(spatial) + 1) / count).form)


def _reduced(site: Site, x: Value, kind: str, axes: Sequence[int], keepdims: int) -> Value:
    axes = sorted({x.axis(axis) for axis in axes})
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    shape = kept if keepdims else [size for axis, size in enumerate(kept) if axis not in axes]
    if tuple(kept) == x.shape:
        return x.reshaped(shape)
    x = x.arranged(site)
    order = x.layout.order or ()
    if order[-1] in axes or len(x.stored_shape) == 1:  # A pool keeps its last axis, so add one.
        order, kept = (*order, len(order)), [*kept, 1]
        x = x.reshaped((*x.shape, 1)).arranged(site, order)
    pooled = {x.stored_axis(axis) for axis in axes if x.shape[axis] > 1}
    kernel = tuple(size if axis in pooled else 1 for axis, size in enumerate(x.stored_shape[:-1]))
    window = window_of(x.stored_shape[:-1], kernel, None, None, None, "NOTSET")
    if kind in ("Max", "Min"):
        form = _peak(site, x.form, window, lowest=kind == "Min")
    else:
        total = Real(site, _total(site.emit, x.form, window), len(kernel) + 1)
        form = (total / math.prod(kernel) if kind == "Mean" else total).form
    return Value.stored(form, kept, order).reshaped(shape)


def reduction(
    kind: str,
    site: Site,
    x: Value,
    axes_input: Constant | None = None,
    *,
    axes: Sizes = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    axes = axes_input.ints() if axes_input else axes
    return _reduced(site, x, kind, axes or (() if noop_with_empty_axes else range(len(x.shape))), keepdims)


def global_pool(kind: str, site: Site, x: Value) -> Value:
    return _reduced(site, x, kind, range(2, len(x.shape)), 1)


_KINDS: dict[str, Any] = {
    **{f"Reduce{kind}": partial(reduction, kind) for kind in ("Sum", "Mean", "Max", "Min")},
    "GlobalAveragePool": partial(global_pool, "Mean"),
    "GlobalMaxPool": partial(global_pool, "Max"),
}
for _op_type, _handler in _KINDS.items():
    handles(_op_type)(_handler)
