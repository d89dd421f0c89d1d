"""Which counters to lay across a bit heap, judged by the heights of its columns alone.

A row of counters runs from the lowest column to the highest, and does one `Move` in each. A position of a carry
chain adds two bits, but its LUT can first put up to five more through full adders. Their carries are due in the
next position, which works them out again from the same inputs. `Phase` says what is due.

These are the atoms of Preußer, "Generic and Universal Parallel Matrix Summation with a Flexible Compression Goal
for Xilinx FPGAs", joined into chains of any length.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Phase(IntEnum):
    IDLE = 0
    ADDER = 1  # the carry of a lone full adder, which needs no chain
    CARRY = 2  # the chain's own carry, and nothing else
    ONE = 3  # also one carry of three bits
    LAST = 4  # also one carry of five bits
    TWO = 5  # also two carries of five bits


class Move(NamedTuple):
    """Take `takes` bits of a column, and give `gives` back."""

    before: Phase
    takes: int
    after: Phase
    gives: int
    cost: float


Row = tuple[Move, ...]

Positions = dict[Phase, dict[int, Phase]]
"""The phase that follows when a position takes so many new bits."""

PLAIN_POSITIONS: Positions = {Phase.CARRY: {1: Phase.CARRY, 2: Phase.CARRY}}
SIX_INPUT_POSITIONS: Positions = {
    Phase.CARRY: {1: Phase.CARRY, 2: Phase.CARRY, 3: Phase.ONE, 4: Phase.ONE, 5: Phase.TWO, 6: Phase.TWO},
    Phase.ONE: {0: Phase.CARRY, 1: Phase.CARRY, 2: Phase.LAST, 3: Phase.LAST},
    Phase.LAST: {0: Phase.CARRY, 1: Phase.CARRY},
    Phase.TWO: {0: Phase.CARRY},
}


class Prices(NamedTuple):
    """In LUTs. A position of a carry chain costs 1."""

    adder: float
    """A lone full adder."""
    carry_out: float
    table: float
    """A function of six bits."""
    bit: float
    """The most that is worth paying to rid a tall heap of one bit."""
    shared_adder: float
    shared_chain: float
    """Beyond its positions. These two set the balance between carry chains and plain LUTs."""


TALLEST = 7
"""No move takes more bits than this."""

_COUNTS = TALLEST + 5
_PHASES = len(Phase)


class Counters:
    """A target's counters. One of at most `table_inputs` bits is built from tables, with no chain."""

    def __init__(self, positions: Positions, table_inputs: int, prices: Prices) -> None:
        self.table_inputs, self.prices = table_inputs, prices
        self.moves = [
            Move(before, takes, after, 1, 1.0)
            for before, following in positions.items()
            for takes, after in following.items()
        ]
        # A new chain takes one more bit, as its carry.
        starts = [(takes + 1, after, 1.0) for takes, after in positions[Phase.CARRY].items()]
        starts += [(takes, Phase.ADDER, prices.adder) for takes in (2, 3)]
        for before, gives, cost in (Phase.IDLE, 0, 0.0), (Phase.ADDER, 1, 0.0), (Phase.CARRY, 1, prices.carry_out):
            self.moves.append(Move(before, 0, Phase.IDLE, gives, cost))
            self.moves += [Move(before, takes, after, gives + 1, cost + more) for takes, after, more in starts]
        self.best_row = lru_cache(maxsize=1 << 16)(self._best_row)
        self.last_rows = lru_cache(maxsize=1 << 14)(self._last_rows)
        self._column_costs = cache(self._column_costs)  # type: ignore[method-assign]
        self._column_moves = cache(self._column_moves)  # type: ignore[method-assign]

    def _best_row(self, heights: tuple[int, ...]) -> Row | None:
        """The row that removes the most bits beyond its cost, if any does."""
        best, chosen, greediest = {Phase.IDLE: 0.0}, [], self._greediest
        for height in heights:
            reached: dict[Phase, float] = {}
            moves = {}
            for phase, profit in best.items():
                for gain, after, move in greediest[phase][height]:
                    if profit + gain > reached.get(after, -1e9):
                        reached[after], moves[after] = profit + gain, move
            best = reached
            chosen.append(moves)
        profit, phase = max((profit, phase) for phase, profit in best.items())
        if profit < 1e-6:
            return None
        row = []
        for moves in reversed(chosen):
            row.append(moves[phase])
            phase = row[-1].before
        return tuple(row[::-1])

    @cached_property
    def _greediest(self) -> list[list[list[tuple[float, Phase, Move]]]]:
        """By phase and height, the most profitable move into each next phase."""
        ranked = sorted(((move.takes - move.gives) * self.prices.bit - move.cost, move) for move in self.moves)
        return [
            [
                list({m.after: (g, m.after, m) for g, m in ranked if m.before == phase and m.takes <= height}.values())
                for height in range(TALLEST + 1)
            ]
            for phase in Phase
        ]

    def _last_rows(self, heights: tuple[int, ...], level_cost: float) -> Sequence[Row] | None:
        """The cheapest rows, three at most, that leave one bit in each column, if there are any.

        This is a shortest path over the phases of the three rows. Each row in use costs `level_cost` more.
        """
        columns = [self._column_costs(height) for height in heights]
        plans = []
        for rows in (1,) if max(heights) <= 2 else (1, 2, 3):
            states = _PHASES**rows  # the first row's phase varies slowest, so in these states the early rows idle
            remaining = [np.zeros(states, np.float32)]
            for costs in reversed(columns):
                remaining.append((costs[:states, :states] + remaining[-1]).min(axis=1))
            plans.append((float(remaining[-1][0]) + rows * level_cost, rows, remaining))
        cost, rows, remaining = min(plans, key=lambda plan: plan[:2])
        if cost == np.inf:
            return None
        state, moves = 0, []
        for height, costs, later in zip(heights, columns, remaining[-2::-1], strict=True):
            following = int((costs[state, : len(later)] + later).argmin())
            moves.append(self._column_moves(height, state, following))
            state = following
        return list(zip(*moves, strict=True))

    @cached_property
    def _row_costs(self) -> NDArray[np.float32]:
        """The cost of a row's move, by (phase before, phase after, bits before, bits after)."""
        costs = np.full((_PHASES, _PHASES, _COUNTS, _COUNTS), np.inf, np.float32)
        for move in self.moves:
            for count in range(move.takes, min(_COUNTS, _COUNTS + move.takes - move.gives)):
                costs[move.before, move.after, count, count - move.takes + move.gives] = move.cost
        return costs

    def _column_costs(self, height: int) -> NDArray[np.float32]:
        """The cost of bringing a column down to one bit, by the rows' phases before and after."""
        row = self._row_costs
        two = (row[:, None, :, None, height, :, None] + row[None, :, None, :]).min(axis=4)
        last = row[..., :2].min(axis=3)
        three = np.full((_PHASES,) * 6, np.inf, np.float32)
        for count in range(min(height + 5, _COUNTS)):
            np.minimum(three, two[:, :, None, :, :, None, count] + last[:, None, None, :, count], out=three)
        return three.reshape(_PHASES**3, _PHASES**3)

    def _column_moves(self, height: int, before: int, after: int) -> tuple[Move, ...]:
        plans: list[tuple[float, int, tuple[Move, ...]]] = [(0.0, height, ())]
        for place in _PHASES**2, _PHASES, 1:
            ends = before // place % _PHASES, after // place % _PHASES
            moves = [move for move in self.moves if (move.before, move.after) == ends]
            plans = [
                (cost + move.cost, count - move.takes + move.gives, (*made, move))
                for cost, count, made in plans
                for move in moves
                if move.takes <= count
            ]
        return min(plan for plan in plans if plan[1] <= 1)[2]
