"""Operators that only move codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, batch_first, batch_last, compact
from qnn2rtl.lbir.tensor import Operator, Tensor


@dataclass(frozen=True, eq=False)
class Permute(Operator):
    """`x.reshape(view).transpose(order).reshape(shape)`. With `order` ascending, it is a plain reshape."""

    view: Shape
    order: Shape
    shape: Shape

    @property
    def keeps_order(self) -> bool:
        moved = [axis for axis in self.order if self.view[axis] > 1]
        return moved == sorted(moved)

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        return self.shape, self.follow(x.low, x.shape), self.follow(x.high, x.shape)

    def follow(self, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
        """Move an array that broadcasts against an input of `shape`, so that it does against the result."""
        if array.size == 1:
            return array.reshape((1,) * len(self.shape))
        index: Any = np.arange(array.size, dtype=np.int32).reshape(array.shape)
        return array.ravel()[compact(self.run(np.broadcast_to(index, shape)[None])[0])]

    def reach(self, *inputs: Tensor) -> float:
        return 0

    def run(self, *inputs: Codes) -> Codes:
        (x,) = inputs
        moved = batch_last(x).reshape(*self.view, len(x)).transpose(*self.order, -1)
        return batch_first(moved.reshape(*self.shape, len(x)))


@dataclass(frozen=True, eq=False)
class Gather(Operator):
    """Pick `indices[axis]` along every axis: slicing, padding, upsampling and broadcasting.

    An element with an index of -1 on any axis holds `fill`, which broadcasts against the result.
    """

    indices: tuple[Ints, ...]
    fill: Ints

    @property
    def shape(self) -> Shape:
        return tuple(len(index) for index in self.indices)

    def filled(self) -> NDArray[np.bool_]:
        """Which elements hold `fill`; it broadcasts against the result."""
        mask = np.zeros((1,) * len(self.indices), bool)
        for index in np.ix_(*self.indices):
            mask = mask | compact(index < 0)
        return mask

    def follow(self, array: NDArray[Any]) -> NDArray[Any]:
        """Move an array that broadcasts against the input; a filled element takes after the first of its axis."""
        for axis, index in enumerate(self.indices):
            if array.shape[axis] > 1:
                array = array.take(np.maximum(index, 0), axis)
        return array

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        low, high = self.follow(inputs[0].low), self.follow(inputs[0].high)
        if any((index < 0).any() for index in self.indices):
            low, high = np.minimum(low, self.fill), np.maximum(high, self.fill)
        return self.shape, low, high

    def reach(self, *inputs: Tensor) -> float:
        return 0

    def run(self, *inputs: Codes) -> Codes:
        x = batch_last(inputs[0])
        for axis, index in enumerate(self.indices):
            if not np.array_equal(index, range(x.shape[axis])):
                x = x.take(index, axis)
        filled = self.filled()
        return np.where(filled, self.fill.astype(x.dtype), batch_first(x)) if filled.any() else batch_first(x)


@dataclass(frozen=True, eq=False)
class Concat(Operator):
    """Join the inputs along `axis`."""

    axis: int

    def follow(self, arrays: list[NDArray[Any]], shapes: list[Shape]) -> NDArray[Any]:
        """Join arrays that broadcast against inputs of `shapes`."""
        common = list(np.broadcast_shapes(*(np.delete(array.shape, self.axis) for array in arrays)))
        parts = [
            np.broadcast_to(array, (*common[: self.axis], shape[self.axis], *common[self.axis :]))
            for array, shape in zip(arrays, shapes, strict=True)
        ]
        return compact(np.concatenate(parts, self.axis))

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        shapes = [x.shape for x in inputs]
        shape = list(shapes[0])
        shape[self.axis] = sum(part[self.axis] for part in shapes)
        return tuple(shape), self.follow([x.low for x in inputs], shapes), self.follow([x.high for x in inputs], shapes)

    def reach(self, *inputs: Tensor) -> float:
        return 0

    def run(self, *inputs: Codes) -> Codes:
        return np.concatenate(inputs, self.axis + 1)
