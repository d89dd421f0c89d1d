"""Add once what several sums have in common.

Every coefficient is a few signed powers of two. Where two or three words stand in the same relation in many sums,
one adder replaces them all by something narrower. The search is greedy: a queue holds each word's best partners,
and an entry is worked out afresh when it comes to the front.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qnn2rtl.arithmetic.heap import Heap, add_by_table
from qnn2rtl.arithmetic.netlist import LUT_INPUTS, Netlist
from qnn2rtl.arithmetic.staircase import tabulated
from qnn2rtl.arithmetic.words import Sum, Word, digit_count, weighted

import os
def _env(name, default): return type(default)(os.environ.get(name, default))
BIT_COST = _env("BIT_COST", 0.55)
"""The LUTs that one more bit costs in a heap."""
REACH = _env("REACH", 4)
"""The largest shift between partners."""
CANDIDATES = _env("CANDIDATES", 32)
PATIENCE = _env("PATIENCE", 0.95)
"""A group is taken if it gains this share of the best in the queue."""
DEEPEST = _env("DEEPEST", 4)
CARRY_OUT_COST = _env("COC", 0.7)
TRIPLE = _env("TRIPLE", 1.0)
BLOCK_DIGITS = _env("BLOCK", 40000)
BLOCK_SUMS = 512

Member = tuple[int, int, int]
"""A word's index, its shift and its sign, both relative to the group's first member."""


class _Group(NamedTuple):
    members: tuple[Member, ...]
    saving: float
    cost: float


def share(netlist: Netlist, sums: Sequence[Sum]) -> list[Sum]:
    """The same values, with fewer bits left to add."""
    terms = [dict(total.terms) for total in sums]
    constants = [total.constant for total in sums]
    for members in _related(sums):
        rows: dict[Word, dict[int, int]] = {}
        for column, index in enumerate(members):
            for word, coefficient in terms[index].items():
                rows.setdefault(word, {})[column] = coefficient
            terms[index] = {}
        offsets = [0] * len(members)
        _factor_signs(netlist, rows, offsets)
        for block in _blocks(rows):
            for word, row in _Search(netlist, block, offsets).run():
                for column, coefficient in row.items():
                    total = terms[members[column]]
                    total[word] = total.get(word, 0) + coefficient
        for index, offset in zip(members, offsets, strict=True):
            constants[index] += offset
    return [Sum(*parts, total.low, total.high) for *parts, total in zip(terms, constants, sums, strict=True)]


def _related(sums: Sequence[Sum]) -> Iterator[list[int]]:
    """Sets of unsettled sums that are linked by common words."""
    leaders = list(range(len(sums)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    unsettled = [index for index, total in enumerate(sums) if not total.settled]
    first_user: dict[Word, int] = {}
    for index in unsettled:
        for other in {first_user.setdefault(word, index) for word in sums[index].terms}:
            leaders[leader(other)] = leader(index)
    for _, group in groupby(sorted(unsettled, key=leader), leader):
        members = list(group)
        parts = -(-len(members) // BLOCK_SUMS)
        yield from (members[part::parts] for part in range(parts))


def _blocks(rows: dict[Word, dict[int, int]]) -> Iterator[dict[Word, dict[int, int]]]:
    """Words in blocks of bounded size, which keeps the time in step with the number of weights."""
    size = sum(digit_count(coefficient) for row in rows.values() for coefficient in row.values())
    items, step = list(rows.items()), -(-len(rows) // (size // BLOCK_DIGITS + 1))
    return (dict(items[start : start + step]) for start in range(0, len(items), step))


def _factor_signs(netlist: Netlist, rows: dict[Word, dict[int, int]], offsets: list[int]) -> None:
    """For weights of ±1: one common total, from which each sum differs in under half of its words."""
    words = [word for word, row in rows.items() if len(row) == len(offsets) and len(set(map(abs, row.values()))) == 1]
    if len(offsets) < 3 or len(words) < 12:
        return
    signs = np.array([[1 if weight > 0 else -1 for weight in rows[word].values()] for word in words], np.int64)
    # Choose signs for rows and columns that agree with the most weights, from several starts.
    by_row = signs[:, :32]
    for _ in range(8):
        by_column = np.where(signs.T @ by_row >= 0, 1, -1)
        by_row = np.where(signs @ by_column >= 0, 1, -1)
    best = int(((signs @ by_column) * by_row).sum(axis=0).argmax())
    weights = [sign * abs(rows[word][0]) for word, sign in zip(words, by_row[:, best].tolist(), strict=True)]
    factors = by_column[:, best].tolist()
    for word, weight in zip(words, weights, strict=True):
        rows[word] = {column: 2 * was for column, was in rows[word].items() if was != weight * factors[column]}
    common = Heap(netlist, weighted(map(_as_sum, words), weights)).settle()
    for column, factor in enumerate(factors):
        offsets[column] += factor * common.constant
        for word, scale in common.terms.items():
            row = rows.setdefault(word, {})
            row[column] = row.get(column, 0) + factor * scale


def _as_sum(word: Word) -> Sum:
    return Sum({word: 1}, 0, word.low, word.high)


@lru_cache(maxsize=1 << 16)
def _options(coefficient: int) -> tuple[tuple[int, int], ...]:
    """The (shift, is negative) of each digit that is in some shortest form of `coefficient`."""
    count = digit_count(coefficient)
    return tuple(
        (shift, negative)
        for shift in range(abs(coefficient).bit_length() + 1)
        for negative in (0, 1)
        if digit_count(coefficient - ((1 - 2 * negative) << shift)) < count
    )


class _Search:
    def __init__(self, netlist: Netlist, rows: dict[Word, dict[int, int]], offsets: list[int]) -> None:
        self.netlist, self.offsets = netlist, offsets
        self.words: list[Word] = []
        self.rows: list[dict[int, int]] = []
        self.reach = min(REACH, max(len(word.bits) for word in rows) - 1)
        largest = max((abs(weight) for row in rows.values() for weight in row.values()), default=0)
        self.shifts = largest.bit_length() + DEEPEST + 1
        self.deepest = DEEPEST + min(netlist.level(word.bits) for word in rows)
        # Which digits each word has: by (sum, shift), then sign, then word. Shifts are padded by `reach`.
        self.stride = self.shifts + 2 * self.reach
        self.digits = np.zeros((len(offsets) * self.stride, 2, 2 * len(rows)), np.uint8)
        self.sizes = np.zeros((2, 2 * len(rows)))
        self.usable: list[bool] = []
        for word, row in rows.items():
            self._add(word, row)

    def run(self) -> Iterator[tuple[Word, dict[int, int]]]:
        queue: list[tuple[float, int]] = [(-np.inf, index) for index in range(len(self.words))]
        while queue:
            _, index = heapq.heappop(queue)
            found = self._best(index)
            if found is None:
                continue
            gain, group, uses = found
            if not queue or gain >= -queue[0][0] * PATIENCE:
                count = len(self.words)
                self._build(group, uses)
                for new in range(count, len(self.words)):
                    heapq.heappush(queue, (-np.inf, new))
            heapq.heappush(queue, (-gain, index))
        return zip(self.words, self.rows, strict=True)

    def _add(self, word: Word, row: dict[int, int]) -> None:
        index = len(self.words)
        if index == self.digits.shape[2]:
            self.digits = np.concatenate([self.digits, np.zeros_like(self.digits)], axis=2)
            self.sizes = np.concatenate([self.sizes, np.zeros_like(self.sizes)], axis=1)
        self.words.append(word)
        self.rows.append({})
        self.usable.append(self.netlist.level(word.bits) < self.deepest)
        self.sizes[:, index] = len(word.bits), word.high - word.low
        for column, coefficient in row.items():
            self._set(index, column, coefficient)

    def _set(self, index: int, column: int, coefficient: int) -> None:
        row, start = self.rows[index], column * self.stride + self.reach
        if self.usable[index]:
            for weight, present in (row.get(column, 0), 0), (coefficient, 1):
                for shift, negative in _options(weight):
                    if shift < self.shifts:
                        self.digits[start + shift, negative, index] = present
        if coefficient:
            row[column] = coefficient
        else:
            row.pop(column, None)

    def _best(self, index: int) -> tuple[float, _Group, list[tuple[int, int]]] | None:
        """The group led by this word that saves the most LUTs, and the (sum, digit) of each of its uses."""
        places, signs = self.digits[:, :, index].nonzero() if False else self._places(index)
        if len(places) < 2:
            return None
        count, reach = len(self.words), self.reach
        shifts = np.arange(-reach, reach + 1)
        # seen[digit, shift, sign, word]: whether that word stands in that relation to this digit
        seen = self.digits[places[:, None, None] + shifts[:, None], signs[:, None, None] ^ np.arange(2), :count]
        seen[:, reach, :, index] = 0
        seen = seen.reshape(len(places), -1)
        counts = np.add.reduce(seen, axis=0, dtype=np.uint8 if len(places) < 256 else np.uint16)
        most = int(counts.max())
        if most < 2:
            return None
        near = np.flatnonzero(counts >= max(2, most // 2))
        relation, partner = np.divmod(near, count)
        shift = (relation >> 1) - reach
        width, span = self.sizes[:, index]
        widths, spans = self.sizes[:, partner]
        first, last = np.maximum(shift, 0), np.minimum(shift + widths, width)
        if len(near) > CANDIDATES:
            kept = np.argsort(counts[near] * (first - last), kind="stable")[:CANDIDATES]
            near, relation, partner, shift, widths, spans, first, last = (
                array[kept] for array in (near, relation, partner, shift, widths, spans, first, last)
            )

        options = []
        total = np.frexp(np.ldexp(span, first - shift) + np.ldexp(spans, first))[1]
        savings, costs = BIT_COST * (width + widths - total), total - np.abs(shift) - (1 - CARRY_OUT_COST)
        costs = np.where(width + widths - np.abs(shift) < LUT_INPUTS, np.ceil((total - np.abs(shift)) / 2), costs)
        gains = counts[near] * savings - costs
        for at in np.argsort(-gains, kind="stable")[:2].tolist():
            options.append((gains[at], (at,), savings[at], costs[at]))

        together = seen[:, near].astype(np.float32)
        together = together.T @ together
        np.fill_diagonal(together, 0)
        costs = np.maximum(np.minimum.outer(last, last) - np.maximum.outer(first, first), 0)
        savings = BIT_COST * costs * TRIPLE
        if width == 2 and span == 2:
            ternary = (widths == 2) & (spans == 2) & (shift == 0)
            ternary = np.logical_and.outer(ternary, ternary)
            savings, costs = np.where(ternary, 3 * BIT_COST, savings), np.where(ternary, 3, costs)
        gains = together * savings - costs
        one, other = divmod(int(gains.argmax()), len(near))
        options.append((gains[one, other], (one, other), savings[one, other], costs[one, other]))

        best = None
        for hope, chosen, saving, cost in sorted(options, reverse=True):
            if hope <= (best[0] if best else 0):
                break
            members = [(int(partner[at]), int(shift[at]), 1 - 2 * int(relation[at] & 1)) for at in chosen]
            group = _Group(((index, 0, 1), *members), float(saving), float(cost))
            present = seen[:, near[chosen[0]]] & seen[:, near[chosen[-1]]]
            uses = self._uses(group, places[present > 0].tolist(), signs[present > 0].tolist())
            gain = len(uses) * group.saving - group.cost
            if len(uses) > 1 and gain > (best[0] if best else 0):
                best = gain, group, uses
        return best

    def _places(self, index: int):
        if not self.usable[index]:
            return (), ()
        stride, reach, shifts = self.stride, self.reach, self.shifts
        found = np.array([
            2 * (column * stride + reach + shift) + negative
            for column, weight in self.rows[index].items()
            for shift, negative in _options(weight)
            if shift < shifts
        ], np.int64)
        return found >> 1, found & 1

    def _uses(self, group: _Group, places: list[int], signs: list[int]) -> list[tuple[int, int]]:
        """The uses that can all be had at once: two shortest forms of one coefficient exclude each other."""
        uses = []
        left: dict[tuple[int, int], int] = {}
        for place, negative in zip(places, signs, strict=True):
            column, shift = divmod(place, self.stride)
            digit = (1 - 2 * negative) << shift - self.reach
            taken: dict[tuple[int, int], int] = {}
            for index, offset, sign in group.members:
                key = index, column
                was = taken[key] if key in taken else left[key] if key in left else self.rows[index][column]
                taken[key] = now = was - _shifted(sign * digit, offset)
                if digit_count(now) >= digit_count(was):
                    break
            else:
                left |= taken
                uses.append((column, digit))
        return uses

    def _build(self, group: _Group, uses: list[tuple[int, int]]) -> None:
        lowest = min(shift for _, shift, _ in group.members)
        parts = [_as_sum(self.words[index]) for index, _, _ in group.members]
        total = weighted(parts, [sign << shift - lowest for _, shift, sign in group.members])
        if len(parts) == 2:
            total = Heap(self.netlist, total).settle()
        elif group.cost == 3 and all(part.high - part.low == 2 for part in parts):
            total = tabulated(self.netlist, [total], int)
        else:
            total = _carry_save(self.netlist, total)
        row: dict[int, int] = {}
        for column, digit in uses:
            for index, shift, sign in group.members:
                self._set(index, column, self.rows[index][column] - _shifted(sign * digit, shift))
            row[column] = row.get(column, 0) + _shifted(digit, lowest)
        for column, weight in row.items():
            self.offsets[column] += weight * total.constant
        for word, scale in total.terms.items():
            self._add(word, {column: weight * scale for column, weight in row.items()})


def _shifted(digit: int, shift: int) -> int:
    return digit << shift if shift >= 0 else digit >> -shift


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
        for filled, run in groupby(range(len(columns)), lambda place: len(columns[place]) > depth):  # noqa: B023
            if filled:
                places = list(run)
                parts.append(_as_sum(Word.full(columns[place][depth] for place in places)))
                weights.append(heap.scale << places[0])
    return weighted(parts, weights, heap.constant)
