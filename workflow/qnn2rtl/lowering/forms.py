"""What a float tensor is, in terms of integer codes: the float part that lowering carries along.

Forms are immutable, so a tensor that forks is safe. All arrays in a form are compact, have the rank of its LBIR
tensors, and broadcast against them.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Operator, Tensor, Window
from qnn2rtl.lbir.arrays import Shape, compact, with_rank
from qnn2rtl.lowering.exact import LONG_CHAIN, Exact, exact
from qnn2rtl.lowering.primitives import Primitive

MAX_DEPTH = 1000


class Emit(Protocol):
    """Adds a node to the graph being built."""

    def __call__(self, op: Operator, *inputs: Tensor) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class Sum:
    """`offset` plus each tensor's codes times its scale, clamped between `bounds` if there are any.

    With no terms it is a constant.
    """

    terms: Mapping[Tensor, Exact]
    offset: Exact
    bounds: tuple[Exact, Exact] | None = None

    @classmethod
    def of(cls, tensor: Tensor, scale: Any = 1, offset: Any = 0) -> "Sum":
        scale, offset = (compact(with_rank(exact(part), len(tensor.shape))) for part in (scale, offset))
        return cls({tensor: scale}, offset)

    @property
    def term(self) -> tuple[Tensor, Exact]:
        """The only term."""
        ((tensor, scale),) = self.terms.items()
        return tensor, scale

    def extent(self) -> tuple[Exact, Exact]:
        """The least and the greatest value ahead of the clamp."""
        low = high = self.offset
        for tensor, scale in self.terms.items():
            ends = scale * tensor.low, scale * tensor.high
            low, high = low + np.minimum(*ends), high + np.maximum(*ends)
        return low, high

    def scaled(self, gain: Exact, shift: Exact) -> "Sum":
        bounds = None
        if self.bounds:
            ends = [bound * gain + shift for bound in self.bounds]
            bounds = compact(np.minimum(*ends)), compact(np.maximum(*ends))
        terms = {tensor: compact(scale * gain) for tensor, scale in self.terms.items()}
        return Sum(terms, compact(self.offset * gain + shift), bounds)

    def clamped(self, pick: np.ufunc, bound: Exact) -> "Sum":
        """`pick` is np.maximum or np.minimum."""
        if not self.terms:
            return Sum({}, compact(pick(self.offset, bound)))
        low, high = self.bounds or self.extent()
        if (pick(low, bound) == low).all() and (pick(high, bound) == high).all():
            return self
        if not self.bounds:  # One far end for all elements keeps the bounds as compact as the model's own.
            low, high = (with_rank(np.array(end, object), low.ndim) for end in (low.min(), high.max()))
        return Sum(self.terms, self.offset, (compact(pick(low, bound)), compact(pick(high, bound))))

    def plus(self, other: "Sum") -> "Sum":
        """Add two sums that have no bounds."""
        terms = dict(self.terms)
        for tensor, scale in other.terms.items():
            terms[tensor] = compact(terms[tensor] + scale) if tensor in terms else scale
        return Sum(terms, compact(self.offset + other.offset))


@dataclass(frozen=True, eq=False)
class Curve:
    """A primitive function of operands that all follow from one sum."""

    primitive: Primitive
    operands: tuple["Sum | Curve", ...]
    terms: Mapping[Tensor, Exact] = field(init=False)
    """The terms of that sum: each sum among the operands is a multiple of them."""
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        terms, *others = (operand.terms for operand in self.operands if operand.terms)
        for other in others:
            if len(terms) > 1 and other.keys() == terms.keys():
                blank = sum(np.abs(scale) for scale in terms.values()) == 0
                terms = {tensor: compact(np.where(blank, other[tensor], scale)) for tensor, scale in terms.items()}
        object.__setattr__(self, "terms", terms)
        object.__setattr__(self, "depth", 1 + max(getattr(operand, "depth", 0) for operand in self.operands))
        if self.depth > MAX_DEPTH:
            raise ModelError(LONG_CHAIN)


@dataclass(frozen=True, eq=False)
class Peak:
    """The largest value of `inner` in each window, or the smallest where `lowest`. It waits for a quantizer."""

    inner: "Form"
    window: Window
    lowest: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Joined:
    """Forms side by side along an axis. They wait for a quantizer, and are joined as codes."""

    parts: tuple["Form", ...]
    axis: int


Form = Sum | Curve | Peak | Joined


def is_constant(form: Form) -> bool:
    return isinstance(form, Sum) and not form.terms


def members(form: Sum | Curve) -> Iterator[Sum | Curve]:
    """Each part of a form once, operands first."""
    seen: set[Sum | Curve] = set()
    stack = [(form, False)]
    while stack:
        part, ready = stack.pop()
        if ready:
            yield part
        elif part not in seen:
            seen.add(part)
            stack.append((part, True))
            stack.extend((operand, False) for operand in getattr(part, "operands", ()))


def shape_of(form: Form) -> Shape:
    if isinstance(form, Peak):
        *spatial, channels = shape_of(form.inner)
        return (*form.window.output_shape(tuple(spatial)), channels)
    if isinstance(form, Joined):
        shapes = [shape_of(part) for part in form.parts]
        return (*shapes[0][: form.axis], sum(shape[form.axis] for shape in shapes), *shapes[0][form.axis + 1 :])
    return next(iter(form.terms)).shape


def moved(form: Sum | Curve, move: Callable[[Tensor], Tensor], follow: Callable[[Exact], Exact]) -> Sum | Curve:
    """The same form after a rearrangement, which `move` applies to its tensors and `follow` to its arrays."""
    done: dict[Sum | Curve, Sum | Curve] = {}
    for part in members(form):
        if isinstance(part, Curve):
            done[part] = Curve(part.primitive, tuple(done[operand] for operand in part.operands))
        else:
            bounds = part.bounds and (compact(follow(part.bounds[0])), compact(follow(part.bounds[1])))
            total = Sum({}, compact(follow(part.offset)))
            for tensor, scale in part.terms.items():
                total = total.plus(Sum.of(move(tensor), follow(scale)))
            done[part] = Sum(total.terms, total.offset, bounds)
    return done[form]
