"""Functions of an unsigned word that need no arithmetic: one table, a tree of tables, or a binary search."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from qnn2rtl.arithmetic.comparison import at_least
from qnn2rtl.arithmetic.netlist import FALSE, LUT_INPUTS, Bits, Netlist
from qnn2rtl.arithmetic.tables import ANY, lookup, table_cost
from qnn2rtl.arithmetic.words import Sum
from qnn2rtl.lbir.arrays import signed_width

LEVEL_COST = 0.75
"""How many LUTs it is worth to make one function a level shallower."""

WIDEST_TABLE = 12

Steps = tuple[int, ...]


class Coding(NamedTuple):
    """How a set of values travels: as `width` bits, in their own code or as multiples of `scale` above `low`."""

    low: int
    high: int
    scale: int
    width: int
    own: bool

    @classmethod
    def of(cls, values: Sequence[int]) -> "Coding":
        low, high = min(values), max(values)
        scale = math.gcd(*(value - low for value in values)) or 1
        width = ((high - low) // scale).bit_length()
        return cls(low, high, scale, width, width == signed_width(low, high)[0] and scale == 1)

    def encode(self, value: int) -> int:
        return value % (1 << self.width) if self.own else (value - self.low) // self.scale

    def decode(self, bits: Bits) -> Sum:
        if self.own:
            return Sum.of_code(bits, self.low, self.high)
        return Sum.of(bits, 0, 0, (self.high - self.low) // self.scale).times(self.scale, self.low)


def tabulated(netlist: Netlist, operands: Sequence[Sum], function: Callable[..., int]) -> Sum:
    """Any function of sums that have only a few nets among them."""
    nets = sorted({bit & ~1 for operand in operands for word in operand.terms for bit in word.bits} - {FALSE})
    columns = [_values(operand, nets) for operand in operands]
    results = [None if None in values else function(*values) for values in zip(*columns, strict=True)]
    coding = Coding.of([result for result in results if result is not None] or [0])
    table = tuple(ANY if result is None else coding.encode(result) for result in results)
    return coding.decode(lookup(netlist, nets, table, coding.width))


def _values(total: Sum, nets: list[int]) -> list[int | None]:
    """The sum for each state of `nets`; None where a word would be out of its range."""
    values: list[int | None] = [total.constant] * (1 << len(nets))
    for word, coefficient in total.terms.items():
        numbers = [sum((bit & 1) << place for place, bit in enumerate(word.bits))]
        for net in nets:
            flipped = sum(1 << place for place, bit in enumerate(word.bits) if bit & ~1 == net)
            numbers += [number ^ flipped for number in numbers]
        values = [
            value + coefficient * number if value is not None and word.low <= number <= word.high else None
            for value, number in zip(values, numbers, strict=True)
        ]
    return [value if value is not None and total.low <= value <= total.high else None for value in values]


class Plan(NamedTuple):
    """A `split` of 0 is one table, and of None a binary search. Otherwise the bits below it shrink to their rank
    among the thresholds' low bits, those above it too if `ranks_high`, and a table reads both."""

    luts: float
    levels: int
    split: int | None
    ranks_high: bool = False

    @property
    def cost(self) -> float:
        return self.luts + LEVEL_COST * self.levels


@lru_cache(maxsize=1 << 14)
def plan(bits: int, steps: Steps, width: int) -> Plan:
    """The cheapest way to a result of `width` bits that changes only at `steps`."""
    if not steps:
        return Plan(0, 0, 0)
    if ignored := _ignored(steps):
        return plan(bits - ignored, tuple(step >> ignored for step in steps), width)
    luts, levels = table_cost(bits)
    options = [Plan(luts * width, levels, 0)] if bits <= WIDEST_TABLE else []
    if bits <= LUT_INPUTS:
        return options[0]
    rank = len(steps).bit_length()
    searched = sum(table_cost(known)[0] * bits + bits / 2 + 1 for known in range(rank)) + table_cost(rank)[0] * width
    options.append(Plan(searched, 2 * rank + table_cost(rank)[1], None))
    for split in sorted({LUT_INPUTS - 1, LUT_INPUTS, *range(bits - LUT_INPUTS, bits)}) if rank <= LUT_INPUTS else ():
        low_steps, high_steps = _parts(bits, steps, split)
        low_width, high_width = len(low_steps).bit_length(), len(high_steps).bit_length()
        low = plan(split, low_steps, low_width) if low_width < split else Plan(0, 0, 0)
        for ranks_high in (False, True) if high_width < bits - split else (False,):
            inputs = low_width + (high_width if ranks_high else bits - split)
            if inputs < min(bits, LUT_INPUTS + 3):
                high = plan(bits - split, high_steps, high_width) if ranks_high else Plan(0, 0, 0)
                luts, levels = table_cost(inputs)
                luts = math.ceil(luts * width) + math.ceil(low.luts) + math.ceil(high.luts)
                options.append(Plan(luts, levels + max(low.levels, high.levels), split, ranks_high))
    return min(options, key=lambda option: option.cost)


def staircase(netlist: Netlist, bits: Bits, steps: Steps, codes: Sequence[int], width: int) -> Bits:
    """`codes[count of steps <= x]`, where `bits` spell x. Every step lies between 1 and the largest x."""
    if not steps:
        return tuple(codes[0] >> place & 1 for place in range(width))
    ignored = _ignored(steps)
    bits, steps = bits[ignored:], tuple(step >> ignored for step in steps)
    _, _, split, ranks_high = plan(len(bits), steps, width)
    if split is None:
        return _search(netlist, bits, steps, codes, width)
    low_steps, high_steps = _parts(len(bits), steps, split)
    low, low_values = _ranked(netlist, bits[:split], low_steps)
    high, high_values = _ranked(netlist, bits[split:], high_steps if ranks_high else None)
    table = tuple(
        ANY if upper is None or lower is None else codes[bisect_right(steps, upper << split | lower)]
        for upper in high_values
        for lower in low_values
    )
    return lookup(netlist, low + high, table, width)


def _ignored(steps: Steps) -> int:
    """How many low bits can move no step."""
    return min(step & -step for step in steps).bit_length() - 1


def _parts(bits: int, steps: Steps, split: int) -> tuple[Steps, Steps]:
    """The values of the low bits, and of the high bits, at which anything may change."""
    low = {step % (1 << split) for step in steps}
    high = {step >> split for step in steps} | {-(-step >> split) for step in steps}
    return tuple(sorted(low - {0})), tuple(sorted(high - {0, 1 << bits - split}))


def _ranked(netlist: Netlist, bits: Bits, steps: Steps | None) -> tuple[Bits, Sequence[int | None]]:
    """The count of `steps` that `bits` reach, if that is narrower, and a value of `bits` for each result."""
    if steps is None or (width := len(steps).bit_length()) >= len(bits):
        return bits, range(1 << len(bits))
    unused = [None] * ((1 << width) - len(steps) - 1)
    return staircase(netlist, bits, steps, range(len(steps) + 1), width), [0, *steps, *unused]


def _search(netlist: Netlist, bits: Bits, steps: Steps, codes: Sequence[int], width: int) -> Bits:
    """Find the rank a bit at a time. Ranks are padded at the bottom, where a step of 0 is always reached."""
    rank_bits = len(steps).bit_length()
    spare = (1 << rank_bits) - 1 - len(steps)
    padded = (0,) * spare + steps
    rank: Bits = ()
    for place in reversed(range(rank_bits)):
        threshold = lookup(netlist, rank, padded[(1 << place) - 1 :: 2 << place], len(bits))
        rank = (at_least(netlist, bits, threshold), *rank)
    return lookup(netlist, rank, (ANY,) * spare + tuple(codes), width)
