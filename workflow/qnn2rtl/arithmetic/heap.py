"""The bit heap: bits in columns of equal weight, and the counters that add them up."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from itertools import accumulate

from qnn2rtl.arithmetic.counters import TALLEST, Phase, Row
from qnn2rtl.arithmetic.netlist import CARRY_OUT, FALSE, LUT_INPUTS, TRUE, Bits, Netlist, is_direct
from qnn2rtl.arithmetic.tables import Values, lookup, position
from qnn2rtl.arithmetic.words import Sum, digits
from qnn2rtl.lbir.arrays import signed_width

LEVEL_COST = 0.5
"""How many LUTs it is worth to make one heap a level shallower."""

_LEVEL = 32
_LITERAL = (1 << _LEVEL) - 1


class Heap:
    """A sum as `constant` plus `scale` times the total of the columns, which lies between `low` and `high`."""

    def __init__(self, netlist: Netlist, total: Sum) -> None:
        self.netlist = netlist
        self.constant = total.constant
        columns: list[list[int]] = []
        for word, coefficient in total.terms.items():
            for digit in digits(coefficient):
                shift, negative = abs(digit).bit_length() - 1, digit < 0
                while len(columns) < shift + len(word.bits):
                    columns.append([])
                if negative:
                    self.constant += digit * ((1 << len(word.bits)) - 1)
                for place, bit in enumerate(word.bits, shift):
                    if bit > TRUE:
                        columns[place].append(bit ^ negative)
                    else:
                        self.constant += (bit ^ negative) << place
        self.shift = next((place for place, column in enumerate(columns) if column), 0)
        self.scale, self.columns = 1 << self.shift, columns[self.shift :]
        capacity = sum(len(column) << place for place, column in enumerate(self.columns))
        self.low = max(-((self.constant - total.low) >> self.shift), 0)
        self.high = min((total.high - self.constant) >> self.shift, capacity)

    def total(self, addend: int, width: int) -> Bits:
        """The low `width` bits of the columns' total plus `addend`."""
        columns = [list(column) for column in self.columns[:width]]
        columns += [[] for _ in range(width - len(columns))]
        for place, column in enumerate(columns):
            if addend >> place & 1:
                column.append(TRUE)
        return add_columns(self.netlist, columns)

    def code(self, width: int) -> Bits:
        """The sum's low `width` bits, in two's complement."""
        low = tuple(self.constant >> place & 1 for place in range(min(self.shift, width)))
        return low + self.total(self.constant >> self.shift, width - len(low))

    def window(self, addend: int = 0) -> tuple[int, int]:
        """The fewest bits that tell apart the totals plus `addend`, and what they stand for when all are 0."""
        low, high = self.low + addend, self.high + addend
        width = max((high - low).bit_length(), 1)
        while high >= (base := low >> width - 1 << width - 1) + (1 << width):
            width += 1
        return width, base

    def windowed(self, addend: int = 0) -> Bits:
        """The total plus `addend`, less the base of its window."""
        width, base = self.window(addend)
        *low, top = self.total(addend % (1 << width - 1), width)
        return *low, top ^ (addend - base >> width - 1 & 1)

    def settle(self, *, as_code: bool = False) -> Sum:
        """Add up. The constant stays out of the adders, unless the bits must be the sum's own code."""
        low, high = (self.constant + self.scale * end for end in (self.low, self.high))
        if low >= high:
            return Sum.fixed(low)
        if as_code:
            return Sum.of_code(self.code(signed_width(low, high)[0]), low, high)
        base = self.window()[1]
        return Sum.of(self.windowed(), base, self.low, self.high).times(self.scale, self.constant)


def add_columns(netlist: Netlist, columns: Sequence[list[int]]) -> Bits:
    """One bit for each column; carries beyond the last are dropped."""
    done = next((place for place, column in enumerate(columns) if len(column) > 1), len(columns))
    low, columns = tuple(column[0] if column else FALSE for column in columns[:done]), columns[done:]
    if sum(bit > TRUE for column in columns for bit in column) <= netlist.counters.table_inputs:
        return low + add_by_table(netlist, columns, len(columns))
    if (halves := _add_in_halves(netlist, columns)) is not None:
        return low + halves
    # A constant in the last column only inverts the result there.
    first_new, top = 2 * len(netlist.levels), [bit for bit in columns[-1] if bit != TRUE]
    *bits, last = _Compressor(netlist, [*columns[:-1], top]).run()
    if len(columns[-1]) - len(top) & 1:
        last = netlist.flipped(last) if last >= first_new and is_direct(last) and last not in bits else last ^ 1
    return *low, *bits, last


def _add_in_halves(netlist: Netlist, columns: Sequence[list[int]]) -> Bits | None:
    """Two short numbers, in two levels of tables: as quick as a chain, with no position spent on the carry."""
    nets = list(accumulate(sum(bit > TRUE for bit in column) for column in columns))
    split, most = bisect_right(nets, LUT_INPUTS), netlist.counters.table_inputs
    if most < LUT_INPUTS - 1 or max(map(len, columns)) > 2:
        return None
    if split == len(columns):
        return add_by_table(netlist, columns, len(columns))
    if nets[-1] - nets[split - 1] > most:
        return None
    *low, carry = add_by_table(netlist, columns[:split], split + 1)
    return *low, *add_by_table(netlist, [[carry, *columns[split]], *columns[split + 1 :]], len(columns) - split)


def add_by_table(netlist: Netlist, columns: Sequence[Sequence[int]], width: int) -> Bits:
    places = tuple([place for place, column in enumerate(columns) for bit in column if bit > TRUE])
    constant = sum([1 << place for place, column in enumerate(columns) for bit in column if bit == TRUE])
    nets = [bit for column in columns for bit in column if bit > TRUE]
    return lookup(netlist, nets, _totals(places, constant), width)


@cache
def _totals(places: tuple[int, ...], constant: int) -> Values:
    totals = [constant]
    for place in places:
        totals += [total + (1 << place) for total in totals]
    return tuple(totals)


class _Compressor:
    """Lays rows of counters over the bits that are ready first, until one bit is left in each column."""

    def __init__(self, netlist: Netlist, columns: Sequence[list[int]]) -> None:
        self.netlist, self.width = netlist, len(columns)
        levels = netlist.levels
        # Queues by level. Pins that bypass the LUT cannot invert, so direct bits are kept for them.
        self.direct = [[levels[bit >> 1] << _LEVEL | bit for bit in bits if is_direct(bit)] for bits in columns]
        self.others = [[levels[bit >> 1] << _LEVEL | bit for bit in bits if not is_direct(bit)] for bits in columns]
        for queue in self.direct + self.others:
            heapify(queue)

    def run(self) -> Bits:
        counters, queues = self.netlist.counters, list(zip(self.direct, self.others, strict=True))
        level = 0
        while True:
            heights = tuple([len(direct) + len(others) for direct, others in queues])
            if max(heights) <= TALLEST and (rows := counters.last_rows(heights, LEVEL_COST)) is not None:
                break
            level += 1
            limit = level << _LEVEL
            ready = [sum([key < limit for key in direct + others]) for direct, others in queues]
            stuck = ready == list(heights)
            while row := counters.best_row(tuple([min(count, TALLEST) for count in ready])):
                self._lay(row, limit)
                ready = [count - move.takes for count, move in zip(ready, row, strict=True)]
                stuck = False
            if stuck:
                self._thin(heights.index(max(heights)), max((max(heights) - TALLEST) // 3, 1))
        for row in rows:
            if any(move.takes for move in row):
                self._lay(row, self._limit(row))
        return tuple((direct + others + [FALSE])[0] & _LITERAL for direct, others in queues)

    def _thin(self, column: int, adders: int) -> None:
        """Lone full adders, for a heap that is too low or narrow for good counters and too tall for the last rows."""
        for _ in range(adders):
            self._give(column, add_by_table(self.netlist, [self._take(column, 3, 0, 0)], min(2, self.width - column)))

    def _limit(self, row: Row) -> int:
        """The first level that is later than every bit which the row needs."""
        queues = zip(row, self.direct, self.others, strict=True)
        latest = max(sorted(direct + others)[move.takes - 1] for move, direct, others in queues if move.takes)
        return (latest >> _LEVEL) + 1 << _LEVEL

    def _take(self, column: int, count: int, wanted_direct: int, limit: int) -> list[int]:
        """The earliest bits, led by direct ones if such are ready before `limit`."""
        direct, others = self.direct[column], self.others[column]
        bits = []
        for index in range(count):
            if direct and (
                not others or (index < wanted_direct and direct[0] < limit) or direct[0] | _LITERAL < others[0]
            ):
                bits.append(heappop(direct) & _LITERAL)
                wanted_direct += wanted_direct == 1 and bits[-1] == TRUE
            else:
                bits.append(heappop(others) & _LITERAL)
        return bits

    def _give(self, column: int, bits: Bits) -> None:
        levels = self.netlist.levels
        for place, bit in enumerate(bits, column):
            queues = self.direct if is_direct(bit) else self.others
            heappush(queues[place], levels[bit >> 1] << _LEVEL | bit)

    def _lay(self, row: Row, limit: int) -> None:
        counters: list[tuple[int, list[list[int]]]] = []
        for column, (before, takes, after, gives, _) in enumerate(row):
            if after == Phase.IDLE:
                continue
            starts = before == Phase.IDLE or gives == 2
            if starts:
                counters.append((column, []))
                wanted = 0 if after == Phase.ADDER else (takes > 2) * (takes & 1) + (takes >= LUT_INPUTS)
            else:
                wanted = takes == _FILLS_LUT.get(before)
            counters[-1][1].append(self._take(column, takes, wanted, limit))
        for column, taken in counters:
            self._give(column, _count(self.netlist, taken, min(len(taken) + 1, self.width - column)))


_FILLS_LUT = {Phase.CARRY: 6, Phase.ONE: 3, Phase.LAST: 1}


def _count(netlist: Netlist, columns: list[list[int]], width: int) -> Bits:
    """Build one counter. The first bit of each column is the one that may bypass the LUT."""
    nets = sum([bit > TRUE for column in columns for bit in column])
    if nets <= netlist.counters.table_inputs + (width == 1):
        return add_by_table(netlist, columns, width)
    carry = FALSE
    if len(columns[0]) & 1:
        # Given a constant carry, Yosys would take the lowest sum from an inverter of its own.
        carry = columns[0].pop(columns[0][0] == TRUE and is_direct(columns[0][1]))
    positions, due = [], list[int]()
    phase = Phase.CARRY
    for place, bits in enumerate(columns):
        if phase == Phase.TWO:
            positions.append(position(_two_carries, due))
            phase, due = Phase.CARRY, []
            continue
        if len(bits) & 1 == (phase == Phase.CARRY):
            bits.insert(0, FALSE)
        first, rest = bits[0], due + bits[1:]
        if len(rest) == LUT_INPUTS - 1 and not is_direct(first):
            if place == width - 1:  # its carry goes nowhere
                positions.append(position(_ADDENDS[phase], [first, *rest])._replace(generate=0))
                break
            if sum(bit > TRUE for bit in rest) == LUT_INPUTS - 1:
                first = netlist.direct(first)
        positions.append(position(_ADDENDS[phase], [first, *rest]))
        if phase == Phase.CARRY:
            phase = {2: Phase.CARRY, 4: Phase.ONE, 6: Phase.TWO}[len(bits)]
        else:
            phase = Phase.LAST if len(bits) == 3 else Phase.CARRY
        due = [] if phase == Phase.CARRY else rest
    return netlist.chain(carry, [*positions, CARRY_OUT][:width])


def _majority(*bits: int) -> int:
    return sum(bits) >> 1


def _parity(first: int, *rest: int) -> tuple[int, int]:
    return first, sum(rest) & 1


def _one_carry(first: int, *rest: int) -> tuple[int, int]:
    return first, (_majority(*rest[:3]) + sum(rest[3:])) & 1


def _last_carry(first: int, *rest: int) -> tuple[int, int]:
    return first, _majority(_majority(*rest[:3]), *rest[3:])


def _two_carries(*bits: int) -> tuple[int, int]:
    return _majority(*bits[:3]), _majority(sum(bits[:3]) & 1, *bits[3:])


_ADDENDS = {Phase.CARRY: _parity, Phase.ONE: _one_carry, Phase.LAST: _last_carry}
