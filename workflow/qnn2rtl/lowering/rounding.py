"""Rounding a sum to integers: what a quantizer does when nothing but scales and clamps are pending."""

import numpy as np

from qnn2rtl.lbir import Rescale, Tensor
from qnn2rtl.lbir.arrays import Ints, compact
from qnn2rtl.lbir.rounding import divide
from qnn2rtl.lowering.exact import (
    Exact,
    bit_length,
    denominator,
    distinct_rows,
    exact,
    fits,
    integers,
    is_whole,
    odd_part,
)
from qnn2rtl.lowering.forms import Curve, Emit, Sum
from qnn2rtl.lowering.mixing import is_cheap, mix
from qnn2rtl.lowering.planes import blend_as_planes
from qnn2rtl.lowering.primitives import rounding
from qnn2rtl.lowering.search import find_steps
from qnn2rtl.lowering.steps import check_size, emit_steps, hull, line_function

MANY_STEPS = 1024
"""Past this, a wide multiplier is a shorter description than thresholds."""


def code_bounds(form: Sum, mode: str) -> tuple[Ints, Ints]:
    """Rounding is monotone, so a clamp ahead of it is a clamp of the codes."""
    low, high = form.bounds or form.extent()
    return integers(divide(low, 1, mode)), integers(divide(high, 1, mode))


def round_sum(emit: Emit, form: Sum, mode: str) -> Sum:
    mixture = mix(emit, form.terms)
    if mixture.blend:
        found = find_steps(Curve(rounding(mode), (form,)), mixture)
        scales = mixture.scales(form)
        slopes = scales[mixture.blend.a], scales[mixture.blend.b]
        return blend_as_planes(emit, mixture.blend, slopes, *found) or emit_steps(emit, mixture.tensor, *found)
    tensor, scale = mixture.tensor, mixture.coefficients(form)[0]
    low, high = code_bounds(form, mode)
    if not form.bounds:
        low, high = hull(low, high, scale, form.offset)
    line = Sum({tensor: scale}, form.offset)
    ends = [divide(end, 1, mode) for end in line.extent()]
    if is_whole(scale) and is_whole(form.offset) and (ends[0] >= low).all() and (ends[1] <= high).all():
        return line
    steps = np.minimum(np.clip(ends[1], low, high) - np.clip(ends[0], low, high), tensor.high - tensor.low)
    rescale = _as_rescale(tensor, scale, form.offset, mode, low, high)
    if rescale and (is_cheap(exact(rescale.multiplier)) or steps.max() > MANY_STEPS):
        return Sum.of(emit(rescale, tensor))
    line_arrays = scale, form.offset, low, high
    rows, select = distinct_rows(*hull(tensor.low, tensor.high, *line_arrays), *line_arrays)
    check_size(steps.max(), steps.max() * len(rows))
    functions = [line_function(mode, *row) for row in rows]
    return emit_steps(emit, tensor, functions, select)


def _as_rescale(tensor: Tensor, scale: Exact, offset: Exact, mode: str, low: Ints, high: Ints) -> Rescale | None:
    """The multiply-add-shift of a scale that is a binary fraction. The offset may be any number."""
    if not is_whole(odd_part(scale)):
        return None
    divisor = denominator(scale)
    if mode == "FLOOR":
        addend = offset * divisor // 1
    else:
        # Once halves can be told apart, all that matters of the offset's lower bits is whether any is set.
        divisor = np.where(denominator(offset * divisor) == 1, divisor, np.maximum(divisor, 2))
        between = denominator(offset * divisor) != 1
        addend = np.where(between, offset * divisor // 1 * 2 + 1, offset * divisor // 1)
        divisor = np.where(between, divisor * 2, divisor)
    multiplier = scale * divisor
    reach = np.abs(multiplier) * np.maximum(np.maximum(-tensor.low, tensor.high), 1) + np.abs(addend) + divisor
    if not fits(reach):
        return None
    shift = compact((bit_length(divisor) - 1).astype(np.int64))
    return Rescale(integers(multiplier), integers(addend), shift, mode, low, high)
