"""Read-only memories: their files, and what synthesis makes of them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.stream.cost import Cost

Bits = NDArray[np.uint8]
"""The contents of a memory as (words, width), lowest bit first."""

LUT_BITS = 64
BLOCK_SHAPES = [
    (size, round(2 * size) * depth, width)
    for size in (0.5, 1.0)
    for depth, width in ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))
] + [(1.0, 512, 72)]
"""The shapes of 7-series block RAM (AMD's UG473), as (36-kbit blocks, depth, width)."""


def to_bits(fields: Sequence[tuple[Ints, int]]) -> Bits:
    """Lay fields side by side. Each is an array with one row a word, and the bits of each of its elements."""
    parts = []
    for values, bits in fields:
        octets = np.ascontiguousarray(values, "<i8").reshape(len(values), -1, 1).view(np.uint8)[..., : -(-bits // 8)]
        parts.append(np.unpackbits(octets, axis=-1, count=bits, bitorder="little").reshape(len(values), -1))
    return np.concatenate(parts, axis=1)


def hex_words(contents: Bits) -> list[str]:
    digits = -(-contents.shape[1] // 4)
    return [row.tobytes().hex()[-digits:] for row in np.packbits(contents, axis=1, bitorder="little")[:, ::-1]]


def varying_columns(contents: Bits) -> NDArray[np.bool_]:
    return (contents != contents[0]).any(axis=0)


def is_tiny(depth: int, width: int) -> bool:
    """Whether gates are smaller than LUT RAM."""
    return depth <= 8 or depth * width <= LUT_BITS


def in_luts(depth: int, width: int) -> Cost:
    if is_tiny(depth, width):
        kinds = 2 ** min(depth, 16) - 2  # Synthesis merges equal columns.
        width = round(kinds * (1 - (1 - 1 / kinds) ** width)) if kinds else 0
        return Cost(luts=width * (0.3 if depth == 2 else 1), flip_flops=width)
    if depth <= LUT_BITS // 2:
        return Cost(luts=4 * -(-width // 8) + 1, flip_flops=width)
    choices = [(-(-depth // (size * LUT_BITS)), size) for size in (1, 2, 4)]
    banks, size = min(choices, key=lambda choice: choice[0] * (2 * choice[1] + 0.5))
    return Cost(luts=width * (banks * size + _selectors(banks)) + banks, flip_flops=width)


def _selectors(banks: int) -> float:
    """The LUTs that pick one bit from so many banks."""
    return 0 if banks == 1 else 1 if banks <= 4 else 0.58 * banks


@cache
def in_blocks(depth: int, width: int) -> Cost | None:
    """The cost in block RAM, or None if Yosys would take LUTs. Both follow the weights in its memory library."""
    choices = []
    for size, block_depth, block_width in BLOCK_SHAPES:
        banks = -(-depth // block_depth)
        blocks = -(-width * banks // block_width)
        choices.append((blocks * (256 * size + 1) + width * (banks - 1) / 2, banks, blocks * size))
    weight, banks, brams = min(choices)
    if weight >= depth * width / LUT_BITS:
        return None
    return Cost(luts=width * _selectors(banks) + 1, flip_flops=(banks - 1).bit_length(), brams=brams)


def rom_cost(depth: int, width: int, block_ram: bool) -> Cost:
    return (in_blocks(depth, width) if block_ram else None) or in_luts(depth, width)


def counter_cost(period: int) -> Cost:
    bits = (period - 1).bit_length()
    return Cost(luts=(bits > 0) + (bits > 4), flip_flops=bits)
