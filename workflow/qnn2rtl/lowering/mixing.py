"""Making one integer out of a sum of several tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from qnn2rtl.lbir import Add, Tensor
from qnn2rtl.lbir.arrays import Ints, Shape, compact
from qnn2rtl.lowering.exact import Exact, common_unit, distinct_rows, exact, fits, integers, odd_part, varies
from qnn2rtl.lowering.forms import Emit, Sum

Terms = Mapping[Tensor, Exact]


def weighted_sum(emit: Emit, multipliers: Mapping[Tensor, Any], constant: Any = 0) -> Tensor:
    """Emit an Add of whole multipliers, unless it would change nothing."""
    used = {tensor: m for tensor, m in multipliers.items() if np.any(m != 0)} or dict(multipliers)
    first = next(iter(used))
    if len(used) == 1 and np.all(used[first] == 1) and np.all(constant == 0):
        return first
    zeros = np.zeros((1,) * len(first.shape), np.int64)
    return emit(Add(tuple(integers(m + zeros) for m in used.values()), integers(constant + zeros)), *used)


def single(emit: Emit, form: Sum, axes: Shape = (), *, level: bool = False) -> Sum:
    """The same sum as one term, whose scale does not vary along `axes`; with `level`, nor does its offset."""
    base = form.offset
    if level:
        base = base[tuple(slice(1 if axis in axes else None) for axis in range(base.ndim))]
    if len(form.terms) == 1 and not varies(form.term[1], axes) and base.shape == form.offset.shape:
        return form
    unit = common_unit([*form.terms.values(), compact(form.offset - base)], axes)
    tensor = weighted_sum(emit, {t: scale / unit for t, scale in form.terms.items()}, (form.offset - base) / unit)
    return Sum({tensor: unit}, compact(base), form.bounds)


def is_cheap(multipliers: Exact) -> bool:
    """Whether whole multipliers take only shifts and a few additions."""
    return fits(multipliers, 30) and fits(odd_part(multipliers), 8)


def _multipliers(terms: Terms) -> dict[Tensor, Exact]:
    if len(terms) == 1:
        return {tensor: exact(np.ones((1,) * len(tensor.shape), int)) for tensor in terms}
    unit = common_unit(terms.values())
    return {tensor: compact(scale / unit) for tensor, scale in terms.items()}


def _unit(form: Sum, multipliers: Terms) -> Exact:
    """What one count stands for, when the form's scales are in proportion to `multipliers`."""
    norm: Any = sum(m * m for m in multipliers.values())
    along: Any = sum(form.terms[tensor] * m for tensor, m in multipliers.items())
    return along / np.where(norm == 0, 1, norm)


def simplest_ratio(ratio: Any, order: int) -> tuple[int, int]:
    """The simplest p/q that every fraction with a denominator up to `order` compares to as it does to `ratio`."""
    if ratio.denominator <= order:
        return int(ratio.numerator), int(ratio.denominator)
    (p0, q0), (p1, q1), rest = (0, 1), (1, 0), ratio
    while True:  # Follow the continued fraction until a step takes the denominator past `order`.
        whole = int(rest // 1)
        if q1 and q0 + whole * q1 > order:
            times = (order - q0) // q1 + 1
            return p0 + times * p1, q0 + times * q1
        (p0, q0), (p1, q1), rest = (p1, q1), (p0 + whole * p1, q0 + whole * q1), 1 / (rest - whole)


@dataclass(frozen=True)
class Blend:
    """The code `p*a + q*b` of two tensors whose scales have no small common unit.

    p/q is so near the ratio of the scales that codes are in the same order as real values. As q exceeds the span of
    `a`, a code also tells `a` itself: it is `start + (code * inverse - start) % modulus`.
    """

    a: Tensor
    b: Tensor
    p: Ints
    q: Ints
    inverse: Ints
    modulus: Ints

    @property
    def start(self) -> Ints:
        return self.a.low


@dataclass(frozen=True)
class Mixture:
    """One tensor of which a sum, and any multiple of that sum, is a monotone function."""

    tensor: Tensor
    groups: Mapping[Tensor, Terms]
    blend: Blend | None = None

    def scales(self, form: Sum) -> dict[Tensor, Exact]:
        """What one code of each group's tensor adds to `form`."""
        return {tensor: _unit(form, multipliers) for tensor, multipliers in self.groups.items()}

    def coefficients(self, form: Sum) -> tuple[Exact, Exact]:
        """(unit, drift): ahead of its offset and clamp, `form` is `unit * code + drift * a`."""
        scales = self.scales(form)
        if self.blend is None:
            return compact(scales[self.tensor]), np.full((1,) * form.offset.ndim, exact(0))
        of_a, of_b, q = scales[self.blend.a], scales[self.blend.b], self.blend.q
        unit = np.where(q == 0, of_a, of_b / np.maximum(q, 1))
        return compact(unit), compact(of_a - unit * self.blend.p)


def _are_cheap(terms: Terms) -> bool:
    return all(map(is_cheap, _multipliers(terms).values()))


def _have_a_unit(terms: Terms) -> bool:
    return fits(sum(np.abs(m) * max(tensor.reach, 1) for tensor, m in _multipliers(terms).items()))


def _grouped(terms: Terms, belong: Callable[[Terms], bool] = _are_cheap) -> list[dict[Tensor, Exact]]:
    groups: list[dict[Tensor, Exact]] = []
    for tensor, scale in terms.items():
        for group in groups:
            if belong(group | {tensor: scale}):
                group[tensor] = scale
                break
        else:
            groups.append({tensor: scale})
    return groups


def fewest_terms(emit: Emit, form: Sum) -> Sum:
    """Add up the terms that are cheap to add, ahead of work that costs by the term. `form` has no bounds."""
    parts = (single(emit, Sum(group, compact(0 * form.offset))) for group in _grouped(form.terms))
    return reduce(Sum.plus, parts, Sum({}, form.offset))


def mix(emit: Emit, terms: Terms) -> Mixture:
    """Add the terms exactly where that is cheap or there is no other way, and blend them otherwise."""
    groups = _grouped(terms)
    if len(groups) > 2:
        groups = _grouped(terms, _have_a_unit)
    counts = [_multipliers(group) for group in (groups if len(groups) == 2 else [dict(terms)])]
    added = {weighted_sum(emit, multipliers): multipliers for multipliers in counts}
    if len(added) == 1:
        return Mixture(next(iter(added)), added)
    a, b = sorted(added, key=lambda tensor: tensor.max - tensor.min)
    whole = Sum(terms, exact(0))
    rows, select = distinct_rows(_unit(whole, added[a]), _unit(whole, added[b]), a.high - a.low)
    ratios = [simplest_ratio(of_a / of_b, max(span, 1)) if of_b else (1, 0) for of_a, of_b, span in rows]
    table = np.array([(p, q, pow(p, -1, max(q, 1)), max(q, 1)) for p, q in ratios], object)
    blend = Blend(a, b, *(integers(column[select]) for column in table.T))
    return Mixture(weighted_sum(emit, {a: blend.p, b: blend.q}), added, blend)
