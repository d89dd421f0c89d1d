"""From a sum to an activation's code, each in its cheapest exact form."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.linear_fit import Line, fit_line, restrict
from qnn2rtl.arithmetic.netlist import FALSE, LUT_INPUTS, TRUE, Bits, Netlist
from qnn2rtl.arithmetic.staircase import LEVEL_COST, Coding, plan, staircase, tabulated
from qnn2rtl.arithmetic.tables import Values, any_of, gate, lookup
from qnn2rtl.arithmetic.words import Sum, digit_count, weighted
from qnn2rtl.lbir.arrays import signed_width
from qnn2rtl.lbir.rounding import divide

FEW_LEVELS = 4
"""A rescaling with no more results than this is built as a step function."""


@dataclass(frozen=True)
class Rounding:
    """Division by `2**shift`, rounded by a QONNX `mode`, then clamped between `low` and `high`."""

    shift: int
    mode: str
    low: int
    high: int

    def __call__(self, x: int) -> int:
        return min(max(int(divide(x, 1 << self.shift, self.mode)), self.low), self.high)


def is_small(total: Sum) -> bool:
    """Whether one LUT can read the whole sum."""
    return len(total.terms) <= LUT_INPUTS and len({bit >> 1 for word in total.terms for bit in word.bits}) <= LUT_INPUTS


def step(netlist: Netlist, total: Sum, thresholds: Sequence[int], levels: Sequence[int]) -> Sum:
    """`levels[count of thresholds <= total]`."""
    if is_small(total):
        return tabulated(netlist, [total], lambda x: levels[bisect_right(thresholds, x)])
    if levels[0] > levels[-1]:
        total, thresholds, levels = total.times(-1), [1 - x for x in thresholds[::-1]], levels[::-1]
    heap = Heap(netlist, total)
    steps, levels = restrict([-((heap.constant - x) >> heap.shift) for x in thresholds], levels, heap.low, heap.high)
    if not steps:
        return Sum.fixed(levels[0])
    if len(steps) == 1:
        place = max(steps[0] - heap.low - 1, heap.high - steps[0]).bit_length()
        reached = heap.total(-steps[0] % (1 << place), place + 1)[place] ^ (-steps[0] >> place & 1) ^ 1
        return Sum.of((reached,), 0, 0, 1).times(levels[1] - levels[0], levels[0])

    coding = Coding.of(levels)
    bits, base = heap.window()
    shifted = tuple(x - base for x in steps)
    scale, offset = (1, 0) if coding.own else (coding.scale, coding.low)
    line = fit_line(steps, [(level - offset) // scale for level in levels], heap.low, heap.high)
    if line and _line_cost(line, bits, steps, coding.width) < plan(bits, shifted, coding.width).cost:
        return _along(heap, line, steps).times(scale, offset)
    return coding.decode(staircase(netlist, heap.windowed(), shifted, list(map(coding.encode, levels)), coding.width))


def rescale(netlist: Netlist, total: Sum, rounding: Rounding) -> Sum:
    first, last = rounding(total.low), rounding(total.high)
    if is_small(total):
        return tabulated(netlist, [total], rounding)
    if last - first < FEW_LEVELS:
        inputs = range(total.low, total.high + 1)
        thresholds = [inputs[bisect_left(inputs, level, key=rounding)] for level in range(first + 1, last + 1)]
        return step(netlist, total, thresholds, range(first, last + 1))

    shift, mode, unit = rounding.shift, rounding.mode, 1 << rounding.shift
    if shift == 0:
        mode = "FLOOR"
    if_positive, if_negative = _ADDENDS[mode](unit)
    if first >= 0 or last <= 0 or if_positive == if_negative:
        total = total.times(1, if_positive if first >= 0 else if_negative)
    else:
        total = Heap(netlist, total).settle(as_code=True)
        nonnegative = Sum.of(total.single[0].bits[-1:], 0, 0, 1)
        low, high = total.low + if_negative, total.high + if_positive
        total = weighted([total, nonnegative], [1, if_positive - if_negative], if_negative)._replace(low=low, high=high)
    return _shift_and_clamp(netlist, total, shift, first, last, ties_to_even=mode == "ROUND")


_ADDENDS = {
    "FLOOR": lambda unit: (0, 0),
    "CEIL": lambda unit: (unit - 1, unit - 1),
    "UP": lambda unit: (unit - 1, 0),
    "DOWN": lambda unit: (0, unit - 1),
    "ROUND": lambda unit: (unit // 2, unit // 2),
    "HALF_UP": lambda unit: (unit // 2, unit // 2 - 1),
    "HALF_DOWN": lambda unit: (unit // 2 - 1, unit // 2),
}
"""What to add to a positive and to a negative number, so that a shift rounds it."""


def _line_cost(line: Line, bits: int, steps: Sequence[int], width: int) -> float:
    clamp = bits / 4 + width / 2 + 1 + 2 * LEVEL_COST
    if line.multiplier == 1:
        return clamp
    count, span = digit_count(line.multiplier), (steps[-1] - steps[0]).bit_length()
    return clamp + 0.55 * count * span + 0.4 * line.multiplier.bit_length() + 2 + count.bit_length() * LEVEL_COST


def _along(heap: Heap, line: Line, steps: Sequence[int]) -> Sum:
    """Follow a line. Only the bits that vary between the first step and the last are multiplied."""
    netlist = heap.netlist
    if line.multiplier == 1:
        base = heap.window(line.addend)[1]
        ends = (heap.low + line.addend, heap.high + line.addend)
        return _clamp(netlist, heap.windowed(line.addend), base, ends, line.shift, line.low, line.high)
    span = (steps[-1] - steps[0]).bit_length()
    if (heap.high - heap.low).bit_length() <= span + 1:
        total = Sum.of(heap.windowed(), heap.window()[1], heap.low, heap.high).times(line.multiplier, line.addend)
        return _shift_and_clamp(netlist, total, line.shift, line.low, line.high)
    base = heap.window(-steps[0])[1]
    bits = heap.windowed(-steps[0])
    outside = _outside(netlist, bits, -base, -base + (1 << span))
    total = Sum.of(bits[:span], steps[0], steps[0], steps[0] + (1 << span) - 1).times(line.multiplier, line.addend)
    return _shift_and_clamp(netlist, total, line.shift, line.low, line.high, outside=outside)


def _shift_and_clamp(
    netlist: Netlist, total: Sum, shift: int, low: int, high: int, *, ties_to_even: bool = False, outside: Bits = ()
) -> Sum:
    heap = Heap(netlist, total)
    addend = heap.constant >> heap.shift
    below = tuple(heap.constant >> place & 1 for place in range(heap.shift))
    base = heap.window(addend)[1] << heap.shift
    ends = heap.constant + heap.scale * heap.low, heap.constant + heap.scale * heap.high
    return _clamp(netlist, below + heap.windowed(addend), base, ends, shift, low, high, ties_to_even, outside)


def _clamp(
    netlist: Netlist,
    bits: Bits,
    base: int,
    ends: tuple[int, int],
    shift: int,
    low: int,
    high: int,
    ties_to_even: bool = False,
    outside: Bits = (),
) -> Sum:
    """Shift and clamp `base` plus `bits`, which lies within `ends`. `outside` may force the low or the high result."""
    width = signed_width(low, high)[0]
    # The base is a multiple of the top bit's weight, so that bit alone decides all the code's bits from there up.
    *code, top = bits
    for place in range(len(code), shift + width):
        if_clear, if_set = base >> place & 1, (base + (1 << len(bits) - 1)) >> place & 1
        code.append(if_clear if if_clear == if_set else top ^ if_clear)
    result = code[shift : shift + width]
    if ties_to_even:
        result[0] = _unless_tie(netlist, result[0], code[:shift])

    # A tie that is taken down to even must not fall below an odd limit.
    start, stop = (low + (ties_to_even and low & 1)) << shift, (high + 1) << shift
    start, stop = (start - base if ends[0] < start else 0), (stop - base if ends[1] >= stop else 1 << len(bits))
    ignored = min((limit & -limit).bit_length() - 1 for limit in (start, stop) if limit)
    if len(bits) - ignored <= 3 and not outside:
        selects = bits[ignored:]
        sides = tuple((x >= stop) - (x < start) for x in range(0, 1 << len(bits), 1 << ignored))
    else:
        selects = _outside(netlist, bits, start, stop) + outside
        sides = tuple((0, -1, 1, 1)[flags >> 2 or flags] for flags in range(1 << len(selects)))
    clamped = [
        lookup(netlist, (bit, *selects), _clamped_bit(sides, low >> place & 1, high >> place & 1), 1)[0]
        for place, bit in enumerate(result)
    ]
    return Sum.of_code(tuple(clamped), low, high)


def _outside(netlist: Netlist, bits: Bits, start: int, stop: int) -> Bits:
    """Whether `bits` spell less than `start`, and whether `stop` or more."""

    def reaches(limit: int) -> int:
        if not 0 < limit < 1 << len(bits):
            return TRUE if limit <= 0 else FALSE
        return staircase(netlist, bits, (limit,), (0, 1), 1)[0]

    return reaches(start) ^ 1, reaches(stop)


@cache
def _clamped_bit(sides: tuple[int, ...], if_low: int, if_high: int) -> Values:
    return tuple((bit, if_high, if_low)[side] for side in sides for bit in (0, 1))


def _unless_tie(netlist: Netlist, bit: int, fraction: Sequence[int]) -> int:
    """Half was added, so a tie has no fraction left, and goes to even by losing its lowest bit."""
    spare = max(len(fraction) - (LUT_INPUTS - 1), 0)
    if spare:
        fraction = [any_of(netlist, fraction[: spare + 1]), *fraction[spare + 1 :]]
    return gate(netlist, _and_any, bit, *fraction)


def _and_any(first: int, *rest: int) -> int:
    return first and any(rest)
