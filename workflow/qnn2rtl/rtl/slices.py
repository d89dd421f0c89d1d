"""Fit cells to the chip: two small tables to a LUT site, and several short counters to one carry chain.

The limits are those of the 7-series slice (AMD UG474). A site gives two outputs only from five inputs. A carry
position takes `generate` from the second output or from the site's bypass pin, and in the lowest position that pin
is also the only way in for the carry.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from qnn2rtl.arithmetic.netlist import BUFFER, CARRY_OUT, FALSE, LUT_INPUTS, TRUE, Bits, Chain, Lut, Position

SLICE = 4
"""Carry positions in a slice."""

_NEARBY = 8


class Site(NamedTuple):
    """One table, or two over the same `inputs`."""

    inputs: Bits
    tables: tuple[int, ...]
    outputs: Bits
    level: int


Unit = Site | Chain
"""An output that is FALSE is not used."""


def pack(cells: Iterable[Lut | Chain], longest: int) -> list[Unit]:
    """The cells level by level. Counters are joined into chains of about `longest` positions at most."""
    levels: defaultdict[int, tuple[list[Lut], list[Chain]]] = defaultdict(lambda: ([], []))
    for cell in cells:
        levels[cell.level][isinstance(cell, Chain)].append(cell)  # type: ignore[arg-type]
    units: list[Unit] = []
    for _, (luts, chains) in sorted(levels.items()):
        units += _paired(luts)
        units += _joined(chains, longest)
    return units


def count_sites(unit: Unit) -> int:
    return 1 if isinstance(unit, Site) else sum(map(needs_lut, unit.positions))


def count_tables(unit: Unit) -> int:
    """Synthesis reports two LUTs for a site with two outputs, unless it was given as one primitive."""
    if isinstance(unit, Site):
        return len(unit.tables)
    return sum(needs_lut(position) + (bypass(position) is None) for position in unit.positions)


def count_four_input_luts(unit: Unit) -> int:
    if isinstance(unit, Site):
        return len(unit.tables) << max(len(unit.inputs) - 4, 0)
    return len(unit.positions) + 1 + sum(2 * (len(position.inputs) > 2) for position in unit.positions)


def count_carry_slices(units: Iterable[Unit]) -> int:
    return sum(-(-len(unit.positions) // SLICE) for unit in units if isinstance(unit, Chain))


def needs_lut(position: Position) -> bool:
    return bool(position.inputs) and (position.propagate != 0 or bypass(position) is None)


def bypass(position: Position) -> int | None:
    """The literal that `generate` copies, if it is a constant or an input as it is."""
    index = _copies(len(position.inputs)).get(position.generate)
    return None if index is None else (*position.inputs, FALSE, TRUE)[index]


@cache
def _copies(inputs: int) -> dict[int, int]:
    rows = range(1 << inputs)
    tables = [sum((row >> place & 1) << row for row in rows) for place in range(inputs)] + [0, (1 << len(rows)) - 1]
    return {table: index for index, table in enumerate(tables)}


def _paired(luts: list[Lut]) -> Iterator[Site]:
    waiting: list[Lut] = []
    for lut in luts:
        for other in reversed(waiting):
            inputs = lut.inputs if lut.inputs == other.inputs else tuple(dict.fromkeys(other.inputs + lut.inputs))
            if len(inputs) < LUT_INPUTS:
                waiting.remove(other)
                tables = [
                    _spread(each.table, tuple(map(inputs.index, each.inputs)), len(inputs)) for each in (other, lut)
                ]
                yield Site(inputs, tuple(tables), (other.output, lut.output), lut.level)
                break
        else:
            waiting.append(lut)
            if len(lut.inputs) == LUT_INPUTS or len(waiting) > _NEARBY:
                yield _alone(waiting.pop(-(len(lut.inputs) == LUT_INPUTS)))
    yield from map(_alone, waiting)


def _alone(lut: Lut) -> Site:
    return Site(lut.inputs, (lut.table,), (lut.output,), lut.level)


@cache
def _spread(table: int, places: tuple[int, ...], inputs: int) -> int:
    """The same function, with its inputs at `places` among more."""
    return sum(
        (table >> sum((row >> place & 1) << index for index, place in enumerate(places)) & 1) << row
        for row in range(1 << inputs)
    )


def _joined(chains: list[Chain], longest: int) -> Iterator[Chain]:
    """The empty position that lets one counter's carry out also lets the next one's in."""
    # By whether another may follow, whether it needs an empty position ahead, and its length within a slice.
    kinds: defaultdict[tuple[bool, bool, int], list[Chain]] = defaultdict(list)
    for chain in reversed(chains):
        kinds[not chain.positions[-1].propagate, _needs_lead(chain), len(chain.positions) % SLICE].append(chain)

    def take(room: int, *preferred: tuple[bool, bool, int]) -> Chain | None:
        for kind in preferred:
            if kinds[kind] and len(kinds[kind][-1].positions) <= room:
                return kinds[kind].pop()
        return None

    openers = [(opens, led, rest) for opens in (True, False) for led in (False, True) for rest in (1, 3, 2, 0)]
    while first := take(1 << 30, *openers):
        carry, positions, outputs, level = first
        if _needs_lead(first):
            carry, positions, outputs = FALSE, (_letting_in(carry), *positions), (FALSE, *outputs)
        while not positions[-1].propagate:
            gap = -len(positions) % SLICE
            ends = [(opens, led, gap) for opens in (False, True) for led in (True, False)]
            goes_on = [(True, led, rest) for led in (True, False) for rest in range(SLICE)]
            others = [(False, led, (gap - spare) % SLICE) for spare in range(1, gap + 1) for led in (True, False)]
            following = take(
                longest - len(positions), *(ends + goes_on + others if gap else ends[:1] + goes_on[:SLICE])
            )
            if following is None:
                break
            positions = (*positions[:-1], _letting_in(following.carry), *following.positions)
            outputs += following.outputs
        yield Chain(carry, positions, outputs, level)


def _needs_lead(chain: Chain) -> bool:
    """Whether the carry and the first position both want the bypass pin."""
    first = chain.positions[0]
    return chain.carry > TRUE and len(first.inputs) == LUT_INPUTS and len(chain.positions) > 1


def _letting_in(carry: int) -> Position:
    return Position((carry,), 0, BUFFER) if carry > TRUE else CARRY_OUT._replace(generate=carry)
