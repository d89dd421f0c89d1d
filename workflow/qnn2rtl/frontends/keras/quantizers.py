"""What QKeras's quantizers have in common, for weights and activations alike."""

from typing import Any

import keras
import numpy as np

from qnn2rtl.frontends.keras.builder import UnsupportedError
from qnn2rtl.frontends.kernels import Array

MOST_BITS = 32
REMEDY = "use quantized_bits or another quantizer that docs/models.md lists"


def known_name(thing: Any) -> str:
    """`keras.Dense` or `qkeras.binary`, for a class's instance or a function. A user's own class gets its module's."""
    named = thing if hasattr(thing, "__name__") and not isinstance(thing, keras.Operation) else type(thing)
    return f"{named.__module__.partition('.')[0]}.{named.__name__}"


def array(values: Any) -> Array:
    """A tensor, a variable or a number, in float64."""
    return np.asarray(keras.ops.convert_to_numpy(values), np.float64)


def quantize(quantizer: Any, values: Any) -> Array:
    return array(quantizer(keras.ops.convert_to_tensor(array(values), "float32")))


def refusal(quantizer: Any, reason: str, remedy: str = REMEDY) -> UnsupportedError:
    return UnsupportedError(f"{known_name(quantizer).partition('.')[2]} {reason}; {remedy}")


def check_settled(quantizer: Any) -> None:
    if array(getattr(quantizer, "qnoise_factor", 1)) != 1:
        raise refusal(quantizer, "quantizes only in part", "set its qnoise_factor to 1")


def step_of(quantizer: Any) -> Array:
    """The distance between the levels of a uniform quantizer, before any alpha."""
    name = known_name(quantizer)
    if name in ("qkeras.quantized_bits", "qkeras.quantized_hswish", "qkeras.quantized_linear"):
        return 2.0 ** (array(quantizer.integer) - quantizer.bits + bool(quantizer.keep_negative))
    if name == "qkeras.quantized_relu":
        return 2.0 ** (array(quantizer.integer) - quantizer.bits + (quantizer.negative_slope != 0))
    if name in ("qkeras.quantized_tanh", "qkeras.quantized_sigmoid"):
        return array(2.0 ** (name.endswith("tanh") - quantizer.bits))
    raise refusal(quantizer, "cannot be exported")


def is_sign(quantizer: Any) -> bool:
    """Whether a quantized_bits or quantized_linear has only a sign bit."""
    return bool(quantizer.bits == 1 and quantizer.keep_negative)


def nearest_power_of_two(values: Array) -> Array:
    """Undoes the rounding noise of QKeras's straight-through estimator, which returns x + (quantized - x)."""
    return np.sign(values) * 2.0 ** np.rint(np.log2(np.where(values == 0, 1, np.abs(values))))


def code_format(low: int, high: int) -> tuple[int, bool]:
    """The bits and signedness of the smallest Quant that holds these codes. One signed bit would mean ±1."""
    if low >= 0:
        return max(high.bit_length(), 1), False
    return max((-low - 1).bit_length() + 1, max(high, 0).bit_length() + 1, 2), True
