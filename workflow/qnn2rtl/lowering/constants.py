"""ONNX tensors that do not depend on the inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import Ints, Shape, compact, with_rank
from qnn2rtl.lowering.exact import Exact, exact

GRID_BITS = 16
"""Weights with no quantizer are accepted if each output's are whole multiples of one step, within this many bits."""


@dataclass(frozen=True, eq=False)
class Weights:
    """`codes * scale`, where `scale` is compact and has the rank of `codes`."""

    codes: Ints
    scale: Exact

    def moved(self, move: Callable[[Any], Any]) -> "Weights":
        index = np.arange(self.scale.size).reshape(self.scale.shape)
        return Weights(move(self.codes), self.scale.ravel()[compact(move(np.broadcast_to(index, self.codes.shape)))])

    def scaled(self, gain: Exact) -> "Weights":
        return Weights(self.codes, compact(self.scale * with_rank(gain, self.codes.ndim)))


@dataclass(frozen=True, eq=False)
class Constant:
    """`array` is what float32 arithmetic gives. The exact value is in `weights` or `derive`, where it can differ."""

    array: NDArray[Any]
    weights: Weights | None = None
    derive: Callable[[], Exact] | None = None

    @property
    def shape(self) -> Shape:
        return self.array.shape

    def precise(self) -> NDArray[Any]:
        """The exact value: the array itself, or fractions."""
        if self.weights:
            return np.asarray(self.weights.codes * self.weights.scale, object)
        return self.derive().reshape(self.shape) if self.derive else self.array

    def ints(self) -> list[int]:
        return [int(entry) for entry in self.array.ravel()]

    def as_weights(self, output_axis: int | None) -> Weights:
        return self.weights or _on_grid(self.array, output_axis)


def _on_grid(array: NDArray[Any], output_axis: int | None) -> Weights:
    values = array.astype(np.float64)
    exact(np.abs(values).max())
    others = tuple(axis for axis in range(values.ndim) if output_axis not in (axis, axis - values.ndim))
    unit = 2.0 ** (np.frexp(np.abs(values).max(axis=others, keepdims=True))[1] - 52)
    counts = values / unit
    if (counts == np.rint(counts)).all():
        step = np.maximum(np.gcd.reduce(counts.astype(np.int64), axis=others, keepdims=True), 1)
        codes = counts.astype(np.int64) // step
        if np.abs(codes).max() <= 2**GRID_BITS:
            return Weights(codes, compact(exact(unit * step)))
    raise ModelError("its weights are floats; train it with quantizers, or give --calibration data to quantize it")
