"""How a model's real inputs and outputs relate to codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qnn2rtl.errors import DataError
from qnn2rtl.lbir.arrays import Codes, Ints, Shape, inverse
from qnn2rtl.lbir.rounding import round_floats
from qnn2rtl.lbir.tensor import Tensor

Reals = NDArray[np.float64]


def _log_softmax(x: Reals, axes: Shape) -> Reals:
    shifted = x - x.max(axis=axes, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axes, keepdims=True))


HOST_FUNCTIONS: dict[str, Any] = {
    "Softmax": lambda x, axes: np.exp(_log_softmax(x, axes)),
    "LogSoftmax": _log_softmax,
    "Sigmoid": lambda x, _: np.exp(-np.logaddexp(0, -x)),
    "Softplus": lambda x, _: np.logaddexp(0, x),
    "Softsign": lambda x, _: x / (1 + np.abs(x)),
    "Tanh": lambda x, _: np.tanh(x),
    "Exp": lambda x, _: np.exp(x),
    "Relu": lambda x, _: np.maximum(x, 0),
}
"""The unquantized last operators that the host may apply."""


@dataclass(frozen=True, eq=False)
class Port:
    """An input or output. A code stands for `code * scale + offset`.

    `shape` is the model's, less the batch axis, and `scale` and `offset` broadcast against it. `tensor` holds the
    same elements transposed by `order`. An input has a `rounding`; one that is not `saturating` was given a type
    rather than a quantizer, so a value outside its range is an error. An output may leave the function `then` to the
    host, along `then_axes` of `shape`.
    """

    name: str
    tensor: Tensor
    shape: Shape
    order: Shape
    scale: Reals
    offset: Reals
    rounding: str | None = None
    saturating: bool = True
    then: str | None = None
    then_axes: Shape = ()

    @classmethod
    def plain(cls, tensor: Tensor) -> "Port":
        """A port whose values are the codes of `tensor`."""
        order = tuple(range(len(tensor.shape)))
        return cls(tensor.name, tensor, tensor.shape, order, np.array(1.0), np.array(0.0), "ROUND")

    def encode(self, values: ArrayLike) -> Ints:
        """Real samples of (batch, *shape) to codes of (batch, *tensor.shape), as the model's quantizer would."""
        return np.ascontiguousarray(self.float_codes(self.samples(values)), np.int64)

    def samples(self, values: ArrayLike) -> NDArray[Any]:
        real = np.asarray(values)
        if real.shape[1:] != self.shape or real.ndim == 0:
            wanted = ", ".join(map(str, ("samples", *self.shape)))
            raise DataError(f"input {self.name!r} takes an array of shape ({wanted}), but got {real.shape}")
        return real

    def float_codes(self, real: NDArray[Any]) -> Reals:
        """What `encode` gives, still as floats."""
        if not np.isfinite(real).all():
            raise DataError(f"input {self.name!r} got NaN or infinity; remove or replace those values")
        low, high = self.tensor.min, self.tensor.max
        if (low, high, self.rounding) == (0, 1, "HALF_UP") and self.saturating:
            # Comparing with the midpoint keeps the signs of tiny values.
            steps = np.subtract(real, self.offset + self.scale / 2, dtype=np.float64)
            codes = (steps * np.sign(self.scale) >= 0).astype(np.float64)
        else:
            steps = np.subtract(real, self.offset, dtype=np.float64)
            steps /= self.scale
            if self._rounded:
                halves, blur = np.rint(2 * steps) / 2, np.abs(steps) + np.abs(self.offset / self.scale)
                steps = np.where(np.abs(steps - halves) <= blur * 2.0**-50, halves, steps)
            codes = round_floats(steps, str(self.rounding))
        if not self.saturating and codes.size and not low <= codes.min() <= codes.max() <= high:
            raise DataError(
                f"input {self.name!r} got values from {real.min():g} to {real.max():g}, outside its type; "
                "scale the data, or compile with a wider --input-type"
            )
        codes = codes.clip(low, high, out=codes)
        return codes.transpose(0, *(axis + 1 for axis in self.order)).reshape(len(real), *self.tensor.shape)

    @cached_property
    def _rounded(self) -> bool:
        """Whether float64 had to round the scale or offset, as it does 1/255, which would move ties off their steps."""
        return any((np.frexp(part)[0] * 2.0**45 % 1).any() for part in (self.scale, self.offset))

    def decode(self, codes: Codes) -> Reals:
        """Codes of (batch, *tensor.shape) to real values of (batch, *shape), ahead of `then`."""
        codes = codes.reshape(len(codes), *(self.shape[axis] for axis in self.order))
        codes = codes.transpose(0, *(axis + 1 for axis in inverse(self.order)))
        return np.multiply(codes, self.scale, dtype=np.float64) + self.offset

    def finish(self, values: Reals) -> Reals:
        """Apply `then` to decoded values."""
        if self.then is None:
            return values
        return HOST_FUNCTIONS[self.then](values, tuple(axis + 1 for axis in self.then_axes))
