"""Exports weights: QKeras quantizes them itself, and its results are written as codes under a Quant."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qnn2rtl.frontends.keras import quantizers
from qnn2rtl.frontends.keras.builder import Builder
from qnn2rtl.frontends.keras.quantizers import array, known_name, refusal
from qnn2rtl.frontends.kernels import Array

SCALED_SIGNS = ("qkeras.binary", "qkeras.ternary", "qkeras.stochastic_binary", "qkeras.stochastic_ternary")
POWERS_OF_TWO = ("qkeras.quantized_po2", "qkeras.quantized_relu_po2")


def stored(layer: Any, name: str) -> Any:
    """A layer's weight, with the mask of qkeras's own pruning applied."""
    weight = getattr(layer, name)
    return layer._apply_pruning(name, weight) if hasattr(layer, "_apply_pruning") else weight


def settled(values: Any, quantizer: Any) -> Array:
    """Quantized values that need no Quant node, such as a bias."""
    if quantizer is None:
        return array(values)
    codes, units = _codes(values, quantizer)
    return codes * units


def operand(
    builder: Builder, values: Any, quantizer: Any, arrange: Callable[[Array], Array], axis: int, mask: Any = None
) -> Any:
    """A kernel as a node's operand. `arrange` gives it ONNX's layout, in which `axis` counts the outputs."""
    keep = 1 if mask is None else array(mask)
    if quantizer is None:
        return arrange(array(values) * keep)
    codes, units = _codes(values, quantizer)
    codes, units = arrange(codes * keep), arrange(units)
    # Hardware wants one scale for each output. Scales that differ by powers of two become wider codes.
    within = tuple(other for other in range(codes.ndim) if other != axis)
    scale = np.min(np.where(codes == 0, np.inf, units), axis=within, keepdims=True)
    used = scale[np.isfinite(scale)]
    scale = np.where(np.isfinite(scale), scale, used.max() if used.size else 1.0)
    codes = codes * units / scale
    if (codes != np.rint(codes)).any():
        raise refusal(quantizer, "gives one output's weights unrelated scales", "use alpha='auto_po2' or a number")
    if (scale == scale.flat[0]).all():
        scale = scale.flat[0]
    if (np.abs(codes) == 1).all():
        return builder.node("BipolarQuant", codes * scale, scale, role="weights")
    bits, signed = quantizers.code_format(int(codes.min()), int(codes.max()))
    if bits > quantizers.MOST_BITS:
        raise refusal(quantizer, f"gives weights that span {bits} bits", "give it fewer bits or a max_value")
    settings = {"signed": int(signed), "narrow": 0, "rounding_mode": "ROUND"}
    return builder.node("Quant", codes * scale, scale, 0, bits, role="weights", **settings)


def _codes(values: Any, quantizer: Any) -> tuple[Array, Array]:
    """The quantized values as whole numbers, and what 1 stands for in each."""
    quantizers.check_settled(quantizer)
    quantized = quantizers.quantize(quantizer, values)
    if not np.isfinite(quantized).all():
        raise refusal(quantizer, "gives NaN, as alpha='auto' does where all weights are 0", "use alpha='auto_po2'")
    units = np.abs(np.broadcast_to(_unit(quantizer, quantized), quantized.shape))
    units = np.where(units == 0, 1.0, units)
    codes = np.rint(quantized / units)
    noise = 2.0**-20 * np.maximum(np.maximum(np.abs(array(values)), np.abs(quantized)), units)
    if (np.abs(codes * units - quantized) > noise).any():
        raise refusal(quantizer, "gives values that are not multiples of its step")
    return codes, units


def _unit(quantizer: Any, quantized: Array) -> Array:
    """Read after the quantizer has run, since that is when it chooses an automatic scale."""
    name = known_name(quantizer)
    if name in SCALED_SIGNS:
        return array(quantizer.scale)
    if name in POWERS_OF_TWO:
        return quantizers.nearest_power_of_two(quantized)
    step = quantizers.step_of(quantizer)
    if name == "qkeras.quantized_linear":
        return array(quantizer.quantization_scale) / (2 if quantizers.is_sign(quantizer) else 1)
    if name in ("qkeras.quantized_bits", "qkeras.quantized_hswish"):
        return array(quantizer.scale) * (1 if quantizers.is_sign(quantizer) else step)
    return step
