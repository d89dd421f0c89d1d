"""Compares an exported model with the framework that it came from.

Both compute in float32, in different orders, so a value on a step may fall either way. A sample that differs is run
again, and wherever a value is that close to a step it takes the side that the framework took.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from qnn2rtl.errors import ModelError, VerificationError
from qnn2rtl.frontends.execution import Runner, Tensors
from qnn2rtl.frontends.graphs import reads
from qnn2rtl.frontends.kernels import Array
from qnn2rtl.frontends.ties import STEPS, differs, largest
from qnn2rtl.samples import for_inputs

Forward = Callable[[list[Array]], Sequence[Array]]

ROUNDING = 2.0**-16  # of a tensor's largest value: what two orders of a long float32 sum can differ by
MAX_INPUT_ELEMENTS = 2**25  # a 4K colour image fits
SEEDED_SAMPLES = 32
SEEDED_ELEMENTS = 2**18  # A large input gets fewer samples.
# These stand between a step and the end of the activation that it belongs to.
AFTER_STEPS = ("Mul", "Add", "Sub", "Where", "Clip", "Identity", "DequantizeLinear")
# The error of these is that of their input, however small their result.
BOUNDED = ("Softmax", "Sigmoid", "Tanh", "HardSigmoid")


def check_samples(shapes: Mapping[str, Sequence[int]], samples: Any) -> list[Array]:
    """The user's samples for inputs of these shapes (batch first), or else seeded ones of several magnitudes."""
    for name, shape in shapes.items():
        if math.prod(shape) > MAX_INPUT_ELEMENTS:
            raise ModelError(f"input {name!r} has {math.prod(shape):,} elements; the limit is {MAX_INPUT_ELEMENTS:,}")
    if samples is not None:
        arrays = for_inputs(samples, {name: shape[1:] for name, shape in shapes.items()})
        return [array.astype(np.float32) for array in arrays]
    random = np.random.default_rng(0)
    count = int(np.clip(SEEDED_ELEMENTS // sum(np.prod(shape) for shape in shapes.values()), 4, SEEDED_SAMPLES))
    arrays = []
    for shape in shapes.values():
        spreads = np.resize([1, 0.25, 4, 32], count).reshape(-1, *[1] * len(shape[1:]))
        values = random.normal(size=(count, *shape[1:])) * spreads
        values[count // 2 :] = np.abs(values[count // 2 :])
        arrays.append(values.astype(np.float32))
    return arrays


def in_batches(forward: Forward, size: int | None) -> Forward:
    """`forward` for any number of samples, where it takes exactly `size`. The last batch is filled up."""

    def any_number(arrays: list[Array]) -> list[Array]:
        count = len(arrays[0])
        batches = np.resize(np.arange(count), (-(-count // (size or count)), size or count))
        parts = [forward([array[rows] for array in arrays]) for rows in batches]
        stacks = [np.stack(part) for part in zip(*parts, strict=True)]
        # With a batch of one, a result may have had its batch axis squeezed out.
        return [(x.reshape(-1, *x.shape[2:]) if x.shape[:2] == batches.shape else x)[:count] for x in stacks]

    return any_number


def check_export(
    model: onnx.ModelProto, inputs: list[Array], framework: str, forward: Forward, inner: Forward | None = None
) -> None:
    """Raise VerificationError unless `model` gives the outputs of `forward`, ties aside.

    `inner` gives the framework's quantized activations, in any order.
    """
    runner = Runner(model, inputs)
    for chunk in runner.chunks(len(inputs[0])):
        arrays = [array[chunk] for array in inputs]
        expected = forward(arrays)
        tensors = runner.run(arrays)
        sizes = [tensors[name].size for name in runner.outputs]
        if sizes != [output.size for output in expected]:
            raise VerificationError(f"the export's outputs are not of the shapes that {framework} gives")
        margins = [_margin(runner, name, tensors) for name in runner.outputs]
        faults = _faults(runner, tensors, expected, margins)
        if faults and any(node.op_type in STEPS for node in runner.nodes):
            guided = GuidedRunner(model, arrays, inner(arrays) if inner else [])
            if inner is None:
                margins = [
                    margin + guided.spread(name, arrays) for name, margin in zip(runner.outputs, margins, strict=True)
                ]
            faults = _faults(runner, guided.run(arrays), expected, margins)
        for name, row, gap in faults:
            raise VerificationError(
                f"the export differs from {framework} by {gap:.3g} in output {name!r} on sample {chunk.start + row}, "
                "and no float32 tie explains it; look for a layer that is random, keeps state or depends on the batch"
            )


def _faults(
    runner: Runner, tensors: Tensors, expected: Sequence[Array], margins: list[Array]
) -> list[tuple[str, int, float]]:
    """The first sample that differs in each output, as (output, sample, the largest difference)."""
    faults = []
    for name, output, margin in zip(runner.outputs, expected, margins, strict=True):
        ours, theirs = tensors[name].astype(np.float64), output.reshape(tensors[name].shape)
        for row in np.flatnonzero(differs(ours, theirs, margin))[:1]:
            faults.append((name, int(row), float(np.abs(ours[row] - theirs[row]).max())))
    return faults


def _noise(values: Array) -> Array:
    """By sample, how far rounding may move a value. A sample whose terms happen to cancel counts as a usual one."""
    magnitudes = largest(values.astype(np.float32))
    return (ROUNDING * np.maximum(magnitudes, np.median(magnitudes))).astype(np.float32)


def _margin(runner: Runner, name: str, tensors: Tensors) -> Array:
    writers = {node.output[0]: node for node in runner.nodes}
    margin = _noise(tensors[name]).reshape(-1, 1)
    while name in writers and writers[name].op_type in (*BOUNDED, "Transpose", "Reshape", "Identity"):
        name = writers[name].input[0]
        margin = np.maximum(margin, _noise(tensors[name]).reshape(-1, 1))
    return margin


class GuidedRunner(Runner):
    """Follows the framework at each value that rounding could take across a step, and nowhere else."""

    def __init__(self, model: onnx.ModelProto, examples: Sequence[Array], guides: Sequence[Array]) -> None:
        super().__init__(model, examples)
        self.guides = [*guides, *(np.moveaxis(guide, -1, 1) for guide in guides if guide.ndim > 2)]
        self.side: int | None = None
        self.sides: dict[str, list[Array]] = {}  # a tensor's values if every near step goes down, and if up

    def spread(self, name: str, arrays: Sequence[Array]) -> Array:
        """With no guide: a generous measure of how far ties move an output."""
        outputs = []
        for side in (0, 1, None):
            self.side = side
            outputs.append(self.run(arrays)[name].astype(np.float64).reshape(len(arrays[0]), -1))
        return 2 * np.ptp(outputs, axis=0).max(axis=1, keepdims=True)

    def step(self, node: onnx.NodeProto, tensors: Tensors, count: int) -> list[Array]:
        results = super().step(node, tensors, count)
        varying = [name for name in reads(node) if name in self.varying]
        is_step = node.op_type in STEPS and varying == node.input[:1] and tensors[varying[0]].dtype == np.float32
        if not is_step and not (node.op_type in AFTER_STEPS and self.sides.keys() >= set(varying)):
            return results
        sides = []
        for side, direction in enumerate((-1, 1)):
            moved = {name: self.sides[name][side] if name in self.sides else tensors[name] for name in varying}
            if is_step:
                moved[varying[0]] = moved[varying[0]] + direction * _noise(tensors[varying[0]])
            sides.append(super().step(node, moved, count)[0])
        self.sides[node.output[0]] = sides
        if self.side is not None:
            return [sides[self.side]]
        return [self._follow(results[0], *sides)] if results[0].dtype == np.float32 else results

    def _follow(self, values: Array, down: Array, up: Array) -> Array:
        low, high, noise = np.minimum(down, up), np.maximum(down, up), _noise(values)
        guides = [guide.reshape(values.shape) for guide in self.guides if guide.size == values.size]
        allowed = [np.clip(guide, low, high) for guide in guides]
        fits = [~differs(*pair, noise.reshape(-1, 1)) for pair in zip(guides, allowed, strict=True)]
        if not fits:
            return values
        best = int(np.argmax(np.sum(fits, axis=1)))
        return np.where(fits[best].reshape(noise.shape), allowed[best], values).astype(np.float32)
