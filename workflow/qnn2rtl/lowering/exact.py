"""Arrays of exact fractions."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import MAX_BITS, Ints, Shape, compact

Exact = NDArray[np.object_]

PRECISION = 192
"""The significant bits of an irrational number. A rational result, such as the root of 9/4, is exact."""
MAX_FRACTION_BITS = 1 << 16
LONG_CHAIN = "it ends too long a chain of operators with no quantizer; put quantizers in the chain"

numerator = np.frompyfunc(lambda x: x.numerator, 1, 1)
denominator = np.frompyfunc(lambda x: x.denominator, 1, 1)
bit_length = np.frompyfunc(lambda x: x.bit_length(), 1, 1)
_length = np.frompyfunc(lambda x: x.numerator.bit_length() + x.denominator.bit_length(), 1, 1)
_fraction = np.frompyfunc(mpq, 1, 1)
_gcd = np.frompyfunc(
    lambda a, b: mpq(gmpy2.gcd(a.numerator, b.numerator), gmpy2.lcm(a.denominator, b.denominator)), 2, 1
)


class TooWideError(ModelError):
    """Scales have no common unit that integers of LBIR's width can count."""

    def __init__(self) -> None:
        super().__init__(
            f"it combines values whose scales have no common unit within {MAX_BITS} bits; "
            "put a quantizer on each of its inputs"
        )


def exact(values: Any) -> Exact:
    array = np.asarray(values)
    if array.dtype.kind not in "Oiu":
        array = array.astype(np.float64)
        if not np.isfinite(array).all():
            raise ModelError("a constant of it holds NaN or infinity; export the model again with finite values")
    return np.asarray(_fraction(array.astype(object)), object)


def fits(values: Any, bits: int = MAX_BITS) -> bool:
    return bool(np.max(np.abs(values)) < 2**bits)


def bounded(values: Exact) -> Exact:
    """Refuse fractions that have grown without end, as repeated squaring makes them."""
    if np.max(_length(values), initial=0) > MAX_FRACTION_BITS:
        raise ModelError(LONG_CHAIN)
    return values


def is_whole(values: Exact) -> bool:
    return bool(np.all(denominator(values) == 1))


def integers(values: Any) -> Ints:
    """Whole fractions as int64."""
    if not fits(values):
        raise TooWideError
    return compact(np.asarray(values).astype(np.int64))


def common_unit(arrays: Iterable[Exact], axes: Shape = ()) -> Exact:
    """The largest positive number of which all entries are whole multiples, across `arrays` and along `axes`."""
    unit = np.abs(reduce(_gcd, arrays))
    for axis in axes:
        unit = _gcd.reduce(unit, axis=axis, keepdims=True)
    return compact(np.where(unit == 0, mpq(1), unit))


def odd_part(values: Exact) -> Exact:
    """The magnitude of each entry, less all factors of two."""

    def strip(x: Any) -> Any:
        return x and mpq(gmpy2.remove(abs(x.numerator), 2)[0], gmpy2.remove(x.denominator, 2)[0])

    return np.frompyfunc(strip, 1, 1)(values)


def precisely(function: Any, values: Exact) -> Exact:
    """Apply a gmpy2 function at full precision."""
    with gmpy2.context(precision=PRECISION):
        return np.frompyfunc(lambda x: mpq(function(x)), 1, 1)(values)


def square_root(values: Exact) -> Exact:
    # Rooting the product of both parts keeps every rational root exact.
    parts = numerator(values) * denominator(values)
    return _fraction(np.frompyfunc(gmpy2.isqrt, 1, 1)(parts << 2 * PRECISION)) / (denominator(values) << PRECISION)


def varies(array: NDArray[Any], axes: Iterable[int]) -> bool:
    """Whether a compact array differs along any of `axes`."""
    return any(array.shape[axis] > 1 for axis in axes)


def distinct_rows(*arrays: NDArray[Any]) -> tuple[list[tuple[Any, ...]], Ints]:
    """The distinct combinations of the arrays' entries, and which one each element has."""
    spread = np.broadcast_arrays(*arrays)
    rows: dict[tuple[Any, ...], int] = {}
    select = [rows.setdefault(row, len(rows)) for row in zip(*(a.ravel().tolist() for a in spread), strict=True)]
    return list(rows), np.array(select, np.int64).reshape(spread[0].shape)
