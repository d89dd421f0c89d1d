"""Rounding a sum of two tensors with one multiply-add-shift, which is far smaller than thresholds."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from qnn2rtl.lbir import Rescale, Tensor
from qnn2rtl.lbir.arrays import MAX_BITS, Ints, compact, magnitude
from qnn2rtl.lowering.exact import Exact, distinct_rows
from qnn2rtl.lowering.forms import Emit, Sum
from qnn2rtl.lowering.mixing import Blend, weighted_sum
from qnn2rtl.lowering.steps import Function

Plane = tuple[int, int, int, int, int, int]
"""(p, q, addend, shift, low, high): the codes are `(p*a + q*b + addend) >> shift`, clamped."""

TIGHTEST = 200
"""How many of the pairs that lie nearest a step are tried first against each plane."""
FEW_STEPS = 3
"""Up to this many comparators are no larger than the wider multipliers of a plane."""
MAX_PAIRS = 1 << 25


def fit_plane(a: Ints, b: Ints, codes: Ints, slopes: Sequence[float]) -> Plane | None:
    """The narrowest plane near `slopes` that gives each pair its code."""
    low, high = int(codes.min()), int(codes.max())
    if low == high:
        return 0, 0, low, 0, low, high
    points, excess = np.stack([a, b, -codes], axis=1), slopes[0] * a + slopes[1] * b - codes
    floors, caps = (
        points[kept][np.argsort(sign * excess[kept])] for kept, sign in ((codes > low, 1), (codes < high, -1))
    )
    reach = int((abs(slopes[0]) + 2) * magnitude(a) + (abs(slopes[1]) + 2) * magnitude(b)) + magnitude(codes) + 1
    for shift, *nudges in product(range(MAX_BITS - 2 - reach.bit_length()), (0, 1, -1, 2), (0, 1, -1, 2)):
        p, q = (int(slope * 2**shift // 1) + nudge for slope, nudge in zip(slopes, nudges, strict=True))
        plane = np.array([p, q, 1 << shift])
        if all((caps[:n] @ plane).max() - (floors[:n] @ plane).min() < 1 << shift for n in (TIGHTEST, None)):
            return p, q, -int((floors @ plane).min()), shift, low, high
    return None


def emit_planes(emit: Emit, a: Tensor, b: Tensor, planes: Sequence[Plane], select: Ints) -> Sum:
    """Apply one plane an element. `select` has the tensors' rank."""
    p, q, addend, shift, low, high = (compact(column[select]) for column in np.array(planes, np.int64).T)
    total = weighted_sum(emit, {a: p + q} if a is b else {a: p, b: q}, addend)
    zeros = np.zeros((1,) * select.ndim, np.int64)
    return Sum.of(emit(Rescale(zeros + 1, zeros, shift, "FLOOR", low, high), total))


def blend_as_planes(
    emit: Emit, blend: Blend, slopes: tuple[Exact, Exact], functions: list[Function], select: Ints
) -> Sum | None:
    """Replace monotone step functions of a blend by planes, if every one has a plane.

    For one `a`, a plane is monotone in `b`. So if it is right on both sides of each step, it is right everywhere.
    """
    a, b = blend.a, blend.b
    rows, which = distinct_rows(select, blend.p, blend.q, a.low, a.high, b.low, b.high, *slopes)
    steps = max(len(thresholds) for thresholds, _ in functions)
    if steps <= FEW_STEPS or len(rows) * (a.max - a.min + 1) * 2 * steps > MAX_PAIRS:
        return None
    planes = []
    for index, p, q, a_low, a_high, b_low, b_high, *slope in rows:
        thresholds, levels = functions[index]
        x = np.arange(a_low, a_high + 1)[:, None]
        above = -((p * x - thresholds) // max(q, 1))
        y = np.hstack([above, above - 1, 0 * x + b_low, 0 * x + b_high]).clip(b_low, b_high)
        x, y = np.broadcast_to(x, y.shape).ravel(), y.ravel()
        plane = fit_plane(x, y, levels[np.searchsorted(thresholds, p * x + q * y, "right")], list(map(float, slope)))
        if plane is None:
            return None
        planes.append(plane)
    return emit_planes(emit, a, b, planes, which)
