"""The operators with weights."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, batch_first, batch_last, magnitude, per_channel
from qnn2rtl.lbir.tensor import Operator, Tensor
from qnn2rtl.lbir.window import Window

PATCH_ELEMENTS = 1 << 17
"""A convolution gathers about this many inputs at a time, so that they stay in the processor's cache."""


def _product_bounds(low: Ints, high: Ints, weights: Ints) -> tuple[Any, Any]:
    """Bounds of `x @ weights` for x between `low` and `high`."""
    reach = float(max(-low.min(), high.max())) * np.abs(weights).sum(axis=-2, dtype=float).max()
    kind = np.int64 if reach < 2.0**62 else object
    low, high, up, down = (a.astype(kind) for a in (low, high, np.maximum(weights, 0), np.minimum(weights, 0)))
    return (low @ up + high @ down).astype(object), (high @ up + low @ down).astype(object)


def _sum_reach(reach: int, weights: Ints, bias: Ints) -> float:
    return reach * np.abs(weights).reshape(-1, len(bias)).sum(axis=0, dtype=float).max() + magnitude(bias)


class _Product:
    """Multiplies by (groups, inputs, outputs), keeping the weights in each type that it is asked for."""

    def __init__(self, matrices: Ints, bias: Ints) -> None:
        self.matrices = cache(lambda kind: np.ascontiguousarray(matrices.transpose(0, 2, 1), kind))
        self.bias = bias if bias.any() else None

    def __call__(self, taps: list[Codes]) -> Codes:
        """From taps of (batch, *positions, channels) to (batch, *positions, outputs)."""
        taps = [np.moveaxis(batch_last(tap), -2, 0) for tap in taps]
        (channels, rows, *rest), kind = taps[0].shape, taps[0].dtype
        matrices = self.matrices(kind)
        groups, outputs, inputs = matrices.shape
        sums = np.empty((groups, outputs, rows, math.prod(rest)), kind)
        band = rows if len(taps) == 1 else max(PATCH_ELEMENTS // (groups * inputs * math.prod(rest)), 1)
        for start in range(0, rows, band):
            seen = [tap[:, start : start + band].reshape(groups, channels // groups, -1, *rest) for tap in taps]
            patches = seen[0]
            if len(taps) > 1:
                patches = np.empty((groups, len(taps), *patches.shape[1:]), kind)
                for index, part in enumerate(seen):
                    patches[:, index] = part
            into = sums[:, :, start : start + band].reshape(groups, outputs, -1)
            np.matmul(matrices, patches.reshape(groups, inputs, -1), out=into)
        result = batch_first(np.moveaxis(sums.reshape(-1, rows, *rest), 0, -2))
        if self.bias is not None:
            result += self.bias.astype(kind)
        return result


@dataclass(frozen=True, eq=False)
class Dense(Operator):
    """`x @ weights + bias` along the last axis; `weights` is (inputs, outputs) and `bias` is (outputs,)."""

    weights: Ints
    bias: Ints

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        count = len(self.weights)
        low, high = per_channel(x.low, count, np.minimum), per_channel(x.high, count, np.maximum)
        low, high = _product_bounds(low, high, self.weights)
        return (*x.shape[:-1], len(self.bias)), low + self.bias, high + self.bias

    def reach(self, *inputs: Tensor) -> float:
        return _sum_reach(inputs[0].reach, self.weights, self.bias)

    @cached_property
    def _product(self) -> "_Product":
        return _Product(self.weights[None], self.bias)

    def run(self, *inputs: Codes) -> Codes:
        return self._product([inputs[0]])


@dataclass(frozen=True, eq=False)
class Conv(Operator):
    """A grouped convolution of (*spatial, channels), in any number of dimensions.

    `weights` is (*kernel, channels / groups, outputs) and `bias` is (outputs,); a group reads consecutive channels
    and gives consecutive outputs. Padding holds the code `fill[channel]`, which may lie outside the input's range.
    """

    window: Window
    weights: Ints
    bias: Ints
    groups: int
    fill: Ints

    def group_matrices(self) -> Ints:
        """The weights as (groups, taps * channels / groups, outputs / groups), with the channel varying fastest."""
        outputs = len(self.bias)
        return self.weights.reshape(-1, self.groups, outputs // self.groups).transpose(1, 0, 2)

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        low, high = (
            np.tile(bound.reshape(self.groups, 1, -1), self.window.taps)
            for bound in self.window.channel_bounds(x, self.fill)
        )
        low, high = _product_bounds(low, high, self.group_matrices())
        shape = (*self.window.output_shape(x.shape[:-1]), len(self.bias))
        return shape, low.ravel() + self.bias, high.ravel() + self.bias

    def reach(self, *inputs: Tensor) -> float:
        return _sum_reach(max(inputs[0].reach, magnitude(self.fill)), self.weights, self.bias)

    @cached_property
    def _product(self) -> "_Product":
        return _Product(self.group_matrices(), self.bias)

    def run(self, *inputs: Codes) -> Codes:
        return self._product(self.window.slide(inputs[0], self.fill))
