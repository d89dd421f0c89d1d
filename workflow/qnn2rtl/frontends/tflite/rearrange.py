"""The operators that only move elements. They also work out shapes, on constants."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.custom_ops.fixed_point import round_away
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.tflite.emitter import Emitter, handles
from qnn2rtl.frontends.tflite.reader import Operator, Tensor

MAX_SIZE = 1 << 20


def _sizes(g: Emitter, tensor: Tensor) -> NDArray[Any]:
    """Sizes from which lists of indices will be made."""
    if np.abs(sizes := g.known(tensor).astype(np.int64)).max() > MAX_SIZE:
        raise ModelError(f"it has a size beyond the limit of {MAX_SIZE:,}; use a smaller model")
    return sizes


def _slice(g: Emitter, x: str, parts: dict[int, slice]) -> str:
    shape = g.shape(x)
    ranges = {axis: range(shape[axis])[part] for axis, part in parts.items()}
    cut = [
        (span.start, span.stop if span.stop >= 0 else -(2**62), axis, span.step)
        for axis, span in ranges.items()
        if span != range(shape[axis])
    ]
    return g.emit("Slice", x, *map(g.integers, zip(*cut, strict=True))) if cut else x


@handles("SHAPE")
def shape(g: Emitter, op: Operator) -> str:
    return g.integers(g.shape(g.value(op.inputs[0])))


@handles("REDUCE_PROD")
def count_elements(g: Emitter, op: Operator) -> str:
    sizes, axes = map(g.known, op.inputs)
    return g.integers(sizes.prod(axis=tuple(axes.ravel()), keepdims=op.options.get("KeepDims", False)))


@handles("RESHAPE")
def reshape(g: Emitter, op: Operator) -> str:
    x = g.value(op.inputs[0])
    sizes = g.known(op.inputs[1]) if len(op.inputs) > 1 else op.options["NewShapeAsNumpy"]
    sizes, count = np.ravel(sizes).tolist(), math.prod(g.shape(x))
    stored_batch = op.inputs[0].shape[0] if op.inputs[0].shape else None
    if sizes and sizes[0] == stored_batch and x not in g.constants:
        sizes[0] = g.shape(x)[0]
    sizes = [count // -math.prod(sizes) if size < 0 else size for size in sizes]
    if math.prod(sizes) != count:
        raise ModelError(f"it cannot make {g.shape(x)} into {tuple(sizes)}; check the shape of the model's input")
    return g.reshape(x, sizes)


@handles("SQUEEZE")
def squeeze(g: Emitter, op: Operator) -> str:
    x = g.value(op.inputs[0])
    sizes = g.shape(x)
    named = (
        op.options["SqueezeDimsAsNumpy"] % len(sizes) if op.options.get("SqueezeDimsLength") else range(1, len(sizes))
    )
    return g.reshape(x, [size for axis, size in enumerate(sizes) if size > 1 or axis not in named])


def _add_axis(g: Emitter, x: str, axis: int) -> str:
    sizes = g.shape(x)
    axis %= len(sizes) + 1
    return g.reshape(x, (*sizes[:axis], 1, *sizes[axis:]))


@handles("EXPAND_DIMS")
def expand_dims(g: Emitter, op: Operator) -> str:
    return _add_axis(g, g.value(op.inputs[0]), g.known(op.inputs[1]).item())


@handles("TRANSPOSE")
def transpose(g: Emitter, op: Operator) -> str:
    order = g.known(op.inputs[1])
    return g.emit("Transpose", g.value(op.inputs[0]), perm=(order % len(order)).tolist())


@handles("CONCATENATION")
def concatenate(g: Emitter, op: Operator) -> str:
    def part(tensor: Tensor) -> str:
        output = op.output
        if tensor.type != "UINT8" or (tensor.scale, tensor.zero) == (output.scale, output.zero):
            return g.value(tensor)
        factor = tensor.scale * (np.float32(1) / output.scale)
        offset = np.float32(-tensor.zero) * factor
        return g.lookup(tensor, output, lambda x: round_away((x + tensor.zero).astype(np.float32) * factor + offset))

    if op.activation != "NONE":
        raise ModelError(f"LiteRT does not run its fused {op.activation}; make the activation a layer of its own")
    return g.emit("Concat", *map(part, op.inputs), label="", axis=op.options.get("Axis", 0))


@handles("PACK")
def pack(g: Emitter, op: Operator) -> str:
    parts = [_add_axis(g, g.value(tensor), op.options.get("Axis", 0)) for tensor in op.inputs]
    if op.options.get("Axis", 0) != 0:
        return g.emit("Concat", *parts, axis=op.options["Axis"])
    # Keras stacks time steps ahead of the batch, but the first axis of a Concat must stay the batch.
    joined = g.emit("Concat", *(_add_axis(g, part, 0) for part in parts), axis=1)
    return g.reshape(joined, g.shape(joined)[1:])


@handles("UNPACK")
def unpack(g: Emitter, op: Operator) -> list[str]:
    x, axis = g.value(op.inputs[0]), op.options.get("Axis", 0)
    return [g.emit("Gather", x, g.integers(index), axis=axis) for index in range(len(op.outputs))]


@handles("SPLIT", "SPLIT_V")
def split(g: Emitter, op: Operator) -> list[str]:
    source, along = op.inputs[::-1] if op.kind == "SPLIT" else op.inputs[::2]
    x, count = g.value(source), len(op.outputs)
    axis = g.known(along).item() % len(g.shape(x))
    sizes = np.full(count, g.shape(x)[axis] // count) if op.kind == "SPLIT" else g.known(op.inputs[1])
    ends = np.cumsum(np.where(sizes < 0, g.shape(x)[axis] - sizes[sizes >= 0].sum(), sizes)).tolist()
    return [_slice(g, x, {axis: slice(start, end)}) for start, end in zip([0, *ends], ends, strict=False)]


@handles("SLICE")
def plain_slice(g: Emitter, op: Operator) -> str:
    spans = zip(g.known(op.inputs[1]).tolist(), g.known(op.inputs[2]).tolist(), strict=True)
    parts = (slice(start, start + size if size >= 0 else None) for start, size in spans)
    return _slice(g, g.value(op.inputs[0]), dict(enumerate(parts)))


@handles("STRIDED_SLICE")
def strided_slice(g: Emitter, op: Operator) -> str:
    x, parts, axis = g.value(op.inputs[0]), {}, 0
    index: list[Any] = []
    starts, ends, steps = (g.known(tensor).tolist() for tensor in op.inputs[1:])
    for place, (start, end, step) in enumerate(zip(starts, ends, steps, strict=True)):
        marked = {name for name in op.options if name.endswith("Mask") and op.options[name] >> place & 1}
        if "EllipsisMask" in marked:
            index.append(...)
            axis = len(g.shape(x)) - (len(starts) - place - 1 - (op.options["NewAxisMask"] >> place + 1).bit_count())
        elif "NewAxisMask" in marked:
            index.append(None)
        else:
            end += start * bool(op.options.get("Offset"))
            parts[axis] = slice(None if "BeginMask" in marked else start, None if "EndMask" in marked else end, step)
            if "ShrinkAxisMask" in marked:
                start = 0 if "BeginMask" in marked else start
                parts[axis] = slice(start, start + 1 or None)
            index.append(0 if "ShrinkAxisMask" in marked else slice(None))
            axis += 1
    x = _slice(g, x, parts)
    return g.reshape(x, np.broadcast_to(0, g.shape(x))[tuple(index)].shape)


@handles("GATHER")
def gather(g: Emitter, op: Operator) -> str:
    if op.options.get("BatchDims"):
        raise ModelError("its batch_dims is not 0; use the same indices for every sample")
    return g.emit("Gather", g.value(op.inputs[0]), g.integers(g.known(op.inputs[1])), axis=op.options.get("Axis", 0))


@handles("PAD", "PADV2", "MIRROR_PAD")
def pad(g: Emitter, op: Operator) -> str:
    x, pads = g.value(op.inputs[0]), _sizes(g, op.inputs[1])
    if op.kind != "MIRROR_PAD":
        fills = [g.known(t).item() - (op.output.zero if t.quantized else 0) for t in op.inputs[2:]]
        return g.emit("Pad", x, g.integers(pads.T.ravel()), *map(g.constant, fills))
    for axis in np.flatnonzero(pads.any(axis=1)).tolist():
        indices = np.pad(np.arange(g.shape(x)[axis]), pads[axis], "symmetric" if op.options.get("Mode") else "reflect")
        x = g.emit("Gather", x, g.integers(indices), axis=axis)
    return x


@handles("TILE")
def tile(g: Emitter, op: Operator) -> str:
    x = g.value(op.inputs[0])
    for axis, copies in enumerate(_sizes(g, op.inputs[1]).tolist()):
        if copies > 1:
            x = g.emit("Gather", x, g.integers(np.tile(np.arange(g.shape(x)[axis]), copies)), axis=axis)
    return x


@handles("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def move_blocks(g: Emitter, op: Operator) -> str:
    x = g.to_channels_first(g.value(op.inputs[0]))
    return g.to_channels_last(g.emit(op.kind.title().replace("_", ""), x, blocksize=op.options["BlockSize"]))


@handles("RESIZE_NEAREST_NEIGHBOR")
def resize(g: Emitter, op: Operator) -> str:
    x, corners = g.value(op.inputs[0]), bool(op.options.get("AlignCorners"))
    for axis, size in enumerate(_sizes(g, op.inputs[1]).tolist(), 1):
        given, ends = g.shape(x)[axis], corners and size > 1
        places = np.arange(size, dtype=np.float32) + np.float32(0.5 * op.options.get("HalfPixelCenters", 0))
        places *= np.float32(given - ends) / np.float32(size - ends)
        indices = round_away(places) if corners else np.floor(places)
        x = g.emit("Gather", x, g.integers(np.minimum(indices, given - 1)), axis=axis)
    return x
