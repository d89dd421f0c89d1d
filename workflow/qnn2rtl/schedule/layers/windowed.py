"""Dense layers, convolutions and pools."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from qnn2rtl.lbir import Conv, Dense, Graph, GraphBuilder, Node, Pool, Window
from qnn2rtl.lbir.arrays import Shape, per_channel, signed_width
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct
from qnn2rtl.rtl.stream.engine import Engine
from qnn2rtl.rtl.stream.engines import Reduce, Unrolled
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.queue import DEEPEST_UNREGISTERED
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers.base import Layer, divisors
from qnn2rtl.schedule.layers.feeding import feeder, plain
from qnn2rtl.schedule.layers.tiles import Tile, tiles
from qnn2rtl.schedule.layers.units import ELEMENTWISE, add_elementwise, first_varying_axis

NARROW_PIXEL = 16
"""With fewer channels than this, beats that span taps waste so few lanes that they may pay for a line buffer."""


class WindowedLayer(Layer):
    """`op` slides `window` over an input seen as `shape`. Windows that are just consecutive pixels have one axis."""

    op: Conv | Pool

    def __init__(self, head: Node, options: HardwareOptions) -> None:
        super().__init__(head, options)
        (x,), op = head.inputs, head.op
        if isinstance(op, Dense):
            op = Conv(plain(1), op.weights[None], op.bias, 1, np.zeros(x.shape[-1], np.int64))
            spatial: Shape = (x.size // x.shape[-1],)
        else:
            spatial = x.shape[:-1]
        assert isinstance(op, Conv | Pool)
        window, outputs = op.window, op.window.output_shape(spatial)
        self.low, self.high = window.channel_bounds(x, op.fill)
        self.fill = (
            np.broadcast_to(op.fill, x.shape[-1]) if window.padded else per_channel(x.low, x.shape[-1], np.minimum)
        )
        self.positions, self.channels, self.taps = math.prod(outputs), x.shape[-1], window.taps
        self.consecutive = not window.padded and self.positions * self.taps == math.prod(spatial)
        self.consecutive &= (self.taps == 1) or window.kernel == spatial
        if self.consecutive:
            spatial, window = (math.prod(spatial),), plain(self.taps)
        self.op, self.window, self.shape = op, window, (*spatial, self.channels)

    def unit(self, shape: Shape, window: Window) -> Graph:
        """The layer on an input of `shape`, whose last axis may hold the channels of several taps."""
        builder = GraphBuilder(self.name)
        low, high, fill = (np.resize(array, shape[-1]) for array in (self.low, self.high, self.fill))
        op = replace(self.op, window=window, fill=fill)
        if isinstance(op, Conv):
            op = replace(op, weights=op.weights.reshape(*window.kernel, -1, len(op.bias)))
        result = builder.add(self.name, op, builder.input(self.inputs[0].name, shape, low, high))
        return builder.finish([add_elementwise(builder, self.nodes[1:], {self.nodes[0].output: result})])

    @property
    def window_unit(self) -> Graph:
        return self.once("window", partial(self.unit, (self.taps, self.channels), plain(self.taps)))

    def unrolled_forms(self, cycles: int) -> Iterator[Form]:
        """Kernels with constant weights: behind a line buffer if one keeps up, else for the whole sample."""
        found = self.once(("tiles", cycles), partial(tiles, self.shape, self.window, cycles))
        yield from (self.once(tile, partial(self._tiled, tile)) for tile in found)
        pointwise = self.taps == 1 and self.window.padded
        if pointwise and (padded := self.once("padded", self._padded_pixels)).cycles <= cycles:
            yield padded
        elif not found or self.positions == 1:
            yield self.once("whole", self._whole)

    def _tiled(self, tile: Tile) -> Form:
        length = self.output.size // math.prod(tile.outputs[: tile.axis])
        pixels = tile.count * math.prod(tile.outputs[tile.axis + 1 :])
        text = f"unrolled, {pixels} position{'s' * (pixels > 1)} a clock"
        core = self.unrolled_core(self.unit(tile.unit_shape, tile.unit_window), length, text)
        return Form(tile.stages(Stream.of(self.inputs[0], 1, 1), core, self.fill), "unrolled", text)

    def _whole(self) -> Form:
        (x,), text = self.inputs, "unrolled, a sample a clock"
        core = self.unrolled_core(self.unit(self.shape, self.window), self.output.size, text)
        return Form((Direct([Stream.of(x, x.size, x.size)], core),), "unrolled", text)

    def _padded_pixels(self) -> Form:
        engine = Unrolled(self.window_unit, self.options, "unrolled, 1 position a clock")
        return replace(self.fed_form(engine), kind="unrolled")

    def core(self, unit: Graph, engine: Engine) -> Core:
        return Core(Stream.of(self.output, engine.results.length, engine.results.lanes), unit, engine)

    def fed_form(self, engine: Engine) -> Form:
        """An engine for `window_unit`, fed tap by tap."""
        core, window = self.core(self.window_unit, engine), self.window
        stage = feeder(Stream.of(self.inputs[0], 1, 1), self.shape[:-1], window, self.fill, core, engine.feed)
        return Form((stage,), "folded", engine.form, engine.multipliers)


class WeightedLayer(WindowedLayer, operators=(Conv, Dense)):
    op: Conv

    @property
    def products(self) -> int:
        return self.positions * self.op.weights.size

    def can_join(self, node: Node) -> bool:
        return isinstance(node.op, ELEMENTWISE) and first_varying_axis(node) >= len(node.output.shape) - 1

    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        yield from self.unrolled_forms(cycles)
        steps = cycles // self.positions
        for engine in self.folded_engines(self.window_unit, steps, prices):
            yield self.once(engine, partial(self.fed_form, engine))
        tile = Tile(self.shape, self.window, len(self.shape) - 2, 1)
        if (
            self.taps > 1
            and self.op.groups == 1
            and (self.consecutive or self.once("tile", lambda: tile.cycles) <= cycles)
        ):
            unit = self.once("flat", partial(self.unit, (1, self.taps * self.channels), plain(1)))
            for engine in self.folded_engines(unit, steps, prices):
                if engine.feed.lanes > self.channels or self.channels < NARROW_PIXEL:
                    yield self.once(engine, partial(self._flat_form, tile, unit, engine))

    def _flat_form(self, tile: Tile, unit: Graph, engine: Engine) -> Form:
        """A line buffer gives whole windows, which the engine takes as a dense layer takes its input."""
        feed, codes = engine.feed, Stream.of(self.inputs[0], 1, 1)
        stages: tuple[Stage, ...] = ()
        hidden = None
        if not self.consecutive:
            bits, signed = signed_width(int(self.low.min()), int(self.high.max()))
            windows = Stream(self.positions * feed.channels, bits, signed, feed.channels, feed.channels)
            stages, codes = tile.stages(codes, Core(windows), self.fill), windows
            if max(self.window.strides[:-1], default=1) > 1:  # A row of windows comes in a burst.
                hidden = Memory(windows.width, tile.outputs[-1], tile.outputs[-1] > DEEPEST_UNREGISTERED)
        stage = feeder(codes, (self.positions,), plain(1), None, self.core(unit, engine), feed)
        return Form((*stages, stage), "folded", engine.form, engine.multipliers, hidden)


class PoolLayer(WindowedLayer, operators=(Pool,)):
    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        yield from self.unrolled_forms(cycles)
        for lanes in self.widths(self.channels, cycles // max(self.positions * self.taps, math.prod(self.shape[:-1]))):
            yield self.once(lanes, partial(self._reduced, lanes))
        if self.consecutive and self.taps > cycles > 1:
            for pixels in self.widths(self.taps, cycles, among=divisors(self.taps)):
                yield self.once(("pixels", pixels), partial(self._in_two_steps, pixels))

    def _reduced(self, lanes: int) -> Form:
        return self.fed_form(Reduce(self.window_unit, lanes, interleaved=self.consecutive))

    def _in_two_steps(self, pixels: int) -> Form:
        """A global pool of several pixels a clock: each has its own accumulators, which are pooled at the end."""
        lanes, beats = pixels * self.channels, self.taps // pixels
        first = self.unit((beats, lanes), plain(beats))
        partial_sums, builder = first.outputs[0].tensor, GraphBuilder(self.name)
        low, high = (np.resize(bound, self.channels) for bound in (partial_sums.low, partial_sums.high))
        x = builder.input(self.name, (pixels, self.channels), low, high)
        second = builder.finish([builder.add(self.name, replace(self.op, window=plain(pixels)), x)])
        middle, engine = Stream.of(partial_sums, lanes, lanes), Reduce(first, lanes, interleaved=True)
        accumulate = Direct([Stream.of(self.inputs[0], lanes, lanes)], Core(middle, first, engine))
        finish = Direct([middle], self.unrolled_core(second, self.channels, "unrolled"))
        return Form((accumulate, finish), "folded", engine.form)
