"""The operators with weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Ints, Shape, exact_matmul, per_channel
from qnn2rtl.lbir.tensor import Operator, Tensor
from qnn2rtl.lbir.window import Window


def _product_bounds(low: Ints, high: Ints, weights: Ints) -> tuple[Any, Any]:
    """Bounds of `x @ weights` for x between `low` and `high`."""
    reach = float(max(-low.min(), high.max())) * np.abs(weights).sum(axis=-2, dtype=float).max()
    kind = np.int64 if reach < 2.0**62 else object
    low, high, up, down = (a.astype(kind) for a in (low, high, np.maximum(weights, 0), np.minimum(weights, 0)))
    return (low @ up + high @ down).astype(object), (high @ up + low @ down).astype(object)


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

    def run(self, *inputs: Ints) -> Ints:
        return exact_matmul(inputs[0], self.weights) + self.bias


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

    def run(self, *inputs: Ints) -> Ints:
        taps = self.window.slide(inputs[0], self.fill)
        positions = taps[0].shape[:-1]
        grouped = [np.moveaxis(tap.reshape(*positions, self.groups, -1), -2, 0) for tap in taps]
        patches = np.concatenate(grouped, axis=-1)
        sums = exact_matmul(patches.reshape(self.groups, -1, patches.shape[-1]), self.group_matrices())
        return sums.transpose(1, 0, 2).reshape(*positions, -1) + self.bias
