"""The operators that only move values."""

import math

import numpy as np

from support.random_graphs.draft import require

FAR = 2**63 - 1


def flatten(g, x):
    if g.chance(0.5):
        return g.node("Flatten", x, **g.some(axis=1))
    return g.node("Reshape", x, g.integers(g.pick([1, -1], [0, -1], [-1, math.prod(x.shape)])))


def reshape(g, x):
    shape, left = [1], math.prod(x.shape)
    for _ in range(g.between(1, 2)):
        shape.append(g.pick(*(size for size in range(1, left + 1) if left % size == 0)))
        left //= shape[-1]
    return g.node("Reshape", x, g.integers([*shape, g.pick(left, -1)]))


def transpose(g, x):
    require(x.rank > 2)
    return g.node("Transpose", x, perm=[0, *(g.rng.permutation(x.rank - 1) + 1).tolist()])


def squeeze(g, x):
    single = [axis for axis in range(1, x.rank) if x.shape[axis] == 1]
    if single and x.rank > 2:
        return g.with_list("Squeeze", x, "axes", [g.axis(g.pick(*single), x.rank)], 13)
    require(x.rank < 5)
    return g.with_list("Unsqueeze", x, "axes", [g.axis(g.between(1, x.rank), x.rank + 1)], 13)


def pad(g, x):
    mode = g.pick("constant", "constant", "reflect", "edge", *["wrap"] * (g.opset >= 19))
    axes = [axis for axis in range(1, x.rank) if g.chance(0.25 if axis == 1 and x.rank > 2 else 0.8)]
    require(axes)
    widths = np.zeros((2, x.rank), int)
    for axis in axes:
        widths[:, axis] = g.between(-(mode == "constant" and x.shape[axis] > 2), min(2, x.shape[axis] - 1), 2)
    value = g.constant(g.pick(0, g.offset(x.spread))) if mode == "constant" and g.chance(0.5) else None
    if g.opset >= 18 and g.chance(0.3):
        return g.node("Pad", x, g.integers(widths[:, axes].ravel()), value, g.integers(axes), mode=mode)
    return g.node("Pad", x, g.integers(widths.ravel()), value, mode=mode)


def slice_(g, x):
    rows = []
    for axis in (axis for axis in range(1, x.rank) if g.chance(0.6)):
        size, step = x.shape[axis], g.pick(1, 1, 1, 2, 3, -1, -2)
        first, last = sorted(g.between(0, size - 1, 2))[:: 1 if step > 0 else -1]
        end = g.pick(last + 1, FAR) if step > 0 else g.pick(last - 1 - size, -FAR)
        rows.append((g.axis(first, size), end, g.axis(axis, x.rank), step))
    require(rows)
    starts, ends, axes, steps = zip(*rows, strict=True)
    return g.node("Slice", x, *map(g.integers, (starts, ends, axes)), None if set(steps) == {1} else g.integers(steps))


def split(g, x):
    """All the parts."""
    axis = g.between(1, x.rank - 1)
    size, attributes = x.shape[axis], {"axis": g.axis(axis, x.rank), "outputs": 2}
    require(size > 1)
    if g.chance(0.4) and (g.opset >= 18 or size % 2 == 0):
        return g.node("Split", x, **attributes, **({"num_outputs": 2} if g.opset >= 18 else {}))
    first = g.between(1, size - 1)
    return g.with_list("Split", x, "split", [first, size - first], 13, **attributes)


def gather(g, x):
    axis = g.between(1, x.rank - 1)
    shape = g.pick((1,), (2,), (3,), (5,), *[()] * (x.rank > 2), *[(2, 2)] * (x.rank < 4))
    indices = g.between(-x.shape[axis], x.shape[axis] - 1, shape)
    return g.node("Gather", x, g.integers(indices), axis=g.axis(axis, x.rank))


def resize(g, x):
    require(x.rank > 2)
    attributes = g.some(
        mode="nearest",
        coordinate_transformation_mode=g.pick("asymmetric", "asymmetric", "pytorch_half_pixel", "align_corners"),
        nearest_mode=g.pick("floor", "floor", "ceil", "round_prefer_ceil"),
    )
    absent = g.constant([]) if g.opset < 13 else None
    if g.chance(0.4):
        sizes = [*x.shape[:2], *(g.between(1, 2 * size) for size in x.shape[2:])]
        return g.node("Resize", x, absent, absent, g.integers(sizes), **attributes)
    scales = [1, 1, *(g.pick(1, 2, 2, 3, *[0.5, 1.5] * (size % 2 == 0)) for size in x.shape[2:])]
    return g.node("Resize", x, absent, g.constant(scales), **attributes)


def depth_and_space(g, x):
    require(x.rank == 4)
    if x.shape[1] % 4 == 0:
        return g.node("DepthToSpace", x, blocksize=2, **g.some(mode=g.pick("CRD", "CRD", "DCR")))
    block = g.pick(2, 3)
    require(x.shape[2] % block == 0 and x.shape[3] % block == 0)
    return g.node("SpaceToDepth", x, blocksize=block)


def rearrangement(g, x, padding=True):
    makers = [
        flatten,
        reshape,
        transpose,
        squeeze,
        slice_,
        gather,
        resize,
        *[depth_and_space] * 4,
        *[pad] * 2 * padding,
    ]
    return g.attempt(lambda: g.pick(*makers)(g, x), lambda: g.pick(*makers, lambda g, x: g.pick(*split(g, x)))(g, x))
