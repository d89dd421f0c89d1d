"""Codes to beats and back, as a manifest lays them out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.packer import pack_beats, unpack_beats

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Stream:
    """A port or a probed layer. Its samples are flat: `size` codes in the order in which they travel."""

    name: str
    size: int
    lanes: int
    lane_bits: int
    bits: int
    signed: bool
    width: int

    @classmethod
    def of_port(cls, entry: dict[str, Any], width: int) -> "Stream":
        size = math.prod(entry["shape"])
        return cls(entry["port"], size, entry["lanes"], entry["lane_bits"], entry["bits"], entry["signed"], width)

    @property
    def beats(self) -> int:
        return -(-self.size // self.lanes)

    @property
    def bytes(self) -> int:
        return -(-self.width // 8)

    def pack(self, codes: Ints) -> Bytes:
        """Codes of (samples, size) to big-endian beats of (samples * beats, bytes)."""
        return pack_beats(codes, self.lanes, self.lane_bits).reshape(-1, self.bytes)[:, ::-1]

    def unpack(self, words: Bytes) -> Ints:
        """Big-endian beats to the codes of whole samples, as (samples, beats * lanes): unused lanes are kept."""
        samples = len(words) // self.beats
        words = words[: samples * self.beats, ::-1].reshape(samples, self.beats, words.shape[-1])
        return unpack_beats(words, self.lanes, self.lane_bits, self.bits, self.signed)
