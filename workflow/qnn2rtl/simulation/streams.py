"""Codes to beats and back, as a manifest lays them out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.lbir.arrays import Ints

Bytes = NDArray[np.uint8]

BLOCK_BITS = 1 << 23
"""Samples are converted in blocks of about this size, as each bit takes a byte on the way."""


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
        words = np.zeros((len(codes), self.beats, self.bytes), np.uint8)
        for block in self._blocks(len(codes)):
            lanes = np.pad(codes[block], ((0, 0), (0, self.beats * self.lanes - self.size)))
            bits = np.empty((*lanes.shape, self.lane_bits), np.uint8)
            for bit in range(self.lane_bits):
                bits[..., bit] = lanes >> min(bit, 63) & 1
            packed = np.packbits(bits.reshape(len(lanes), self.beats, -1), axis=-1, bitorder="little")
            words[block, :, : packed.shape[-1]] = packed
        return words.reshape(-1, self.bytes)[:, ::-1]

    def unpack(self, words: Bytes) -> Ints:
        """Big-endian beats to the codes of whole samples, as (samples, beats * lanes): unused lanes are kept."""
        samples = len(words) // self.beats
        words = words[: samples * self.beats, ::-1].reshape(samples, self.beats, words.shape[-1])
        codes = np.zeros((samples, self.beats * self.lanes), np.int64)
        for block in self._blocks(samples):
            bits = np.unpackbits(words[block], axis=-1, count=self.lanes * self.lane_bits, bitorder="little")
            bits = bits.reshape(len(bits), -1, self.lane_bits)
            for bit in range(self.bits):
                weight = np.int64(-1 if self.signed and bit == self.bits - 1 else 1) << bit
                codes[block] += bits[..., bit] * weight
        return codes

    def _blocks(self, samples: int) -> list[slice]:
        step = max(1, BLOCK_BITS // (self.beats * self.width))
        return [slice(start, start + step) for start in range(0, samples, step)]
