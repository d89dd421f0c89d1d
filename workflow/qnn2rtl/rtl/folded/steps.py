"""The ways for one lane to compute the step functions of its channels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import Ints, per_channel, signed_width
from qnn2rtl.lbir.elementwise import NEVER
from qnn2rtl.rtl.folded.lane import Lane, Value, is_uniform
from qnn2rtl.rtl.folded.lines import Lines, fit_lines
from qnn2rtl.rtl.folded.module import Bus, joined

Form = Callable[[Lane, Value], Value]

WIDEST_TABLE = 10
"""In input bits."""
LONGEST_TABLE = 1 << 15
"""In entries. Past this a search is smaller, and even pricing the table is slow."""
MANY_STEPS = 32
"""From here on, a line always beats a memory of each channel's thresholds."""


def channel_bounds(tensor: lbir.Tensor) -> tuple[Ints, Ints]:
    channels = tensor.shape[-1]
    return per_channel(tensor.low, channels, np.minimum), per_channel(tensor.high, channels, np.maximum)


def line_range(multiplier: Ints, addends: Ints, x: lbir.Tensor) -> tuple[int, int]:
    ends = np.array([multiplier.astype(object) * bound + addends for bound in channel_bounds(x)])
    return int(ends.min()), int(ends.max())


class Steps:
    """A Step node, with what all its lanes and foldings have in common worked out once."""

    def __init__(self, step: lbir.Step, x: lbir.Tensor, y: lbir.Tensor) -> None:
        self.step, self.x, self.y = step, x, y
        self.select = per_channel(step.select, x.shape[-1], np.minimum)
        self._tables: dict[tuple[int, bytes], Ints] = {}

    def forms(self, lane: Lane, value: Value) -> list[Form]:
        forms: list[Form] = []
        if self.single:
            forms.append(self.unrolled)
        if self.lines:
            forms.append(self.line)
        if not self.lines or self.step.thresholds.shape[1] < MANY_STEPS or self.single:
            forms.append(self.search)
        rows = 1 if self.single and is_uniform(value.offset) else len(lane.channels)
        if value.bus.width <= WIDEST_TABLE and rows << value.bus.width <= LONGEST_TABLE:
            forms.append(self.table)
        return forms

    @cached_property
    def single(self) -> lbir.Step | None:
        """The one function of all channels, if they have only one."""
        if not is_uniform(self.select):
            return None
        return lbir.Step.of([self.step.function(self.select[0])], np.zeros(1, np.int64))

    @cached_property
    def lines(self) -> Lines | None:
        return fit_lines(self.step, self.select, *channel_bounds(self.x))

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Each channel's thresholds and levels, filled to a power of two.

        If all functions rise and there is room, they get one row of levels, which then needs no memory to speak of.
        """
        thresholds, levels = self.step.thresholds[self.select], self.step.levels[self.select]
        size, common = 1 << max(thresholds.shape[1].bit_length(), 1), np.unique(levels)
        if len(common) <= size and (np.diff(levels) >= 0).all():
            edges = np.c_[np.full(len(levels), self.x.min), thresholds, np.full(len(levels), NEVER)]
            reached = [np.searchsorted(row, common[1:]) for row in levels]
            thresholds, levels = np.take_along_axis(edges, np.array(reached), axis=1), np.tile(common, (len(levels), 1))
        fill = (0, 0), (0, size - levels.shape[1])
        return np.pad(thresholds, fill, constant_values=NEVER), np.pad(levels, fill, mode="edge")

    def unrolled(self, lane: Lane, value: Value) -> Value:
        assert self.single
        return lane.unrolled("step", self.single, lane.settled(value, self.x.min, self.x.max))

    def line(self, lane: Lane, value: Value) -> Value:
        assert self.lines
        lines = self.lines
        if len(lines.addends) > 1:
            value = lane.settled(value, self.x.min, self.x.max)
        reach = line_range(lines.multiplier, lines.addends, self.x)
        total = lane.linear([(value, lines.multiplier)], lines.addends, *reach)
        return lane.rounded(total, lines.shift, "FLOOR", lines.low, lines.high)

    def search(self, lane: Lane, value: Value) -> Value:
        """Bisection, two clocks a round: one reads the threshold that the answers so far point to, one compares."""
        if self.single and len(lane.channels) > 1 and not is_uniform(value.offset) and self.y.bits > 1:
            value = lane.settled(value, self.x.min, self.x.max)
        thresholds, levels = self.rows
        x, flip = lane.unsigned(value)
        offset = np.broadcast_to(value.offset, len(levels)).astype(np.int64)[:, None]
        thresholds = thresholds.clip(value.low + offset, value.high + 1 + offset) - offset + flip
        bits = max(int(thresholds.max()).bit_length(), x.width)

        module, time, rank = lane.module, value.time, list[Bus]()
        for power in reversed(range(thresholds.shape[1].bit_length())):
            threshold = lane.read("threshold", thresholds[:, (1 << power) - 1 :: 2 << power], bits, rank, time)
            x, rank = module.delayed(x, 1), [module.delayed(bus, 1) for bus in rank]
            answers = joined([f"{x.resized(bits)} >= {threshold}", *rank])
            rank = [module.register("rank", 1 + sum(bus.width for bus in rank), answers, luts=0.75 * bits)]
            x, time = module.delayed(x, 1) if power else x, time + 2
        return self._level(lane, levels, rank[0], time)

    def table(self, lane: Lane, value: Value) -> Value:
        x, flip = lane.unsigned(value)
        starts = np.broadcast_to(value.offset - flip, len(self.select)).astype(np.int64)
        if (key := (x.width, starts.tobytes())) not in self._tables:
            codes = np.arange(1 << x.width)[:, None] + starts
            self._tables[key] = replace(self.step, select=self.select).run(codes).T.copy()
        return self._level(lane, self._tables[key], x, value.time)

    def _level(self, lane: Lane, levels: Ints, index: Bus, time: int) -> Value:
        bits = signed_width(self.y.min, self.y.max)[0]
        return Value(lane.read("level", levels, bits, [index], time), self.y.min, self.y.max, time + 1)
