"""The operators that only move values. An operand that was once an attribute may come as either."""

import math

import numpy as np
from gmpy2 import mpq

from support.reference.numbers import HALF


def reshape(x, shape):
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])


def pad(x, pads, value=None, axes=None, mode="constant"):
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    cuts = np.maximum(-widths, 0)
    x = x[*(slice(start, size - end) for size, (start, end) in zip(x.shape, cuts, strict=True))]
    index = np.arange(1, x.size + 1).reshape(x.shape)
    values = np.array([mpq(0) if value is None else value.item(), *x.ravel()])
    return values[np.pad(index, np.maximum(widths, 0), mode)]


def slice_(x, starts, ends, axes=None, steps=None):
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        axis, step = index if axes is None else axes[index], 1 if steps is None else steps[index]
        size = x.shape[axis]
        start, end = (int(bound) + size * (bound < 0) for bound in (start, end))
        top = size if step > 0 else size - 1
        x = x.take(range(min(max(start, 0), top), min(max(end, 0 if step > 0 else -1), top), step), axis)
    return x


def split_(x, split=None, *, axis=0, num_outputs):
    lengths = [math.ceil(x.shape[axis] / num_outputs)] * num_outputs if split is None else split
    return np.split(x, np.cumsum(lengths)[:-1], axis)


def resize(
    x, roi=None, scales=None, sizes=None, *, mode="nearest", coordinate_transformation_mode="half_pixel",
    nearest_mode="round_prefer_floor",
):  # fmt: skip
    assert mode == "nearest"
    nearest = {
        "floor": math.floor,
        "ceil": math.ceil,
        "round_prefer_floor": lambda v: math.ceil(v - HALF),
        "round_prefer_ceil": lambda v: math.floor(v + HALF),
    }[nearest_mode]
    for axis, size in enumerate(x.shape):
        scale = scales[axis] if sizes is None else mpq(int(sizes[axis]), size)
        count = int(size * scale)
        places = [_source(coordinate_transformation_mode, at, scale, size, count) for at in range(count)]
        x = x.take([min(max(int(nearest(place)), 0), size - 1) for place in places], axis)
    return x


def _source(transformation, at, scale, size, count):
    centred = (at + HALF) / scale - HALF
    return {
        "asymmetric": at / scale,
        "half_pixel": centred,
        "pytorch_half_pixel": centred if count > 1 else mpq(0),
        "align_corners": mpq(at * (size - 1), max(count - 1, 1)),
    }[transformation]


def depth_to_space(x, blocksize, mode="DCR"):
    channels = x.shape[1] // blocksize**2
    y = np.empty((len(x), channels, x.shape[2] * blocksize, x.shape[3] * blocksize), object)
    for block, (row, column) in enumerate(np.ndindex(blocksize, blocksize)):
        chosen = slice(block * channels, (block + 1) * channels) if mode == "DCR" else slice(block, None, blocksize**2)
        y[:, :, row::blocksize, column::blocksize] = x[:, chosen]
    return y


def space_to_depth(x, blocksize):
    blocks = np.ndindex(blocksize, blocksize)
    return np.concatenate([x[:, :, row::blocksize, column::blocksize] for row, column in blocks], axis=1)


OPERATORS = {
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "DepthToSpace": depth_to_space,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: x.take(indices, axis),
    "Pad": pad,
    "Reshape": reshape,
    "Resize": resize,
    "Slice": slice_,
    "SpaceToDepth": space_to_depth,
    "Split": split_,
    "Squeeze": lambda x, axes: x.squeeze(tuple(axes)),
    "Transpose": lambda x, perm: x.transpose(perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
