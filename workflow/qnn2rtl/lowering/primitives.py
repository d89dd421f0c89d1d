"""The few functions from which every elementwise operator is composed, each as a rule on intervals.

A rule takes (low, high) pairs of arrays and gives a pair that encloses its results. It serves float64 arrays, which
the caller widens by their rounding error, and arrays of exact fractions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.rounding import divide, round_floats
from qnn2rtl.lowering.exact import Exact, bounded, exact, precisely, square_root

Interval = tuple[Any, Any]

_HUGE = 2**1000
"""Stands for infinity: no quantizer's range comes near it."""


@dataclass(frozen=True)
class Primitive:
    name: str
    enclose: Callable[..., Interval]
    whole: bool = False
    """Its results are integers, so it can stand in for a quantizer."""


def _like(x: NDArray[Any], number: int) -> Any:
    return mpq(number) if x.dtype == object else float(number)


def _rising(name: str, fast: Callable[..., Any], slow: Callable[..., Any], *, from_zero: bool = False) -> Primitive:
    def enclose(x: Interval) -> Interval:
        if from_zero:
            if (x[1] < 0).any():
                raise ModelError(
                    f"the {name} ahead of it can be given a negative value; put a Relu or Clip before that"
                )
            x = np.maximum(x[0], _like(x[0], 0)), x[1]
        function = slow if x[0].dtype == object else fast
        return function(x[0]), function(x[1])

    return Primitive(name, enclose)


def _product(x: Interval, y: Interval) -> Interval:
    corners = np.broadcast_arrays(*(a * b for a in x for b in y))
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    return (bounded(low), bounded(high)) if low.dtype == object else (low, high)


def _reciprocal(x: Interval) -> Interval:
    low, high = x
    if ((low == 0) & (high == 0)).any():
        raise ModelError("a divisor in it or ahead of it can be 0; make that divisor nonzero")
    pole, one, huge = (low <= 0) & (high >= 0), _like(low, 1), _like(low, _HUGE)
    return np.where(pole, -huge, 1 / np.where(pole, one, high)), np.where(pole, huge, 1 / np.where(pole, one, low))


def _exact_erf(x: Any) -> Any:
    # Through erfc, so that a tail stays short of ±1, as it does in real arithmetic.
    return np.sign(x) * (1 - precisely(gmpy2.erfc, np.minimum(np.abs(x), mpq(26))))


def _exact_log(x: Any) -> Any:
    return precisely(lambda v: -_HUGE if v == 0 else gmpy2.log1p(v - 1) if v > 0.5 else gmpy2.log(v), x)


def _whole(name: str, function: Callable[..., Any]) -> Primitive:
    def enclose(x: Interval, *rest: Interval) -> Interval:
        low, high = (function(end, *(operand[0] for operand in rest)) for end in x)
        if x[0].dtype == object:
            return exact(low), exact(high)
        unknown = np.isnan(x[0]) | np.isnan(x[1])
        return np.where(unknown, np.nan, low), np.where(unknown, np.nan, high)

    return Primitive(name, enclose, whole=True)


def rounding(mode: str) -> Primitive:
    return _whole("rounding", lambda x: divide(x, 1, mode) if x.dtype == object else round_floats(x.copy(), mode))


def counting(thresholds: NDArray[np.float64]) -> Primitive:
    """How many of one row's thresholds the first operand reaches. The second operand names the row."""
    table = np.sort(thresholds, axis=1)

    def count(x: Any, row: Any) -> Any:
        row, reached = np.rint(row.astype(float)).astype(int), np.zeros(x.shape, int)
        for power in reversed(range(table.shape[1].bit_length())):
            trial = np.minimum(reached + (1 << power), table.shape[1])
            reached = np.where(x >= table[row, trial - 1], trial, reached)
        return reached

    return _whole("MultiThreshold", count)


def listed(rows: list[Exact]) -> Primitive:
    """The entry that the first operand names in the rising row that the second names."""
    entries, sizes = np.concatenate(rows), np.array(list(map(len, rows)))
    starts, floats = np.cumsum(sizes) - sizes, entries.astype(float)

    def enclose(x: Interval, row: Interval) -> Interval:
        which, table = np.rint(row[0].astype(float)).astype(int), entries if x[0].dtype == object else floats
        low, high = (np.rint(end.astype(float)).clip(0, sizes[which] - 1).astype(int) for end in x)
        return table[starts[which] + low], table[starts[which] + high]

    return Primitive("function", enclose)


ADD = Primitive("Add", lambda x, y: (x[0] + y[0], x[1] + y[1]))
MULTIPLY = Primitive("Mul", _product)
MAXIMUM = Primitive("Max", lambda x, y: (np.maximum(x[0], y[0]), np.maximum(x[1], y[1])))
MINIMUM = Primitive("Min", lambda x, y: (np.minimum(x[0], y[0]), np.minimum(x[1], y[1])))
RECIPROCAL = Primitive("Sigmoid, Tanh or division", _reciprocal)
# float32 gives out at exp(89), and far less than exp(-690) is still positive, which is all that a step can tell.
EXP = _rising(
    "exponential",
    lambda x: np.exp(np.clip(x, -690, 690)),
    lambda x: precisely(gmpy2.exp, np.clip(x, mpq(-690), mpq(690))),
)
ERF = _rising("error function", np.vectorize(math.erf, otypes=[float]), _exact_erf)
LOG = _rising("logarithm or power", np.log, _exact_log, from_zero=True)
SQRT = _rising("square root", np.sqrt, square_root, from_zero=True)
