"""Where each element of an ONNX tensor lies in its LBIR tensor, so that Reshape and Transpose can wait."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir import Permute
from qnn2rtl.lbir.arrays import Shape, compact, inverse, with_rank

Digit = tuple[int, int]
"""A size, and the distance in the LBIR tensor between its neighbours."""


def without_batch(shape: Sequence[int]) -> Shape:
    """The shape of the LBIR tensor that holds an array of `shape`."""
    return tuple(shape[1:] if len(shape) > 1 and shape[0] == 1 else shape) or (1,)


def channels_last(rank: int) -> Shape:
    return (0, *range(2, rank), 1)


def _merged(digits: Iterable[Digit]) -> tuple[Digit, ...]:
    merged: list[Digit] = []
    for size, stride in digits:
        if merged and merged[-1][1] == size * stride:
            merged[-1] = merged[-1][0] * size, stride
        elif size > 1:
            merged.append((size, stride))
    return tuple(merged)


@dataclass(frozen=True)
class Layout:
    """`shape` is the ONNX shape. Counting through it row by row counts through `digits`, the last one fastest.

    `order`, if known, says that the LBIR tensor is just the ONNX tensor transposed that way, less its batch axis.
    """

    shape: Shape
    digits: tuple[Digit, ...]
    order: Shape | None

    @classmethod
    def stored(cls, shape: Sequence[int], order: Sequence[int] | None = None) -> "Layout":
        order = tuple(range(len(shape)) if order is None else order)
        strides = {axis: math.prod(shape[a] for a in order[place + 1 :]) for place, axis in enumerate(order)}
        return cls(tuple(shape), _merged((size, strides[axis]) for axis, size in enumerate(shape)), order)

    def reshaped(self, shape: Shape) -> "Layout":
        return self if shape == self.shape else Layout(shape, self.digits, None)

    def transposed(self, axes: Sequence[int]) -> "Layout | None":
        """None if an axis cuts a digit unevenly, so that the elements must really be moved first."""
        groups = self._digits_by_axis()
        if groups is None:
            return None
        order = self.order and tuple(inverse(axes)[axis] for axis in self.order)
        digits = _merged(digit for axis in axes for digit in groups[axis])
        return Layout(tuple(self.shape[axis] for axis in axes), digits, order)

    def nearest_order(self) -> Shape:
        """The order of axes that moves the elements least, with a batch axis first."""
        if self.order is not None and (self.shape[:1] != (1,) or self.order[0] == 0):
            return self.order
        groups = self._digits_by_axis() or [[]] * len(self.shape)
        strides = [math.inf]
        for group in groups:  # An axis of length 1 stays behind the one before it.
            strides.append(group[0][1] if group else strides[-1])
        return tuple(sorted(range(len(self.shape)), key=lambda axis: -strides[axis + 1]))

    def permute(self, shape: Shape) -> Permute:
        """The operator that lays the elements out row by row, as `shape`."""
        stored = sorted(self.digits, key=lambda digit: -digit[1])
        return Permute(tuple(size for size, _ in stored), tuple(map(stored.index, self.digits)), shape)

    def place(self, array: NDArray[Any], stored: Shape) -> NDArray[Any]:
        """Take an array that broadcasts against the ONNX tensor to one that does against the LBIR tensor."""
        array = compact(with_rank(array, len(self.shape)))
        if array.size == 1:
            return array.reshape((1,) * len(stored))
        if self.order is not None:
            array = array.transpose(self.order)
            return array.reshape(array.shape[-len(stored) :])
        forward = self.permute(self.shape)
        backward = Permute(tuple(size for size, _ in self.digits), inverse(forward.order), stored)
        return backward.follow(array, self.shape)

    def positions(self) -> NDArray[np.int64]:
        """The place of each element in the flattened LBIR tensor."""
        size = math.prod(self.shape)
        return self.permute((size,)).run(np.arange(size)[None])[0]

    def _digits_by_axis(self) -> list[list[Digit]] | None:
        waiting, groups = list(self.digits), []
        for left in self.shape:
            group = []
            while left > 1:
                size, stride = waiting.pop(0)
                if size > left and size % left == 0:
                    waiting.insert(0, (size // left, stride))
                    size, stride = left, stride * size // left
                elif left % size:
                    return None
                group.append((size, stride))
                left //= size
            groups.append(group)
        return groups
