"""The search for words that many sums add in the same way.

Every coefficient is a few signed powers of two, its digits. Where digits of two or three words stand in the same
relation in many sums, one adder replaces those words by something narrower. The search is greedy: a queue holds what
each word's best group would save, and an entry is worked out afresh when it comes to the front.
"""

import heapq
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.arithmetic.heap import Heap, add_by_table
from qnn2rtl.arithmetic.netlist import Netlist
from qnn2rtl.arithmetic.staircase import tabulated
from qnn2rtl.arithmetic.words import Sum, Word, digit_count, weighted

REACH = 4
"""The largest shift between partners."""
CANDIDATES = 64
"""How many of a word's most frequent partners are weighed."""
NEAR_ENOUGH = 0.95
"""A group is built if it saves this share of the best in the queue."""
DEEPEST = 10
"""The most levels of shared adders."""

Rows = dict[Word, dict[int, int]]
"""For each word, its coefficient in each sum that has it."""


class _Adder(IntEnum):
    PAIR = 0  # a carry chain
    TRIPLE = 1  # a row of full adders
    TERNARY = 2  # a table: three words of three values each fit in three bits


class _Group(NamedTuple):
    """A member is a word's index, with its shift and sign relative to the first. A use is a sum and a digit."""

    gain: float
    adder: _Adder
    members: list[tuple[int, int, int]]
    uses: list[tuple[int, int]]


@lru_cache(maxsize=1 << 16)
def _options(coefficient: int, shifts: int) -> tuple[int, ...]:
    """Each digit that is in some shortest form of `coefficient`, as twice its shift, plus 1 if it is negative."""
    count = digit_count(coefficient)
    return tuple(
        code
        for code in range(2 * min(abs(coefficient).bit_length() + 1, shifts))
        if digit_count(coefficient - _digit(code)) < count
    )


def _digit(code: int) -> int:
    return 1 - 2 * (code & 1) << (code >> 1)


def _shifted(digit: int, shift: int) -> int:
    return digit << shift if shift >= 0 else digit >> -shift


class GroupSearch:
    """`run` builds the shared adders, adds their offsets to `constants`, and gives the rows that are left."""

    def __init__(self, netlist: Netlist, rows: Rows, constants: list[int]) -> None:
        self.netlist, self.constants = netlist, constants
        self.words: list[Word] = []
        self.rows: list[dict[int, int]] = []
        self.open: list[bool] = []
        self.deepest = DEEPEST + min(netlist.level(word.bits) for word in rows)
        self.reach = min(REACH, max(len(word.bits) for word in rows) - 1)
        largest = max((abs(weight) for row in rows.values() for weight in row.values()), default=0)
        self.shifts = largest.bit_length() + DEEPEST
        # digits[place, word] is 1 if the word has that digit. A sum has `stride` places, padded for the reach.
        self.stride = 2 * (self.shifts + 2 * self.reach)
        self.digits = np.zeros((len(constants) * self.stride, 2 * len(rows)), np.uint8)
        self.sizes = np.zeros((2, 2 * len(rows)))
        self.relations = np.arange(-2 * self.reach, 2 * self.reach + 2)
        for word, row in rows.items():
            self._add(word, row)

    def run(self) -> Iterator[tuple[Word, dict[int, int]]]:
        queue = [(-np.inf, index) for index in range(len(self.words))]
        while queue:
            _, index = heapq.heappop(queue)
            if (group := self._best(index)) is None:
                continue
            if not queue or group.gain >= -queue[0][0] * NEAR_ENOUGH:
                count = len(self.words)
                self._build(group)
                for new in range(count, len(self.words)):
                    heapq.heappush(queue, (-np.inf, new))
            heapq.heappush(queue, (-group.gain, index))
        return zip(self.words, self.rows, strict=True)

    def _add(self, word: Word, row: dict[int, int]) -> None:
        index = len(self.words)
        if index == self.digits.shape[1]:
            self.digits = np.pad(self.digits, ((0, 0), (0, index)))
            self.sizes = np.pad(self.sizes, ((0, 0), (0, index)))
        self.words.append(word)
        self.rows.append({})
        self.open.append(self.netlist.level(word.bits) < self.deepest)
        self.sizes[:, index] = len(word.bits), word.high - word.low
        for column, coefficient in row.items():
            self._set(index, column, coefficient)

    def _set(self, index: int, column: int, coefficient: int) -> None:
        row, start = self.rows[index], column * self.stride + 2 * self.reach
        if self.open[index]:
            for code in _options(row.get(column, 0), self.shifts):
                self.digits[start + code, index] = 0
            for code in _options(coefficient, self.shifts):
                self.digits[start + code, index] = 1
        if coefficient:
            row[column] = coefficient
        else:
            row.pop(column, None)

    def _best(self, index: int) -> _Group | None:
        """The group led by this word that saves the most LUTs."""
        count, stride, start, shifts = len(self.words), self.stride, 2 * self.reach, self.shifts
        own = [
            at * stride + start + code for at, weight in self.rows[index].items() for code in _options(weight, shifts)
        ]
        if len(own) < 2 or not self.open[index]:
            return None
        places = np.array(own)[:, None]
        # seen[digit, relation, word]: whether that word has a digit at that shift and sign from this one
        seen = self.digits[((places & ~1) + self.relations) ^ (places & 1), :count]
        seen[:, start : start + 2, index] = 0
        seen = seen.reshape(len(own), -1)
        counts = np.add.reduce(seen, axis=0, dtype=np.uint8 if len(own) < 256 else np.uint32)
        most = int(counts.max())
        if most < 2:
            return None
        near = (counts >= max(2, most // 2)).nonzero()[0]
        relation, partner = np.divmod(near, count)
        shift = (relation >> 1) - self.reach
        if len(near) > CANDIDATES:
            overlap = np.minimum(shift + self.sizes[0, partner], self.sizes[0, index]) - np.maximum(shift, 0)
            kept = (counts[near] * -overlap).argsort(kind="stable")[:CANDIDATES]
            near, relation, partner, shift = near[kept], relation[kept], partner[kept], shift[kept]
        seen = seen[:, near]

        best = None
        for hope, adder, chosen, saving, cost in sorted(self._proposals(index, partner, shift, seen), reverse=True):
            if hope <= (best.gain if best else 0):
                break
            members = [
                (index, 0, 1),
                *((int(partner[at]), int(shift[at]), _digit(int(relation[at]) & 1)) for at in chosen),
            ]
            uses = self._uses(members, places[(seen[:, chosen[0]] & seen[:, chosen[-1]]) > 0, 0].tolist())
            if len(uses) > 1 and (gain := len(uses) * saving - cost) > (best.gain if best else 0):
                best = _Group(gain, adder, members, uses)
        return best

    def _proposals(
        self, index: int, partner: NDArray[np.intp], shift: NDArray[np.intp], seen: NDArray[np.uint8]
    ) -> Iterator[tuple[float, _Adder, tuple[int, ...], float, float]]:
        """The likeliest groups: the most that each can gain, its partners, the LUTs that a use saves, its cost."""
        prices = self.netlist.counters.prices
        word = self.words[index]
        width, span = len(word.bits), float(word.high - word.low)
        widths, spans = self.sizes[:, partner]
        first, last = np.maximum(shift, 0).astype(np.int8), np.minimum(shift + widths, width).astype(np.int8)
        together = seen.astype(np.float32)
        together = together.T @ together

        result = np.frexp(np.ldexp(span, first - shift) + np.ldexp(spans, first))[1]
        savings, costs = prices.bit * (width + widths - result), result - np.abs(shift) + prices.shared_chain
        gains = together.diagonal() * savings - costs
        for at in (-gains).argsort(kind="stable")[:2].tolist():
            yield float(gains[at]), _Adder.PAIR, (at,), float(savings[at]), float(costs[at])

        together.flat[:: len(partner) + 1] = 0
        columns = np.maximum(np.minimum(last[:, None], last) - np.maximum(first[:, None], first), 0)
        gains = (together * prices.bit - prices.shared_adder) * columns
        pair = divmod(int(gains.argmax()), len(partner))
        overlap = float(columns[pair])
        yield float(gains[pair]), _Adder.TRIPLE, pair, prices.bit * overlap, prices.shared_adder * overlap

        if width == span == 2:
            ternary = (widths == 2) & (spans == 2) & (shift == 0)
            together *= ternary[:, None] & ternary
            pair, saving, cost = divmod(int(together.argmax()), len(partner)), 3 * prices.bit, 3 * prices.table
            yield float(together[pair]) * saving - cost, _Adder.TERNARY, pair, saving, cost

    def _uses(self, members: list[tuple[int, int, int]], places: list[int]) -> list[tuple[int, int]]:
        """The uses that can all be had at once: two shortest forms of one coefficient exclude each other."""
        uses = []
        left: dict[tuple[int, int], int] = {}
        for place in places:
            column, code = divmod(place, self.stride)
            digit = _digit(code - 2 * self.reach)
            taken: dict[tuple[int, int], int] = {}
            for index, shift, sign in members:
                key = index, column
                was = taken[key] if key in taken else left[key] if key in left else self.rows[index][column]
                taken[key] = now = was - _shifted(sign * digit, shift)
                if now and digit_count(now) >= digit_count(was):
                    break
            else:
                left |= taken
                uses.append((column, digit))
        return uses

    def _build(self, group: _Group) -> None:
        lowest = min(shift for _, shift, _ in group.members)
        parts = [Sum.of_word(self.words[index]) for index, _, _ in group.members]
        total = weighted(parts, [sign << shift - lowest for _, shift, sign in group.members])
        if group.adder == _Adder.PAIR:
            total = Heap(self.netlist, total).settle()
        elif group.adder == _Adder.TRIPLE:
            total = _carry_save(self.netlist, total)
        else:
            total = tabulated(self.netlist, [total], int)
        row: dict[int, int] = {}
        for column, digit in group.uses:
            for index, shift, sign in group.members:
                self._set(index, column, self.rows[index][column] - _shifted(sign * digit, shift))
            row[column] = row.get(column, 0) + _shifted(digit, lowest)
        for column, weight in row.items():
            self.constants[column] += weight * total.constant
        for word, scale in total.terms.items():
            self._add(word, {column: weight * scale for column, weight in row.items()})


def _carry_save(netlist: Netlist, total: Sum) -> Sum:
    """A full adder on every column of three bits; what results, as few words."""
    heap = Heap(netlist, total)
    columns: list[list[int]] = [[] for _ in range(len(heap.columns) + 1)]
    for place, bits in enumerate(heap.columns):
        if len(bits) == 3:
            bit, carry = add_by_table(netlist, [bits], 2)
            columns[place].insert(0, bit)
            columns[place + 1].append(carry)
        else:
            columns[place][:0] = bits
    parts, weights = [], []
    for depth in range(max(map(len, columns))):
        filled = [len(column) > depth for column in columns]
        for present, run in groupby(range(len(columns)), filled.__getitem__):
            if present:
                places = list(run)
                parts.append(Sum.of_word(Word.full(columns[place][depth] for place in places)))
                weights.append(heap.scale << places[0])
    return weighted(parts, weights, heap.constant)
