"""Any function of a few bits, as look-up tables."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.arithmetic.netlist import BUFFER, INVERTER, LUT_INPUTS, TRUE, Bits, Netlist, Position

ANY = -1
"""Stands in a table for inputs that never occur."""

Values = tuple[int, ...]
_Function = tuple[tuple[int, ...], "int | Values"]


@cache
def tabulate(function: Callable[..., int], inputs: int) -> Values:
    """The values of a function of `inputs` separate bits."""
    return tuple(int(function(*(index >> bit & 1 for bit in range(inputs)))) for index in range(1 << inputs))


def lookup(netlist: Netlist, inputs: Sequence[int], values: Values, width: int) -> Bits:
    """The low `width` bits of `values[i]`, where `inputs` spell `i`. Outputs that are constants or wires are free."""
    nets, pattern = _pattern(inputs)
    functions = _functions(pattern, values, width)
    # One level for all, so that any two may share a site.
    level = 1 + netlist.level({nets[index] for support, _ in functions for index in support})
    outputs = []
    for support, table in functions:
        read = tuple([nets[index] for index in support])
        if isinstance(table, tuple):
            outputs.append(_split(netlist, read, table))
        elif len(read) > 1:
            outputs.append(netlist.lut(read, table, level))
        else:
            outputs.append({BUFFER: read[0], INVERTER: read[0] ^ 1}[table] if read else table)
    return tuple(outputs)


def gate(netlist: Netlist, function: Callable[..., int], *inputs: int) -> int:
    """One bit that is a `function` of `inputs`. Pass the same function object each time: its table is kept."""
    return lookup(netlist, inputs, tabulate(function, len(inputs)), 1)[0]


def any_of(netlist: Netlist, bits: Sequence[int]) -> int:
    while len(bits) > LUT_INPUTS:
        bits = [*bits[LUT_INPUTS:], any_of(netlist, bits[:LUT_INPUTS])]
    return gate(netlist, _any, *bits)


def choose(netlist: Netlist, select: int, if_clear: Bits, if_set: Bits) -> Bits:
    return tuple(gate(netlist, _pick, select, *pair) for pair in zip(if_clear, if_set, strict=True))


def position(function: Callable[..., tuple[int, int]], inputs: Sequence[int]) -> Position:
    """A position of a carry chain that adds the two bits that `function` gives."""
    if min(inputs, default=0) > TRUE:
        return Position(tuple([bit & ~1 for bit in inputs]), *_addends(function, tuple([bit & 1 for bit in inputs])))
    kinds = tuple(bit & 1 if bit > TRUE else 2 + bit for bit in inputs)
    return Position(tuple(bit & ~1 for bit in inputs if bit > TRUE), *_addends(function, kinds))


def table_cost(inputs: int) -> tuple[float, int]:
    """The LUT sites and levels that one output bit may take. Two tables of five inputs share a site."""
    if inputs <= LUT_INPUTS:
        return (0 if inputs < 2 else 0.5 if inputs < LUT_INPUTS else 1), int(inputs > 1)
    leaves = 1 << (inputs - LUT_INPUTS)
    return leaves + (leaves - 0.5) / 3, 1 + (inputs - LUT_INPUTS + 1) // 2


def _any(*bits: int) -> int:
    return any(bits)


def _pick(select: int, if_clear: int, if_set: int) -> int:
    return if_set if select else if_clear


def _pick_of_four(low: int, high: int, *choices: int) -> int:
    return choices[low + 2 * high]


def _pattern(inputs: Sequence[int]) -> tuple[list[int], Bits]:
    """The distinct nets, and `inputs` as literals that number them from 1."""
    numbers = {0: 0}
    pattern = tuple([numbers.setdefault(bit & ~1, 2 * len(numbers)) | bit & 1 for bit in inputs])
    return list(numbers)[1:], pattern


@lru_cache(maxsize=1 << 14)
def _functions(pattern: Bits, values: Values, width: int) -> list[_Function]:
    """For each output bit, the nets that matter and its table: an integer if one LUT can hold it."""
    count = max(pattern, default=0) >> 1
    nets, index = np.arange(1 << count) << 1, np.zeros(1 << count, np.int64)
    for place, literal in enumerate(pattern):
        index |= ((nets >> (literal >> 1) ^ literal) & 1) << place
    seen = np.array(values, np.int64)[index]
    return [_simplify(np.where(seen == ANY, ANY, seen >> bit & 1).astype(np.int8), count) for bit in range(width)]


def _simplify(table: NDArray[np.int8], count: int) -> _Function:
    support: list[int] = []
    for net in range(count):
        halves = table.reshape(-1, 2, 1 << len(support))
        clear, set_ = halves[:, 0], halves[:, 1]
        if ((clear ^ set_) == 1).any():
            support.append(net)
        else:
            table = np.maximum(clear, set_).ravel()
    if len(support) > LUT_INPUTS:
        return tuple(support), tuple(table.tolist())
    return tuple(support), int.from_bytes(np.packbits(table > 0, bitorder="little").tobytes(), "little")


def _split(netlist: Netlist, inputs: Bits, values: Values) -> int:
    """A table too large for one LUT: its last one or two inputs choose among smaller ones."""
    selects = 2 - (len(inputs) - LUT_INPUTS) % 2
    size = len(values) >> selects
    parts = [lookup(netlist, inputs[:-selects], values[at : at + size], 1)[0] for at in range(0, len(values), size)]
    return gate(netlist, _pick if selects == 1 else _pick_of_four, *inputs[-selects:], *parts)


@cache
def _addends(function: Callable[..., tuple[int, int]], kinds: tuple[int, ...]) -> tuple[int, int]:
    """Each kind is 0 for a net, 1 for an inverted net, or 2 plus a constant."""
    propagate = generate = 0
    places = [sum(kind < 2 for kind in kinds[:end]) for end in range(len(kinds) + 1)]
    for index in range(1 << places[-1]):
        first, second = function(*[kind - 2 if kind > 1 else index >> at & 1 ^ kind for kind, at in zip(kinds, places)])  # noqa: B905
        propagate |= (first ^ second) << index
        generate |= first << index
    return propagate, generate
