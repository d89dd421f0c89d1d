"""A data set, split and scaled, as every stage sees it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from qnn2rtl.errors import DataError
from qnn2rtl.samples import Array, shaped

FILE = "data.npz"


@dataclass(frozen=True)
class Dataset:
    """Samples in float32. Labels are class indices (int64), regression targets (float32, a row a sample) or absent."""

    x_train: Array
    x_test: Array
    y_train: Array | None = None
    y_test: Array | None = None
    classes: Array = field(default_factory=lambda: np.array([], str))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample."""
        return self.x_test.shape[1:]

    @property
    def features(self) -> int:
        return math.prod(self.shape)

    @property
    def is_regression(self) -> bool:
        return self.y_test is not None and self.y_test.dtype.kind == "f"

    @property
    def outputs(self) -> int:
        """How many values a network must give: one a class, or one a target."""
        return np.asarray(self.y_test).shape[1] if self.is_regression else len(self.classes)

    def input_grid(self, bits: int) -> tuple[float, bool]:
        """The power-of-two step of an input of this width that spans the training set, and whether it is signed."""
        signed = bool(self.x_train.min() < 0)
        reach = float(np.abs(self.x_train).max()) or 1.0
        return 2.0 ** (math.ceil(math.log2(reach)) - bits + signed), signed

    def test_inputs(self, shapes: Mapping[str, Sequence[int]]) -> list[Array]:
        """The test set, for a model whose inputs have these names and shapes."""
        if len(shapes) != 1:
            raise DataError(f"a data set feeds one input, and the model has {list(shapes)}; leave out 'data'")
        return [fitted(self.x_test, name, shape) for name, shape in shapes.items()]

    def save(self, folder: Path) -> None:
        np.savez(folder / FILE, **{name: array for name, array in vars(self).items() if array is not None})

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        with np.load(folder / FILE) as arrays:
            return cls(**arrays)


def dataset_in(folder: Path | None) -> Dataset | None:
    """The data set of a step, if it has one."""
    return None if folder is None else Dataset.open(folder)


def fitted(x: Array, name: str, shape: Sequence[int]) -> Array:
    """Samples in the shape of an input. One that has a single axis takes images row by row."""
    return shaped(x.reshape(len(x), -1) if len(shape) == 1 else x, name, tuple(shape))
