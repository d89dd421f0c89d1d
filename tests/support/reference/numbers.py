"""Rationals, and the three irrational functions from which all activations are built.

Those are good to PRECISION bits of their *small* part, and all else is exact. So tanh(50) stays below 1, and a value
lands on a step only if it truly lies there.
"""

from functools import lru_cache

import mpmath
import numpy as np
from gmpy2 import is_square, isqrt, mpq

PRECISION = 256
FAR = 3000
"""exp(-FAR) stands in for anything smaller, of which only the sign can matter."""

HALF = mpq(1, 2)


def each(function, *arrays):
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def exact(values):
    return each(mpq, np.asarray(values).astype(object))


def rounded(x, mode):
    """Round one rational by a QONNX mode."""
    below = x.numerator // x.denominator
    if x == below:
        return x
    toward_zero, away = (below, below + 1) if x > 0 else (below + 1, below)
    directed = {"FLOOR": below, "CEIL": below + 1, "DOWN": toward_zero, "UP": away}
    if mode in directed:
        return mpq(directed[mode])
    if x - below != HALF:
        return mpq(below + (x - below > HALF))
    even = below + below % 2
    return mpq({"ROUND": even, "HALF_EVEN": even, "HALF_UP": away, "HALF_DOWN": toward_zero}[mode])


def sqrt(x):
    product = x.numerator * x.denominator
    if is_square(product):
        return mpq(isqrt(product), x.denominator)
    return mpq(isqrt(product << 2 * PRECISION), x.denominator << PRECISION)


def _through_mpmath(function, x):
    with mpmath.workprec(PRECISION):
        result = function(mpmath.mpf(int(x.numerator)) / int(x.denominator))
        mantissa, exponent = mpmath.frexp(result)
        return mpq(int(mpmath.ldexp(mantissa, PRECISION))) * mpq(2) ** (exponent - PRECISION)


@lru_cache(1 << 14)
def exp(x):
    if abs(x) < 1:
        return 1 + _through_mpmath(mpmath.expm1, x)
    return _through_mpmath(mpmath.exp, max(min(x, mpq(FAR)), mpq(-FAR)))


@lru_cache(1 << 14)
def erf(x):
    if abs(x) < 1:
        return _through_mpmath(mpmath.erf, x)
    return (1 - _through_mpmath(mpmath.erfc, min(abs(x), mpq(isqrt(FAR))))) * (1 if x > 0 else -1)


PI = _through_mpmath(lambda _: +mpmath.pi, mpq(1))
