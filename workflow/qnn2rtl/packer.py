"""Host code for a design made by qnn2rtl: real values to the bytes of its streams, and back. It needs only NumPy.

    inputs, outputs = load("manifest.json")
    sent = inputs[0].pack(inputs[0].encode(x))          # x is (samples, *shape); sent is (samples, beats, bytes)
    y = outputs[0].decode(outputs[0].unpack(received))  # received is bytes, or an array of them

A beat's bytes are little-endian, as a DMA engine reads and writes them.
"""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

BLOCK_BITS = 1 << 23
"""Samples are converted in blocks of about this size, as each bit takes a byte on the way."""


def load(manifest: str | Path) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs, in the model's order."""
    document = json.loads(Path(manifest).read_bytes())
    return [Port(entry) for entry in document["inputs"]], [Port(entry) for entry in document["outputs"]]


class Port:
    """One entry of a manifest's `inputs` or `outputs`."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.entry, self.name, self.shape = entry, entry["name"], tuple(entry["shape"])
        self.scale, self.offset = np.array(entry["scale"], float), np.array(entry["offset"], float)
        self.size = math.prod(self.shape)
        self.beats = math.ceil(self.size / entry["lanes"])
        self.beat_bytes = math.ceil(entry["lanes"] * entry["lane_bits"] / 8)

    def encode(self, values: Any) -> np.ndarray:
        """Real values to codes, as the model's first quantizer rounds and saturates them."""
        values, low, high = self._samples(np.asarray(values, float)), self.entry["min"], self.entry["max"]
        if not np.isfinite(values).all():
            raise ValueError(f"input {self.name!r} got NaN or infinity")
        if (low, high, self.entry["rounding"]) == (0, 1, "HALF_UP"):  # The midpoint keeps the signs of tiny values.
            return ((values - (self.offset + self.scale / 2)) * np.sign(self.scale) >= 0).astype(np.int64)
        steps = (values - self.offset) / self.scale
        if any((np.frexp(part)[0] * 2.0**45 % 1).any() for part in (self.scale, self.offset)):
            # A scale such as 1/255 was rounded to float64, which moves ties a little off their steps.
            nearest, error = np.rint(2 * steps) / 2, (np.abs(steps) + np.abs(self.offset / self.scale)) * 2.0**-50
            steps = np.where(np.abs(steps - nearest) <= error, nearest, steps)
        return np.clip(_round(steps, self.entry["rounding"]), low, high).astype(np.int64)

    def decode(self, codes: Any) -> np.ndarray:
        """Codes to real values. If the manifest names a function in `then`, it is still to be applied."""
        return codes * self.scale + self.offset

    def pack(self, codes: Any) -> np.ndarray:
        """Codes of (samples, *shape) to bytes of (samples, beats, bytes a beat)."""
        codes = self._samples(np.asarray(codes))
        if codes.dtype.kind not in "iu" or ((codes < self.entry["min"]) | (codes > self.entry["max"])).any():
            raise ValueError(
                f"{self.name!r} takes integers from {self.entry['min']} to {self.entry['max']}; see encode"
            )
        flat = codes.transpose(0, *(axis + 1 for axis in self.entry["order"])).reshape(len(codes), self.size)
        return pack_beats(flat.astype(np.int64), self.entry["lanes"], self.entry["lane_bits"])

    def unpack(self, data: Any) -> np.ndarray:
        """The bytes of whole samples to codes of (samples, *shape)."""
        data = np.frombuffer(np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data, np.uint8)
        if data.size % (self.beats * self.beat_bytes):
            raise ValueError(f"{self.name!r} gives {self.beats * self.beat_bytes} bytes a sample, but got {data.size}")
        layout = (self.entry[key] for key in ("lanes", "lane_bits", "bits", "signed"))
        codes = unpack_beats(data.reshape(-1, self.beats, self.beat_bytes), *layout)[:, : self.size]
        order = self.entry["order"]
        return codes.reshape(-1, *(self.shape[axis] for axis in order)).transpose(0, *np.argsort(order) + 1)

    def _samples(self, array: np.ndarray) -> np.ndarray:
        if array.shape[1:] != self.shape or array.ndim == 0:
            raise ValueError(f"{self.name!r} takes samples of shape {self.shape} along a first axis, not {array.shape}")
        return array


def pack_beats(codes: np.ndarray, lanes: int, lane_bits: int) -> np.ndarray:
    """Codes of (samples, size) to bytes of (samples, beats, bytes a beat)."""
    beats = math.ceil(codes.shape[1] / lanes)
    words = np.empty((len(codes), beats, math.ceil(lanes * lane_bits / 8)), np.uint8)
    for block in _blocks(words):
        padded = np.pad(codes[block], ((0, 0), (0, beats * lanes - codes.shape[1])))
        bits = np.empty((*padded.shape, lane_bits), np.uint8)
        for bit in range(lane_bits):
            bits[..., bit] = padded >> min(bit, 63) & 1
        words[block] = np.packbits(bits.reshape(len(bits), beats, -1), axis=-1, bitorder="little")
    return words


def unpack_beats(words: np.ndarray, lanes: int, lane_bits: int, bits: int, signed: bool) -> np.ndarray:
    """Bytes of (samples, beats, bytes a beat) to codes of (samples, beats * lanes)."""
    codes = np.zeros((len(words), words.shape[1] * lanes), np.int64)
    for block in _blocks(words):
        digits = np.unpackbits(words[block], axis=-1, count=lanes * lane_bits, bitorder="little")
        digits = digits.reshape(len(digits), -1, lane_bits)
        for bit in range(bits):
            codes[block] += digits[..., bit].astype(np.int64) * ((-1 if signed and bit == bits - 1 else 1) << bit)
    return codes


def _blocks(words: np.ndarray) -> list[slice]:
    step = max(1, BLOCK_BITS // (8 * words.shape[1] * words.shape[2]))
    return [slice(start, start + step) for start in range(0, len(words), step)]


def _round(steps: np.ndarray, mode: str) -> np.ndarray:
    if mode in ("ROUND", "FLOOR", "CEIL"):
        return {"ROUND": np.rint, "FLOOR": np.floor, "CEIL": np.ceil}[mode](steps)
    fraction, whole = np.modf(np.abs(steps))
    away = {"UP": fraction > 0, "DOWN": False, "HALF_UP": fraction >= 0.5, "HALF_DOWN": fraction > 0.5}[mode]
    return np.sign(steps) * (whole + away)
