"""Integer tensors with their ranges, and the base of all operators."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from qnn2rtl.lbir.arrays import Codes, Ints, Shape, signed_width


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

    @cached_property
    def min(self) -> int:
        return int(self.low.min())

    @cached_property
    def max(self) -> int:
        return int(self.high.max())

    @property
    def reach(self) -> int:
        return max(-self.min, self.max)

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
    def run(self, *inputs: Codes) -> Codes:
        """Compute the result, in the type of the inputs. Here alone, arrays carry a leading batch axis."""

    def reach(self, *inputs: Tensor) -> float:
        """A bound on the values that `run` meets besides its inputs and result. A small one lets it use floats."""
        return math.inf
