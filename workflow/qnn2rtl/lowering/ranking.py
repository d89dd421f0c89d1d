"""Codes that compare across channels just as the real values do, ties included."""

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Tensor
from qnn2rtl.lbir.arrays import MAX_BITS, compact
from qnn2rtl.lowering.exact import Exact, common_unit, varies
from qnn2rtl.lowering.forms import Curve, Emit, Form, Sum
from qnn2rtl.lowering.mixing import is_cheap, single, weighted_sum
from qnn2rtl.lowering.search import ranked
from qnn2rtl.lowering.settling import plain, settle

MAX_COMPARED = 1 << 21
"""Narrow multipliers are proved against every reachable value, if there are at most this many."""


def comparable(emit: Emit, form: Form) -> Tensor:
    """One tensor whose codes are in the order of the form's values along the last axis."""
    form = plain(emit, form)
    try:
        total = settle(emit, form)
    except ModelError:
        if not isinstance(form, Curve) or (curve := ranked(emit, form, across_channels=True)) is None:
            raise
        total = settle(emit, curve.operands[0])
    unit = common_unit(total.terms.values(), (-1,))
    multipliers = {tensor: scale / unit for tensor, scale in total.terms.items()}
    if not all(map(is_cheap, multipliers.values())) and (narrow := _narrow(emit, total)):
        return narrow
    # Below one unit, only the order of the offsets matters.
    counts = (total.offset - total.offset[..., :1]) / unit
    fractions, ranks = np.unique(counts % 1, return_inverse=True)
    room = 1 << (len(fractions) - 1).bit_length()
    constant = counts // 1 * room + ranks.reshape(counts.shape)
    return weighted_sum(emit, {tensor: m * room for tensor, m in multipliers.items()}, constant)


def _narrow(emit: Emit, total: Sum) -> Tensor | None:
    """Round the scales and offsets to the fewest bits that keep all reachable values in order."""
    if len(total.terms) > 1:
        return None
    tensor, scale = single(emit, total).term
    arrays = (scale, total.offset, tensor.low, tensor.high)
    if any(varies(array, range(len(tensor.shape) - 1)) for array in arrays):
        return None
    gain, offset, low, high = (array.ravel() for array in np.broadcast_arrays(*arrays))
    counts = high - low + 1
    if counts.sum(dtype=float) > MAX_COMPARED:
        return None
    channel = np.repeat(np.arange(len(counts)), counts)
    code = np.arange(len(channel)) - (np.cumsum(counts) - counts - low)[channel]
    order = np.argsort(gain.astype(float)[channel] * code + offset.astype(float)[channel])
    values = gain[channel[order]] * code[order] + offset[channel[order]]
    nearly = np.argsort(values, kind="stable")  # Quick, as float64 has all but sorted them.
    channel, code, rises = channel[order[nearly]], code[order[nearly]], np.diff(values[nearly]) > 0

    unit: Exact = np.abs(gain).max()
    reach = int(np.abs(values).max() / unit + max(-low.min(), high.max()) + 1).bit_length()
    for bits in range(MAX_BITS - reach - 1):
        multiplier, addend = (((a / unit * 2**bits * 2 + 1) // 2).astype(np.int64) for a in (gain, offset))
        if (np.sign(np.diff(multiplier[channel] * code + addend[channel])) == rises).all():
            return weighted_sum(emit, {tensor: compact(multiplier)}, compact(addend))
    return None
