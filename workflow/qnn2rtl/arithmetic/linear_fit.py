"""A step function as a multiplication, an addition and a shift."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

LONGEST_SHIFT = 96


class Line(NamedTuple):
    """`(x * multiplier + addend) >> shift`, clamped between `low` and `high`."""

    multiplier: int
    addend: int
    shift: int
    low: int
    high: int


def restrict(thresholds: Any, levels: Any, low: int, high: int) -> tuple[list[int], list[int]]:
    """The same function for inputs from `low` to `high`, with only the steps that it takes there."""
    kept: list[int] = []
    reached = [int(levels[0])]
    for threshold, level in zip(map(int, thresholds), map(int, levels[1:]), strict=True):
        if threshold > high:
            break
        if threshold <= low:
            reached[0] = level
            continue
        if kept and kept[-1] == threshold:
            del kept[-1], reached[-1]
        if level != reached[-1]:
            kept.append(threshold)
            reached.append(level)
    return kept, reached


def fit_line(thresholds: Any, levels: Any, low: int, high: int, shift: int | None = None) -> Line | None:
    """The line that gives `levels[count of thresholds <= x]` for every x from `low` to `high`, if there is one.

    It has the smallest shift that works, unless `shift` names one.
    """
    steps, reached = restrict(thresholds, levels, int(low), int(high))
    if not steps:
        return Line(0, reached[0] << (shift or 0), shift or 0, reached[0], reached[0])
    if reached == sorted(reached):
        return _fit_rising(steps, reached, shift)
    if reached[::-1] == sorted(reached) and (line := _fit_rising([1 - x for x in steps[::-1]], reached[::-1], shift)):
        return line._replace(multiplier=-line.multiplier)
    return None


def _fit_rising(steps: Sequence[int], levels: Sequence[int], fixed: int | None) -> Line | None:
    """At each threshold the line must have reached the new level, and just before it must not have left the old.

    Any two such points bound the slope. A slope within the bounds so far either fits, or shows a tighter bound.
    """
    origin, span = steps[0], steps[-1] - steps[0]
    least, most = (0, 1), (levels[-1] - levels[0] + 1, 1)  # open bounds on the slope, as fractions
    for shift in range(LONGEST_SHIFT) if fixed is None else [fixed]:
        points = None
        while (first := (least[0] << shift) // least[1] + 1) <= (last := ((most[0] << shift) - 1) // most[1]):
            if points is None:
                kind = np.int64 if ((levels[-1] - levels[0] + 2) * (span + 2)) << shift < 1 << 62 else object
                points = np.array([x - origin for x in steps], kind), np.array([y - levels[0] for y in levels], kind)
            x, y = points
            multiplier = _roundest(first, last)
            floors, ceilings = (y[1:] << shift) - multiplier * x, (y[:-1] + 1 << shift) - multiplier * (x - 1)
            at_floor, at_ceiling = int(floors.argmax()), int(ceilings.argmin())
            if floors[at_floor] < ceilings[at_ceiling]:
                rest = (levels[0] << shift) - multiplier * origin
                addend = _roundest(int(floors[at_floor]) + rest, int(ceilings[at_ceiling]) - 1 + rest)
                return Line(multiplier, addend, shift, levels[0], levels[-1])
            rise, run = int(y[at_ceiling] + 1 - y[at_floor + 1]), int(x[at_ceiling] - 1 - x[at_floor])
            if run > 0:
                most = rise, run
            elif run < 0:
                least = -rise, -run
            if run == 0 or least[0] * most[1] >= most[0] * least[1]:
                return None
    return None


def _roundest(low: int, high: int) -> int:
    """The number in this range with the most trailing zeros."""
    if low <= 0 <= high:
        return 0
    place = ((low - 1) ^ high).bit_length() - 1
    return high >> place << place
