"""TFLite's integer rescaling, as LiteRT 2.4's reference kernels compute it (tflite/kernels/internal/common.cc)."""

from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Ints

ADD_HEADROOM = 20
"""ADD and SUB shift their operands left by this much before they rescale them."""


def round_away(real: Any) -> Ints:
    """C's round(): a tie goes away from zero."""
    whole = np.trunc(real)
    return np.clip(whole + np.trunc(2 * (real - whole)), -(2.0**62), 2.0**62).astype(np.int64)


def split_factor(factor: Any, bits: int = 31) -> tuple[Ints, Ints]:
    """A real factor as `multiplier / 2**shift`, with a multiplier of `bits` bits; 53 hold a float64 whole."""
    fraction, exponent = np.frexp(np.asarray(factor, np.float64))
    multiplier = round_away(np.ldexp(fraction, bits))
    carried = multiplier == 1 << bits
    multiplier, exponent = multiplier >> carried, exponent.astype(np.int64) + carried
    vanishes = (exponent < -31) & (bits == 31)
    return np.where(vanishes, 0, multiplier), np.where(vanishes, bits, bits - exponent)


def shift_away(x: Any, shift: Any) -> Ints:
    """`x / 2**shift`, with a tie going away from zero."""
    return np.sign(x) * ((np.abs(x) + ((np.int64(1) << shift) >> 1)) >> shift)


def scale_twice(x: Any, multiplier: Any, shift: Any) -> Ints:
    """`x * multiplier / 2**shift`, rounded half up after the first 31 places and half away from zero after the rest."""
    first = np.minimum(shift, 31)
    high = (np.asarray(x, np.int64) * multiplier + ((np.int64(1) << first) >> 1)) >> first
    return shift_away(high, shift - first)


def scale_once(x: Any, multiplier: Any, shift: Any) -> Ints:
    """The same product taken in float64 and rounded once, half away from zero."""
    return round_away(x * np.ldexp(np.asarray(multiplier, np.float64), -shift))


SCALINGS = {"TWICE": scale_twice, "ONCE": scale_once}


def add_terms(a: Ints, b: Ints, multipliers: Any, shifts: Any, subtract: bool) -> tuple[Ints, Ints]:
    """The two terms of an ADD or SUB, on their common scale."""
    left, right = (scale_twice(x << ADD_HEADROOM, multipliers[i], shifts[i]) for i, x in enumerate((a, b)))
    return left, -right if subtract else right
