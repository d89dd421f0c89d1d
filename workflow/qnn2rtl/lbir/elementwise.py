"""Operators that work element by element.

Their inputs have one shape. Their arrays have the same rank and broadcast against it; most vary by channel alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, magnitude
from qnn2rtl.lbir.lookup import NEVER, Line, Lookup
from qnn2rtl.lbir.rounding import divide, round_floats
from qnn2rtl.lbir.tensor import Operator, Tensor


@dataclass(frozen=True, eq=False)
class Add(Operator):
    """`constant` plus the sum of `multipliers[i] * inputs[i]`, for one input or more."""

    multipliers: tuple[Ints, ...]
    constant: Ints

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        low = high = self.constant.astype(object)
        for multiplier, x in zip(self.multipliers, inputs, strict=True):
            ends = multiplier.astype(object) * x.low, multiplier.astype(object) * x.high
            low, high = low + np.minimum(*ends), high + np.maximum(*ends)
        return inputs[0].shape, low, high

    def reach(self, *inputs: Tensor) -> float:
        terms = (
            magnitude(multiplier) * max(x.reach, 1) for multiplier, x in zip(self.multipliers, inputs, strict=True)
        )
        return sum(terms) + magnitude(self.constant)

    def run(self, *inputs: Codes) -> Codes:
        total, *rest = (x * multiplier.astype(x.dtype) for multiplier, x in zip(self.multipliers, inputs, strict=True))
        for term in (*rest, self.constant.astype(total.dtype)):
            total += term
        return total


@dataclass(frozen=True, eq=False)
class Multiply(Operator):
    """The product of two inputs."""

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        x, y = inputs
        corners = np.broadcast_arrays(*(a.astype(object) * b for a in (x.low, x.high) for b in (y.low, y.high)))
        return x.shape, np.min(corners, axis=0), np.max(corners, axis=0)

    def reach(self, *inputs: Tensor) -> float:
        return 0

    def run(self, *inputs: Codes) -> Codes:
        return inputs[0] * inputs[1]


@dataclass(frozen=True, eq=False)
class Rescale(Operator):
    """`(x * multiplier + addend) / 2**shift`, rounded by a QONNX mode, then clamped between `low` and `high`."""

    multiplier: Ints
    addend: Ints
    shift: Ints
    rounding: str
    low: Ints
    high: Ints

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        ends = self.run(x.low), self.run(x.high)
        return x.shape, np.minimum(*ends), np.maximum(*ends)

    def reach(self, *inputs: Tensor) -> float:
        return magnitude(self.multiplier) * max(inputs[0].reach, 1) + magnitude(self.addend)

    def run(self, *inputs: Codes) -> Codes:
        (x,) = inputs
        if x.dtype.kind == "f":  # Dividing by a power of two first loses nothing.
            scaled = x * np.ldexp(self.multiplier, -self.shift).astype(x.dtype)
            scaled += np.ldexp(self.addend, -self.shift).astype(x.dtype)
            rounded = round_floats(scaled, self.rounding)
            return rounded.clip(self.low.astype(x.dtype), self.high.astype(x.dtype), out=rounded)
        return np.clip(divide(x * self.multiplier + self.addend, 1 << self.shift, self.rounding), self.low, self.high)


@dataclass(frozen=True, eq=False)
class Step(Operator):
    """Step functions, monotone or not: with `f = select[element]`, `levels[f, count of thresholds[f] <= x]`.

    `thresholds` is (functions, steps) and `levels` is (functions, steps + 1). A row's thresholds rise strictly, and
    its neighbouring levels differ, possibly by more than 1. A shorter row ends in NEVER and repeats its last level.
    """

    thresholds: Ints
    levels: Ints
    select: Ints

    @classmethod
    def of(cls, functions: list[tuple[Ints, Ints]], select: Ints) -> "Step":
        """Build from one (thresholds, levels) pair a function."""
        steps = max(len(thresholds) for thresholds, _ in functions)
        rows = [np.pad(row, (0, steps - len(row)), constant_values=NEVER) for row, _ in functions]
        levels = [np.pad(row, (0, steps + 1 - len(row)), mode="edge") for _, row in functions]
        return cls(np.array(rows, np.int64), np.array(levels, np.int64), select)

    def function(self, index: int) -> tuple[Ints, Ints]:
        """One function's thresholds and levels, without the filler."""
        steps = int(np.searchsorted(self.thresholds[index], NEVER))
        return self.thresholds[index, :steps], self.levels[index, : steps + 1]

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        return inputs[0].shape, self.levels.min(axis=1)[self.select], self.levels.max(axis=1)[self.select]

    def reach(self, *inputs: Tensor) -> float:
        return 2 * magnitude(self.thresholds[self.thresholds != NEVER]) + Lookup.ROOM + len(self.thresholds)

    @cached_property
    def _lookup(self) -> Line | Lookup:
        return Line.fit(self.thresholds, self.levels, self.select) or Lookup(self.thresholds, self.levels, self.select)

    def run(self, *inputs: Codes) -> Codes:
        return self._lookup(inputs[0])
