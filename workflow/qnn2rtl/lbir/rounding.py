"""QONNX's rounding modes, on exact fractions."""

from typing import Any

import numpy as np

ROUNDING_MODES = ("ROUND", "FLOOR", "CEIL", "UP", "DOWN", "HALF_UP", "HALF_DOWN")
"""ROUND takes a tie to the even integer. UP is away from zero, and DOWN toward it."""


def round_floats(x: Any, mode: str) -> Any:
    """Round an array of floats, which may be overwritten."""
    native = {"ROUND": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "DOWN": np.trunc}
    if mode in native:
        return native[mode](x, out=x)
    whole = np.trunc(x)
    rest = np.abs(x - whole)
    return whole + np.sign(x) * (rest > 0 if mode == "UP" else rest >= 0.5 if mode == "HALF_UP" else rest > 0.5)


def divide(numerator: Any, denominator: Any, mode: str) -> Any:
    """Round `numerator / denominator`, for a positive denominator and integers or fractions."""
    floor, rest = numerator // denominator, numerator % denominator
    if mode == "FLOOR":
        return floor
    if mode in ("CEIL", "UP", "DOWN"):
        raised = (rest > 0) & (mode == "CEIL" or (floor >= 0) == (mode == "UP"))
    else:
        tie_raised = floor % 2 == 1 if mode == "ROUND" else (floor >= 0) == (mode == "HALF_UP")
        raised = (2 * rest > denominator) | ((2 * rest == denominator) & tie_raised)
    return np.where(raised, floor + 1, floor)
