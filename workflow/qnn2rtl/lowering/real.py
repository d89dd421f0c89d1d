"""Arithmetic on forms, so that an elementwise operator is written as its formula."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import compact, with_rank
from qnn2rtl.lowering import primitives
from qnn2rtl.lowering.exact import Exact, exact, varies
from qnn2rtl.lowering.forms import Curve, Form, Joined, Peak, Sum, is_constant, shape_of
from qnn2rtl.lowering.mixing import Terms
from qnn2rtl.lowering.primitives import ADD, MAXIMUM, MINIMUM, MULTIPLY, Primitive
from qnn2rtl.lowering.rounding import round_sum
from qnn2rtl.lowering.settling import join, plain, pool_peak, settle
from qnn2rtl.lowering.site import Site


@dataclass(frozen=True)
class Real:
    """A form of a given rank. Operations stay pending for as long as they can; `codes` turns them into hardware."""

    site: Site
    form: Form
    rank: int

    def __add__(self, other: Any) -> "Real":
        return self._binary(ADD, other)

    def __mul__(self, other: Any) -> "Real":
        return self._binary(MULTIPLY, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Real":
        return self * -1

    def __sub__(self, other: Any) -> "Real":
        return self + -self._lift(other)

    def __rsub__(self, other: Any) -> "Real":
        return -self + other

    def __truediv__(self, other: Any) -> "Real":
        return self * self._lift(other).apply(primitives.RECIPROCAL)

    def __rtruediv__(self, other: Any) -> "Real":
        return self._lift(other) / self

    def max(self, other: Any) -> "Real":
        return self._binary(MAXIMUM, other)

    def min(self, other: Any) -> "Real":
        return self._binary(MINIMUM, other)

    def exp(self) -> "Real":
        return self.apply(primitives.EXP)

    def log(self) -> "Real":
        return self.apply(primitives.LOG)

    def erf(self) -> "Real":
        return self.apply(primitives.ERF)

    def sqrt(self) -> "Real":
        return self.apply(primitives.SQRT)

    def round(self, mode: str) -> "Real":
        return self.apply(primitives.rounding(mode))

    def positive(self) -> "Real":
        """1 above zero, else 0."""
        return self.max(0).min(1).round("CEIL")

    def apply(self, primitive: Primitive, *constants: "Real") -> "Real":
        operands = tuple(plain(self.site.emit, part.form) for part in (self, *constants))
        if all(map(is_constant, operands)):
            points = [(operand.offset, operand.offset) for operand in operands if isinstance(operand, Sum)]
            return self._lift(primitive.enclose(*points)[0])
        return self._with(Curve(primitive, operands))

    def codes(self, mode: str) -> "Real":
        """Round to integers now, as a quantizer does."""
        form, emit = self.form, self.site.emit
        if isinstance(form, Peak):
            inner = settle(emit, self._with(form.inner).codes(mode).form)
            return self._with(pool_peak(emit, inner, form.window, form.lowest))
        if isinstance(form, Joined):
            parts = [settle(emit, self._with(part).codes(mode).form) for part in form.parts]
            return self._with(join(emit, parts, form.axis))
        if isinstance(form, Sum) and form.terms:
            return self._with(self.site.inputs.quantize(emit, form, mode) or round_sum(emit, form, mode))
        return self.round(mode).settled()

    def settled(self) -> "Real":
        return self._with(settle(self.site.emit, self.form))

    def _with(self, form: Form) -> "Real":
        return Real(self.site, form, self.rank)

    def _lift(self, other: Any) -> "Real":
        return other if isinstance(other, Real) else self._with(Sum({}, compact(with_rank(exact(other), self.rank))))

    def _binary(self, primitive: Primitive, other: Any) -> "Real":
        x, y, emit = self.form, self._lift(other).form, self.site.emit
        if is_constant(x):
            x, y = y, x
        if isinstance(y, Sum) and not y.terms:
            return self._with(x)._by_constant(primitive, y.offset)
        x, y = plain(emit, x), plain(emit, y)
        if primitive is ADD and isinstance(x, Sum) and isinstance(y, Sum) and not (x.bounds or y.bounds):
            return self._with(x.plus(y))
        if _in_proportion(x.terms, y.terms):
            return self._with(Curve(primitive, (x, y)))
        return self._with(Curve(primitive, (x, y))).settled()

    def _by_constant(self, primitive: Primitive, constant: Exact) -> "Real":
        form = self.form
        if primitive in (ADD, MULTIPLY) and (constant == int(primitive is MULTIPLY)).all():
            return self
        if isinstance(form, Joined):
            ends = np.cumsum([shape_of(part)[form.axis] for part in form.parts])
            many = varies(constant, [form.axis])
            pieces = np.split(constant, ends[:-1], form.axis) if many else [constant] * len(ends)
            parts = (self._with(p)._by_constant(primitive, compact(c)) for p, c in zip(form.parts, pieces, strict=True))
            return self._with(Joined(tuple(part.form for part in parts), form.axis))
        if isinstance(form, Peak):
            if varies(constant, range(self.rank - 1)):
                return self._with(plain(self.site.emit, form))._by_constant(primitive, constant)
            inner = self._with(form.inner)._by_constant(primitive, constant).form
            lowest = compact(form.lowest != (constant < 0)) if primitive is MULTIPLY else form.lowest
            return self._with(Peak(inner, form.window, lowest))
        if isinstance(form, Curve):
            return self._with(Curve(primitive, (form, Sum({}, constant))))
        zero = compact(constant * 0)
        if primitive in (ADD, MULTIPLY):
            return self._with(form.scaled(zero + 1, constant) if primitive is ADD else form.scaled(constant, zero))
        return self._with(form.clamped(np.maximum if primitive is MAXIMUM else np.minimum, constant))


def _in_proportion(x: Terms, y: Terms) -> bool:
    return x.keys() == y.keys() and all((x[a] * y[b] == x[b] * y[a]).all() for a, b in combinations(x, 2))
