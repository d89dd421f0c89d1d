"""An order of reading a stream, as nested loops."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints

NEVER = 1 << 61


@dataclass(frozen=True, eq=False)
class Loop:
    """Its turn `i` adds `positions[i]` to the position along the input's `axis`. The turns in `blank` read nothing."""

    name: str
    axis: int
    positions: Ints
    blank: NDArray[np.bool_] | None = None

    @classmethod
    def repeat(cls, name: str, count: int) -> "Loop":
        return cls(name, 0, np.zeros(count, np.int64))

    @property
    def count(self) -> int:
        return len(self.positions)


class Walk:
    """Reads an input of `shape` beats by `loops`, the outermost first. A position off the input is padding.

    An *address* counts beats from the sample's first, as if the input went on beyond its edges.
    """

    def __init__(self, shape: Sequence[int], loops: Sequence[Loop]) -> None:
        self.shape, self.loops = tuple(shape), tuple(loops)
        self.beats, self.steps = math.prod(shape), math.prod(loop.count for loop in loops)
        self.offsets = [loop.positions * math.prod(shape[loop.axis + 1 :]) for loop in loops]
        self.start = sum(int(offsets[0]) for offsets in self.offsets)

    def moves(self, offsets: Sequence[Ints]) -> list[Ints]:
        """How far a sum of `offsets` moves: at a sample's end, then as each loop leaves each turn but its last."""
        moves, rewind = [], 0
        for offset in reversed(offsets):
            moves.append(offset[1:] - offset[:-1] - rewind)
            rewind += int(offset[-1] - offset[0])
        return [np.array([self.beats - rewind]), *reversed(moves)]

    @cached_property
    def floors(self) -> list[Ints]:
        """Like `offsets`, for the oldest address that is kept: it never falls, and follows as many loops as it can."""
        rising = [np.minimum.accumulate(offsets[::-1])[::-1] for offsets in self.offsets]
        floors, travel, rewind = [np.full(len(floor), floor[0]) for floor in rising], self.beats, 0
        for level, floor in enumerate(rising):
            rewind = int(floor[-1] - floor[0])
            if rewind > travel:
                break
            floors[level] = floor
            travel = min(travel - rewind, int((floor[1:] - floor[:-1]).min(initial=NEVER)))
        return floors

    @property
    def oldest(self) -> int:
        return sum(int(floor[0]) for floor in self.floors)

    @cached_property
    def reach(self) -> int:
        """A memory this deep holds every beat from the oldest kept to the one being read."""
        return 1 + sum(int((offsets - floor).max()) for offsets, floor in zip(self.offsets, self.floors, strict=True))

    def levels(self, axis: int) -> list[int]:
        return [
            level
            for level, loop in enumerate(self.loops)
            if loop.axis == axis and (loop.positions.any() or loop.blank is not None)
        ]

    def positions(self, axis: int) -> tuple[Ints, NDArray[np.bool_]]:
        """The position along `axis` for all turns of its `levels`, and whether that is padding."""
        loops = [self.loops[level] for level in self.levels(axis)]
        positions = _sums(loop.positions for loop in loops)
        blanks = (np.zeros(loop.count, bool) if loop.blank is None else loop.blank for loop in loops)
        return positions, (_sums(blanks) > 0) | (positions < 0) | (positions >= self.shape[axis])

    def first_reads(self) -> Ints:
        """For each beat, the first step that reads it or any later beat; NEVER if none does."""
        per_axis = []
        for axis, size in enumerate(self.shape):
            positions, padding = self.positions(axis)
            turns = (np.arange(self.loops[level].count) * self._inner_steps(level) for level in self.levels(axis))
            steps, first = _sums(turns), np.full(size, NEVER)
            np.minimum.at(first, positions[~padding], steps[~padding])
            per_axis.append(first)
        first = reduce(lambda outer, inner: np.minimum(np.add.outer(outer, inner), NEVER), per_axis).ravel()
        return np.minimum.accumulate(first[::-1])[::-1]

    def retirements(self) -> Ints:
        """For each of a sample's worth of beats from `oldest` on, the step after which it is no longer kept."""
        depth = max((level + 1 for level, floor in enumerate(self.floors) if floor[-1] > floor[0]), default=0)
        retired = _sums(floor - floor[0] for floor in self.floors[:depth]).ravel()
        return np.searchsorted(retired, np.arange(self.beats), "right") * self._inner_steps(depth - 1) - 1

    def _inner_steps(self, level: int) -> int:
        return math.prod(loop.count for loop in self.loops[level + 1 :])


def _sums(terms: Iterable[NDArray[Any]]) -> Ints:
    """Every sum of one entry from each of `terms`, with an axis for each."""
    return reduce(np.add.outer, terms, np.zeros((), np.int64))
