"""Windows and filter banks, and the LBIR operators that they give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir.audio import UNIT_BITS, Fft, LogMel

COSINE_WINDOWS = {"hamming": (0.54, 0.46), "hann": (0.5, 0.5), "blackman": (0.42, 0.5, 0.08), "boxcar": (1.0,)}

# Slaney's mel scale (Auditory Toolbox, 1998) is linear up to a knee, and logarithmic above it.
KNEE_HZ, KNEE_MELS, LOG_STEP = 1000, 15, np.log(6.4) / 27


def mel_bank(
    rate: float, frame: int, bands: int, low: float = 0, high: float | None = None, normalized: bool = True
) -> NDArray[np.float64]:
    """Triangular filters from `low` to `high` hertz, as (bands, bins). `normalized` ones have equal areas."""
    high = rate / 2 if high is None else high
    if bands < 1 or not 0 <= low < high <= rate / 2:
        raise OptionError(
            f"{bands} bands from {low} to {high} Hz do not fit; take 1 or more, within 0 to {rate / 2} Hz"
        )
    ends = [
        KNEE_MELS * hz / KNEE_HZ if hz < KNEE_HZ else KNEE_MELS + np.log(hz / KNEE_HZ) / LOG_STEP for hz in (low, high)
    ]
    mels = np.linspace(ends[0], ends[1], bands + 2)
    corners = KNEE_HZ * np.where(mels < KNEE_MELS, mels / KNEE_MELS, np.exp(LOG_STEP * (mels - KNEE_MELS)))
    frequencies = np.fft.rfftfreq(frame, 1 / rate)
    bank = np.array([np.interp(frequencies, corners[band : band + 3], [0, 1, 0]) for band in range(bands)])
    return bank * (2 / (corners[2:] - corners[:-2]))[:, None] if normalized else bank


def make_fft(
    frame: int, hop: int | None = None, window: Any = "hamming", bits: int = 12, spectrum: str = "power"
) -> Fft:
    """`window` is the name of a periodic window, or one number from -1 to 1 for each sample of a frame."""
    if isinstance(window, str):
        if window not in COSINE_WINDOWS:
            raise OptionError(f"the window is {window!r}; give an array, or one of {', '.join(COSINE_WINDOWS)}")
        angles = 2 * np.pi * np.arange(frame) / frame
        window = sum(gain * np.cos(order * (angles - np.pi)) for order, gain in enumerate(COSINE_WINDOWS[window]))
    window = np.asarray(window, np.float64)
    if window.shape != (frame,) or not np.isfinite(window).all():
        raise OptionError(f"the window has the shape {window.shape}; it must be {frame} finite numbers")
    return Fft(np.rint(window * 2**UNIT_BITS).astype(np.int64), frame if hop is None else hop, bits, spectrum)


def make_log_mel(bank: Any, fraction_bits: int = 0, weight_bits: int = 10) -> LogMel:
    """`bank` is (bands, bins). It is scaled so that its largest weight fills `weight_bits`."""
    bank = np.asarray(bank, np.float64)
    if bank.ndim != 2 or not np.isfinite(bank).all() or bank.min(initial=0) < 0 or not bank.any():
        raise OptionError("the filter bank must be (bands, bins) of finite weights, none negative and not all zero")
    if not 1 <= weight_bits <= UNIT_BITS + 1:
        raise OptionError(f"weight_bits is {weight_bits}; it must be from 1 to {UNIT_BITS + 1}")
    return LogMel(np.rint(bank.T / bank.max() * (2**weight_bits - 1)).astype(np.int64), fraction_bits)
