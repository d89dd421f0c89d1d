"""Pooling and argmax."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, magnitude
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

    def reach(self, *inputs: Tensor) -> float:
        return max(inputs[0].reach, magnitude(self.fill)) * (self.window.taps if self.kind == "sum" else 1)

    def run(self, *inputs: Codes) -> Codes:
        window, combine = self.window, np.add if self.kind == "sum" else np.maximum
        x, counts = window.pad(inputs[0], self.fill), window.output_shape(inputs[0].shape[1:-1])
        for axis, (count, stride, span) in enumerate(zip(counts, window.strides, window.spans, strict=True)):
            starts = range(0, span, window.dilations[axis])
            cuts = (slice(start, start + (count - 1) * stride + 1, stride) for start in starts)
            x = reduce(combine, [x[:, *[slice(None)] * axis, cut] for cut in cuts])
        return x


@dataclass(frozen=True, eq=False)
class ArgMax(Operator):
    """The index of the largest code along the last axis, which shrinks to length 1.

    Among equal codes the first wins, or the last if `last`.
    """

    last: bool

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        return (*x.shape[:-1], 1), 0, x.shape[-1] - 1

    def reach(self, *inputs: Tensor) -> float:
        return 0

    def run(self, *inputs: Codes) -> Codes:
        (x,) = inputs
        index = (x[..., ::-1] if self.last else x).argmax(axis=-1, keepdims=True)
        return (x.shape[-1] - 1 - index if self.last else index).astype(x.dtype)
