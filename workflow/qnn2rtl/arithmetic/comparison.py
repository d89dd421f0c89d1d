"""Comparisons, maxima and the index of the maximum."""

from collections.abc import Sequence

from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.netlist import CARRY_OUT, FALSE, LUT_INPUTS, TRUE, Bits, Netlist, inverted
from qnn2rtl.arithmetic.tables import choose, gate, lookup, position, tabulate
from qnn2rtl.arithmetic.words import Sum
from qnn2rtl.lbir.arrays import signed_width


def at_least(netlist: Netlist, left: Bits, right: Bits) -> int:
    """Whether `left >= right`, for unsigned numbers of one width."""
    pairs = [bit for pair in zip(left, right, strict=True) for bit in pair]
    if len(pairs) <= LUT_INPUTS:
        return gate(netlist, _at_least, TRUE, *pairs)
    if len(pairs) <= LUT_INPUTS + 4:
        return gate(netlist, _at_least, gate(netlist, _at_least, TRUE, *pairs[:LUT_INPUTS]), *pairs[LUT_INPUTS:])
    positions = [position(_order, pairs[start : start + 4]) for start in range(0, len(pairs), 4)]
    return netlist.chain(TRUE, [*positions, CARRY_OUT])[-1]


def maximum(netlist: Netlist, values: Sequence[Sum]) -> Sum:
    """The largest of settled sums."""
    floor = max(values, key=lambda value: (value.low, value.high))
    values = [floor, *(value for value in values if value.high > floor.low and value != floor)]
    if len(values) == 1:
        return floor
    queue, scale, offset = _comparable(netlist, values)
    width = len(queue[0])
    while len(queue) > 1:
        if width == 1:
            queue = [*queue[LUT_INPUTS:], (gate(netlist, _largest_bit, *(bits[0] for bits in queue[:LUT_INPUTS])),)]
        elif width == 2 or (width == 3 and len(queue) == 2):
            table = tabulate(_larger, 2 * width)
            queue = [*queue[2:], lookup(netlist, queue[0] + queue[1], table, width)]
        else:
            queue = [*queue[2:], choose(netlist, at_least(netlist, *queue[:2]), queue[1], queue[0])]
    result = Sum.of(queue[0], 0, 0, (1 << width) - 1).times(scale, offset)
    return result.bounded(floor.low, max(value.high for value in values))


def index_of_maximum(netlist: Netlist, values: Sequence[Sum], *, last: bool) -> Sum:
    """Where the largest of settled sums stands: the first of equals, or the `last`."""
    entries: list[tuple[Bits, Bits]] = [(bits, ()) for bits in _comparable(netlist, values)[0]]
    while len(entries) > 1:
        winners = []
        for (left, left_index), (right, right_index) in zip(entries[::2], entries[1::2], strict=False):
            later = at_least(netlist, right, left) if last else at_least(netlist, left, right) ^ 1
            winners.append(
                (choose(netlist, later, left, right), (*choose(netlist, later, left_index, right_index), later))
            )
        entries = winners + [(bits, (*index, FALSE)) for bits, index in entries[2 * len(winners) :]]
    return Sum.of(entries[0][1], 0, 0, len(values) - 1)


def _comparable(netlist: Netlist, values: Sequence[Sum]) -> tuple[list[Bits], int, int]:
    """Unsigned numbers of one width, and the positive scale and the offset that turn them into `values`."""
    forms = {(len(value.single[0].bits), value.single[1], value.constant) for value in values}
    if len(forms) == 1:
        ((width, scale, offset),) = forms
        if scale > 0:
            return [value.single[0].bits for value in values], scale, offset
        return [inverted(value.single[0].bits) for value in values], -scale, offset + scale * ((1 << width) - 1)
    width, signed = signed_width(min(value.low for value in values), max(value.high for value in values))
    codes = [Heap(netlist, value).code(width) for value in values]
    return [(*code[:-1], code[-1] ^ signed) for code in codes], 1, -signed << width - 1


def _number(bits: Sequence[int]) -> int:
    return sum(bit << place for place, bit in enumerate(bits))


def _at_least(if_equal: int, *pairs: int) -> int:
    return _number(pairs[::2]) + if_equal > _number(pairs[1::2])


def _order(*pairs: int) -> tuple[int, int]:
    return _at_least(0, *pairs), _at_least(1, *pairs)


def _larger(*bits: int) -> int:
    return max(_number(bits[: len(bits) // 2]), _number(bits[len(bits) // 2 :]))


def _largest_bit(*bits: int) -> int:
    return max(bits)
