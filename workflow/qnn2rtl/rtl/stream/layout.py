"""How a tensor is cut into beats."""

import math
from dataclasses import dataclass

import numpy as np

from qnn2rtl.lbir import Tensor
from qnn2rtl.rtl.stream.timing import Pattern


@dataclass(frozen=True)
class Stream:
    """A sample of `size` codes, row by row. Every `length` of them start on a new beat of `lanes`.

    Spare lanes hold any defined value. Where there are none, `length` is `lanes`, so that equal cuts compare equal.
    """

    size: int
    bits: int
    signed: bool
    length: int
    lanes: int

    @classmethod
    def of(cls, tensor: Tensor, length: int, lanes: int) -> "Stream":
        return cls(tensor.size, tensor.bits, tensor.signed, 1, 1).cut(length, lanes)

    def cut(self, length: int, lanes: int) -> "Stream":
        """The same codes in other beats."""
        lanes = min(lanes, length)
        return Stream(self.size, self.bits, self.signed, length if length % lanes else lanes, lanes)

    @property
    def ragged(self) -> bool:
        return self.length != self.lanes

    @property
    def beats(self) -> int:
        return self.size // self.length * -(-self.length // self.lanes)

    @property
    def width(self) -> int:
        return self.lanes * self.bits

    def nests_in(self, wide: "Stream") -> bool:
        """Whether each beat of `wide` is a whole number of these beats."""
        if self.ragged:
            return wide.length == self.length and (not wide.ragged or wide.lanes % self.lanes == 0)
        return math.gcd(wide.length, wide.lanes) % self.lanes == 0


@dataclass(frozen=True)
class Nesting:
    """The beats of `narrow` as pieces of the beats of `wide`."""

    narrow: Stream
    wide: Stream

    @property
    def pieces(self) -> int:
        return -(-self.wide.lanes // self.narrow.lanes)

    @property
    def group(self) -> int:
        return -(-self.wide.length // self.narrow.lanes)

    @property
    def firsts(self) -> Pattern:
        return Pattern.of(np.arange(0, self.group, self.pieces), self.group)

    @property
    def lasts(self) -> Pattern:
        return Pattern.of(np.minimum(self.firsts.offsets + self.pieces, self.group) - 1, self.group)

    @property
    def parameters(self) -> dict[str, int]:
        return {"NARROW": self.narrow.width, "PIECES": self.pieces, "GROUP": self.group, "WIDE": self.wide.width}
