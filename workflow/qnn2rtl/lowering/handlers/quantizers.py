"""Quantizers. Each turns all that is pending into codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import compact, with_rank
from qnn2rtl.lbir.rounding import ROUNDING_MODES, round_floats
from qnn2rtl.lowering.constants import Constant, Weights
from qnn2rtl.lowering.exact import denominator, exact, is_whole
from qnn2rtl.lowering.forms import Sum
from qnn2rtl.lowering.handlers.elementwise import combine
from qnn2rtl.lowering.input_types import parse_type
from qnn2rtl.lowering.primitives import counting
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.registry import ONNX, QONNX, Operand, choice, handles
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.value import Value, checked_axis

MAX_QUANTIZER_BITS = 53
_STANDARD = (*ONNX, "com.microsoft")


def _mode(name: str) -> str:
    return choice("rounding_mode", name.upper().replace("HALF_EVEN", "ROUND"), *ROUNDING_MODES)


def _code_range(bits: Constant, signed: int, narrow: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    width = bits.array.astype(np.float64)
    if not ((width >= 0) & (width <= MAX_QUANTIZER_BITS)).all():
        raise ModelError(f"its bit width is {width.max():g}; it must be from 0 to {MAX_QUANTIZER_BITS}")
    choice("narrow", narrow, 0, 1)
    if choice("signed", signed, 0, 1):
        return narrow - 2 ** (width - 1), 2 ** (width - 1) - 1
    return 0 * width, 2**width - 1 - narrow


def _check_scale(scale: Constant) -> None:
    if not np.isfinite(scale.array).all() or not scale.array.all():
        raise ModelError("its scale is 0, NaN or infinite; it must be a finite number other than 0")


def _sign(x: Real) -> Real:
    """1 from zero up and -1 below, carried as one unsigned bit."""
    if isinstance(x.form, Sum) and x.site.inputs.is_float(x.form):  # Its two codes then decode to -1 and 1.
        return ((x + 1) / 2).max(0).min(1).codes("HALF_UP") * 2 - 1
    return (x + 1).max(0).min(1).codes("FLOOR") * 2 - 1


def _quantized(codes: NDArray[Any], scale: Any, zero: Any = 0) -> Constant:
    """The constant `(codes - zero) * scale`."""
    if not np.isfinite(codes).all():
        raise ModelError("its weights hold NaN; export the model again with finite values")
    zero, codes = np.asarray(zero, np.float64), np.asarray(codes, np.float64)
    finer = int(np.max(denominator(exact(compact(zero)))))
    if finer > 2**30:
        raise ModelError("its zero point is a fraction finer than 2**-30; use a whole zero point")
    array = np.asarray((codes - zero).astype(np.float32) * np.asarray(scale).astype(np.float32))
    steps = np.broadcast_to((codes - zero) * finer, array.shape).astype(np.int64)
    return Constant(array, Weights(steps, np.asarray(exact(compact(with_rank(scale, array.ndim))) / finer, object)))


@handles("Quant", "IntQuant", domains=QONNX, folds=True)
def quant(
    site: Site,
    x: Operand,
    scale: Constant,
    zero_point: Constant,
    bits: Constant,
    *,
    signed: int = 1,
    narrow: int = 1,
    rounding_mode: str = "ROUND",
) -> Operand:
    """Scale, zero point and bit width may vary by channel or element. A signed bit is ±1."""
    _check_scale(scale)
    mode, (low, high) = _mode(rounding_mode), _code_range(bits, signed, narrow)
    bipolar = (bits.array == 1) & bool(signed)
    if isinstance(x, Constant):
        with np.errstate(over="ignore"):
            steps = x.array.astype(np.float32) / scale.array.astype(np.float32) + zero_point.array.astype(np.float32)
        inside = np.maximum(np.minimum(steps, high), low)
        if mode in ("HALF_UP", "HALF_DOWN"):  # qonnx moves the value by a half in float32, which can round.
            half = np.float32(0.5 if mode == "HALF_UP" else -0.5)
            rounded = np.sign(inside) * (np.floor if half > 0 else np.ceil)(np.abs(inside.astype(np.float32)) + half)
        else:
            rounded = round_floats(np.array(inside), mode)
        codes = np.where(bipolar & ~np.isnan(steps), np.where(steps >= 0, 1, -1), rounded)
        return _quantized(codes, scale.precise(), zero_point.array)

    def formula(x: Real, scale: Real, zero: Real, low: Real, high: Real, one_bit: Real) -> Real:
        steps = x / scale + zero
        codes = _sign(steps) if bipolar.all() else steps.min(high).max(low).codes(mode)
        if bipolar.any() and not bipolar.all():
            codes = codes * (1 - one_bit) + _sign(steps) * one_bit
        return (codes - zero) * scale

    return combine(site, formula, x, scale, zero_point, low, high, bipolar)


@handles("BipolarQuant", domains=QONNX, folds=True)
def bipolar_quant(site: Site, x: Operand, scale: Constant) -> Operand:
    """0 gives +1."""
    if isinstance(x, Constant):
        return _quantized(np.where(x.array >= 0, 1, np.where(x.array < 0, -1, np.nan)), scale.precise())
    size = np.where(scale.array == 0, 1, np.abs(scale.array))
    return combine(site, lambda x, scale, size: _sign(x / size) * scale, x, scale, size)


@handles("Trunc", domains=QONNX)
def trunc(
    site: Site,
    x: Value,
    scale: Constant,
    zero_point: Constant,
    input_bits: Constant,
    *outputs: Constant,
    rounding_mode: str = "FLOOR",
    signed: int = 1,
    narrow: int = 0,
) -> Value:
    """Version 1 (five inputs) and version 2 (six)."""
    _check_scale(scale)
    mode = _mode(rounding_mode)
    if choice("count of inputs", 4 + len(outputs), 5, 6) == 5:
        divisor = 2.0 ** (input_bits.array.astype(float) - outputs[0].array)
        return combine(
            site,
            lambda x, s, z, d: (((x / s + z).codes("ROUND") / d).codes(mode) - z) * s,
            x,
            scale,
            zero_point,
            divisor,
        )
    output_scale, (low, high) = outputs[0], _code_range(outputs[1], signed, narrow)
    with np.errstate(all="ignore"):
        divisor = 2.0 ** np.round(np.log2(output_scale.array / scale.array)).astype(float)

    def formula(x: Real, scale: Real, zero: Real, divisor: Real, low: Real, high: Real, output_scale: Real) -> Real:
        # The first clamp changes no result; it spares the steps that the second would hide.
        steps = (x / scale + zero).min((high + 1) * divisor + 1).max((low - 1) * divisor - 1).codes("ROUND")
        return ((steps / divisor).min(high).max(low).codes(mode) - zero / divisor) * output_scale

    return combine(site, formula, x, scale, zero_point, divisor, low, high, output_scale)


@handles("MultiThreshold", domains=QONNX)
def multi_threshold(
    site: Site,
    x: Value,
    thresholds: Constant,
    *,
    out_dtype: str = "",
    out_scale: float = 1.0,
    out_bias: float = 0.0,
    data_layout: str = "",
) -> Value:
    """`out_dtype` is only a label: the range follows from the thresholds."""
    layout = data_layout or ("NWC" if len(x.shape) == 3 else "NC")
    axis, table = x.axis(layout.index("C") if "C" in layout else 1), thresholds.array.astype(np.float64)
    if table.ndim != 2 or len(table) not in (1, x.shape[axis]) or np.isnan(table).any() or not table.size:
        raise ModelError(f"its thresholds have the shape {table.shape}; they need 1 or {x.shape[axis]} rows of numbers")
    rows = np.arange(len(table)).reshape(-1, *[1] * (len(x.shape) - 1 - axis))
    return combine(site, lambda x, row: x.apply(counting(table), row).settled() * out_scale + out_bias, x, rows)


def _along(constant: Constant | None, shape: tuple[int, ...], axis: int, block_size: int) -> NDArray[Any]:
    """A scale or zero point of the standard quantizers, made to broadcast against `shape`."""
    array = np.zeros(()) if constant is None else constant.array.astype(np.float64)
    if array.size == 1:
        return array.reshape(())
    axis = checked_axis(axis, len(shape))
    if block_size:
        return array.take(np.arange(shape[axis]) // block_size, axis)
    return array.reshape(-1, *[1] * (len(shape) - 1 - axis))


@handles("QuantizeLinear", domains=_STANDARD, folds=True)
def quantize_linear(
    site: Site,
    x: Operand,
    scale: Constant,
    zero_point: Constant | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Operand:
    """To any integer type. The zero point is added after rounding."""
    _check_scale(scale)
    choice("precision", precision, 0, TensorProto.FLOAT)
    dtype = zero_point.array.dtype if zero_point else helper.tensor_dtype_to_np_dtype(output_dtype or TensorProto.UINT8)
    if (kind := parse_type(dtype.name)) is None:
        raise ModelError(f"it quantizes to {dtype.name}; only integer types are supported")
    step, zero = (_along(part, x.shape, axis, block_size) for part in (scale, zero_point))
    if isinstance(x, Constant):
        codes = np.rint(x.array.astype(np.float32) / step.astype(np.float32)) + zero
        return Constant(_quantized(np.clip(codes, kind.low, kind.high), 1).array.astype(np.int64))

    def formula(x: Real, step: Real, zero: Real, odd: Real) -> Real:
        # An even zero point can go ahead of the rounding, which keeps the codes the model's own.
        steps = (x / step + zero - odd).max(kind.low - odd).min(kind.high - odd)
        return steps.codes("ROUND") + odd

    return combine(site, formula, x, step, zero, np.where(zero % 2 == 1, zero, 0))


@handles("DequantizeLinear", domains=_STANDARD, folds=True)
def dequantize_linear(
    site: Site,
    x: Operand,
    scale: Constant,
    zero_point: Constant | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Operand:
    choice("output_dtype", output_dtype, 0, TensorProto.FLOAT)
    step, zero = (_along(part, x.shape, axis, block_size) for part in (scale, zero_point))
    if isinstance(x, Value):
        return combine(site, lambda x, step, zero: (x - zero) * step, x, step, zero)
    if "float" in x.array.dtype.name and not is_whole(exact(np.unique(x.array.astype(float)))):
        raise ModelError(f"its weights are of type {x.array.dtype.name}; only integer types are supported")
    return _quantized(x.array.astype(np.float64), step, zero)
