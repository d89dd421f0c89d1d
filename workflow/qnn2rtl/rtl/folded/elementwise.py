"""Elementwise nodes whose hardware is shared across channels, alone or as the tail of a matrix engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import MAX_BITS, Ints, per_channel, signed_width
from qnn2rtl.lbir.rounding import divide
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded.lane import Lane, Value
from qnn2rtl.rtl.folded.module import Bus, Circuit, Module, joined
from qnn2rtl.rtl.folded.steps import Form, Steps, channel_bounds, line_range
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.engine import Engine, Feed, Results

ELEMENTWISE = (lbir.Add, lbir.Multiply, lbir.Rescale, lbir.Step)

LUTS_PER_BRAM, LUTS_PER_DSP = 380, 30
"""What a form may spend on blocks, where it is allowed them. The planner weighs that against having none."""


@dataclass(frozen=True)
class Blocks:
    """Which hard blocks may be used."""

    dsps: bool
    brams: bool

    def allow(self, cost: Cost) -> bool:
        return (self.dsps or not cost.dsps) and (self.brams or not cost.brams)


@dataclass(frozen=True, eq=False)
class Source:
    """A tensor as it arrives: a signal from `low` to `high`, which is `offset[channel]` short of the code."""

    tensor: lbir.Tensor
    low: int
    high: int
    offset: Any = 0


class Elementwise:
    """The nodes, and what is worked out once for all ways to fold them."""

    def __init__(self, nodes: Sequence[lbir.Node], output: lbir.Tensor, options: HardwareOptions) -> None:
        self.nodes, self.output, self.options = nodes, output, options
        self.channels = output.shape[-1]
        self.steps = {
            node: Steps(node.op, node.inputs[0], node.output) for node in nodes if isinstance(node.op, lbir.Step)
        }

    def row(self, array: Ints) -> Ints:
        return per_channel(array, self.channels, np.minimum)

    def unrolled(self, sources: Sequence[Source]) -> Circuit:
        """All channels at once, where constants need no memory."""
        builder, tensors = lbir.GraphBuilder("tail"), {}
        for source in sources:
            x = source.tensor
            offset = np.broadcast_to(source.offset, x.shape).astype(np.int64)
            tensors[x] = builder.input(x.name, x.shape, x.low - offset, x.high - offset)
            if offset.any():
                tensors[x] = builder.add(x.name, lbir.Add((np.ones_like(offset),), offset), tensors[x])
        for node in self.nodes:
            tensors[node.output] = builder.add(node.name, node.op, *(tensors[x] for x in node.inputs))
        return Circuit(builder.finish([tensors[self.output]]), self.options)


class Pipeline:
    """The nodes on `lanes` lanes. Every `length` channels start on a new beat."""

    def __init__(self, work: Elementwise, sources: Sequence[Source], lanes: int, length: int, blocks: Blocks) -> None:
        self.work, self.sources, self.blocks = work, sources, blocks
        places = np.arange(-(-length // lanes) * lanes).clip(max=length - 1)
        self.layout = (np.arange(0, work.channels, length)[:, None] + places).reshape(-1, lanes)
        self._forms: dict[lbir.Node, Form] = {}
        if self._circuit:
            self.cost, self.latency = self._circuit.cost, self._circuit.latency
        else:
            # The lanes differ only in their constants, so one stands for all.
            draft = Module(work.options, blocks.brams)
            inputs = [Bus("x", signed_width(source.low, source.high)[0]) for source in sources]
            self.latency = self._lane(draft, 0, inputs, 0).time
            self.cost = draft.cost * lanes

    @cached_property
    def _circuit(self) -> Circuit | None:
        return self.work.unrolled(self.sources) if self.layout.shape == (1, self.work.channels) else None

    def emit(self, module: Module, inputs: Sequence[Bus], time: int) -> Bus:
        """The result, `latency` clocks after `time`."""
        module.block_ram = self.blocks.brams
        if self._circuit:
            return module.kernel("tail", self._circuit, inputs)
        results = []
        for index, buses in enumerate(zip(*(bus.split(self.layout.shape[1]) for bus in inputs), strict=True)):
            module.comment(f"Elementwise lane {index}")
            results.append(self._lane(module, index, buses, time).bus)
        return module.wire("result", len(results) * results[0].width, joined(results))

    def _lane(self, module: Module, index: int, buses: Sequence[Bus], time: int) -> Value:
        lane = Lane(module, self.layout[:, index], self.blocks.dsps)
        values = {
            source.tensor: Value(bus, source.low, source.high, time, source.offset)
            for source, bus in zip(self.sources, buses, strict=True)
        }
        for node in self.work.nodes:
            values[node.output] = self._node(lane, node, [values[x] for x in node.inputs])
        output = self.work.output
        return lane.settled(values[output], output.min, output.max)

    def _node(self, lane: Lane, node: lbir.Node, inputs: list[Value]) -> Value:
        op, y, row = node.op, node.output, self.work.row
        match op:
            case lbir.Add() if len(inputs) == 1 and (op.multipliers[0] == 1).all():
                return replace(inputs[0], offset=inputs[0].offset + row(op.constant))
            case lbir.Add():
                scaled = [(value, row(multiplier)) for value, multiplier in zip(inputs, op.multipliers, strict=True)]
                return lane.linear(scaled, row(op.constant)[None], y.min, y.max)
            case lbir.Multiply():
                factors = (lane.settled(value, x.min, x.max) for value, x in zip(inputs, node.inputs, strict=True))
                result = lane.product(*factors)
            case lbir.Rescale():
                result = self._rescale(lane, op, inputs[0], node.inputs[0], y)
            case _:
                if node not in self._forms:
                    forms = self.work.steps[node].forms(lane, inputs[0])
                    self._forms[node] = _cheapest(forms, lane, inputs[0])
                result = self._forms[node](lane, inputs[0])
        return lane.narrowed(result, y.min, y.max)

    def _rescale(self, lane: Lane, op: lbir.Rescale, value: Value, x: lbir.Tensor, y: lbir.Tensor) -> Value:
        """Every channel is brought to the largest shift, which changes no fraction and so no rounding."""
        row, shift = self.work.row, int(op.shift.max())
        scale = 1 << (shift - row(op.shift)).astype(object)
        multiplier, addends = row(op.multiplier) * scale, (row(op.addend) * scale)[None]
        if int(np.abs(multiplier).max()).bit_length() >= MAX_BITS:
            raise ModelError("its channels' scales are too far apart to share a multiplier")
        if (multiplier != 1).any() or addends.any():
            value = lane.linear([(value, multiplier.astype(np.int64))], addends, *line_range(multiplier, addends, x))
        else:
            value = lane.settled(value, x.min, x.max)
        value = lane.rounded(value, shift, op.rounding, y.min, y.max)

        ends = [divide(multiplier * bound + addends[0], 1 << shift, op.rounding) for bound in channel_bounds(x)]
        if all((end.clip(y.min, y.max) == end.clip(row(op.low), row(op.high))).all() for end in ends):
            return value
        return lane.clamped(lane.narrowed(value, y.min, y.max), *channel_bounds(y))


def _cheapest(forms: list[Form], lane: Lane, value: Value) -> Form:
    def price(form: Form) -> float:
        draft = Module(lane.module.options, lane.module.block_ram)
        try:
            form(Lane(draft, lane.channels, lane.dsps), value)
        except ModelError:  # Its numbers would be too wide.
            return np.inf
        return draft.cost.luts + LUTS_PER_BRAM * draft.cost.brams + LUTS_PER_DSP * draft.cost.dsps

    return min(forms, key=price) if len(forms) > 1 else forms[0]


class ElementwiseEngine(Engine):
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.cost = pipeline, pipeline.cost
        (beats, lanes), channels = pipeline.layout.shape, pipeline.work.channels
        self.feed = Feed(1, channels, channels, lanes)
        self.results = Results(lanes, channels, beats, first=0, every=1, delay=pipeline.latency)
        self.form = f"{lanes} of {channels} channels at a time" + (", with DSPs" if self.cost.dsps else "")

    def emit(self, name: str) -> dict[str, str]:
        pipeline = self.pipeline
        module = Module(pipeline.work.options, pipeline.blocks.brams, name)
        ports = [Bus(f"x{index}", self.feed.lanes * x.tensor.bits) for index, x in enumerate(pipeline.sources)]
        result = pipeline.emit(module, ports, 0)
        summary = [f"Elementwise arithmetic on {self.form}. A result follows its step by {pipeline.latency} clocks."]
        return module.finish(summary, ports, module.valid(pipeline.latency), result)
