"""Cutting an image into the beats of a line buffer.

The axes up to the tile's own are swept in time, `pixels` a beat along that one. All later axes lie whole in a *cell*.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qnn2rtl.lbir import Window
from qnn2rtl.lbir.arrays import Ints, Shape
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.slider import Padding, Slide, Slider
from qnn2rtl.rtl.stream.stage import Stage


@dataclass(frozen=True)
class Tile:
    """`shape` includes the channels. `pixels` divides the stride along `axis`, or is a multiple of it."""

    shape: Shape
    window: Window
    axis: int
    pixels: int

    @cached_property
    def outputs(self) -> Shape:
        return self.window.output_shape(self.shape[:-1])

    @property
    def count(self) -> int:
        """The output positions along `axis` that one step computes."""
        return min(math.ceil(self.pixels / self.window.strides[self.axis]), self.outputs[self.axis])

    @property
    def cell(self) -> int:
        return math.prod(self.shape[self.axis + 1 :])

    @cached_property
    def _taps(self) -> Ints:
        """The input positions along `axis` that the first step reads. One window is read without its gaps."""
        window, axis = self.window, self.axis
        if self.count == 1:
            return np.arange(window.kernel[axis]) * window.dilations[axis] - window.before[axis]
        return np.arange((self.count - 1) * window.strides[axis] + window.spans[axis]) - window.before[axis]

    @cached_property
    def slides(self) -> list[Slide]:
        window, axis = self.window, self.axis
        sizes = [*self.shape[:axis], math.ceil(self.shape[axis] / self.pixels)]
        slides = [
            Slide(
                size,
                math.prod(sizes[outer + 1 :]),
                window.spans[outer],
                window.spans[outer] - 1 - window.before[outer],
                self.outputs[outer],
                window.strides[outer],
            )
            for outer, size in enumerate(sizes[:-1])
        ]
        first, last = (int(tap) // self.pixels for tap in self._taps[[0, -1]])
        stride = math.ceil(window.strides[axis] / self.pixels)
        return [
            *slides,
            Slide(sizes[-1], 1, last - first + 1, last, math.ceil(self.outputs[axis] / self.count), stride),
        ]

    @property
    def cycles(self) -> float:
        """Infinite if a window lies wholly in the padding ahead of the input, which a line buffer cannot give."""
        if any(slide.head < 0 for slide in self.slides):
            return math.inf
        return max(math.prod(self.outputs[:axis]) * slide.steps for axis, slide in enumerate(self.slides))

    @property
    def unit_shape(self) -> Shape:
        return (*self.window.kernel[: self.axis], len(self._taps), *self.shape[self.axis + 1 :])

    @property
    def unit_window(self) -> Window:
        """What is left of the window once the line buffer has gathered and padded the swept axes."""
        window, swept, gathered = self.window, self.axis + 1, self.axis + (self.count == 1)
        ones, zeros = (1,) * gathered, (0,) * swept
        strides, dilations = ones + window.strides[gathered:], ones + window.dilations[gathered:]
        return Window(window.kernel, strides, dilations, zeros + window.before[swept:], zeros + window.after[swept:])

    def stages(self, codes: Stream, core: Core, fill: Ints) -> tuple[Stage, ...]:
        """A line buffer for a tensor like `codes` that feeds `core`."""
        window, axis, (*outer_slides, slide) = self.window, self.axis, self.slides
        stream = codes.cut(self.shape[axis] * self.cell, self.pixels * self.cell)
        stages: list[Stage] = []
        cells = np.arange(self.pixels)  # where each cell of the unit's input lies in a beat
        for outer, outer_slide in enumerate(outer_slides):
            taps = np.arange(window.kernel[outer])
            if not outer_slide.idle:
                beats, lanes = stream.beats // outer_slide.size * outer_slide.outputs, stream.lanes * len(taps)
                wider = replace(stream, size=beats * lanes, length=lanes, lanes=lanes)
                stages.append(
                    Slider(stream, outer_slide, stream.lanes, taps * window.dilations[outer], Core(wider), None)
                )
                stream = wider
            cells = cells[..., None, :] + taps[:, None] * cells.size
        rows, pixels = np.divmod(self._taps, self.pixels)
        picks = cells[..., pixels] + (rows - rows[0]) * cells.size

        positions = window.positions(self.shape[:-1])[:axis]
        positions.append(np.add.outer(np.arange(slide.outputs) * slide.stride * self.pixels, self._taps))
        masks = [(taps < 0) | (taps >= size) for taps, size in zip(positions, self.shape, strict=False)]
        padding = Padding(masks, np.resize(fill, self.cell)) if any(mask.any() for mask in masks) else None
        if slide.idle and not padding and np.array_equal(picks.ravel(), np.arange(cells.size)):
            return (*stages, Direct([stream], core))
        return (*stages, Slider(stream, slide, self.cell, picks, core, padding))


def tiles(shape: Shape, window: Window, cycles: int) -> list[Tile]:
    """The narrowest tile that takes at most `cycles`, and the narrowest that also divides its axis."""
    for axis in reversed(range(len(window.kernel))):
        size, stride = shape[axis], window.strides[axis]
        least = math.ceil(size / max(cycles // math.prod(window.output_shape(shape[:-1])[:axis]), 1))
        found: list[Tile] = []
        for pixels in range(least, max(size, 2)):
            if found and pixels > 2 * found[0].pixels:
                break
            if (stride % pixels and pixels % stride) or (found and size % pixels):
                continue
            tile = Tile(shape, window, axis, pixels)
            if tile.cycles <= cycles:
                found.append(tile)
                if size % pixels == 0:
                    break
        if found:
            return found
    return []
