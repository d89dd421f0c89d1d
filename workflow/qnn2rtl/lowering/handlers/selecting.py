"""Operators that pick, repeat, pad or join elements."""

from collections.abc import Sequence

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.exact import exact
from qnn2rtl.lowering.forms import Joined, Sum
from qnn2rtl.lowering.handlers.elementwise import combine
from qnn2rtl.lowering.registry import Operand, choice, handles
from qnn2rtl.lowering.settling import join
from qnn2rtl.lowering.site import Site, check_shape
from qnn2rtl.lowering.value import Value


@handles("Concat")
def concat(site: Site, *parts: Operand, axis: int) -> Value:
    """Any number of tensors and constants, of any scales."""
    lead = next(part for part in parts if isinstance(part, Value)).arranged(site)
    axis, order = lead.axis(axis), lead.layout.order
    if len({(*part.shape[:axis], *part.shape[axis + 1 :], len(part.shape)) for part in parts}) > 1:
        raise ModelError(f"its inputs have the shapes {[part.shape for part in parts]}; only axis {axis} may differ")
    values = []
    for part in (part for part in parts if part.shape[axis]):
        if isinstance(part, Constant):
            blank = lead.gathered(site, {axis: np.zeros(part.shape[axis])})
            part = combine(site, lambda blank, constant: blank * 0 + constant, blank, part)
        values.append(part)
    if len(values) == 1:
        return values[0]
    if lead.shape[0] == 1 and axis == 0:
        lead.stored_axis(axis)
    # A unit axis ahead of all others keeps the joined axis from being taken for the batch.
    stacked = [value.reshaped((1, *value.shape)) if lead.shape[0] != 1 else value for value in values]
    order = (0, *(a + 1 for a in order or ())) if lead.shape[0] != 1 else order
    stacked = [value.arranged(site, order) for value in stacked]
    joined_axis = axis + (lead.shape[0] != 1)
    stored_axis, forms = stacked[0].stored_axis(joined_axis), [value.form for value in stacked]
    shape = list(stacked[0].shape)
    shape[joined_axis] = sum(value.shape[axis] for value in values)
    sums = [form for form in forms if isinstance(form, Sum) and len(form.terms) == 1 and not form.bounds]
    ready = len(sums) == len(forms) and not any(map(site.inputs.is_float, sums))
    form = join(site.emit, sums, stored_axis) if ready else Joined(tuple(forms), stored_axis)
    return Value.stored(form, shape, order).reshaped(shape[-len(lead.shape) :])


@handles("Slice")
def slice_(
    site: Site,
    x: Value,
    starts_input: Constant | None = None,
    ends_input: Constant | None = None,
    axes_input: Constant | None = None,
    steps: Constant | None = None,
    *,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] = (),
) -> Value:
    starts, ends = (starts_input.ints(), ends_input.ints()) if starts_input and ends_input else (starts, ends)
    axes = (axes_input.ints() if axes_input else axes) or range(len(starts))
    indices = {}
    for axis, start, end, step in zip(axes, starts, ends, steps.ints() if steps else [1] * len(starts), strict=True):
        size = x.shape[x.axis(axis)]
        indices[x.axis(axis)] = np.arange(size)[max(start, -size) : end : step]
    return x.gathered(site, indices)


@handles("Split")
def split(
    site: Site,
    x: Value,
    sizes: Constant | None = None,
    *,
    axis: int = 0,
    split: Sequence[int] = (),
    num_outputs: int = 0,
) -> list[Value]:
    axis, count = x.axis(axis), num_outputs or site.outputs
    size, lengths = x.shape[axis], sizes.ints() if sizes else split
    if lengths and (sum(lengths) != size or min(lengths) < 0):
        raise ModelError(f"it splits {size} elements into {list(lengths)}; the parts must add up")
    cuts = np.cumsum(lengths or [-(-size // count)] * count)[:-1]
    return [x.gathered(site, {axis: part}) for part in np.split(np.arange(size), cuts)]


@handles("Gather")
def gather(site: Site, x: Value, indices: Constant, *, axis: int = 0) -> Value:
    """With constant indices."""
    axis = x.axis(axis)
    size, picks = x.shape[axis], indices.array.astype(np.int64).ravel()
    if ((picks < -size) | (picks >= size)).any():
        raise ModelError(f"its indices reach {np.abs(picks).max()} on an axis of {size}; they must lie on it")
    return x.gathered(site, {axis: picks % size}).reshaped((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


@handles("Pad")
def pad(
    site: Site,
    x: Value,
    pads_input: Constant | None = None,
    constant_value: Constant | None = None,
    axes: Constant | None = None,
    *,
    mode: str = "constant",
    pads: Sequence[int] = (),
    value: float = 0.0,
) -> Value:
    """Constant, reflect, edge and wrap. Negative pads crop."""
    choice("mode", mode, "constant", "reflect", "edge", "wrap")
    pads = pads_input.ints() if pads_input else pads
    padded = [x.axis(axis) for axis in axes.ints()] if axes else range(len(x.shape))
    if len(pads) != 2 * len(padded):
        raise ModelError(f"it has {len(pads)} pads for {len(padded)} axes; it must have two for each")
    indices = {}
    for axis, before, after in zip(padded, pads[: len(padded)], pads[len(padded) :], strict=True):
        check_shape([x.shape[axis] + before + after])
        kept = np.arange(max(-before, 0), x.shape[axis] + min(after, 0))
        indices[axis] = np.pad(kept + 1, (max(before, 0), max(after, 0)), mode) - 1  # type: ignore[call-overload]
    fill = constant_value.precise() if constant_value and constant_value.array.size else value
    return x.gathered(site, indices, exact(fill).reshape(()))


@handles("Expand")
def expand(site: Site, x: Value, shape: Constant) -> Value:
    target = np.broadcast_shapes(x.shape, tuple(shape.ints()))
    check_shape(target)
    return x.broadcast(site, target)


@handles("Tile")
def tile(site: Site, x: Value, repeats: Constant) -> Value:
    sizes = [size * times for size, times in zip(x.shape, repeats.ints(), strict=True)]
    check_shape(sizes)
    return x.gathered(site, {axis: np.arange(size) % x.shape[axis] for axis, size in enumerate(sizes)})
