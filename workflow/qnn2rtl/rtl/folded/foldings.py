"""The ways to spread a grouped matrix product over multipliers and clocks."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.stream.engine import Feed

MOST_MULTIPLIERS = 1 << 14
LONGEST_HOLD = 256
"""The depth of one slice's LUT RAM, in which held sums wait."""


@dataclass(frozen=True)
class Matrix:
    """Each of `groups` makes `outputs` sums of `taps` times `inputs` products."""

    groups: int
    taps: int
    inputs: int
    outputs: int


@dataclass(frozen=True)
class Folding:
    """A step multiplies `inputs` channels by the weights of `outputs` sums, in each of `groups`.

    Several groups at a time are taken whole. With `hold`, an input waits while all sums take their turn with it;
    otherwise a sum is finished before the next is begun, and the input is read again.
    """

    matrix: Matrix
    inputs: int
    outputs: int
    groups: int = 1
    hold: bool = False

    @property
    def multipliers(self) -> int:
        return self.groups * self.inputs * self.outputs

    @property
    def sums(self) -> int:
        return self.groups * self.outputs

    @property
    def turns(self) -> int:
        """How many steps one input takes part in."""
        return -(-self.matrix.outputs // self.outputs)

    @property
    def depth(self) -> int:
        """How many steps one sum takes part in."""
        return self.matrix.taps * -(-self.matrix.inputs // self.inputs)

    @property
    def steps(self) -> int:
        return -(-self.matrix.groups // self.groups) * self.turns * self.depth

    @property
    def is_even(self) -> bool:
        matrix = self.matrix
        return not (matrix.inputs % self.inputs or matrix.outputs % self.outputs or matrix.groups % self.groups)

    @cached_property
    def feed(self) -> Feed:
        matrix = self.matrix
        passes, hold = (1, self.turns) if self.hold else (self.turns, 1)
        block, lanes = self.groups * matrix.inputs, self.groups * self.inputs
        return Feed(matrix.taps, matrix.groups * matrix.inputs, block, lanes, passes, hold)

    def arrange(self, weights: Ints, spare: int) -> Ints:
        """Weights of (groups, taps * inputs, outputs) as (steps, sums, inputs)."""
        matrix = self.matrix
        weights = weights.reshape(matrix.groups, matrix.taps, matrix.inputs, matrix.outputs)
        tile = self.groups, 1, self.inputs, self.outputs
        room = [(0, -size % part) for size, part in zip(weights.shape, tile, strict=True)]
        weights = np.pad(weights, room, constant_values=spare)
        tiled = weights.reshape(
            -1, self.groups, matrix.taps, self.depth // matrix.taps, self.inputs, self.turns, self.outputs
        )
        order = (0, 2, 3, 5) if self.hold else (0, 5, 2, 3)
        return tiled.transpose(*order, 1, 6, 4).reshape(self.steps, self.sums, self.inputs)


def widths(size: int) -> list[int]:
    """The least number of lanes for each number of beats, and the powers of two, which suit ports."""
    least = {-(-size // beats) for beats in range(1, math.isqrt(size) + 2)} | set(range(1, math.isqrt(size) + 1))
    return sorted(least | {1 << power for power in range(size.bit_length())})


def _every_folding(matrix: Matrix) -> Iterator[Folding]:
    outputs = widths(matrix.outputs)
    for inputs in widths(matrix.inputs):
        yield from (Folding(matrix, inputs, count) for count in outputs if inputs * count <= MOST_MULTIPLIERS)
    for groups in widths(matrix.groups)[1:]:
        yield Folding(matrix, matrix.inputs, matrix.outputs, groups)


def foldings(matrix: Matrix, prices: tuple[float, float, float], steps: int | None) -> list[Folding]:
    """The few most promising at each speed; given `steps`, only those that take no more, and most thickly near that.

    `prices` are rough LUT counts of a multiplier, an input lane and a sum.
    """

    def price(folding: Folding) -> float:
        return prices[0] * folding.multipliers + prices[1] * folding.groups * folding.inputs + prices[2] * folding.sums

    speeds = defaultdict(list)
    for folding in sorted(_every_folding(matrix), key=price):
        if folding.steps > 1 and (steps is None or folding.steps <= steps):
            distance = math.log2(folding.steps) if steps is None else math.sqrt(math.log2(steps / folding.steps))
            speeds[int(distance * (12 if steps is None else 4))].append(folding)

    chosen = []
    for _, rivals in sorted(speeds.items()):
        even = [folding for folding in rivals if folding.is_even]
        close = rivals[: 1 if steps is None else 4] + even[:4]
        for pack in (2, 3, 4):  # Outputs share DSPs.
            close += [folding for folding in rivals if folding.outputs % pack == 0][:1]
        chosen += [folding for folding in dict.fromkeys(close) if price(folding) <= 1.5 * price(rivals[0])]
    return chosen
