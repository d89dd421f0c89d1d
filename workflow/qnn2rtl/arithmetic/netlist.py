"""Combinational logic as look-up tables and carry chains.

A literal is a net or its inverse: twice the net's number, plus 1 if inverted. Net 0 is the constant 0. So an
inversion costs nothing until a cell reads it, and there it disappears into the cell's table.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qnn2rtl.arithmetic.counters import Counters

FALSE, TRUE = 0, 1
LUT_INPUTS = 6
BUFFER, INVERTER = 0b10, 0b01

Bits = tuple[int, ...]
"""Literals, the least significant first."""


class Lut(NamedTuple):
    """Bit `i` of `table` is the output when `inputs`, none of them inverted, spell the number `i`."""

    inputs: Bits
    table: int
    output: int
    level: int


class Position(NamedTuple):
    """One bit of a carry chain, as two tables. It passes the carry on if `propagate`, and else gives `generate`.

    With six inputs there is room for one table only, so `generate` must then be a constant or one of the inputs.
    """

    inputs: Bits
    propagate: int
    generate: int


CARRY_OUT = Position((), 0, 0)
"""A slice's sum and carry share one way out, so the last carry leaves as the sum of a further, empty position."""


class Chain(NamedTuple):
    """`outputs[i]` is `positions[i].propagate` XOR the carry that reaches it. `carry` is never an inverted net."""

    carry: int
    positions: tuple[Position, ...]
    outputs: Bits
    level: int

    @property
    def inputs(self) -> list[int]:
        nets = [net for position in self.positions for net in position.inputs]
        return [self.carry, *nets] if self.carry > TRUE else nets


def is_direct(literal: int) -> bool:
    """Whether a wire carries this literal as it is."""
    return literal == TRUE or not literal & 1


def inverted(bits: Iterable[int]) -> Bits:
    return tuple(bit ^ 1 for bit in bits)


def _complement(table: int, inputs: Bits) -> int:
    return table ^ (1 << (1 << len(inputs))) - 1


class Netlist:
    """Cells in an order that can be run. A net's level is the number of cells on the longest path to it."""

    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.levels = [0]
        self.cells: list[Lut | Chain] = []
        self._known: dict[tuple[Bits, int], int] = {}

    def nets(self, count: int, level: int = 0) -> Bits:
        first = 2 * len(self.levels)
        self.levels += [level] * count
        return tuple(range(first, first + 2 * count, 2))

    def level(self, literals: Iterable[int]) -> int:
        levels = self.levels
        return max([levels[literal >> 1] for literal in literals], default=0)

    def lut(self, inputs: Bits, table: int, level: int) -> int:
        """The output of a table, which is built only once."""
        output = self._known.get((inputs, table))
        if output is None:
            output = self._known[inputs, table] = 2 * len(self.levels)
            self.levels.append(level)
            self.cells.append(Lut(inputs, table, output, level))
        return output

    def direct(self, literal: int) -> int:
        """The same value on a wire of its own, at the price of an inverter if need be."""
        return literal if is_direct(literal) else self.lut((literal ^ 1,), INVERTER, self.levels[literal >> 1] + 1)

    def chain(self, carry: int, positions: Sequence[Position]) -> Bits:
        carry = self.direct(carry)
        level = 1 + self.level([carry, *[net for position in positions for net in position.inputs]])
        outputs = self.nets(len(positions), level)
        self.cells.append(Chain(carry, tuple(positions), outputs, level))
        return outputs

    def flipped(self, net: int) -> int:
        """The inverse of a net that was just made and that nothing reads yet, with no inverter if it can be helped."""
        for index in range(len(self.cells) - 1, max(len(self.cells) - 8, 0) - 1, -1):
            cell = self.cells[index]
            if isinstance(cell, Lut) and cell.output == net:
                return self.lut(cell.inputs, _complement(cell.table, cell.inputs), cell.level)
            if isinstance(cell, Chain) and cell.outputs[-1] == net:
                *lower, top = cell.positions
                top = top._replace(propagate=_complement(top.propagate, top.inputs))
                self.cells[index] = cell._replace(positions=(*lower, top))
                return net
        return net ^ 1

    def sweep(self, outputs: Iterable[int]) -> set[int]:
        """Drop the cells that `outputs` do not need, and return the nets that are read."""
        live = {literal & ~1 for literal in outputs}
        kept: list[Lut | Chain] = []
        for cell in reversed(self.cells):
            if isinstance(cell, Chain):
                length = len(cell.outputs)
                while length and cell.outputs[length - 1] not in live:
                    length -= 1
                if not length:
                    continue
                if length < len(cell.outputs):
                    cell = cell._replace(positions=cell.positions[:length], outputs=cell.outputs[:length])
            elif cell.output not in live:
                continue
            live.update(cell.inputs)
            kept.append(cell)
        self.cells = kept[::-1]
        return live
