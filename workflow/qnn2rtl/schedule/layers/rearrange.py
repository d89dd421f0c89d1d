"""Layers that only move codes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from qnn2rtl.lbir import Concat, Gather, Graph, GraphBuilder, Permute
from qnn2rtl.lbir.arrays import Ints, Shape, compact, with_rank
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct, Merge
from qnn2rtl.rtl.stream.engines import Unrolled
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.reader import Reader, packed_beats
from qnn2rtl.rtl.stream.walk import Loop, Walk
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers.base import Layer, divisors
from qnn2rtl.schedule.layers.units import row_input

WIRED_CODES = 1024
"""More codes than this are rearranged by wiring only if a memory is too slow."""


class ConcatLayer(Layer, operators=(Concat,)):
    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        op = self.nodes[0].op
        assert isinstance(op, Concat)
        rows = math.prod(self.output.shape[: op.axis])
        lengths = [x.size // rows for x in self.inputs]
        yield from self.row_forms(rows, cycles, partial(self._unit, lengths), "wiring")
        for lanes in self.widths(self.output.size, cycles, among=divisors(math.gcd(*lengths))):
            yield self.once(lanes, partial(self._merge, lengths, lanes))

    def _unit(self, lengths: list[int], count: int) -> Graph:
        builder = GraphBuilder(self.name)
        parts = [row_input(builder, x, count, length) for x, length in zip(self.inputs, lengths, strict=True)]
        return builder.finish([builder.add(self.name, Concat(1), *parts)])

    def _merge(self, lengths: list[int], lanes: int) -> Form:
        *inputs, output = (Stream.of(x, lanes, lanes) for x in (*self.inputs, self.output))
        return Form((Merge(inputs, output, [length // lanes for length in lengths]),), "folded", "each input in turn")


class PermuteLayer(Layer, operators=(Permute,)):
    """The axes that move lie between `rows` that stay apart, and cells that stay whole."""

    @cached_property
    def _axes(self) -> tuple[int, Shape, Shape, int]:
        op = self.nodes[0].op
        assert isinstance(op, Permute)
        kept = [axis for axis, size in enumerate(op.view) if size > 1]
        view, order = [op.view[axis] for axis in kept], [kept.index(axis) for axis in op.order if axis in kept]
        moved = [axis for axis, source in enumerate(order) if axis != source]
        first, stop = moved[0], moved[-1] + 1
        inner = tuple(axis - first for axis in order[first:stop])
        return math.prod(view[:first]), tuple(view[first:stop]), inner, math.prod(view[stop:])

    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        rows, view, _, cell = self._axes
        widths = self.widths(cell, cycles // (rows * math.prod(view)))
        yield from (self.once(lanes, partial(self._reader, lanes)) for lanes in widths)
        if not widths or math.prod(view) * cell <= WIRED_CODES or self.override.form == "unrolled":
            yield from self.row_forms(rows, cycles, self._unit, "wiring")

    def _unit(self, count: int) -> Graph:
        builder, (rows, view, order, cell) = GraphBuilder(self.name), self._axes
        x = row_input(builder, self.inputs[0], count, self.output.size // rows)
        op = Permute((count, *view, cell), (0, *(axis + 1 for axis in order), len(view) + 1), x.shape)
        return builder.finish([builder.add(self.name, op, x)])

    def _reader(self, lanes: int) -> Form:
        rows, view, order, cell = self._axes
        shape = (rows, *view, math.ceil(cell / lanes))
        axes = (0, *(axis + 1 for axis in order), len(view) + 1)
        walk = Walk(shape, [Loop(f"axis{axis}", axis, np.arange(shape[axis])) for axis in axes])
        stage = Reader(Stream.of(self.inputs[0], cell, lanes), walk, Core(Stream.of(self.output, cell, lanes)))
        return Form((stage,), "folded", "reordered in memory")


class GatherLayer(Layer, operators=(Gather,)):
    """The inner axes may be gathered by wiring, and the outer ones through a memory."""

    @cached_property
    def _gather(self) -> tuple[Shape, Gather]:
        """The input's shape and the operator, with each evenly upsampled axis split from its repeats."""
        op, shape, fill_shape = self.nodes[0].op, [], []
        indices: list[Ints] = []
        assert isinstance(op, Gather)
        fill = compact(with_rank(op.fill, len(op.indices)))
        for size, index, varies in zip(self.inputs[0].shape, op.indices, fill.shape, strict=True):
            repeats = len(index) // size
            split = size > 1 and repeats > 1 and varies == 1 and np.array_equal(index, np.arange(size).repeat(repeats))
            shape += [size, 1] if split else [size]
            indices += [np.arange(size), np.zeros(repeats, np.int64)] if split else [index]
            fill_shape += [varies] * (1 + split)
        return tuple(shape), Gather(tuple(indices), fill.reshape(fill_shape))

    def _unchanged(self, axis: int) -> bool:
        shape, op = self._gather
        return np.array_equal(op.indices[axis], np.arange(shape[axis]))

    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        shape, op = self._gather
        changed = [axis for axis in range(len(shape)) if not self._unchanged(axis)]
        found = False
        for wired in [len(shape), *reversed(changed), 0]:
            if found and math.prod(op.shape[wired:]) > WIRED_CODES and self.override.form != "unrolled":
                break
            if wired < len(shape) and max(op.fill.shape[:wired], default=1) > 1:
                continue
            for form in self._forms(wired, max((axis + 1 for axis in changed if axis < wired), default=0), cycles):
                found |= form.cycles <= cycles
                yield form

    def _forms(self, wired: int, stored: int, cycles: int) -> Iterator[Form]:
        """The axes from `wired` on are gathered by wiring, and then those before `stored` through a memory."""
        shape, op = self._gather
        rows = math.prod(shape[:wired])
        if not stored:
            if wired < len(shape):
                yield from self.row_forms(rows, cycles, partial(self._unit, wired), "wiring")
            return
        cell, cells = math.prod(op.shape[stored:]), max(math.prod(shape[:stored]), math.prod(op.shape[:stored]))
        for lanes in self.widths(cell, cycles // cells):
            count = min(math.ceil(max(rows / cycles, lanes / math.prod(op.shape[wired:]))), rows) * (wired < len(shape))
            yield self.once((wired, lanes, count), partial(self._through_memory, wired, stored, lanes, count))

    def _unit(self, wired: int, count: int) -> Graph:
        builder, (shape, op) = GraphBuilder(self.name), self._gather
        x = builder.input(self.inputs[0].name, (count, *shape[wired:]), self.inputs[0].min, self.inputs[0].max)
        inner = Gather((np.arange(count), *op.indices[wired:]), op.fill.reshape(1, *op.fill.shape[wired:]))
        return builder.finish([builder.add(self.name, inner, x)])

    def _through_memory(self, wired: int, stored: int, lanes: int, count: int) -> Form:
        (shape, op), (x,) = self._gather, self.inputs
        cell = math.prod(op.shape[stored:])
        output = Stream.of(self.output, cell, lanes)
        stages, stream = [], Stream.of(x, cell, lanes)
        if count:
            unit, stream = self._unit(wired, count), replace(output, size=math.prod(shape[:stored]) * cell)
            core = Core(
                stream.cut(stream.size, unit.outputs[0].tensor.size), unit, Unrolled(unit, self.options, "wiring")
            )
            stages.append(Direct([Stream.of(x, x.size, unit.inputs[0].tensor.size)], core))
        loops = [
            Loop(f"axis{axis}", axis, _nearest(index), index < 0) for axis, index in enumerate(op.indices[:stored])
        ]
        beats = math.ceil(cell / lanes)
        walk = Walk((*shape[:stored], beats), [*loops, Loop("beat", stored, np.arange(beats))])
        fill = None
        if any((index < 0).any() for index in op.indices[:stored]):
            outer = op.fill.shape[:stored]
            varies = op.fill.size > math.prod(outer)
            codes = np.broadcast_to(op.fill, (*outer, *op.shape[stored:])) if varies else op.fill
            fill = packed_beats(codes.reshape(*outer, -1), lanes, output.bits)
        return Form((*stages, Reader(stream, walk, Core(output), fill)), "folded", "gathered from memory")


def _nearest(index: Ints) -> Ints:
    """`index` with each -1 replaced by the entry before it, or by the first that is not -1."""
    real = index >= 0
    return np.maximum(index[np.maximum.accumulate(np.where(real, np.arange(len(index)), real.argmax()))], 0)
