"""The audio operators. Their fixed-point arithmetic is defined here, for training, qonnx and hardware alike."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import MAX_BITS, Ints, Shape, per_channel
from qnn2rtl.lbir.tensor import Operator, Tensor

FRAMES = (64, 128, 256, 512, 1024)
SPECTRA = ("power", "real")
MAX_SAMPLE_BITS = 16
MAX_FRACTION_BITS = 6

UNIT_BITS = 16
"""A window's or a twiddle factor's 1.0 is 2**UNIT_BITS, so each fits the narrow port of a DSP block."""
GUARD_BITS = 1
"""The fraction bits of a windowed sample. From there each stage grows by a bit, so nothing can overflow."""
SPECTRUM_GROWTH = 6
"""A bin's real and imaginary parts are rounded to this many bits more than a sample has."""
MANTISSA_GUARD = 2
"""The logarithm reads this many more bits behind the leading one than it gives fraction bits."""


def _rounded(x: Ints, shift: int) -> Ints:
    return (x + (1 << shift - 1)) >> shift


def _phasors(turns: Any) -> Ints:
    """The real and imaginary parts of `exp(-2 pi j turns)`."""
    return np.rint(np.array([np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)]) * 2**UNIT_BITS).astype(np.int64)


def _times(z: Ints, phasors: Ints) -> Ints:
    return np.stack([z[0] * phasors[0] - z[1] * phasors[1], z[0] * phasors[1] + z[1] * phasors[0]])


@cache
def twiddles(block: int) -> Ints:
    """What a block of a radix-2² transform is multiplied by behind its two stages of butterflies."""
    return _phasors(np.outer([0, 2, 1, 3], np.arange(block // 4)).ravel() / block)


@cache
def unpacking_twiddles(frame: int) -> Ints:
    """`-j exp(-2 pi j k / frame)` for each bin k."""
    return _phasors(np.arange(frame // 2 + 1) / frame + 0.25)


def _butterflies(z: Ints, block: int) -> Ints:
    halves = z.reshape(2, -1, 2, block // 2)
    return np.stack([halves[:, :, 0] + halves[:, :, 1], halves[:, :, 0] - halves[:, :, 1]], axis=2)


def _transform(z: Ints) -> Ints:
    """A radix-2² decimation-in-frequency FFT of (real and imaginary, frames, points)."""
    points = block = z.shape[-1]
    while block >= 4:
        z = _butterflies(z, block).reshape(2, -1, 4, block // 4)
        z[:, :, 3] = z[1, :, 3].copy(), -z[0, :, 3]
        z = _butterflies(z, block // 2).reshape(2, -1, block)
        z = _rounded(_times(z, twiddles(block)), UNIT_BITS) if block > 4 else z
        block //= 4
    z = _butterflies(z, 2) if block == 2 else z
    bit_reversed = np.arange(points).reshape([2] * (points.bit_length() - 1)).T.ravel()
    return z.reshape(2, -1, points)[..., bit_reversed]


@dataclass(frozen=True, eq=False)
class Fft(Operator):
    """The spectrum of each frame: (samples, 1) to (frames, frame / 2 + 1). Samples are signed and have `bits` bits.

    `window` has one entry for each sample of a frame, and frames start `hop` apart. `spectrum` is "power" for the
    squared magnitude, or "real" for the square of the real part alone.
    """

    window: Ints
    hop: int
    bits: int
    spectrum: str

    def __post_init__(self) -> None:
        if self.window.ndim != 1 or self.frame not in FRAMES:
            raise ModelError(f"a frame has {self.window.size} samples; it must have {', '.join(map(str, FRAMES))}")
        if np.abs(self.window).max() > 2**UNIT_BITS:
            raise ModelError("the window goes beyond ±1; divide it by its peak")
        if self.hop < 1:
            raise ModelError(f"the hop is {self.hop}; it must be 1 or more")
        if not 2 <= self.bits <= MAX_SAMPLE_BITS:
            raise ModelError(f"samples have {self.bits} bits; they must have from 2 to {MAX_SAMPLE_BITS}")
        if self.spectrum not in SPECTRA:
            raise ModelError(f"the spectrum is {self.spectrum!r}; it must be {' or '.join(map(repr, SPECTRA))}")

    @property
    def frame(self) -> int:
        return len(self.window)

    @property
    def bins(self) -> int:
        return self.frame // 2 + 1

    @property
    def step(self) -> int:
        """What one count of a bin's real or imaginary part stands for in the exact transform of the samples."""
        return self.frame >> SPECTRUM_GROWTH

    @property
    def last_shift(self) -> int:
        """The places that a bin loses in its one last rounding. Unpacking doubles it."""
        return UNIT_BITS + GUARD_BITS + self.step.bit_length()

    def frames(self, samples: int) -> int:
        if samples < self.frame:
            raise ModelError(f"the signal has {samples} samples, fewer than a frame's {self.frame}; pad it")
        return (samples - self.frame) // self.hop + 1

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        if x.shape[1:] != (1,) or not -(2 ** (self.bits - 1)) <= x.min <= x.max < 2 ** (self.bits - 1):
            raise ModelError(f"it takes one channel of signed {self.bits}-bit samples; put such a quantizer before it")
        return (self.frames(x.shape[0]), self.bins), 0, 4 ** (self.bits + SPECTRUM_GROWTH - 1)

    def parts(self, x: Ints) -> Ints:
        """(batch, samples) to (real and imaginary, batch, frames, bins).

        Even and odd samples go through a complex transform of half the length, which is then unpacked.
        """
        count, points = self.frames(x.shape[1]), self.frame // 2
        frames = np.lib.stride_tricks.sliding_window_view(x, self.frame, axis=1)[:, :: self.hop]
        windowed = _rounded(frames * self.window, UNIT_BITS - GUARD_BITS)
        z = _transform(np.moveaxis(windowed.reshape(-1, points, 2), 2, 0))
        ahead, mirrored = z[..., np.arange(self.bins) % points], z[..., -np.arange(self.bins) % points]
        mirrored[1] *= -1
        doubled = ((ahead + mirrored) << UNIT_BITS) + _times(ahead - mirrored, unpacking_twiddles(self.frame))
        return _rounded(doubled, self.last_shift).reshape(2, len(x), count, self.bins)

    def run(self, *inputs: Ints) -> Ints:
        real, imaginary = self.parts(inputs[0][..., 0])
        return real**2 + imaginary**2 if self.spectrum == "power" else real**2


@dataclass(frozen=True, eq=False)
class LogMel(Operator):
    """`log2(x @ weights)` along the last axis, rounded down to `fraction_bits`; `weights` is (bins, bands).

    The logarithm reads only the first bits of an energy (see `fractions`), and that of 0 is 0.
    """

    weights: Ints
    fraction_bits: int

    def __post_init__(self) -> None:
        if self.weights.ndim != 2 or not self.weights.any() or self.weights.min() < 0:
            raise ModelError("the filter bank must be a matrix with no negative weight, and not all zero")
        if not 0 <= self.fraction_bits <= MAX_FRACTION_BITS:
            raise ModelError(f"fraction_bits is {self.fraction_bits}; it must be from 0 to {MAX_FRACTION_BITS}")

    @property
    def fractions(self) -> Ints:
        """The fraction of the logarithm for each value of the bits behind an energy's leading one."""
        count = 1 << self.fraction_bits + MANTISSA_GUARD
        return np.floor(np.log2(1 + np.arange(count) / count) * 2**self.fraction_bits).astype(np.int64)

    def logarithm(self, energies: Ints) -> Ints:
        energies, kept = np.maximum(energies, 1), self.fraction_bits + MANTISSA_GUARD
        whole = np.searchsorted(1 << np.arange(MAX_BITS + 1), energies, side="right") - 1
        leading = (energies << np.maximum(kept - whole, 0)) >> np.maximum(whole - kept, 0)
        return (whole << self.fraction_bits) + self.fractions[leading - (1 << kept)]

    def most_energy(self, x: Tensor) -> int:
        return int((per_channel(x.high, len(self.weights), np.maximum).astype(object) @ self.weights).max())

    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        (x,) = inputs
        if x.shape[-1] != len(self.weights) or x.min < 0:
            raise ModelError(f"it takes {len(self.weights)} bins that are never negative; check the filter bank's size")
        if (most := self.most_energy(x)) >= 2**MAX_BITS:
            raise ModelError(f"its energies need {most.bit_length()} bits, over {MAX_BITS}; use fewer weight_bits")
        return (*x.shape[:-1], self.weights.shape[1]), 0, self.logarithm(np.array(most))

    def run(self, *inputs: Ints) -> Ints:
        return self.logarithm(inputs[0] @ self.weights)
