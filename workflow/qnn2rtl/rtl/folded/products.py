"""What every kind of multiplier has in common: it turns weights and inputs into terms, which a kernel adds up.

Weights are known when compiling. So whatever depends on them alone, such as the price of treating a signed input as
unsigned, is left out of the circuit and joins the bias.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded.module import Bus, Circuit, Module
from qnn2rtl.rtl.stream.cost import Cost

Rates = tuple[int, int]
"""What terms hold beyond the product, for each unit of a positive weight and of a negative one."""


@dataclass(frozen=True)
class Terms:
    """A bus of `repeats * len(factors)` numbers from `low` to `high`, each worth its factor in the sum."""

    high: int
    factors: tuple[int, ...]
    repeats: int = 1
    low: int = 0

    @property
    def bits(self) -> int:
        return signed_width(self.low, self.high)[0]

    @property
    def width(self) -> int:
        return self.bits * len(self.factors) * self.repeats


@lru_cache(maxsize=4096)
def adder(terms: tuple[Terms, ...], constant: int, options: HardwareOptions) -> Circuit:
    """The sum of all terms and a constant."""
    builder = lbir.GraphBuilder("sum")
    factors = [np.tile(np.array(bus.factors, np.int64), bus.repeats) for bus in terms]
    inputs = [builder.input("terms", row.shape, bus.low, bus.high) for bus, row in zip(terms, factors, strict=True)]
    row = builder.add("row", lbir.Concat(0), *inputs) if len(inputs) > 1 else inputs[0]
    total = builder.add("sum", lbir.Dense(np.concatenate(factors)[:, None], np.array([constant])), row)
    return Circuit(builder.finish([total]), options)


def excess(rates: Rates, weights: Ints) -> Any:
    """For weights of (inputs, outputs), in Python integers."""
    parts = np.maximum(weights, 0), np.minimum(weights, 0)
    return sum(rate * part.sum(axis=0).astype(object) for rate, part in zip(rates, parts, strict=True))


class Products(ABC):
    """Multiplies `lanes` inputs by the weights of several outputs at once.

    For each output, the terms add up to the dot product, plus the weights' `excess`, plus `constant(lanes)`.
    """

    place: str
    """Where the multipliers are, for the plan."""
    pack = 1
    """How many outputs share a multiplier; their number must be a multiple of it."""
    weight_bits: int
    """In memory."""
    spare_weight = 0
    """The weight of a spare lane. Unless it is 0, that lane's input must be `spare_input`."""
    spare_input = 0
    excess_rates: Rates

    def __init__(self, low: int, high: int) -> None:
        self.x_bits, self.x_signed = signed_width(low, high)

    @abstractmethod
    def constant(self, lanes: int) -> int: ...

    @abstractmethod
    def terms(self, lanes: int) -> tuple[Terms, ...]:
        """The terms of one output."""

    @abstractmethod
    def latency(self, lanes: int) -> int: ...

    @abstractmethod
    def cost(self, lanes: int, outputs: int) -> Cost:
        """Without the memory and the adders."""

    @abstractmethod
    def encode(self, weights: Ints) -> Ints:
        """Weights of (steps, outputs, lanes) as they are stored, in the same shape."""

    @abstractmethod
    def emit(self, module: Module, x: Sequence[Bus], weights: Sequence[Bus]) -> list[list[Bus]]:
        """Given each lane's input and each output's stored weights, each output's buses of terms."""
