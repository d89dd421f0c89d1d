"""Add once what several sums have in common."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from qnn2rtl.arithmetic.groups import GroupSearch, Rows
from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.netlist import Netlist
from qnn2rtl.arithmetic.words import Sum, Word, digit_count, weighted

BLOCK_DIGITS = 16_000
BLOCK_SUMS = 512
"""A search covers a block of at most this size, which keeps the time in step with the number of weights."""


def share(netlist: Netlist, sums: Sequence[Sum]) -> list[Sum]:
    """The same values, with fewer bits left to add."""
    results = list(sums)
    for members in _related(sums):
        rows: Rows = {}
        for column, index in enumerate(members):
            for word, coefficient in sums[index].terms.items():
                rows.setdefault(word, {})[column] = coefficient
        constants = [sums[index].constant for index in members]
        terms: list[dict[Word, int]] = [{} for _ in members]
        _factor_signs(netlist, rows, constants)
        for block in _blocks(rows):
            for word, row in GroupSearch(netlist, block, constants).run():
                for column, coefficient in row.items():
                    terms[column][word] = terms[column].get(word, 0) + coefficient
        for index, parts, constant in zip(members, terms, constants, strict=True):
            results[index] = sums[index]._replace(terms=parts, constant=constant)
    return results


def _related(sums: Sequence[Sum]) -> Iterator[list[int]]:
    """Sets of unsettled sums that are linked by common words."""
    leaders = list(range(len(sums)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    unsettled = [index for index, total in enumerate(sums) if not total.settled]
    first_user: dict[Word, int] = {}
    for index in unsettled:
        for other in {first_user.setdefault(word, index) for word in sums[index].terms}:
            leaders[leader(other)] = leader(index)
    for _, group in groupby(sorted(unsettled, key=leader), leader):
        members = list(group)
        # A lone sum of single digits has nothing to repeat but itself, and is left to its heap.
        if len(members) > 1 or any(digit_count(weight) > 1 for weight in sums[members[0]].terms.values()):
            parts = -(-len(members) // BLOCK_SUMS)
            yield from (members[part::parts] for part in range(parts))


def _blocks(rows: Rows) -> Iterator[Rows]:
    size = sum(digit_count(coefficient) for row in rows.values() for coefficient in row.values())
    items, step = list(rows.items()), -(-len(rows) // (size // BLOCK_DIGITS + 1))
    return (dict(items[start : start + step]) for start in range(0, len(items), step))


def _factor_signs(netlist: Netlist, rows: Rows, constants: list[int]) -> None:
    """For weights of ±1: one common total, from which each sum differs in under half of its words."""
    words = [word for word, row in rows.items() if len(row) == len(constants) and len(set(map(abs, row.values()))) == 1]
    if len(constants) < 3 or len(words) < 12:
        return
    signs = np.array([[1.0 if weight > 0 else -1.0 for weight in rows[word].values()] for word in words])
    # Signs for the rows and the columns that agree with the most weights, improved in turn from several starts.
    by_row = signs[:, :32]
    for _ in range(8):
        by_column = np.where(signs.T @ by_row >= 0, 1, -1)
        by_row = np.where(signs @ by_column >= 0, 1, -1)
    best = int(((signs @ by_column) * by_row).sum(axis=0).argmax())
    weights = [sign * abs(rows[word][0]) for word, sign in zip(words, by_row[:, best].tolist(), strict=True)]
    factors = by_column[:, best].tolist()
    for word, weight in zip(words, weights, strict=True):
        rows[word] = {column: 2 * was for column, was in rows[word].items() if was != weight * factors[column]}
    common = Heap(netlist, weighted(map(Sum.of_word, words), weights)).settle()
    for column, factor in enumerate(factors):
        constants[column] += factor * common.constant
        for word, scale in common.terms.items():
            row = rows.setdefault(word, {})
            row[column] = row.get(column, 0) + factor * scale
