"""The sliding window of convolution and pooling."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, per_channel
from qnn2rtl.lbir.tensor import Tensor


@dataclass(frozen=True)
class Window:
    """One entry for each spatial axis. `before` and `after` count padding, and are never negative."""

    kernel: Shape
    strides: Shape
    dilations: Shape
    before: Shape
    after: Shape

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    @property
    def spans(self) -> Shape:
        return tuple((size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True))

    @property
    def padded(self) -> bool:
        return any(self.before + self.after)

    def output_shape(self, spatial: Shape) -> Shape:
        axes = zip(spatial, self.before, self.after, self.spans, self.strides, strict=True)
        return tuple((size + before + after - span) // stride + 1 for size, before, after, span, stride in axes)

    def positions(self, spatial: Shape) -> list[Ints]:
        """For each axis, the input position of every (output, tap); those off the input are padding."""
        axes = zip(self.output_shape(spatial), self.kernel, self.strides, self.dilations, self.before, strict=True)
        return [
            np.arange(count)[:, None] * stride + np.arange(size) * dilation - before
            for count, size, stride, dilation, before in axes
        ]

    def pad(self, x: Codes, fill: Any) -> Codes:
        """Surround (batch, *spatial, channels) with `fill`."""
        if not self.padded:
            return x
        spatial = x.shape[1:-1]
        sizes = map(sum, zip(spatial, self.before, self.after, strict=True))
        padded = np.empty_like(x, shape=(len(x), *sizes, x.shape[-1]))
        for axis, (start, size) in enumerate(zip(self.before, spatial, strict=True)):
            for border in (slice(start), slice(start + size, None)):
                padded[:, *[slice(None)] * axis, border] = fill
        padded[:, *(slice(start, start + size) for start, size in zip(self.before, spatial, strict=True))] = x
        return padded

    def slide(self, x: Codes, fill: Any) -> list[Codes]:
        """What each tap sees of (batch, *spatial, channels): views of (batch, *output, channels), row by row."""
        spatial, x = x.shape[1:-1], self.pad(x, fill)
        axes = list(zip(self.output_shape(spatial), self.strides, self.dilations, strict=True))
        return [
            x[:, *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, (n, s, d) in zip(tap, axes, strict=True))]
            for tap in np.ndindex(*self.kernel)
        ]

    def channel_bounds(self, x: Tensor, fill: Ints | None) -> tuple[Ints, Ints]:
        """The bounds of each channel of `x`, widened to its padding code."""
        low, high = per_channel(x.low, x.shape[-1], np.minimum), per_channel(x.high, x.shape[-1], np.maximum)
        if self.padded and fill is not None:
            return np.minimum(low, fill), np.maximum(high, fill)
        return low, high
