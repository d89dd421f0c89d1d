"""The integer operators that TFLite models are converted to. Each becomes step functions of codes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.custom_ops.fixed_point import SCALINGS, add_terms, scale_twice
from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Conv, Dense, Tensor
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import distinct_rows, integers, is_whole
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.handlers.elementwise import combine
from qnn2rtl.lowering.mixing import single, weighted_sum
from qnn2rtl.lowering.planes import emit_planes, fit_plane
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.registry import HANDLERS, choice, handles
from qnn2rtl.lowering.settling import settle
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.steps import Function, emit_steps, from_runs
from qnn2rtl.lowering.value import Value


def _whole(x: Real) -> tuple[Tensor, Ints, Ints]:
    """`x` as `codes * gain + offset`, with a gain that is never negative."""
    form = single(x.site.emit, settle(x.site.emit, x.form))
    tensor, gain = form.term
    if not (is_whole(gain) and is_whole(form.offset) and (gain >= 0).all()):
        raise ModelError("its input is not made of whole codes; convert the TFLite model again")
    return tensor, integers(gain), integers(form.offset)


def _byte(x: Real) -> tuple[Tensor, int]:
    """`x` as 8-bit codes and one offset."""
    tensor, gain, offset = _whole(x)
    if (gain != 1).any() or offset.size > 1:
        tensor, offset = weighted_sum(x.site.emit, {tensor: gain}, offset), 0 * offset
    if tensor.max - tensor.min > 255:
        raise ModelError("its input has more than 8 bits; convert the TFLite model again")
    return tensor, int(offset.flat[0])


def _rising(function: Callable[[Ints], Ints], first: Ints, last: Ints, low: int, high: int) -> list[Function]:
    """The steps of rising functions, one a row, by a bisection for each level."""
    levels = np.arange(low, high + 1)
    below, above = first - 1 + 0 * levels, last + 1 + 0 * levels
    while (open_ := above - below > 1).any():
        middle = (below + above) // 2
        reached = np.maximum(function(middle), low) >= levels
        below, above = np.where(open_ & ~reached, middle, below), np.where(open_ & reached, middle, above)
    # A level is taken unless the next one starts at the same code.
    taken = above < np.hstack([above[:, 1:], last + 1])
    return [(starts[kept][1:], levels[kept]) for starts, kept in zip(above, taken, strict=True)]


def _rescale(site: Site, x: Tensor, line: Sequence[Any], rounding: str, zero: int, low: int, high: int) -> Sum:
    """`line` holds the gain and offset that give the accumulator, and its multiplier and shift."""
    rows, select = distinct_rows(x.low, x.high, *map(np.asarray, line))
    first, last, gain, offset, multiplier, shift = np.array(rows, np.int64).T[..., None]
    if np.abs(np.hstack([first, last]) * gain + offset).max() >= 2**31:
        raise ModelError("its sums can overflow TFLite's 32 bits; its bias is too large for its scale")
    scaling = SCALINGS[rounding]
    functions = _rising(lambda code: scaling(code * gain + offset, multiplier, shift) + zero, first, last, low, high)
    return emit_steps(site.emit, x, functions, select)


def _centred(site: Site, x: Tensor, gain: Ints, offset: Ints) -> tuple[Tensor, Ints, Ints]:
    """Move the bias into a layer whose accumulators take both signs.

    Two roundings are one multiply-add-shift with an addend for each sign, and hardware can then read the sign bit.
    """
    node, moved = site.builder.producer(x), (x.low * gain + offset < 0) & (x.high * gain + offset > 0)
    if node is None or not isinstance(node.op, Conv | Dense) or moved.size != moved.shape[-1]:
        return x, gain, offset
    gains, offsets = np.where(moved, gain, 1).ravel(), np.where(moved, offset, 0).ravel()
    op = replace(node.op, weights=node.op.weights * gains, bias=node.op.bias * gains + offsets)
    return replace(site, name=node.name).emit(op, *node.inputs), np.where(moved, 1, gain), np.where(moved, 0, offset)


@handles("Requantize", domains=(DOMAIN,))
def requantize(
    site: Site,
    x: Value,
    bias: Constant,
    multiplier: Constant,
    shift: Constant,
    *,
    rounding: str,
    zero_point: int,
    low: int,
    high: int,
) -> Value:
    """TFLite's rescaling of accumulators, with one rounding or two."""
    choice("rounding", rounding, *SCALINGS)
    tensor, gain, offset = _whole(x.real(site))
    biases, *factor = (x.layout.place(part.array, tensor.shape) for part in (bias, multiplier, shift))
    offset = offset + biases
    if rounding == "TWICE" and low < zero_point:
        tensor, gain, offset = _centred(site, tensor, gain, offset)
    codes = _rescale(site, tensor, (gain, offset, *factor), rounding, zero_point, low, high)
    return x.holding(Real(site, codes, len(tensor.shape)) - zero_point)


@handles("Lookup", domains=(DOMAIN,))
def lookup(site: Site, x: Value, table: Constant, *, first: int, zero_point: int) -> Value:
    """Any function of one 8-bit tensor, as a table."""
    tensor, offset = _byte(x.real(site))
    rows = table.array.reshape(-1, table.shape[-1]).astype(np.int64)
    row_of = x.layout.place(np.arange(len(rows)).reshape(table.shape[:-1]), tensor.shape)
    kinds, select = distinct_rows(row_of, tensor.low, tensor.high)
    spans = [(row, np.arange(low, high + 1)) for row, low, high in kinds]
    functions = [from_runs(codes, rows[row, codes + offset - first]) for row, codes in spans]
    return x.holding(Real(site, emit_steps(site.emit, tensor, functions, select), len(tensor.shape)) - zero_point)


@handles("RescaledAdd", domains=(DOMAIN,))
def rescaled_add(
    site: Site,
    a: Value,
    b: Value,
    *,
    multipliers: Sequence[int],
    shifts: Sequence[int],
    subtract: int,
    zero_point: int,
    low: int,
    high: int,
) -> Value:
    """TFLite's ADD and SUB. Their five roundings nearly always come to one multiply-add-shift."""

    def formula(*operands: Real) -> Real:
        tensors, offsets = zip(*map(_byte, operands), strict=True)
        x, y = (np.arange(tensor.min, tensor.max + 1) for tensor in tensors)
        left, right = add_terms(x + offsets[0], y + offsets[1], multipliers, shifts, bool(subtract))
        codes = np.clip(scale_twice(left[:, None] + right, multipliers[2], shifts[2]) + zero_point, low, high)
        gain = multipliers[2] / 2 ** shifts[2]
        slopes = [gain * (term[-1] - term[0]) / max(len(term) - 1, 1) for term in (left, right)]
        plane = fit_plane(x.repeat(len(y)), np.tile(y, len(x)), codes.ravel(), slopes)
        zeros = np.zeros((1,) * operands[0].rank, np.int64)
        if plane is not None:
            result = emit_planes(site.emit, tensors[0], tensors[1], [plane], zeros)
        else:
            parts = zip(tensors, (x, y), (left, right), strict=True)
            terms = [emit_steps(site.emit, tensor, [from_runs(span, term)], zeros) for tensor, span, term in parts]
            total, gains, offset = _whole(Real(site, terms[0].plus(terms[1]), zeros.ndim))
            result = _rescale(site, total, (gains, offset, multipliers[2], shifts[2]), "TWICE", zero_point, low, high)
        return Real(site, result, zeros.ndim) - zero_point

    return combine(site, formula, a, b)


@handles("Wide", domains=(DOMAIN,))
def wide(
    site: Site,
    x: Value,
    operand: Constant,
    *,
    operator: str,
    kernel_shape: Any = None,
    strides: Any = None,
    dilations: Any = None,
    pads: Any = None,
    output_padding: Any = None,
    group: Any = None,
    keepdims: Any = None,
) -> Value:
    """A standard operator whose sums are too wide for float32."""
    given = {"kernel_shape": kernel_shape, "strides": strides, "dilations": dilations, "pads": pads}
    given |= {"group": group, "output_padding": output_padding, "keepdims": keepdims}
    handler = HANDLERS[choice("operator", operator, "Conv", "ConvTranspose", "MatMul", "ReduceSum")]
    attributes = {name: value for name, value in given.items() if value is not None}
    handler.check_attributes(attributes)
    return handler.function(site, x, operand, **attributes)
