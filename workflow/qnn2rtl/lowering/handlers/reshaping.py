"""Operators that only change how the elements are read. None emits a node."""

import math
from collections.abc import Sequence

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lowering.constants import Constant
from qnn2rtl.lowering.registry import Operand, choice, handles
from qnn2rtl.lowering.site import Site
from qnn2rtl.lowering.value import Value, checked_axis


@handles("Reshape")
def reshape(site: Site, x: Value, shape: Constant, *, allowzero: int = 0) -> Value:
    sizes = [x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(shape.ints())]
    count = math.prod(x.shape)
    if sizes.count(-1) == 1 and 0 not in sizes:
        sizes[sizes.index(-1)] = count // abs(math.prod(sizes))
    if math.prod(sizes) != count or min(sizes, default=1) < 1:
        raise ModelError(f"it cannot make {shape.ints()} of {list(x.shape)}; export the model with a batch of 1")
    return x.reshaped(sizes)


@handles("Flatten")
def flatten(site: Site, x: Value, *, axis: int = 1) -> Value:
    axis = axis if axis == len(x.shape) else x.axis(axis)
    return x.reshaped((math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@handles("Squeeze")
def squeeze(site: Site, x: Value, axes_input: Constant | None = None, *, axes: Sequence[int] = ()) -> Value:
    named = {x.axis(axis) for axis in (axes_input.ints() if axes_input else axes)}
    if any(x.shape[axis] != 1 for axis in named):
        raise ModelError(f"it drops axes {sorted(named)} of {list(x.shape)}; each must have length 1")
    return x.reshaped([size for axis, size in enumerate(x.shape) if (axis not in named if named else size > 1)])


@handles("Unsqueeze")
def unsqueeze(site: Site, x: Value, axes_input: Constant | None = None, *, axes: Sequence[int] = ()) -> Value:
    axes, shape = axes_input.ints() if axes_input else axes, list(x.shape)
    for axis in sorted(checked_axis(axis, len(x.shape) + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return x.reshaped(shape)


@handles("Transpose")
def transpose(site: Site, x: Value, *, perm: Sequence[int] = ()) -> Value:
    axes = [x.axis(axis) for axis in perm or reversed(range(len(x.shape)))]
    if sorted(axes) != list(range(len(x.shape))):
        raise ModelError(f"its perm is {list(perm)}; it must name each of {len(x.shape)} axes once")
    return x.transposed(site, axes)


def _check_blocks(x: Value, blocksize: int, *sizes: int) -> None:
    if blocksize < 1 or any(size % blocksize for size in sizes):
        raise ModelError(f"its blocksize {blocksize} does not divide the shape {list(x.shape)}; check their sizes")


@handles("DepthToSpace")
def depth_to_space(site: Site, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    _check_blocks(x, blocksize, channels, channels // max(blocksize, 1))
    depth = channels // blocksize**2
    if choice("mode", mode, "DCR", "CRD") == "DCR":
        x = x.reshaped((batch, blocksize, blocksize, depth, height, width)).transposed(site, (0, 3, 4, 1, 5, 2))
    else:
        x = x.reshaped((batch, depth, blocksize, blocksize, height, width)).transposed(site, (0, 1, 4, 2, 5, 3))
    return x.reshaped((batch, depth, height * blocksize, width * blocksize))


@handles("SpaceToDepth")
def space_to_depth(site: Site, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    _check_blocks(x, blocksize, height, width)
    height, width = height // blocksize, width // blocksize
    axes = (0, 3, 5, 1, 2, 4) if choice("mode", mode, "DCR", "CRD") == "DCR" else (0, 1, 3, 5, 2, 4)
    x = x.reshaped((batch, channels, height, blocksize, width, blocksize)).transposed(site, axes)
    return x.reshaped((batch, channels * blocksize**2, height, width))


@handles("Shape", folds=True)
def shape_of_tensor(site: Site, x: Operand, *, start: int = 0, end: int | None = None) -> Constant:
    """A constant, with a batch of 1."""
    return Constant(np.array(x.shape[start:end], np.int64))
