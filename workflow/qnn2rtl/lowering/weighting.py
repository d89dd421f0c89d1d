"""Weighted sums. The weights take the codes; the scale and offset pass on to the result."""

from typing import Any

import numpy as np

from qnn2rtl.lbir import Conv, Dense, Gather, Tensor, Window
from qnn2rtl.lbir.arrays import Ints, compact, with_rank
from qnn2rtl.lowering.constants import Weights
from qnn2rtl.lowering.exact import (
    Exact,
    TooWideError,
    common_unit,
    distinct_rows,
    exact,
    fits,
    integers,
    odd_part,
    varies,
)
from qnn2rtl.lowering.forms import Emit, Form, Sum, shape_of
from qnn2rtl.lowering.mixing import fewest_terms, is_cheap, single
from qnn2rtl.lowering.settling import settle, zero_code
from qnn2rtl.lowering.site import check_shape

MAX_BRANCHES = 8
"""Channels of up to this many unrelated scales, as Concat leaves them, are summed apart, so weights stay narrow."""


def weighted(
    emit: Emit, form: Form, weights: Weights, window: Window | None = None, groups: int = 1, *, factored: bool = True
) -> Sum:
    """A convolution, or with no window a matrix product. `weights` is (*kernel, inputs / groups, outputs).

    If `factored`, what an output's weights have in common moves to its scale.
    """
    shape, total = shape_of(form), fewest_terms(emit, settle(emit, form))
    spatial, fill = tuple(range(len(shape) - 1)), None
    if window:
        check_shape(window.output_shape(shape[:-1]))
    if window and window.padded and not varies(total.offset, spatial) and (total.offset != 0).any():
        total, fill = zero_code(emit, single(emit, total, spatial) if len(total.terms) == 1 else total)
    layer = _Layer(emit, weights, window, groups, factored)
    result = Sum({}, layer.of_offset(total.offset if fill is None else compact(0 * total.offset), shape))
    for tensor, scale in total.terms.items():
        tensor, scale = single(emit, Sum.of(tensor, scale), spatial).term
        for part in layer.of_term(tensor, scale.ravel(), np.zeros(1, int) if fill is None else integers(fill).ravel()):
            result = result.plus(part)
    return result


class _Layer:
    def __init__(self, emit: Emit, weights: Weights, window: Window | None, groups: int, factored: bool) -> None:
        self.emit, self.weights, self.window, self.groups = emit, weights, window, groups
        self.factored = factored
        self.inner = tuple(range(weights.codes.ndim - 1))

    def of_term(self, tensor: Tensor, scale: Exact, fill: Ints) -> list[Sum]:
        """`scale` and `fill` hold one entry, or one a channel."""
        fill = np.broadcast_to(fill, tensor.shape[-1])
        kinds, kind_of = distinct_rows(odd_part(scale))
        if self.groups > 1 or len(kinds) > MAX_BRANCHES or is_cheap(scale / common_unit([scale], (0,))):
            return [self._sum(tensor, self.weights.scaled(self._by_weight(scale)), fill)]
        parts = []
        for channels in (np.flatnonzero(kind_of == kind) for kind in range(len(kinds))):
            indices = (*map(np.arange, tensor.shape[:-1]), channels)
            branch = self.emit(Gather(indices, np.zeros((1,) * len(indices), np.int64)), tensor)
            weights = self.weights.moved(lambda array, rows=channels: array.take(rows, -2))  # type: ignore[misc]
            parts.append(self._sum(branch, weights.scaled(scale[channels, None]), fill[channels]))
        return parts

    def of_offset(self, offset: Exact, shape: tuple[int, ...]) -> Exact:
        """What the offset adds to each output. Padding adds nothing, so this can vary near the edges."""
        if not (offset != 0).any():
            return compact(offset)
        spatial, outputs = shape[:-1], self.weights.codes.shape[-1]
        if varies(offset, range(len(spatial))):
            return self._of_image(np.broadcast_to(offset, shape))
        weights = self.weights.scaled(self._by_weight(offset.ravel()))
        if not (self.window and self.window.padded):
            return compact(with_rank(_total(weights, self.inner).ravel(), len(shape)))
        # Along each axis, outputs fall in a few classes by which of their taps lie on the input.
        table = _total(weights, self.inner[-1:]).reshape(*self.window.kernel, outputs)
        classes = []
        for axis, (positions, size) in enumerate(zip(self.window.positions(spatial), spatial, strict=True)):
            masks, select = np.unique((positions >= 0) & (positions < size), axis=0, return_inverse=True)
            table = np.moveaxis(np.tensordot(masks.astype(int).astype(object), table, (1, axis)), 0, axis)
            classes.append(select.ravel())
        return compact(table[np.ix_(*classes)])

    def _of_image(self, image: Exact) -> Exact:
        real = self.weights.codes * self.weights.scale
        if self.window is None:
            return compact(image @ real)
        taps = zip(self.window.slide(image[None], exact(0)), real.reshape(-1, *real.shape[-2:]), strict=True)
        by_tap = [
            [x @ w for x, w in zip(np.split(tap[0], self.groups, -1), np.split(matrix, self.groups, -1), strict=True)]
            for tap, matrix in taps
        ]
        return compact(sum(np.concatenate(parts, -1) for parts in by_tap))

    def _by_weight(self, by_channel: Any) -> Any:
        """Spread an entry of each input channel over (inputs / groups, outputs)."""
        if len(by_channel) == 1 or self.groups == 1:
            return by_channel[:, None]
        return by_channel.reshape(self.groups, -1).T.repeat(self.weights.codes.shape[-1] // self.groups, axis=1)

    def _sum(self, tensor: Tensor, weights: Weights, fill: Ints) -> Sum:
        """The weighted sum of `codes - fill`, in the narrowest weights."""
        codes, unit = weights.codes, weights.scale
        if varies(unit, self.inner):
            used = codes.any(axis=tuple(axis for axis in self.inner if unit.shape[axis] == 1), keepdims=True)
            scale = np.where(used, unit, exact(0))
            unit = common_unit([scale], self.inner)
            if not fits(scale / unit * int(np.abs(codes).max())):
                raise TooWideError
            codes = codes * integers(scale / unit)
        factor = np.maximum(np.gcd.reduce(codes, axis=self.inner), 1) if self.factored else 1
        codes = codes // factor
        bias = np.zeros(codes.shape[-1], np.int64)
        if fill.any():
            shifted = _total(Weights(codes, compact(with_rank(exact(self._by_weight(-fill)), codes.ndim))), self.inner)
            bias += integers(shifted).ravel()
        op = Conv(self.window, codes, bias, self.groups, fill.copy()) if self.window else Dense(codes, bias)
        return Sum.of(self.emit(op, tensor), unit.ravel() * factor)


def _total(weights: Weights, axes: tuple[int, ...]) -> Exact:
    """Sum along `axes`, in integers as far as the scale allows."""
    alike = tuple(axis for axis in axes if weights.scale.shape[axis] == 1)
    counts = weights.codes.sum(axis=alike, keepdims=True, dtype=np.int64 if fits(weights.codes, 32) else object)
    return (counts * weights.scale).sum(axis=axes, keepdims=True)
