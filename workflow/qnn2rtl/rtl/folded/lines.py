"""Finds a multiply, add, shift and clamp that equals a set of step functions, with one shift and clamp for all."""

from dataclasses import dataclass

import numpy as np

from qnn2rtl.lbir import Step
from qnn2rtl.lbir.arrays import Ints

FAR = 1 << 61
WIDEST = 58
"""The bits of a product, leaving room in int64 for an addend."""


@dataclass(frozen=True, eq=False)
class Lines:
    """`clip((x * multiplier + addend) >> shift, low, high)` for each channel.

    `addends` is (sides, channels). With two sides the second is for negative x, as rounding ties away from zero needs.
    """

    multiplier: Ints
    addends: Ints
    shift: int
    low: int
    high: int


@dataclass(frozen=True, eq=False)
class Corners:
    """What rising lines must clear: at `first` they reach `level`, and at `last` they stay below the next.

    Arrays are (sides, functions, stretches). `floors` and `ceilings` say which of those conditions apply.
    """

    first: Ints
    last: Ints
    level: Ints
    floors: np.ndarray
    ceilings: np.ndarray

    def solve(self, shift: int, common: bool) -> tuple[Ints, Ints] | None:
        """The least multipliers, and their addends.

        The two corners that conflict most give a bound on the multiplier, and raising it to that takes few rounds.
        """
        reach = int(max(np.abs(self.first).max(), np.abs(self.last).max()))
        multiplier = np.zeros(self.first.shape[1], np.int64)
        floors = np.where(self.floors, self.level << shift, -FAR)
        ceilings = np.where(self.ceilings, (self.level + 1 << shift) - 1, FAR)
        while (int(multiplier.max()) * reach).bit_length() <= WIDEST:
            least, most = floors - self.first * multiplier[:, None], ceilings - self.last * multiplier[:, None]
            below, above = least.argmax(axis=-1, keepdims=True), most.argmin(axis=-1, keepdims=True)
            least, most = _pick(least, below), _pick(most, above)
            conflict, run = least - most, _pick(self.first, below) - _pick(self.last, above)
            if (conflict <= 0).all():
                return multiplier, np.where(least > -FAR // 2, least, np.minimum(most, 0))
            if (run[conflict > 0] <= 0).any():
                return None
            multiplier = multiplier + (-(-np.maximum(conflict, 0) // np.maximum(run, 1))).max(axis=0)
            if common:
                multiplier[:] = multiplier.max()
        return None


def _pick(array: Ints, index: Ints) -> Ints:
    return np.take_along_axis(array, index, axis=-1)[..., 0]


def fit_lines(step: Step, select: Ints, low: Ints, high: Ints) -> Lines | None:
    """The narrowest lines for channels that run from `low` to `high`, or None if some function is no such line."""
    (select, low, high), channel = np.unique([select, low, high], axis=1, return_inverse=True)
    thresholds, level = step.thresholds[select], step.levels[select]
    first = np.maximum(np.c_[low, thresholds], low[:, None])
    last = np.minimum(np.c_[thresholds - 1, high], high[:, None])
    least, most = int(level.min()), int(level.max())
    widest = WIDEST - max(-least, most + 1).bit_length()
    if max(-int(low.min()), int(high.max())).bit_length() >= WIDEST or widest < 0:
        return None
    sign = np.where(level[:, -1] < level[:, 0], -1, 1)  # A falling function is a rising one of -x.

    def corners(*sides: tuple[Ints, Ints]) -> Corners:
        starts, ends = np.array(sides).transpose(1, 0, 2, 3)
        reached = starts <= ends
        starts, ends = starts * reached * sign[:, None], ends * reached * sign[:, None]
        applies = reached & (level > least), reached & (level < most)
        return Corners(np.minimum(starts, ends), np.maximum(starts, ends), level[None], *applies)

    for sides in ([(first, last)], [(np.maximum(first, 0), last), (first, np.minimum(last, -1))]):
        problem = corners(*sides)
        # One multiplier for all channels is a constant, which is far cheaper.
        for common in (True, False):
            if found := _narrowest(problem, widest, common):
                shift, multiplier, addends = found
                return Lines((multiplier * sign)[channel.ravel()], addends[:, channel.ravel()], shift, least, most)
    return None


def _narrowest(problem: Corners, widest: int, common: bool) -> tuple[int, Ints, Ints] | None:
    """Stride up to a shift that works, then bisect: a line at one shift is also a line at the next."""
    best, failed, shift = None, -1, 0
    while failed < shift <= widest:
        if solution := problem.solve(shift, common):
            best = (shift, *solution)
        else:
            failed = shift
        shift = (failed + best[0]) // 2 if best else min(shift + 12, widest)
    return best
