"""Exports activation functions and QKeras's quantizers of activations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from qnn2rtl.frontends.keras import quantizers
from qnn2rtl.frontends.keras.builder import Builder, Tensor
from qnn2rtl.frontends.keras.quantizers import array, is_sign, known_name, refusal, step_of
from qnn2rtl.frontends.kernels import Array

WIDEST_POWERS = 16  # the most doublings from a power-of-two activation's smallest level to its largest


def activate(builder: Builder, function: Any, x: Tensor) -> Tensor:
    if function is None:
        return x
    name = known_name(function)
    if name in FUNCTIONS:
        return FUNCTIONS[name](builder, x)
    if name not in QUANTIZERS:
        raise refusal(function, "cannot be exported as an activation", "use one that docs/models.md lists")
    quantizers.check_settled(function)
    if isinstance(getattr(function, "alpha", None), str):
        raise refusal(function, f"with alpha={function.alpha!r} takes its scale from each batch", "give alpha a number")
    return QUANTIZERS[name](builder, function, x)


def keras2_hard_sigmoid(x: Any) -> Any:
    """Keras 3 changed the slope of hard_sigmoid to 1/6, and would apply that to older files too."""
    return keras.ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def softmax(builder: Builder, x: Tensor, axis: int = -1) -> Tensor:
    return builder.apply("Softmax", builder.arranged(x, False), axis=axis)


def affine(builder: Builder, x: Tensor, gain: Any, offset: Any = 0) -> Tensor:
    if (array(gain) != 1).any():
        x = builder.apply("Mul", x, x.aligned(array(gain)))
    return builder.apply("Add", x, x.aligned(array(offset))) if array(offset).any() else x


def _rounded(builder: Builder, x: Tensor, step: Any, low: int, high: int, mode: str = "ROUND") -> Tensor:
    """`x` rounded to a multiple of `step`, from `low` to `high` times it."""
    bits, signed = quantizers.code_format(low, high)
    ends = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    narrow = signed and (low - 1, high) == ends
    if not narrow and (low, high) != ends:
        x = builder.apply("Clip", x, low * step, high * step)
    return builder.apply(
        "Quant", x, x.aligned(step), 0, bits, signed=int(signed), narrow=int(narrow), rounding_mode=mode
    )


def _alpha(quantizer: Any) -> Array:
    return array(1 if quantizer.alpha is None else quantizer.alpha)


def _code_range(quantizer: Any) -> tuple[int, int]:
    count = 2 ** int(quantizer.bits - bool(quantizer.keep_negative))
    return (bool(quantizer.symmetric) - count if quantizer.keep_negative else 0), count - 1


def _bits(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    """Alpha scales the result only: the input is not divided by it."""
    if is_sign(quantizer):
        return builder.apply("BipolarQuant", x, x.aligned(_alpha(quantizer)))
    return affine(builder, _rounded(builder, x, step_of(quantizer), *_code_range(quantizer)), _alpha(quantizer))


def _linear(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    step = array(quantizer.quantization_scale)
    if is_sign(quantizer):
        return builder.apply("BipolarQuant", x, x.aligned(step / 2))
    return _rounded(builder, x, step, *_code_range(quantizer))


def _hard_swish(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    if (quantizer.relu_shift, quantizer.relu_upper_bound) != (3, 6):
        raise refusal(quantizer, "has an unusual shape", "use relu_shift=3 and relu_upper_bound=6")
    return _bits(builder, quantizer, builder.apply("HardSwish", x))


def _inner_sigmoid(builder: Builder, x: Tensor) -> Tensor:
    """The sigmoid that qkeras.set_internal_sigmoid chose."""
    from qkeras import quantizers as qkeras_quantizers

    return activate(builder, qkeras_quantizers._sigmoid, x)


def _relu(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    slope, step = quantizer.negative_slope, step_of(quantizer)
    count = 2 ** int(quantizer.bits - (slope != 0))
    low, high = -slope * count, count - 1
    if quantizer.relu_upper_bound and not quantizer.is_quantized_clip:
        high = min(high, quantizer.relu_upper_bound / step)
    if low % 1 or high % 1:
        raise refusal(quantizer, "has an end that is not a multiple of its step", "change its slope or upper bound")
    if quantizer.use_sigmoid and slope:
        raise refusal(quantizer, "has both use_sigmoid and a negative_slope", "keep one of them")
    if quantizer.use_sigmoid:
        top = step * count
        fraction = _rounded(builder, _inner_sigmoid(builder, affine(builder, x, 1 / top)), 1 / count, 0, count)
        x = affine(builder, fraction, 2 * top, -top)
    elif slope:  # With none, the unsigned Quant is the ReLU.
        x = builder.apply("LeakyRelu", x, alpha=float(slope))
    return _rounded(builder, x, step, int(low), int(high))


def _tanh(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    x = builder.apply("Tanh", x) if quantizer.use_real_tanh else affine(builder, _inner_sigmoid(builder, x), 2, -1)
    count = 2 ** int(quantizer.bits - 1)
    return _rounded(builder, x, step_of(quantizer), bool(quantizer.symmetric) - count, count - 1)


def _sigmoid(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    x = builder.apply("Sigmoid", x) if quantizer.use_real_sigmoid else _inner_sigmoid(builder, x)
    return _rounded(builder, x, step_of(quantizer), int(bool(quantizer.symmetric)), 2 ** int(quantizer.bits) - 1)


def _binary(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    alpha = _alpha(quantizer)
    if quantizer.use_01:
        return affine(builder, builder.apply("BipolarQuant", x, x.aligned(alpha / 2)), 1, alpha / 2)
    return builder.apply("BipolarQuant", x, x.aligned(alpha))


def _ternary(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    """Reaching the threshold is reaching a half once divided by twice the threshold."""
    threshold = quantizer.default_threshold if quantizer.threshold is None else quantizer.threshold
    x = builder.apply("Div", x, 2 * threshold) if threshold > 0 else builder.apply("Sign", x)
    return affine(builder, _rounded(builder, x, 1, -1, 1, "HALF_UP"), _alpha(quantizer))


def _power_of_two(builder: Builder, quantizer: Any, x: Tensor) -> Tensor:
    """A ladder of comparisons. QKeras's float32 logarithm decides where each rung is, so ask QKeras."""
    if quantizer.quadratic_approximation:
        raise refusal(quantizer, "with quadratic_approximation is not monotone near 0", "leave that out")
    top = quantizer._max_exp if quantizer.max_value is None else min(quantizer._max_exp, np.log2(quantizer.max_value))
    if top - quantizer._min_exp > WIDEST_POWERS:
        raise refusal(quantizer, f"spans more than {WIDEST_POWERS} doublings", "give it fewer bits or a max_value")
    magnitudes = 1.2 * 2.0 ** np.arange(quantizer._min_exp - 1, quantizer._max_exp + 1)
    slope = getattr(quantizer, "negative_slope", 0) or 1
    probes = np.concatenate([-magnitudes[::-1] / slope, magnitudes])
    results = quantizers.nearest_power_of_two(quantizers.quantize(quantizer, probes))
    rungs = np.flatnonzero(np.diff(results))
    thresholds = _crossings(quantizer, probes[rungs], probes[rungs + 1], (results[rungs] + results[rungs + 1]) / 2)
    ladder = results[0]
    for threshold, level in zip(thresholds, results[rungs + 1], strict=True):
        ladder = builder.node("Where", builder.node("GreaterOrEqual", x.name, threshold), level, ladder)
    step = np.abs(results).min()
    bits, signed = quantizers.code_format(int(results[0] / step), int(results[-1] / step))
    return replace(
        x, name=builder.node("Quant", ladder, step, 0, bits, signed=int(signed), narrow=0, rounding_mode="ROUND")
    )


def _crossings(quantizer: Any, below: Array, above: Array, levels: Array) -> Array:
    """Between each pair of inputs, the least float32 that the quantizer takes above the level."""
    below, above = below.astype(np.float32), above.astype(np.float32)
    while True:
        middle = (below + above) / 2
        is_open = (below < middle) & (middle < above)
        if not is_open.any():
            return above
        is_above = quantizers.quantize(quantizer, middle) > levels
        # The step between the two signs is at 0 itself, which halving would take through the subnormal numbers.
        below = np.where(is_open & ~is_above, middle, np.where(is_above & (middle == 0), middle, below))
        above = np.where(is_open & is_above, middle, above)


def _operator(operator: str, *operands: float, **attributes: float) -> Callable[[Builder, Tensor], Tensor]:
    return lambda builder, x: builder.apply(operator, x, *operands, **attributes)


def _ramp(slope: float, middle: float, low: float) -> Callable[[Builder, Tensor], Tensor]:
    return lambda builder, x: builder.apply("Clip", affine(builder, x, slope, middle), low, 1)


def _binary_sigmoid(builder: Builder, x: Tensor) -> Tensor:
    return _rounded(builder, affine(builder, x, 0.5, 0.5), 1, 0, 1)


FUNCTIONS: dict[str, Callable[[Builder, Tensor], Tensor]] = {
    "keras.linear": lambda builder, x: x,
    "keras.relu": _operator("Relu"),
    "keras.relu6": _operator("Clip", 0, 6),
    "keras.leaky_relu": _operator("LeakyRelu", alpha=0.2),
    "keras.elu": _operator("Elu"),
    "keras.selu": _operator("Selu"),
    "keras.gelu": _operator("Gelu"),
    "keras.silu": lambda builder, x: builder.apply("Mul", x, builder.node("Sigmoid", x.name)),
    "keras.hard_silu": _operator("HardSwish"),
    "keras.sigmoid": _operator("Sigmoid"),
    "keras.hard_sigmoid": _operator("HardSigmoid", alpha=1 / 6, beta=0.5),
    "keras.tanh": _operator("Tanh"),
    "keras.hard_tanh": _operator("Clip", -1, 1),
    "keras.softplus": _operator("Softplus"),
    "keras.softsign": _operator("Softsign"),
    "keras.exponential": _operator("Exp"),
    "keras.softmax": softmax,
    "keras.log_softmax": lambda builder, x: builder.apply("LogSoftmax", builder.arranged(x, False), axis=-1),
    "qnn2rtl.keras2_hard_sigmoid": _operator("HardSigmoid", alpha=0.2, beta=0.5),
    "qkeras.hard_sigmoid": _ramp(0.5, 0.5, 0),
    "qkeras.smooth_sigmoid": _ramp(0.1875, 0.5, 0),
    "qkeras.hard_tanh": _ramp(1, 0, -1),
    "qkeras.smooth_tanh": _ramp(0.375, 0, -1),
    "qkeras.binary_sigmoid": _binary_sigmoid,
    "qkeras.binary_tanh": lambda builder, x: affine(builder, _binary_sigmoid(builder, x), 2, -1),
}

QUANTIZERS: dict[str, Callable[[Builder, Any, Tensor], Tensor]] = {
    "qkeras.quantized_bits": _bits,
    "qkeras.quantized_linear": _linear,
    "qkeras.quantized_hswish": _hard_swish,
    "qkeras.quantized_relu": _relu,
    "qkeras.quantized_tanh": _tanh,
    "qkeras.quantized_sigmoid": _sigmoid,
    "qkeras.binary": _binary,
    "qkeras.stochastic_binary": _binary,
    "qkeras.ternary": _ternary,
    "qkeras.stochastic_ternary": _ternary,
    "qkeras.quantized_po2": _power_of_two,
    "qkeras.quantized_relu_po2": _power_of_two,
}
