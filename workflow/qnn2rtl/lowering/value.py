"""An ONNX tensor that depends on the inputs, and the ways to rearrange it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir import Gather, Permute
from qnn2rtl.lbir.arrays import Ints, Shape, compact, with_rank
from qnn2rtl.lowering.exact import exact, integers
from qnn2rtl.lowering.forms import Form, Sum, moved, shape_of
from qnn2rtl.lowering.layout import Layout, without_batch
from qnn2rtl.lowering.real import Real
from qnn2rtl.lowering.settling import plain, zero_code
from qnn2rtl.lowering.site import Site, check_shape


@dataclass(frozen=True)
class HostCall:
    """A last function that the host can apply to the decoded values of `before`."""

    name: str
    before: "Value"
    axes: Shape = ()


@dataclass(frozen=True)
class Value:
    """`call` is set if the operator that made this value could be left to the host."""

    form: Form
    layout: Layout
    call: HostCall | None = None

    @classmethod
    def stored(cls, form: Form, shape: Sequence[int], order: Sequence[int] | None = None) -> "Value":
        """The value of `shape` whose axes `form` holds in `order`."""
        layout = Layout.stored(tuple(map(int, shape)), order)
        regular = shape_of(form) == without_batch([shape[axis] for axis in layout.order or ()])
        return cls(form, layout if regular else replace(layout, order=None))

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def stored_shape(self) -> Shape:
        return shape_of(self.form)

    def real(self, site: Site) -> Real:
        return Real(site, self.form, len(self.stored_shape))

    def beside(self, site: Site, array: Any) -> Real:
        """A constant that broadcasts against this value."""
        stored = self.stored_shape
        return Real(site, Sum({}, exact(self.layout.place(np.asarray(array), stored))), len(stored))

    def holding(self, real: Real) -> "Value":
        return Value(real.form, self.layout)

    def axis(self, axis: int) -> int:
        return checked_axis(axis, len(self.shape))

    def stored_axis(self, axis: int) -> int:
        """Where an axis of an arranged value lies in its LBIR tensors."""
        assert self.layout.order is not None
        place = self.layout.order.index(axis) - (len(self.shape) - len(self.stored_shape))
        if place < 0:
            raise ModelError("it works along the batch axis, and a circuit sees one sample at a time; use another axis")
        return place

    def reshaped(self, shape: Sequence[int]) -> "Value":
        return Value(self.form, self.layout.reshaped(tuple(map(int, shape))))

    def transposed(self, site: Site, axes: Sequence[int]) -> "Value":
        layout = self.layout.transposed(axes)
        if layout is None:
            return self._permuted(site, self.layout, Layout.stored(self.shape)).transposed(site, axes)
        return Value(self.form, layout)

    def arranged(self, site: Site, order: Sequence[int] | None = None) -> "Value":
        """The same value, stored as its own axes in `order`: by default, the order that moves least."""
        order = self.layout.nearest_order() if order is None else tuple(order)
        if self.layout.order == order:
            return self
        turned = self.transposed(site, order)
        return turned._permuted(site, turned.layout, Layout.stored(self.shape, order))

    def flattened(self, site: Site) -> tuple[Form, Ints]:
        """The form as one row, with nothing moved, and the place of each element in it."""
        positions = self.layout.positions()
        row = Layout.stored((1, len(positions)))
        return self._permuted(site, row, row).form, positions

    def gathered(self, site: Site, indices: Mapping[int, Any], fill: Any = None) -> "Value":
        """Pick `indices[axis]` along those axes. An index of -1 gives the value `fill`."""
        picks = {axis: np.asarray(index, np.int64) for axis, index in indices.items()}
        picks = {axis: index for axis, index in picks.items() if not np.array_equal(index, range(self.shape[axis]))}
        if not picks:
            return Value(self.form, self.layout)
        value = self.arranged(site)
        shape = [len(picks[axis]) if axis in picks else size for axis, size in enumerate(self.shape)]
        check_shape(shape)
        stored = value.stored_shape
        by_axis = {value.stored_axis(axis): index for axis, index in picks.items()}
        zeros = np.zeros((1,) * len(stored), np.int64)
        op = Gather(tuple(by_axis.get(axis, np.arange(size)) for axis, size in enumerate(stored)), zeros)
        form, filled = plain(site.emit, value.form), op.filled()
        if filled.any() and isinstance(form, Sum) and _within(form, fill):
            form, code = zero_code(site.emit, form, with_rank(fill, len(stored)))
            if code is not None:
                op, filled = replace(op, fill=integers(op.follow(code))), zeros != 0
        real = Real(site, moved(form, lambda tensor: site.emit(op, tensor), op.follow), len(stored))
        if filled.any():
            real = real * (~filled).astype(int) + compact(np.where(filled, fill, 0))
        return Value.stored(real.form, shape, value.layout.order)

    def broadcast(self, site: Site, shape: Shape) -> "Value":
        value = self.reshaped((1,) * (len(shape) - len(self.shape)) + self.shape)
        spread = [axis for axis, size in enumerate(shape) if value.shape[axis] != size]
        return value.gathered(site, {axis: np.zeros(shape[axis], np.int64) for axis in spread})

    def _permuted(self, site: Site, source: Layout, target: Layout) -> "Value":
        """Store the elements of `source` row by row, and read them as `target`."""
        stored = self.stored_shape
        op: Permute = source.permute(without_batch(source.shape))
        if op.keeps_order and op.shape == stored:
            return Value(self.form, target)
        form = moved(plain(site.emit, self.form), lambda tensor: site.emit(op, tensor), lambda a: op.follow(a, stored))
        return Value(form, target)


def _within(form: Sum, fill: Any) -> bool:
    return form.bounds is None or bool((form.bounds[0] <= fill).all() and (fill <= form.bounds[1]).all())


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ModelError(f"it names axis {axis} of a tensor with {rank} axes; export the model again")
    return int(axis) % rank
