"""Multipliers in DSP slices, written as plain Verilog that synthesis maps to them.

Several outputs share a slice: their weights lie `spacing` bits apart in one operand, so their products lie as far
apart in the result. Slices add in short chains, for as long as no field can spill into the next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.rtl.folded.module import Bus, Module, joined, literal
from qnn2rtl.rtl.folded.products import Products, Terms
from qnn2rtl.rtl.stream.cost import Cost

WIDE, NARROW = 25, 18
"""The operands of a DSP48E1."""
LONGEST_CHAIN = 4
"""Each link waits a clock longer than the one before; past this, the waiting costs more than adders would."""


class DspProducts(Products):
    """These read an unsigned input with its top bit inverted, as the signed number `x - flip`."""

    place = "DSPs"

    def __init__(self, low: int, high: int, least_weight: int, most_weight: int, pack: int) -> None:
        super().__init__(low, high)
        self.pack = pack
        self.flip = (not self.x_signed) << (self.x_bits - 1)
        self.excess_rates = (-self.flip,) * 2
        # A negative field borrows one from the next.
        self.weight_bits = max(signed_width(min(least_weight - (pack > 1), -1), most_weight)[0], 2)
        x_reach = max(self.flip - low, high - self.flip, 1)
        self.parts, self.reaches = [self.weight_bits], [max(-least_weight, most_weight, 1) * x_reach]
        if self.weight_bits > (WIDE if self.x_bits <= NARROW else NARROW):
            self.parts = [NARROW] * (self.weight_bits // NARROW) + [max(self.weight_bits % NARROW + 1, 2)]
            self.weight_bits, self.reaches = sum(self.parts), [x_reach << (bits - 1) for bits in self.parts]
        self.longest = LONGEST_CHAIN
        self.spacing = (WIDE - self.weight_bits) // (pack - 1) if pack > 1 else 0
        if pack > 1:
            fits = self.x_bits <= NARROW and self.spacing > self.weight_bits
            self.longest = min(LONGEST_CHAIN, ((1 << self.spacing - 1) - 1) // self.reaches[0]) if fits else 0

    def _chains(self, lanes: int) -> tuple[int, int]:
        """How many chains there are, and their length."""
        count = -(-lanes // self.longest)
        return count, -(-lanes // count)

    def constant(self, lanes: int) -> int:
        return sum(terms.repeats * terms.factors[0] << (terms.bits - 1) for terms in self.terms(lanes))

    def terms(self, lanes: int) -> tuple[Terms, ...]:
        count, length = self._chains(lanes)
        widths = [(length * reach).bit_length() + 1 for reach in self.reaches]
        return tuple(Terms((1 << bits) - 1, (1 << NARROW * part,), count) for part, bits in enumerate(widths))

    def latency(self, lanes: int) -> int:
        return self._chains(lanes)[1] + 2

    def cost(self, lanes: int, outputs: int) -> Cost:
        count, length = self._chains(lanes)
        waits = count * sum(range(length - 1))  # A slice holds two of an operand's registers itself.
        return Cost(
            luts=lanes if self.flip else 0,
            flip_flops=waits * (self.x_bits + outputs * self.weight_bits),
            dsps=lanes * outputs // self.pack * len(self.parts),
        )

    def encode(self, weights: Ints) -> Ints:
        stored = weights.copy()
        for part in range(1, len(self.parts)):
            stored += (stored >> (NARROW * part - 1) & 1) << (NARROW * part)
        for field in range(1, self.pack):
            stored[:, field :: self.pack] -= stored[:, field - 1 :: self.pack] < 0
        return stored

    def emit(self, module: Module, x: Sequence[Bus], weights: Sequence[Bus]) -> list[list[Bus]]:
        _, length = self._chains(len(x))
        flipped = [f"{lane} ^ {literal(self.flip, self.x_bits)}" if self.flip else lane for lane in x]
        spans = [slice(start, start + length) for start in range(0, len(x), length)]
        inputs = [module.wire("inputs", len(x[span]) * self.x_bits, joined(flipped[span])) for span in spans]
        terms: list[list[Bus]] = [[] for _ in weights]
        for first in range(0, len(weights), self.pack):
            lanes = list(zip(*(row.split(len(x)) for row in weights[first : first + self.pack]), strict=True))
            for part, (width, bus) in enumerate(zip(self.parts, self.terms(len(x)), strict=True)):
                fields = [[weight.bits(NARROW * part, width) for weight in lane] for lane in lanes]
                sums = [
                    self._chain(module, fields[span], b, length, bus.bits)
                    for span, b in zip(spans, inputs, strict=True)
                ]
                for field in range(self.pack):
                    picked = [total.bits(field * self.spacing, bus.bits) for total in sums]
                    terms[first + field].append(module.wire("terms", bus.width, joined(picked)))
        return terms

    def _chain(self, module: Module, fields: list[list[Bus]], b: Bus, length: int, bits: int) -> Bus:
        """Each field of the sum starts at half its range, so that none is negative and borrows from the next."""
        top = (self.pack - 1) * self.spacing
        a_bits = top + fields[0][0].width
        operands = [field.resized(self.spacing, signed=True) if field is not row[-1] else field
                    for row in fields for field in row]  # fmt: skip
        a = module.wire("packed", len(fields) * a_bits, joined(operands))
        total = module.wire("chain", max(top + bits, a_bits + self.x_bits))
        start = literal(sum(1 << (field * self.spacing + bits - 1) for field in range(self.pack)), total.width)
        shape = {"LENGTH": length, "A_BITS": a_bits, "B_BITS": self.x_bits, "SUM_BITS": total.width, "START": start}
        module.block("dsp_chain", shape, a=a.resized(length * a_bits), b=b.resized(length * self.x_bits), sum=total)
        return total


def dsp_products(low: int, high: int, weights: Ints) -> Iterator[DspProducts]:
    """One product a slice, then two, and so on for as many as fit. Yosys leaves a very narrow product to LUTs."""
    for pack in range(1, WIDE):
        products = DspProducts(low, high, int(np.min(weights)), int(np.max(weights)), pack)
        if not products.longest or not 2 <= products.x_bits <= WIDE:
            return
        if pack > 1 or min(products.parts) + products.x_bits >= 9:
            yield products
