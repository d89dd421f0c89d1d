"""Lists the engines that can do a unit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import ModelError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded import memory
from qnn2rtl.rtl.folded.dsp_products import dsp_products
from qnn2rtl.rtl.folded.elementwise import ELEMENTWISE, Blocks, Elementwise, ElementwiseEngine, Pipeline, Source
from qnn2rtl.rtl.folded.foldings import LONGEST_HOLD, Folding, Matrix, foldings, widths
from qnn2rtl.rtl.folded.lane import is_uniform
from qnn2rtl.rtl.folded.lut_products import lut_products
from qnn2rtl.rtl.folded.matrix import MatrixEngine, tail_shape
from qnn2rtl.rtl.folded.products import Products, Rates, excess
from qnn2rtl.rtl.folded.steps import channel_bounds
from qnn2rtl.rtl.stream.engine import Engine

ALL_BLOCKS = [Blocks(dsps, brams) for dsps in (False, True) for brams in (False, True)]


def engines(unit: lbir.Graph, options: HardwareOptions, steps: int | None = None) -> Iterator[Engine]:
    """The sensible engines at every speed, with and without hard blocks.

    Given `steps`, only those that take no more, with a wider choice of those that take nearly that many.
    """
    ops = [node.op for node in unit.nodes]
    if ops and isinstance(ops[0], lbir.Conv) and all(isinstance(op, ELEMENTWISE) for op in ops[1:]):
        yield from MatrixUnit.of(unit, options).engines(steps)
    elif ops and all(isinstance(op, ELEMENTWISE) for op in ops):
        work = Elementwise(unit.nodes, unit.outputs[0].tensor, options)
        sources = [Source(port.tensor, port.tensor.min, port.tensor.max) for port in unit.inputs]
        for lanes in widths(work.channels)[:-1]:
            if steps is None or work.channels <= lanes * steps:
                pipelines = _pipelines(work, sources, lanes, work.channels).items()
                yield from (ElementwiseEngine(pipeline) for blocks, pipeline in pipelines if _uses(pipeline, blocks))


def _uses(pipeline: Pipeline, blocks: Blocks) -> bool:
    return blocks == Blocks(bool(pipeline.cost.dsps), bool(pipeline.cost.brams))


def _pipelines(work: Elementwise, sources: list[Source], lanes: int, length: int) -> dict[Blocks, Pipeline]:
    """For each choice of blocks. What uses none of a kind when it may also serves when it may not."""
    found: dict[Blocks, Pipeline] = {}
    for blocks in reversed(ALL_BLOCKS):
        modest = (pipeline for pipeline in found.values() if blocks.allow(pipeline.cost))
        with suppress(ModelError):  # Its numbers would be too wide.
            found[blocks] = next(modest, None) or Pipeline(work, sources, lanes, length, blocks)
    return found


class MatrixUnit:
    """A Conv and its tail, with what all their engines have in common."""

    def __init__(self, unit: lbir.Graph, options: HardwareOptions) -> None:
        node = unit.nodes[0]
        assert isinstance(node.op, lbir.Conv)
        self.conv, self.sums, (x,) = node.op, node.output, node.inputs
        self.weights = self.conv.group_matrices()
        groups, rows, outputs = self.weights.shape
        self.matrix = Matrix(groups, self.conv.window.taps, rows // self.conv.window.taps, outputs)
        self.tail = Elementwise(unit.nodes[1:], unit.outputs[0].tensor, options)
        self.in_luts = lut_products(x.min, x.max, self.weights)
        self.in_dsps = list(dsp_products(x.min, x.max, self.weights))
        self.source, self.pipelines = cache(self._source), cache(self._pipelines)

    @staticmethod
    @lru_cache(maxsize=256)
    def of(unit: lbir.Graph, options: HardwareOptions) -> "MatrixUnit":
        return MatrixUnit(unit, options)

    def engines(self, steps: int | None) -> Iterator[MatrixEngine]:
        prices = self.in_luts.sites, 0.7 * self.in_luts.x_bits, 1.5 * self.sums.bits
        for folding in foldings(self.matrix, prices, steps):
            packs = [products for products in self.in_dsps if folding.outputs % products.pack == 0]
            for order in self._orders(folding):
                for products in (self.in_luts, *packs[-1:]):
                    yield from self.variants(order, products)

    def variants(self, folding: Folding, products: Products) -> Iterator[MatrixEngine]:
        """With the memories in LUTs or in block RAM, and the tail's multipliers in LUTs or in DSPs."""
        start = self.source(products.excess_rates)[1]
        in_blocks = memory.in_blocks(folding.steps, folding.multipliers * products.weight_bits)
        for blocks, tail in self.pipelines(products.excess_rates, *tail_shape(folding)).items():
            if blocks.dsps == bool(tail.cost.dsps) and (not blocks.brams or in_blocks or tail.cost.brams):
                with suppress(ModelError):  # Its numbers would be too wide.
                    yield MatrixEngine(folding, self.weights, products, start, tail, blocks.brams)

    def _orders(self, folding: Folding) -> list[Folding]:
        """Holding an input spares the memory that replays it, but needs one for the sums."""
        held, matrix = replace(folding, hold=True), self.matrix
        if folding.turns > 1 and folding.depth == 1:
            return [held]
        fewer_bits = matrix.outputs * self.sums.bits < 2 * matrix.inputs * self.in_luts.x_bits
        if 1 < folding.turns <= LONGEST_HOLD and matrix.groups == matrix.taps == 1 and fewer_bits:
            return [folding, held]
        return [folding]

    def _source(self, rates: Rates) -> tuple[Source, int]:
        """What the accumulators hold, and the part of the bias that they start at."""
        offset = self.conv.bias - excess(rates, np.concatenate(self.weights, axis=1))
        low, high = channel_bounds(self.sums)
        if is_uniform(offset):
            return Source(self.sums, self.sums.min, self.sums.max), int(offset[0])
        start = -int((low - offset).min())
        return Source(self.sums, 0, int((high - offset).max()) + start, offset - start), start

    def _pipelines(self, rates: Rates, lanes: int, length: int) -> dict[Blocks, Pipeline]:
        return _pipelines(self.tail, [self.source(rates)[0]], lanes, length)
