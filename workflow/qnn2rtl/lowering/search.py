"""Finding the steps of any curve, monotone or not, by halving the range of its input.

A stretch of codes is settled once interval arithmetic shows that the curve is constant on it. float64 settles nearly
all stretches; exact fractions settle those that lie within rounding of a step.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import MAX_BITS, Ints, compact
from qnn2rtl.lowering.exact import Exact, TooWideError, distinct_rows, exact, varies
from qnn2rtl.lowering.forms import Curve, Emit, Sum, members
from qnn2rtl.lowering.mixing import Mixture, mix
from qnn2rtl.lowering.primitives import ADD, MAXIMUM, MINIMUM, MULTIPLY, Interval, Primitive, listed
from qnn2rtl.lowering.steps import Function, check_size, emit_steps, from_runs, hull

MAX_RANKED = 1 << 19
_ERROR = 2.0**-48
"""A bound, with room to spare, on the relative error of one float64 operation."""
_OPEN_PER_STEP = 8
"""How many more unsettled stretches than steps the search may hold; a loose enclosure keeps a few near each step."""


def _widened(interval: Interval) -> Interval:
    low, high = interval
    if low.dtype == object:
        return interval
    return low - np.abs(low) * _ERROR - 1e-305, high + np.abs(high) * _ERROR + 1e-305


def _apply(primitive: Primitive, *operands: Interval) -> Interval:
    result = primitive.enclose(*operands)
    return result if primitive.whole else _widened(result)


@dataclass(frozen=True)
class _Stretches:
    """Ranges of codes, each for one of the distinct functions."""

    function: Ints
    first: Ints
    last: Ints

    def __getitem__(self, mask: Any) -> "_Stretches":
        return _Stretches(self.function[mask], self.first[mask], self.last[mask])

    def halves(self) -> "_Stretches":
        middle = self.first + (self.last - self.first) // 2
        return _Stretches(np.tile(self.function, 2), np.r_[self.first, middle + 1], np.r_[middle, self.last])

    @classmethod
    def join(cls, parts: list["_Stretches"]) -> "_Stretches":
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in ("function", "first", "last")))


class _Search:
    def __init__(self, curve: Curve, mixture: Mixture) -> None:
        self.parts = list(members(curve))
        arrays: dict[Any, Any] = {}
        if blend := mixture.blend:
            arrays |= {"start": blend.start, "inverse": blend.inverse, "modulus": blend.modulus}
        for part in self.parts:
            if isinstance(part, Sum):
                arrays[part, "offset"] = part.offset
                if part.terms:
                    arrays[part, "unit"], arrays[part, "drift"] = mixture.coefficients(part)
                if part.bounds:
                    arrays[part, "low"], arrays[part, "high"] = part.bounds
        ends = mixture.tensor.low, mixture.tensor.high
        arrays = dict(zip(("first", "last"), ends if blend else hull(*ends, *arrays.values()), strict=True)) | arrays
        rows, self.select = distinct_rows(*arrays.values())
        self.exact = dict(zip(arrays, np.array(rows, object).T, strict=True))
        self.floats = {key: column.astype(float) for key, column in self.exact.items()}

    def functions(self) -> list[Function]:
        first, last = (self.exact[end].astype(np.int64) for end in ("first", "last"))
        settled: list[tuple[_Stretches, Ints]] = []
        with np.errstate(all="ignore"):
            close = self._settle(_Stretches(np.arange(len(first)), first, last), settled, precise=False)
        self._settle(close, settled, precise=True)
        stretches, levels = _Stretches.join([s for s, _ in settled]), np.concatenate([v for _, v in settled])
        order = np.lexsort((stretches.first, stretches.function))
        cuts = np.flatnonzero(np.diff(stretches.function[order])) + 1
        found = [from_runs(stretches.first[part], levels[part]) for part in np.split(order, cuts)]
        counts = [len(thresholds) for thresholds, _ in found]
        check_size(max(counts), sum(counts))
        return found

    def table(self) -> list[Exact]:
        """Each function's exact value at every code."""
        first, counts = self.exact["first"].astype(np.int64), (self.exact["last"] - self.exact["first"] + 1).astype(int)
        codes = np.concatenate([start + np.arange(count) for start, count in zip(first, counts, strict=True)])
        values = self._enclose(_Stretches(np.repeat(np.arange(len(counts)), counts), codes, codes), True)[0][0]
        return np.split(values, np.cumsum(counts)[:-1])

    def _settle(self, open_: _Stretches, settled: list[tuple[_Stretches, Ints]], *, precise: bool) -> _Stretches:
        """Halve until all is settled. Return the stretches that float64 cannot tell."""
        close = [open_[:0]]
        while len(open_.first):
            check_size(int(np.bincount(open_.function).max()) // _OPEN_PER_STEP, len(open_.first))
            (low, high), (inner_low, inner_high) = self._enclose(open_, precise)
            done = low == high
            if done.any() and np.abs(low[done]).max() >= 2**MAX_BITS:
                raise TooWideError
            settled.append((open_[done], low[done].astype(np.int64)))
            stuck = ~done & (open_.first == open_.last)
            if not precise:
                stuck |= ~done & (inner_high - inner_low < 1e-9)
            elif stuck.any():
                raise TooWideError
            close.append(open_[stuck])
            open_ = open_[~done & ~stuck].halves()
        return _Stretches.join(close)

    def _enclose(self, stretches: _Stretches, precise: bool) -> tuple[Interval, Interval]:
        """Enclose the curve, and the operand of its last primitive."""
        columns = self.exact if precise else self.floats

        def point(values: Any) -> Interval:
            values = exact(values) if precise and values.dtype != object else values
            return (values, values) if precise else _widened((values.astype(float),) * 2)

        def parameter(*key: Any) -> Interval:
            return point(columns[key][stretches.function])

        ends = [(point(code), self._first_of_blend(code, stretches)) for code in (stretches.first, stretches.last)]
        values: dict[Sum | Curve, Interval] = {}
        for part in self.parts:
            if isinstance(part, Curve):
                values[part] = _apply(part.primitive, *(values[operand] for operand in part.operands))
                continue
            value = parameter(part, "offset")
            if part.terms:
                lines = [_apply(MULTIPLY, parameter(part, "unit"), code) for code, _ in ends]
                if "start" in columns:
                    drifts = [_apply(MULTIPLY, parameter(part, "drift"), point(a)) for _, a in ends]
                    lines = [_apply(ADD, line, drift) for line, drift in zip(lines, drifts, strict=True)]
                value = _apply(ADD, value, (MINIMUM.enclose(*lines)[0], MAXIMUM.enclose(*lines)[1]))
            if part.bounds:
                value = MINIMUM.enclose(MAXIMUM.enclose(value, parameter(part, "low")), parameter(part, "high"))
            values[part] = value
        top = self.parts[-1]
        assert isinstance(top, Curve)
        return values[top], values[top.operands[0]]

    def _first_of_blend(self, code: Ints, stretches: _Stretches) -> Any:
        if "start" not in self.exact:
            return None
        kind = np.int64 if self.exact["modulus"].max() < 2**31 else object
        start, inverse, modulus = (
            self.exact[name].astype(kind)[stretches.function] for name in ("start", "inverse", "modulus")
        )
        return (start + (code % modulus * inverse - start) % modulus).astype(np.int64)


def find_steps(curve: Curve, mixture: Mixture) -> tuple[list[Function], Ints]:
    """The distinct step functions of a curve whose last primitive gives integers, and each element's."""
    found = _Search(curve, mixture)
    return found.functions(), found.select


def ranked(emit: Emit, curve: Curve, *, across_channels: bool) -> Curve | None:
    """The same curve as a rising function of new codes: the ranks of its values. None if it has too many values."""
    mixture = mix(emit, curve.terms)
    tensor, found = mixture.tensor, _Search(curve, mixture)
    starts = found.exact["first"]
    if (found.exact["last"] - starts + 1).sum() > MAX_RANKED:
        return None
    values, rows = found.table(), found.select
    if across_channels or varies(rows, range(rows.ndim - 1)):
        common, ranks = np.unique(np.concatenate(values), return_inverse=True)
        tables, orders, rows = [common], np.split(ranks, np.cumsum(list(map(len, values)))[:-1]), 0 * rows
    else:  # Equal values keep their order, so a rising curve needs no new codes.
        sorters = [np.argsort(row, kind="stable") for row in values]
        tables, orders = [row[s] for row, s in zip(values, sorters, strict=True)], list(map(np.argsort, sorters))
    functions = [from_runs(start + np.arange(len(order)), order) for start, order in zip(starts, orders, strict=True)]
    return Curve(listed(tables), (emit_steps(emit, tensor, functions, found.select), Sum({}, compact(exact(rows)))))


def search(emit: Emit, curve: Curve) -> Sum:
    """The codes of such a curve."""
    mixture = mix(emit, curve.terms)
    return emit_steps(emit, mixture.tensor, *find_steps(curve, mixture))
