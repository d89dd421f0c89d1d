"""Turning any form into a plain sum, which linear operators and outputs need."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Concat, Multiply, Pool, Rescale, Tensor, Window
from qnn2rtl.lbir.arrays import compact, per_channel
from qnn2rtl.lowering.exact import Exact, TooWideError, bounded, common_unit, denominator, exact, fits, integers, varies
from qnn2rtl.lowering.forms import Curve, Emit, Form, Joined, Peak, Sum
from qnn2rtl.lowering.mixing import fewest_terms, single, weighted_sum
from qnn2rtl.lowering.primitives import ADD, MAXIMUM, MINIMUM, MULTIPLY
from qnn2rtl.lowering.search import ranked, search

FINE_BITS = 32
"""A clamp between two codes is met with a finer unit if that takes no more bits than this."""
SMALL_DENOMINATOR = 8


def settle(emit: Emit, form: Form) -> Sum:
    """The same values as a sum with no bounds."""
    if isinstance(form, Sum):
        return _unclamp(emit, form)
    if isinstance(form, Peak):
        return pool_peak(emit, settle(emit, form.inner), form.window, form.lowest)
    if isinstance(form, Joined):
        return join(emit, [settle(emit, part) for part in form.parts], form.axis)
    settled: Callable[[Form], Sum] = cache(
        lambda part: _settle_curve(emit, part, settled) if isinstance(part, Curve) else settle(emit, part)
    )
    return settled(form)


def _settle_curve(emit: Emit, curve: Curve, settled: Callable[[Form], Sum]) -> Sum:
    if curve.primitive.whole:
        return search(emit, curve)
    if curve.primitive not in (ADD, MULTIPLY, MAXIMUM, MINIMUM):
        raise ModelError(f"it takes the result of an unquantized {curve.primitive.name}; put a quantizer after that")
    x, y = map(settled, curve.operands)
    if curve.primitive is ADD:
        return x.plus(y)
    if curve.primitive is MULTIPLY:
        return product(emit, x, y)
    pick, zero = np.maximum if curve.primitive is MAXIMUM else np.minimum, compact(0 * x.offset)
    return y.plus(_unclamp(emit, x.plus(y.scaled(zero - 1, zero)).clamped(pick, zero)))


def _clamp(emit: Emit, tensor: Tensor, multiplier: Exact, addend: Exact, low: Exact, high: Exact) -> Tensor:
    if not fits(np.abs(multiplier) * max(-tensor.min, tensor.max) + np.abs(addend)):
        raise TooWideError
    shift = np.zeros((1,) * len(tensor.shape), np.int64)
    return emit(
        Rescale(integers(multiplier + shift), integers(addend + shift), shift, "FLOOR", integers(low), integers(high)),
        tensor,
    )


def _unclamp(emit: Emit, form: Sum) -> Sum:
    if form.bounds is None:
        return form
    line = single(emit, replace(form, bounds=None))
    (tensor, scale), (least, most) = line.term, line.extent()
    low, high = (np.clip(end, *form.bounds) for end in (least, most))
    flat = low == high
    scale, offset = np.where(flat, 0 * scale, scale), np.where(flat, low, line.offset)
    # Count from real zero where the codes allow it: padding then costs nothing.
    unit = common_unit([scale, low - offset, high - offset])
    origin = np.where(denominator(low / unit) == 1, 0 * low, low)
    if fits((high - low) / unit, FINE_BITS):
        counts = (scale, offset - origin, low - origin, high - origin)
        return Sum.of(_clamp(emit, tensor, *(count / unit for count in counts)), unit, origin)
    # The clamp lies between two codes: keep the codes inside it, and add what is missing at each end.
    step = np.where(flat, 1 + scale, np.abs(scale))
    sign, first, last = scale / step, -((offset - low) // step), (high - offset) // step
    total = Sum.of(_clamp(emit, tensor, sign, 0 * sign, first, np.maximum(first, last)), step, offset)
    last = np.maximum(first, last)
    for gap, side, edge in ((low - offset - first * step, -1, first), (high - offset - last * step, 1, last)):
        if (gap != 0).any():
            zero = np.zeros((1,) * gap.ndim, int)
            total = total.plus(Sum.of(_clamp(emit, tensor, side * sign, -side * edge, zero, zero + 1), gap))
    return total


def zero_code(emit: Emit, form: Sum, value: Exact | int = 0) -> tuple[Sum, Exact | None]:
    """The code of one term that stands for `value`. Codes are made finer if a little is enough, as for ±1 data."""
    if len(form.terms) != 1:
        return form, None
    tensor, scale = form.term
    gap = value - form.offset
    if ((scale == 0) & (gap != 0)).any():
        return form, None
    code = compact(gap / np.where(scale == 0, 1, scale))
    finer = denominator(code)
    if finer.max() > SMALL_DENOMINATOR or not fits(code, FINE_BITS):
        return form, None
    if finer.max() == 1:
        return form, code
    fine = Sum.of(weighted_sum(emit, {tensor: finer}, -code * finer), scale / finer, value)
    return replace(fine, bounds=form.bounds), compact(0 * code)


def product(emit: Emit, x: Sum, y: Sum) -> Sum:
    """Multiply two sums that have no bounds."""
    if not x.terms or not y.terms:
        x, y = (x, y) if x.terms else (y, x)
        return x.scaled(y.offset, compact(0 * y.offset))
    x, y = _centred(emit, x), _centred(emit, y)
    total = Sum({}, bounded(compact(x.offset * y.offset)))
    for one, other in ((x, y), (y, x)):
        if (other.offset != 0).any():
            total = total.plus(Sum(one.terms, compact(0 * one.offset)).scaled(other.offset, compact(0 * other.offset)))
    for a, of_a in x.terms.items():
        for b, of_b in y.terms.items():
            total = total.plus(Sum.of(emit(Multiply(), a, b), bounded(of_a * of_b)))
    return total


def _centred(emit: Emit, form: Sum) -> Sum:
    form, code = zero_code(emit, fewest_terms(emit, form))
    if code is None:
        return form
    tensor, scale = form.term
    return Sum.of(weighted_sum(emit, {tensor: np.array(1)}, -code), scale)


def pool_peak(emit: Emit, form: Sum, window: Window, lowest: NDArray[np.bool_]) -> Sum:
    """Pool a sum's codes. Where the largest code is not the value wanted, the codes are inverted first."""
    spatial = tuple(range(len(window.kernel)))
    if form.bounds and any(varies(bound, spatial) for bound in form.bounds):
        form = _unclamp(emit, form)
    form = single(emit, form, spatial, level=True)
    tensor, scale = form.term
    inverted = compact((scale < 0) != lowest)
    sign, top = np.where(inverted, -1, 1), np.where(inverted, -1 if tensor.signed else 2**tensor.bits - 1, 0)
    tensor = weighted_sum(emit, {tensor: sign}, top)
    pooled = emit(Pool(window, "max", per_channel(tensor.low, tensor.shape[-1], np.minimum).copy()), tensor)
    return replace(Sum.of(pooled, scale * sign, form.offset + scale * top), bounds=form.bounds)


def join(emit: Emit, parts: list[Sum], axis: int) -> Sum:
    """Concatenate sums, term by term. A part with too few terms repeats its first, at scale 0."""
    op, shapes = Concat(axis), [next(iter(part.terms)).shape for part in parts]
    total = Sum({}, op.follow([part.offset for part in parts], shapes))
    for index in range(max(len(part.terms) for part in parts)):
        terms = [list(part.terms.items()) for part in parts]
        picked = [t[index] if index < len(t) else (t[0][0], exact(0) * t[0][1]) for t in terms]
        tensor = emit(op, *(tensor for tensor, _ in picked))
        total = total.plus(Sum.of(tensor, op.follow([scale for _, scale in picked], shapes)))
    if not any(part.bounds for part in parts):
        return total
    lows, highs = zip(*(part.bounds or part.extent() for part in parts), strict=True)
    return replace(total, bounds=(op.follow(list(lows), shapes), op.follow(list(highs), shapes)))


def plain(emit: Emit, form: Form) -> Sum | Curve:
    """Carry out a waiting pool or concatenation."""
    if isinstance(form, Sum | Curve):
        return form
    try:
        return settle(emit, form)
    except ModelError:
        # Irrational values have no sum, but their ranks can be pooled.
        inner = plain(emit, form.inner) if isinstance(form, Peak) else None
        if not isinstance(inner, Curve) or (curve := ranked(emit, inner, across_channels=False)) is None:
            raise
    assert isinstance(form, Peak)
    ranks = pool_peak(emit, settle(emit, curve.operands[0]), form.window, form.lowest)
    return Curve(curve.primitive, (ranks, curve.operands[1]))
