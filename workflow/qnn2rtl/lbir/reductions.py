"""Pooling and argmax."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Ints, Shape
from qnn2rtl.lbir.tensor import Operator, Tensor
from qnn2rtl.lbir.window import Window


@dataclass(frozen=True, eq=False)
class Pool(Operator):
    """The "max" or "sum" of each window of (*spatial, channels), channel by channel.

    Padding holds the code `fill[channel]`. For "max" that is the channel's lowest code, so it never decides.
    """

    window: Window
    kind: str
    fill: Ints

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        low, high = self.window.channel_bounds(x, self.fill)
        terms = self.window.taps if self.kind == "sum" else 1
        shape = (*self.window.output_shape(x.shape[:-1]), x.shape[-1])
        return shape, low.astype(object) * terms, high.astype(object) * terms

    def run(self, *inputs: Ints) -> Ints:
        return reduce(np.add if self.kind == "sum" else np.maximum, self.window.slide(inputs[0], self.fill))


@dataclass(frozen=True, eq=False)
class ArgMax(Operator):
    """The index of the largest code along the last axis, which shrinks to length 1.

    Among equal codes the first wins, or the last if `last`.
    """

    last: bool

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        return (*x.shape[:-1], 1), 0, x.shape[-1] - 1

    def run(self, *inputs: Ints) -> Ints:
        (x,) = inputs
        if self.last:
            return x.shape[-1] - 1 - x[..., ::-1].argmax(axis=-1, keepdims=True)
        return x.argmax(axis=-1, keepdims=True)
