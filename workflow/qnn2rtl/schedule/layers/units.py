"""Building units: small graphs for the part of a layer that is done at once."""

import math
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from qnn2rtl.lbir import Add, GraphBuilder, Multiply, Node, Operator, Rescale, Step, Tensor
from qnn2rtl.lbir.arrays import Ints, Shape, with_rank

ELEMENTWISE = (Add, Multiply, Rescale, Step)


def first_varying_axis(node: Node) -> int:
    """The outermost axis along which an elementwise node's constants vary; the rank if there is none."""
    rank = len(node.output.shape)
    axes: list[int] = []

    def note(array: Ints) -> Ints:
        axes.extend(axis for axis, size in enumerate(with_rank(array, rank).shape) if size > 1)
        return array

    with_arrays(node.op, note)
    return min(axes, default=rank)


def with_arrays(op: Operator, change: Callable[[Ints], Ints]) -> Operator:
    """An elementwise operator with `change` applied to each array that broadcasts against its tensors."""
    changed: dict[str, Any] = {}
    for name in ["select"] if isinstance(op, Step) else [field.name for field in fields(op)]:  # type: ignore[arg-type]
        value = getattr(op, name)
        if not isinstance(value, str):
            changed[name] = tuple(map(change, value)) if isinstance(value, tuple) else change(value)
    return replace(op, **changed)  # type: ignore[type-var]


def add_elementwise(builder: GraphBuilder, nodes: Iterable[Node], tensors: dict[Tensor, Tensor]) -> Tensor:
    """Copy `nodes` into a unit, whose last axis is their last axes. `tensors` maps the inputs, and gains the rest."""
    result = list(tensors.values())[-1]
    for node in nodes:

        def fitted(array: Ints, shape: Shape = node.output.shape, unit: Shape = result.shape) -> Ints:
            return with_rank(_last_codes(np.asarray(array), shape, unit[-1], np.minimum), len(unit))

        result = builder.add(node.name, with_arrays(node.op, fitted), *(tensors[x] for x in node.inputs))
        tensors[node.output] = result
    return result


def row_input(builder: GraphBuilder, x: Tensor, count: int, length: int) -> Tensor:
    """An input for any `count` of the rows of `length` codes that `x` is made of."""
    low, high = _last_codes(x.low, x.shape, length, np.minimum), _last_codes(x.high, x.shape, length, np.maximum)
    return builder.input(x.name, (count, length), low, high)


def _last_codes(array: Ints, shape: Shape, length: int, combine: np.ufunc) -> Ints:
    """Fold an array that broadcasts against `shape` onto a row of `length` codes, or onto one if it is constant."""
    array = with_rank(array, len(shape))
    axis = max(axis for axis in range(len(shape)) if math.prod(shape[axis:]) % length == 0)
    array = combine.reduce(array, axis=tuple(range(axis)))
    if array.size == 1:
        return array.ravel()
    return combine.reduce(np.broadcast_to(array, shape[axis:]).reshape(-1, length), axis=0)
