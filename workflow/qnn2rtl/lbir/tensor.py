"""Integer tensors with their ranges, and the base of all operators."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from qnn2rtl.lbir.arrays import Ints, Shape, signed_width


@dataclass(frozen=True, eq=False)
class Tensor:
    """One sample's integer codes. There is no batch axis, and an image has its channels last.

    `low` and `high` bound each element. They have the tensor's rank and broadcast against its shape.
    """

    name: str
    shape: Shape
    low: Ints
    high: Ints

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def min(self) -> int:
        return int(self.low.min())

    @property
    def max(self) -> int:
        return int(self.high.max())

    @property
    def bits(self) -> int:
        return signed_width(self.min, self.max)[0]

    @property
    def signed(self) -> bool:
        return self.min < 0


class Operator(ABC):
    """A frozen dataclass of int64 arrays, integers, strings and tuples, from which the file format follows."""

    by_name: ClassVar[dict[str, type["Operator"]]] = {}

    def __init_subclass__(cls) -> None:
        Operator.by_name[cls.__name__] = cls

    @abstractmethod
    def infer(self, *inputs: Tensor) -> tuple[Shape, Any, Any]:
        """The result's shape and bounds. Bounds are worked out in Python integers, which cannot overflow."""

    @abstractmethod
    def run(self, *inputs: Ints) -> Ints:
        """Compute the result. Here alone, arrays carry a leading batch axis."""
