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


def varying_columns(contents: Bits) -> int:
    """The columns that cost anything: synthesis drops a constant one."""
    return int((contents != contents[0]).any(axis=0).sum())


def in_luts(depth: int, width: int) -> Cost:
    if depth <= 8:
        width = min(width, 2**depth - 2)  # Synthesis merges equal columns, and there are only so many kinds.
    leaves = -(-depth // LUT_BITS)
    # A slice joins four LUTs for nothing; more than that needs multiplexers.
    return Cost(luts=width * (leaves if leaves <= 4 else 1.35 * depth / LUT_BITS), flip_flops=width)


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
    selectors = banks - 1 if banks <= 2 else 1 if banks <= 4 else 0.45 * banks
    return Cost(luts=width * selectors + 1, flip_flops=(banks - 1).bit_length(), brams=brams)


def rom_cost(depth: int, width: int, block_ram: bool) -> Cost:
    return (in_blocks(depth, width) if block_ram else None) or in_luts(depth, width)


def counter_cost(period: int) -> Cost:
    bits = (period - 1).bit_length()
    return Cost(luts=min(bits + 1, 4) if bits else 0, flip_flops=bits)
