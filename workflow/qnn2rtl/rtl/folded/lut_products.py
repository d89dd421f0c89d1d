"""Multipliers in LUTs. The input is cut into digits, and each bit of a digit's term is one LUT or half of one."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.rtl.folded.module import Bus, Module, joined, literal
from qnn2rtl.rtl.folded.products import Products, Terms
from qnn2rtl.rtl.stream.cost import Cost

LUT_INPUTS = 6
SITES_PER_BIT = 0.6
"""What it costs, in LUT sites, to add up one more bit."""


class LutProducts(Products):
    """These read a signed input with its top bit inverted, as the unsigned number `x + flip`."""

    place = "LUTs"

    def __init__(self, low: int, high: int) -> None:
        super().__init__(low, high)
        self.flip = self.x_signed << (self.x_bits - 1)

    @property
    @abstractmethod
    def sites(self) -> float:
        """The area of one product and its share of the adder, to choose between kinds."""

    def latency(self, lanes: int) -> int:
        return 1

    def digits(self, module: Module, x: Sequence[Bus], start: int, width: int) -> Bus:
        """Bits `start` to `start + width` of every lane."""
        digits = joined([lane.bits(start, width) for lane in x])
        if self.flip and start + width == self.x_bits:
            digits = f"{digits} ^ {{{len(x)}{{{literal(self.flip >> start, width)}}}}}"
        return module.wire("digits", len(x) * width, digits)


@dataclass(frozen=True, eq=False)
class Table:
    """`entries[weight code, digit]`, for `count` neighbouring digits from bit `start` of the input up."""

    entries: Ints
    start: int = 0
    count: int = 1

    @property
    def digit_bits(self) -> int:
        return (self.entries.shape[1] - 1).bit_length()

    @property
    def factors(self) -> tuple[int, ...]:
        return tuple(1 << (self.start + digit * self.digit_bits) for digit in range(self.count))

    @cached_property
    def high(self) -> int:
        return max(int(self.entries.max()), 1)

    @cached_property
    def columns(self) -> list[Ints]:
        return [self.entries.ravel() >> bit & 1 for bit in range(self.high.bit_length())]

    @cached_property
    def fan_ins(self) -> list[int]:
        """How many inputs each bit of a term really reads."""
        index = np.arange(self.entries.size)
        flips = [index ^ (1 << bit) for bit in range((self.entries.size - 1).bit_length())]
        return [sum(bool((column != column[flip]).any()) for flip in flips) for column in self.columns]

    @property
    def sites(self) -> float:
        return self.count * sum(SITES_PER_BIT + (1 if inputs == LUT_INPUTS else 0.5) for inputs in self.fan_ins)

    def cost(self, lanes: int, outputs: int) -> Cost:
        # Where outputs share their digits, Yosys tries to share logic too, and breaks up some full LUTs.
        luts = sum((inputs > 1) + 0.5 * (inputs == LUT_INPUTS and outputs > 1) for inputs in self.fan_ins)
        return Cost(luts, len(self.fan_ins)) * (lanes * outputs * self.count)

    def emit(self, module: Module, lanes: int, digits: Bus, weights: Bus | str) -> Bus:
        bits = len(self.columns)
        truths = [literal(sum(int(bit) << index for index, bit in enumerate(column)), 64) for column in self.columns]
        shape = {"LANES": lanes, "DIGITS": self.count, "DIGIT_BITS": self.digit_bits}
        contents = {"WEIGHT_BITS": (len(self.entries) - 1).bit_length(), "TERM_BITS": bits, "TABLE": joined(truths)}
        terms = module.wire("terms", lanes * self.count * bits)
        module.block("table_products", {**shape, **contents}, digits=digits, weights=weights, terms=terms.name)
        return terms


class TableProducts(LutProducts):
    """For weights that take few values, listed in `codebook`. A term is the product less its least value."""

    def __init__(self, low: int, high: int, codebook: Sequence[int], digit_bits: int) -> None:
        super().__init__(low, high)
        self.codebook = np.array(codebook, np.int64)
        self.weight_bits = (len(codebook) - 1).bit_length()
        self.spare_weight, self.spare_input = 0 if 0 in codebook else max(codebook), self.flip

        lower = (self.x_bits - 1) // digit_bits
        start = lower * digit_bits
        least, most = (low + self.flip) >> start, (high + self.flip) >> start
        self.tables = [Table(self._entries(self.x_bits - start, least, most), start)]
        if lower:
            self.tables.append(Table(self._entries(digit_bits, 0, (1 << digit_bits) - 1), 0, lower))
        self.excess_rates = self.flip - (least << start), self.flip - ((most + 1 << start) - 1)

    def _entries(self, bits: int, least: int, most: int) -> Ints:
        products = self.codebook[:, None] * np.arange(1 << bits).clip(least, most)
        return products - products.min(axis=1, keepdims=True)

    @property
    def sites(self) -> float:
        return sum(table.sites for table in self.tables)

    def constant(self, lanes: int) -> int:
        return 0

    def terms(self, lanes: int) -> tuple[Terms, ...]:
        return tuple(Terms(table.high, table.factors, lanes) for table in self.tables)

    def cost(self, lanes: int, outputs: int) -> Cost:
        return sum((table.cost(lanes, outputs) for table in self.tables), Cost())

    def encode(self, weights: Ints) -> Ints:
        values, codes = np.unique(self.codebook, return_index=True)
        return codes[np.searchsorted(values, weights)]

    def emit(self, module: Module, x: Sequence[Bus], weights: Sequence[Bus]) -> list[list[Bus]]:
        digits = [self.digits(module, x, table.start, table.count * table.digit_bits) for table in self.tables]
        pairs = list(zip(self.tables, digits, strict=True))
        return [[table.emit(module, len(x), bus, row) for table, bus in pairs] for row in weights]


class BinaryProducts(TableProducts):
    """One-bit inputs and weights: a table takes three lanes, so two LUTs do three XNORs and a full adder."""

    TILE = LUT_INPUTS // 2

    def __init__(self, low: int, high: int, codebook: Sequence[int]) -> None:
        super().__init__(low, high, codebook, 1)
        self._tiles = {size: self._tile(size) for size in range(1, self.TILE + 1)}

    def _tile(self, size: int) -> Table:
        bits = np.arange(1 << size)[:, None] >> np.arange(size) & 1
        return Table(self.tables[0].entries[bits[:, None], bits[None]].sum(axis=-1))

    def _tiling(self, lanes: int) -> list[tuple[Table, int, int]]:
        """Each table, with the first lane that it reads and the number of its copies."""
        whole, rest = divmod(lanes, self.TILE)
        return [(self._tiles[size], start, count) for size, start, count in
                ((self.TILE, 0, whole), (rest, lanes - rest, 1)) if size and count]  # fmt: skip

    @property
    def sites(self) -> float:
        return self._tiles[self.TILE].sites / self.TILE

    def terms(self, lanes: int) -> tuple[Terms, ...]:
        return tuple(Terms(table.high, (1,), count) for table, _, count in self._tiling(lanes))

    def cost(self, lanes: int, outputs: int) -> Cost:
        return sum((table.cost(count, outputs) for table, _, count in self._tiling(lanes)), Cost())

    def emit(self, module: Module, x: Sequence[Bus], weights: Sequence[Bus]) -> list[list[Bus]]:
        digits = self.digits(module, x, 0, 1)
        return [
            [
                table.emit(module, count, *(bus.bits(start, count * table.digit_bits) for bus in (digits, row)))
                for table, start, count in self._tiling(len(x))
            ]
            for row in weights
        ]


class BoothProducts(LutProducts):
    """For wide weights: a row for each two bits of the input, and a gated row for an odd one."""

    def __init__(self, low: int, high: int, least_weight: int, most_weight: int) -> None:
        super().__init__(low, high)
        self.weight_bits = signed_width(min(least_weight, -1), most_weight)[0]
        self.rows, self.odd = divmod(self.x_bits, 2)
        self.factors = tuple(4**row for row in range(self.rows))
        self.excess_rates = (self.flip - sum(self.factors),) * 2

    @property
    def _row_bits(self) -> int:
        return self.rows * (self.weight_bits + 1) + self.odd * self.weight_bits

    @property
    def sites(self) -> float:
        return self._row_bits * (SITES_PER_BIT + 0.5) + self.rows * SITES_PER_BIT

    def constant(self, lanes: int) -> int:
        return lanes * (2 * sum(self.factors) + self.odd * 4**self.rows) << (self.weight_bits - 1)

    def terms(self, lanes: int) -> tuple[Terms, ...]:
        rows = Terms((2 << self.weight_bits) - 1, self.factors, lanes), Terms(1, self.factors, lanes)
        gated = Terms((1 << self.weight_bits) - 1, (4**self.rows,), lanes)
        return rows * bool(self.rows) + (gated,) * self.odd

    def cost(self, lanes: int, outputs: int) -> Cost:
        return Cost(1, 1) * (lanes * (outputs * self._row_bits + self.rows))

    def encode(self, weights: Ints) -> Ints:
        return weights

    def emit(self, module: Module, x: Sequence[Bus], weights: Sequence[Bus]) -> list[list[Bus]]:
        shape = {"LANES": len(x), "WEIGHT_BITS": self.weight_bits}
        terms = [[module.wire("terms", bus.width) for bus in self.terms(len(x))] for _ in weights]
        if self.rows:
            digits = self.digits(module, x, 0, 2 * self.rows)
            for row, (rows, carries, *_) in zip(weights, terms, strict=True):
                pins = {"digits": digits, "weights": row, "rows": rows, "carries": carries}
                module.block("booth_products", {**shape, "DIGITS": self.rows}, **pins)
        if self.odd:
            digits = self.digits(module, x, self.x_bits - 1, 1)
            for row, buses in zip(weights, terms, strict=True):
                module.block("gated_products", {**shape}, digits=digits, weights=row, rows=buses[-1])
        return terms


def _codebooks(values: list[int]) -> list[list[int]]:
    """Ways to number the weights: by rank, and by sign and magnitude, which some bits of a product need not read."""
    if max(values) < 0 or len(values) == 1:
        values = sorted({0, *values})
    size = 1 << max((len(values) - 1).bit_length(), 1)
    books = [values + [0] * (size - len(values))]
    largest = max(map(abs, values))
    if largest < size // 2:
        books.append([sign * magnitude for sign in (1, -1) for magnitude in range(size // 2)])
    elif -size // 2 <= values[0] and values[-1] < size // 2:
        books.append([*range(size // 2), *range(-size // 2, 0)])
    return books


def lut_products(low: int, high: int, weights: Ints) -> LutProducts:
    """The smallest multiplier for inputs from `low` to `high` and these weights."""
    return _smallest(low, high, tuple(np.unique(weights).tolist()))


@lru_cache(maxsize=256)
def _smallest(low: int, high: int, values: tuple[int, ...]) -> LutProducts:
    choices: list[LutProducts] = [BoothProducts(low, high, values[0], values[-1])]
    x_bits = choices[0].x_bits
    if len(values) <= 1 << (LUT_INPUTS - 1):
        for book in _codebooks(list(values)):
            room = LUT_INPUTS - (len(book) - 1).bit_length()
            choices += [TableProducts(low, high, book, bits) for bits in range(min(room, x_bits), 0, -1)]
            if x_bits == 1 and len(book) == 2:
                choices.append(BinaryProducts(low, high, book))
    # A bit of a weight is worth about a LUT of memory.
    return min(choices, key=lambda products: products.sites + products.weight_bits)
