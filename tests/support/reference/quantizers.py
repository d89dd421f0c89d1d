"""The operators that round."""

import math

import numpy as np
from gmpy2 import mpq

from support.reference.numbers import each, exact, rounded


def limits(bits, signed, narrow):
    count = 2 ** int(bits)
    return (mpq(narrow - count // 2), mpq(count // 2 - 1)) if signed else (mpq(0), mpq(count - 1 - narrow))


def saturated(x, bits, signed, narrow, mode):
    low, high = limits(bits, signed, narrow)
    return rounded(min(max(x, low), high), mode.upper())


def sign(x):
    return mpq(1 if x >= 0 else -1)


def quant(x, scale, zero, bits, *, signed, narrow, rounding_mode="ROUND", is_weight):
    if is_weight:  # A weight's code is the one that float32 gives it.
        steps = exact(x.astype(np.float32) / scale.astype(np.float32) + zero.astype(np.float32))
    else:
        steps = x / scale + zero

    def code(value, width):
        return sign(value) if signed and width == 1 else saturated(value, width, signed, narrow, rounding_mode)

    return (each(code, steps, bits) - zero) * scale


def trunc(x, scale, zero, input_bits, *operands, rounding_mode, signed=1, narrow=0):
    """Version 1 has one more operand, the output's width; version 2 has the output's scale ahead of that."""
    whole = each(lambda v: rounded(v, "ROUND"), x / scale + zero)
    if len(operands) == 1:
        divisor = mpq(2) ** int(input_bits.item() - operands[0].item())
        return (each(lambda v: rounded(v / divisor, rounding_mode.upper()), whole) - zero) * scale
    output_scale, bits = operands
    divisor = each(lambda ratio: mpq(2) ** round(math.log2(ratio)), output_scale / scale)
    codes = each(lambda v: saturated(v, bits.item(), signed, narrow, rounding_mode), whole / divisor)
    return (codes - zero / divisor) * output_scale


def multi_threshold(x, thresholds, *, out_dtype, out_scale=1.0, out_bias=0.0, data_layout=""):
    axis = (data_layout or {3: "NWC"}.get(x.ndim, "NC")).index("C")
    counts = (np.moveaxis(x, axis, -1)[..., None] >= thresholds).sum(axis=-1)
    return exact(np.moveaxis(counts, -1, axis)) * mpq(out_scale) + mpq(out_bias)


def _along(axis, x, *operands):
    return [exact(v).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) if v.ndim else exact(v) for v in operands]


def quantize_linear(x, scale, zero, axis=1):
    bounds = np.iinfo(zero.dtype)
    scale, zero = _along(axis, x, scale, zero)
    return np.clip(each(lambda v: rounded(v, "ROUND"), x / scale) + zero, mpq(bounds.min), mpq(bounds.max))


def dequantize_linear(x, scale, zero, axis=1):
    scale, zero = _along(axis, x, scale, zero)
    return (exact(x) - zero) * scale


OPERATORS = {
    "BipolarQuant": lambda x, scale: each(sign, x) * scale,
    "DequantizeLinear": dequantize_linear,
    "IntQuant": quant,
    "MultiThreshold": multi_threshold,
    "Quant": quant,
    "QuantizeLinear": quantize_linear,
    "Trunc": trunc,
}
