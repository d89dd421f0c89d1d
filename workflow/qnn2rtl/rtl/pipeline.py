"""Where the registers go. A cut at level `t` registers every net that is made by then and read later."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from qnn2rtl.rtl.circuit import Circuit, Layer, Module


class Pipeline(NamedTuple):
    """`cuts` rise, and may repeat. `period` is the estimate for the slowest stage, in nanoseconds."""

    cuts: list[int]
    flip_flops: int
    period: float

    def stage_made(self, level: int) -> int:
        """How many registers lie ahead of a cell at this level."""
        return bisect_left(self.cuts, level)

    def stage_taken(self, layer: Layer) -> int:
        """A cut just ahead of a layer is made once, outside its instances."""
        return bisect_right(self.cuts, layer.start)


def last_reads(module: Module) -> dict[int, int]:
    """For each net, the level of the last cell that reads it; an output counts as read at the module's depth."""
    last = {net: unit.level for unit in module.units for net in unit.inputs}
    return last | {net: module.depth for port in module.outputs for net in port}


def plan_pipeline(circuit: Circuit, latency: int | None, clock_mhz: float) -> Pipeline:
    """Exactly `latency` stages, as even as can be, or else the fewest that meet the clock. The last ends the logic.

    Among the placings that are fast enough, this takes the one with the fewest flip-flops.
    """
    times = _times(circuit)
    overhead, depth = circuit.target.delays.register, circuit.depth
    if latency == 0 or (latency is None and not depth):
        return Pipeline([], 0, times[-1] + overhead)
    allowed = 1000 / clock_mhz - overhead if latency is None else _shortest_stage(times, latency)
    widths = _widths(circuit)
    # For a cut at each level: the stages and the flip-flops up to it, and the level of the cut before.
    best = [(0, 0, 0)]
    for level in range(1, depth + 1):
        stages, flip_flops, start = min((*best[at][:2], at) for at in range(_earliest(times, level, allowed), level))
        best.append((stages + 1, flip_flops + widths[level], start))
    cuts = [depth]
    while start := best[cuts[-1]][2]:
        cuts.append(start)
    cuts = sorted(cuts + [widths.index(min(widths))] * ((latency or 0) - len(cuts)))
    period = max(times[end] - times[start] for start, end in zip([0, *cuts], cuts, strict=False))
    return Pipeline(cuts, sum(widths[cut] for cut in cuts), period + overhead)


def _earliest(times: list[float], level: int, allowed: float) -> int:
    """Where a stage that ends at `level` may start. One level cannot be cut, however slow it is."""
    return min(bisect_left(times, times[level] - allowed - 1e-9), max(level - 1, 0))


def _shortest_stage(times: list[float], stages: int) -> float:
    """The least time for each stage that lets so many cover the logic."""
    low, high = max(map(sub, times[1:], times), default=0), times[-1]
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (low, middle) if _fewest_stages(times, middle) <= stages else (middle, high)
    return high


def _fewest_stages(times: list[float], allowed: float) -> int:
    level, stages = len(times) - 1, 0
    while level:
        level, stages = _earliest(times, level, allowed), stages + 1
    return stages


def _times(circuit: Circuit) -> list[float]:
    """When each level is done, if every level takes as long as its slowest cell."""
    delays = [0.0] * (circuit.depth + 1)
    for layer in circuit.layers:
        for module in layer.used_modules():
            for unit in module.units:
                level = layer.start + unit.level
                delays[level] = max(delays[level], circuit.target.delays.of(unit))
    return list(accumulate(delays))


def _widths(circuit: Circuit) -> list[int]:
    """The flip-flops that a cut at each level takes."""
    changes = [0] * (circuit.depth + 2)
    needed_until = {}
    for layer in sorted(circuit.layers, key=lambda layer: layer.start):
        for instance in layer.instances:
            needed_until.update(dict.fromkeys(instance.outer(instance.module.inputs), layer.start))
        for module, count in Counter(instance.module for instance in layer.instances).items():
            for net, last in last_reads(module).items():
                changes[layer.start + max(module.netlist.levels[net >> 1], 1)] += count
                changes[layer.start + last] -= count
    needed_until.update({bit & ~1: circuit.depth for port in circuit.outputs for bit in port if bit > 1})
    for net, level in needed_until.items():
        changes[circuit.levels[net >> 1]] += 1
        changes[level + 1] -= 1
    return list(accumulate(changes))[:-1]
