"""The product of two signals."""

from qnn2rtl.arithmetic.netlist import LUT_INPUTS, Netlist
from qnn2rtl.arithmetic.staircase import tabulated
from qnn2rtl.arithmetic.tables import gate
from qnn2rtl.arithmetic.words import Sum, Word, weighted


def product(netlist: Netlist, left: Sum, right: Sum) -> Sum:
    """The product of settled sums, as partial products that are still to be added."""
    if not left.terms or not right.terms:
        return left.times(right.constant) if left.terms else right.times(left.constant)
    if len({bit >> 1 for value in (left, right) for bit in value.single[0].bits}) <= LUT_INPUTS:
        return tabulated(netlist, [left, right], lambda x, y: x * y)
    (xs, x_offset), (ys, y_offset) = _weighted_bits(left), _weighted_bits(right)
    parts = [(gate(netlist, _both, x, y), x_weight * y_weight) for x, x_weight in xs for y, y_weight in ys]
    parts += [(x, weight * y_offset) for x, weight in xs] + [(y, weight * x_offset) for y, weight in ys]
    bits = [Sum.of_word(Word.full([bit])) for bit, _ in parts]
    total = weighted(bits, [weight for _, weight in parts], x_offset * y_offset)
    corners = [x * y for x in (left.low, left.high) for y in (right.low, right.high)]
    return total._replace(low=min(corners), high=max(corners))


def _weighted_bits(value: Sum) -> tuple[list[tuple[int, int]], int]:
    """Bits with their weights, and an offset. A sign bit gets its negative weight back, which clears the offset."""
    word, scale = value.single
    bits = [(bit, scale << place) for place, bit in enumerate(word.bits)]
    top, weight = bits[-1]
    if value.constant == -weight:
        return [*bits[:-1], (top ^ 1, -weight)], 0
    return bits, value.constant


def _both(x: int, y: int) -> int:
    return x & y
