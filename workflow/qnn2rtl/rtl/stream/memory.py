"""What a RAM costs, in LUTs or in block RAM."""

import math
from dataclasses import dataclass

from qnn2rtl.rtl.stream.cost import Cost

BLOCK_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
"""The depths and widths of half a block RAM."""


@dataclass(frozen=True)
class Memory:
    """`copies` RAMs, each with a write port and a read port. Only those with a `registered` read suit block RAM."""

    width: int
    depth: int
    registered: bool = True
    copies: int = 1

    def cost(self, block: bool) -> Cost:
        return (self._in_blocks() if block and self.registered else self._in_luts()) * self.copies

    def _in_luts(self) -> Cost:
        banks = math.ceil(self.depth / 64)
        cells = math.ceil(self.width / 6) if self.depth <= 32 else banks * math.ceil(self.width / 3)
        return Cost(4 * cells + _bank_select(banks, self.width), self.width * self.registered)

    def _in_blocks(self) -> Cost:
        halves, banks = min(
            (math.ceil(self.depth / depth) * math.ceil(self.width / width), math.ceil(self.depth / depth))
            for depth, width in BLOCK_SHAPES
        )
        return Cost(_bank_select(math.ceil(banks / 2), self.width), brams=halves / 2)


def style(block: bool) -> str:
    """The value of the `ram_style` attribute."""
    return '"block"' if block else '"distributed"'


def mux_luts(ways: int, width: int) -> float:
    """A LUT picks one of four, and two that pick one of two share a site."""
    return width * {1: 0, 2: 0.5, 3: 1, 4: 1}.get(ways, ways / 3.2)


def _bank_select(banks: int, width: int) -> float:
    return mux_luts(banks, width) + banks * (banks > 1)
