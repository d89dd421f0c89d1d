"""Small array helpers that the operators share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Codes = NDArray[Any]
"""Integers held in int64, or in a float type that is wide enough to be exact."""
Shape = tuple[int, ...]

MAX_BITS = 62
"""Every code and partial sum stays below 2**MAX_BITS in magnitude, so int64 holds it."""


def compact(array: Any) -> NDArray[Any]:
    """Shrink to length 1 each axis along which nothing varies; the result broadcasts back to `array`."""
    array = np.asarray(array)
    for axis in np.argsort(np.abs(array.strides), kind="stable"):
        if array.shape[axis] > 1:
            first = array[(slice(None),) * axis + (slice(1),)]
            if array.strides[axis] == 0 or (array == first).all():
                array = first
    return array.copy()


def with_rank(array: Any, rank: int) -> NDArray[Any]:
    """Put axes of length 1 in front, as broadcasting would."""
    array = np.asarray(array)
    return array.reshape((1,) * (rank - array.ndim) + array.shape)


def per_channel(array: NDArray[Any], channels: int, reduce: np.ufunc) -> NDArray[Any]:
    """Reduce every axis but the last, and spread that over all `channels`."""
    return np.broadcast_to(reduce.reduce(array.reshape(-1, array.shape[-1]), axis=0), channels)


def signed_width(low: int, high: int) -> tuple[int, bool]:
    """The fewest bits that hold every integer from `low` to `high`, and whether they are two's complement."""
    if low >= 0:
        return max(high.bit_length(), 1), False
    return max((~low).bit_length(), max(high, 0).bit_length()) + 1, True


def magnitude(array: Any) -> int:
    return max(-int(np.min(array, initial=0)), int(np.max(array, initial=0)))


def carrier(reach: float) -> type:
    """The quickest type that holds every integer up to `reach`."""
    return np.float32 if reach < 2**24 else np.float64 if reach < 2**53 else np.int64


def batch_last(x: Codes) -> Codes:
    """A view with the samples last, which is how the interpreter lays them out: inner loops are then long."""
    return x.transpose(*range(1, x.ndim), 0)


def batch_first(x: Codes) -> Codes:
    return x.transpose(x.ndim - 1, *range(x.ndim - 1))


def inverse(order: Sequence[int]) -> Shape:
    """The permutation that undoes `order`."""
    return tuple(int(axis) for axis in np.argsort(order))
