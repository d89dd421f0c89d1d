"""Chooses scales and zero points: of several ranges, the one with the least squared error."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

KEPT_VALUES = 1 << 16
SHRINKS = 2.0 ** -np.linspace(0, 3, 37)
"""The shares of the full range that are tried."""

OUTLIER_QUANTILE, OUTLIER_FACTOR = 0.98, 4


class Observer:
    """The extremes of each sample in a tensor, and a seeded draw of its values."""

    def __init__(self, samples: int) -> None:
        self._each = -(-KEPT_VALUES // samples)
        self._random = np.random.default_rng(0)
        self._values: list[Array] = []
        self._reaches: list[Array] = []

    def see(self, chunk: Array) -> None:
        rows = chunk.reshape(len(chunk), -1).astype(np.float32)
        self._reaches.append(np.maximum([-rows.min(axis=1), rows.max(axis=1)], 0))
        whole = rows.shape[1] <= self._each
        self._values.append(rows.ravel() if whole else self._random.choice(rows.ravel(), self._each * len(rows)))

    def summary(self) -> tuple[Array, float, float]:
        """Values, and a range around 0 that holds them. A few wild samples cannot stretch it."""
        reaches = np.concatenate(self._reaches, axis=1)
        usual = np.quantile(reaches.max(axis=0), OUTLIER_QUANTILE, method="lower")
        tame = reaches[:, reaches.max(axis=0) <= OUTLIER_FACTOR * usual] if usual else reaches
        below, above = map(float, tame.max(axis=1))
        return np.clip(np.concatenate(self._values), -below, above), -below, above


def _best_scales(rows: Array, full: Array, low: int, high: int, power_of_two: bool) -> Array:
    """For each row, the scale at or below about `full` with which codes from `low` to `high` come closest to it."""
    full = np.where(full > 1e-30, full, full.max() if full.max() > 1e-30 else 1)
    tops, shrinks = (2.0 ** np.ceil(np.log2(full)), 0.5 ** np.arange(4)) if power_of_two else (full, SHRINKS)
    scales = (tops * shrinks[:, None]).astype(np.float32)
    errors = [
        np.square(np.clip(np.rint(rows / scale), low, high) * scale - rows).sum(axis=1, dtype=np.float64)
        for scale in scales[..., None]
    ]
    return scales[np.argmin(errors, axis=0), np.arange(len(rows))]


def weight_scales(weights: Array, axis: int | None, bits: int, power_of_two: bool) -> Array:
    """Scales for symmetric codes: one along `axis` for each channel, or a single one."""
    rows = weights.reshape(1, -1) if axis is None else np.moveaxis(weights, axis, 0).reshape(weights.shape[axis], -1)
    top = 2 ** (bits - 1) - 1
    scales = _best_scales(rows.astype(np.float32), np.abs(rows).max(axis=1) / top, -top, top, power_of_two)
    return scales.reshape([] if axis is None else [-1 if other == axis else 1 for other in range(weights.ndim)])


def activation_rule(observer: Observer, bits: int, power_of_two: bool) -> tuple[float, int, bool]:
    """A scale, a zero point, and whether the codes are signed."""
    values, least, most = observer.summary()
    steps, half = 2**bits - 1, 2 ** (bits - 1)
    below = 0 if least == 0 else half if power_of_two else round(steps * -least / (most - least))
    full = max(-least / max(below, 1), most / max(steps - below, 1))
    (scale,) = _best_scales(values[None], np.array([full]), -below, steps - below, power_of_two)
    return float(scale), below - half if below else 0, below > 0
