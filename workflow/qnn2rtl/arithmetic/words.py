"""Integers as circuits hold them: words of bits, and sums of words that have not been added up yet."""

from collections.abc import Iterable
from typing import NamedTuple

from qnn2rtl.arithmetic.netlist import FALSE, TRUE, Bits
from qnn2rtl.lbir.arrays import signed_width


class Word(NamedTuple):
    """An unsigned number that never leaves the range from `low` to `high`."""

    bits: Bits
    low: int
    high: int

    @classmethod
    def full(cls, bits: Iterable[int]) -> "Word":
        bits = tuple(bits)
        return cls(bits, 0, (1 << len(bits)) - 1)


class Sum(NamedTuple):
    """`constant` plus each word times its coefficient, from `low` to `high`. Scales, signs and offsets are free here.

    A sum of at most one word is settled: it needs no adder.
    """

    terms: dict[Word, int]
    constant: int
    low: int
    high: int

    @classmethod
    def fixed(cls, value: int) -> "Sum":
        return cls({}, value, value, value)

    @classmethod
    def of_word(cls, word: Word) -> "Sum":
        return cls({word: 1}, 0, word.low, word.high)

    @classmethod
    def of(cls, bits: Bits, offset: int, low: int, high: int) -> "Sum":
        """The number from `low` to `high` that is `offset` more than `bits` spell."""
        offset += sum(1 << place for place, bit in enumerate(bits) if bit == TRUE)
        places = [place for place, bit in enumerate(bits) if bit > TRUE]
        if low == high or not places:
            return cls.fixed(low if low == high else offset)
        kept = tuple(bit if bit > TRUE else FALSE for bit in bits[places[0] : places[-1] + 1])
        return cls({Word.full(kept): 1 << places[0]}, offset, low, high).bounded(low, high)

    @classmethod
    def of_code(cls, bits: Bits, low: int, high: int) -> "Sum":
        """The number that `bits` spell, in two's complement if `low` is negative."""
        width, signed = signed_width(low, high)
        if not signed:
            return cls.of(bits[:width], 0, low, high)
        return cls.of((*bits[: width - 1], bits[width - 1] ^ 1), -(1 << width - 1), low, high)

    @property
    def settled(self) -> bool:
        return len(self.terms) <= 1

    @property
    def single(self) -> tuple[Word, int]:
        """The word and coefficient of a settled sum."""
        ((word, scale),) = self.terms.items() or [(Word((), 0, 0), 1)]
        return word, scale

    def bounded(self, low: int, high: int) -> "Sum":
        """This settled sum, with its word's range worked out afresh from bounds that are known to hold."""
        if not self.terms:
            return self
        word, scale = self.single
        first, last = (low, high) if scale > 0 else (high, low)
        least = max(-((self.constant - first) // scale), 0)
        most = min((last - self.constant) // scale, (1 << len(word.bits)) - 1)
        low, high = sorted((self.constant + scale * least, self.constant + scale * most))
        if least >= most:
            return Sum.fixed(low)
        return Sum({Word(word.bits[: most.bit_length()], least, most): scale}, self.constant, low, high)

    def times(self, factor: int, addend: int = 0) -> "Sum":
        return weighted([self], [factor], addend)


def weighted(values: Iterable[Sum], weights: Iterable[int], constant: int = 0) -> Sum:
    """`constant` plus each value times its weight."""
    terms: dict[Word, int] = {}
    low = high = constant
    for (parts, offset, least, most), weight in zip(values, weights, strict=True):
        if weight:
            constant += weight * offset
            low += weight * (least if weight > 0 else most)
            high += weight * (most if weight > 0 else least)
            for word, coefficient in parts.items():
                terms[word] = terms.get(word, 0) + weight * coefficient
    if not all(terms.values()):
        terms = {word: coefficient for word, coefficient in terms.items() if coefficient}
    if low == high or not terms:
        return Sum.fixed(low if low == high else constant)
    return Sum(terms, constant, low, high)


def digit_count(number: int) -> int:
    """The fewest signed powers of two that add up to `number`."""
    return (3 * number ^ number).bit_count()


def digits(number: int) -> list[int]:
    """The fewest signed powers of two that add up to `number`, and of those the narrowest."""
    found = []
    while number:
        lowest = number & -number if number > 0 else -(number & -number)
        found.append(lowest if digit_count(number - lowest) < digit_count(number) else -lowest)
        number -= found[-1]
    return found
