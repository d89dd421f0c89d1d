"""What a handler knows of the node that it lowers."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Add, GraphBuilder, Operator, Permute, Tensor
from qnn2rtl.lowering.inputs import Inputs

MAX_ELEMENTS = 1 << 28
_SUFFIXES: dict[type, str] = {Permute: "_order", Add: "_sum"}
"""These mostly prepare another operator's input, which should keep the node's own name."""


def check_shape(shape: Sequence[int]) -> None:
    if min(shape, default=1) < 1:
        raise ModelError(f"its result would have the shape {list(map(int, shape))}, which is empty; check its sizes")
    if math.prod(map(int, shape)) > MAX_ELEMENTS:
        raise ModelError(f"the shape {list(shape)} has more than {MAX_ELEMENTS:,} elements; use a smaller input")


def _fingerprint(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(np.ascontiguousarray(value, np.int64).data).digest()
    return tuple(map(_fingerprint, value)) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Site:
    """`opset` is the version of the node's own domain, and `outputs` counts its results."""

    builder: GraphBuilder
    inputs: Inputs
    emitted: dict[Any, Tensor]
    name: str = ""
    opset: int = 0
    outputs: int = 1
    channels_last: bool = False

    def emit(self, op: Operator, *inputs: Tensor) -> Tensor:
        """Add an LBIR node named after this one, unless the graph already has its equal."""
        self.inputs.require_codes(inputs)
        key = type(op), inputs, _fingerprint(tuple(getattr(op, field.name) for field in fields(op)))  # type: ignore[arg-type]
        if key not in self.emitted:
            self.emitted[key] = self.builder.add(self.name + _SUFFIXES.get(type(op), ""), op, *inputs)
            check_shape(self.emitted[key].shape)
        return self.emitted[key]
