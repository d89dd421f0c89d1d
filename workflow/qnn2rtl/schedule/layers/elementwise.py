"""Layers that treat each code, or each row, on its own."""

import math
from collections.abc import Iterator
from functools import partial

from qnn2rtl.lbir import ArgMax, Graph, GraphBuilder, Node, Tensor
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct
from qnn2rtl.rtl.stream.engine import Engine
from qnn2rtl.rtl.stream.engines import Scan
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers.base import Layer
from qnn2rtl.schedule.layers.units import ELEMENTWISE, add_elementwise, first_varying_axis, row_input


class ElementwiseLayer(Layer, operators=ELEMENTWISE):
    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(dict.fromkeys(self.nodes[0].inputs))

    def can_join(self, node: Node) -> bool:
        return isinstance(node.op, ELEMENTWISE)

    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        shape, size = self.output.shape, self.output.size
        period = math.prod(shape[min(map(first_varying_axis, self.nodes)) :])
        yield from self.row_forms(size // period, cycles, partial(self._unit, period), "unrolled")
        length = max(period, shape[-1])
        unit = self.once("unit", partial(self._unit, length, 1))
        for engine in self.folded_engines(unit, cycles // (size // length), prices):
            yield self.once(engine, partial(self._folded, unit, engine))

    def _unit(self, length: int, count: int) -> Graph:
        builder = GraphBuilder(self.name)
        tensors = {x: row_input(builder, x, count, length) for x in self.inputs}
        return builder.finish([add_elementwise(builder, self.nodes, tensors)])

    def _folded(self, unit: Graph, engine: Engine) -> Form:
        inputs = [Stream.of(x, engine.feed.channels, engine.feed.lanes) for x in self.inputs]
        core = Core(Stream.of(self.output, engine.results.length, engine.results.lanes), unit, engine)
        return Form((Direct(inputs, core, engine.feed.hold),), "folded", engine.form)


class ArgMaxLayer(Layer, operators=(ArgMax,)):
    def forms(self, cycles: int, prices: Prices) -> Iterator[Form]:
        yield from self.row_forms(self.output.size, cycles, self._unit, "a tree of comparators")
        yield self.once("scan", self._scan)

    def _unit(self, count: int) -> Graph:
        builder, (x,) = GraphBuilder(self.name), self.inputs
        return builder.finish([builder.add(self.name, self.nodes[0].op, row_input(builder, x, count, x.shape[-1]))])

    def _scan(self) -> Form:
        unit = self._unit(1)
        core = Core(Stream.of(self.output, 1, 1), unit, Scan(unit))
        return Form((Direct([Stream.of(self.inputs[0], 1, 1)], core),), "folded", Scan.form)
