"""Runs a QONNX model in floating point on many samples at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from qnn2rtl.frontends.cleanup_steps import single_batch, sort_nodes
from qnn2rtl.frontends.graphs import copy_of, data_inputs, reads, standard_opset, varying_tensors
from qnn2rtl.frontends.kernels import Array, Kernel, make_kernel
from qnn2rtl.frontends.refusals import refusing
from qnn2rtl.progress import progress

Tensors = dict[str, Array]

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
CHUNK_ELEMENTS = 2**23  # over all the tensors of one chunk of samples


def run(model: onnx.ModelProto, inputs: Any, keep: Sequence[str] = ()) -> Tensors:
    """The model's outputs in float32, and then the inner tensors named in `keep`, each with the samples first.

    `inputs` is an array with the samples first, or a list or dict with one such array for each input.
    """
    chunks = list(iterate(model, inputs, keep))
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def iterate(model: onnx.ModelProto, inputs: Any, keep: Sequence[str] = ()) -> Iterator[Tensors]:
    """As `run`, a chunk of samples at a time."""
    arrays = listed_inputs(model, inputs)
    runner = Runner(model, arrays)
    for chunk in runner.chunks(len(arrays[0])):
        tensors = runner.run([array[chunk] for array in arrays])
        yield {name: tensors[name] for name in (*runner.outputs, *keep)}


def listed_inputs(model: onnx.ModelProto, inputs: Any) -> list[Array]:
    if isinstance(inputs, Mapping):
        inputs = [inputs[value.name] for value in data_inputs(model.graph)]
    return [np.asarray(array) for array in (inputs if isinstance(inputs, list | tuple) else [inputs])]


class Runner:
    """A model made ready to run. It follows one sample through the graph, so that it knows every shape."""

    def __init__(self, model: onnx.ModelProto, examples: Sequence[Array]) -> None:
        model = copy_of(model)
        sort_nodes(model)
        single_batch(model)
        self.opset = standard_opset(model)
        self.inputs = {
            value.name: helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            for value in data_inputs(model.graph)
        }
        self.outputs = [value.name for value in model.graph.output]
        self.varying = varying_tensors(model.graph)
        self.nodes = [node for node in model.graph.node if not self.varying.isdisjoint(node.output)]
        self._kernels: dict[str, Kernel] = {}
        self._example = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self._example |= self.feed([array[:1] for array in examples])
        for node in model.graph.node:
            with refusing(f"{node.op_type} {node.name!r} cannot be run", "check the node and its inputs"):
                results = self.compute(node, {name: self._example[name] for name in reads(node)})
            self._example.update(zip(filter(None, node.output), results, strict=False))

    def feed(self, arrays: Sequence[Array]) -> Tensors:
        return {name: array.astype(kind) for (name, kind), array in zip(self.inputs.items(), arrays, strict=True)}

    def compute(self, node: onnx.NodeProto, values: Tensors) -> list[Array]:
        """One node's results. Subclasses change the arithmetic here."""
        if node.output[0] not in self._kernels:
            self._kernels[node.output[0]] = make_kernel(node, self.opset, values)
        return [np.asarray(result) for result in self._kernels[node.output[0]](values)]

    def chunks(self, count: int) -> Iterator[slice]:
        size = max(1, CHUNK_ELEMENTS // sum(self._example[name].size for name in self.varying))
        for start in progress(range(0, count, size), "running the model"):
            yield slice(start, start + size)

    def run(self, arrays: Sequence[Array]) -> Tensors:
        """Every tensor that varies, and every output, with the samples along the first axis."""
        count = len(arrays[0])
        tensors = self.feed(arrays)
        for node in self.nodes:
            tensors.update(zip(filter(None, node.output), self.step(node, tensors, count), strict=False))
        for name in set(self.outputs) - self.varying:
            tensors[name] = np.repeat(self._example[name][None], count, 0).reshape(count, *self._sample_shape(name))
        return tensors

    def step(self, node: onnx.NodeProto, tensors: Tensors, count: int) -> list[Array]:
        """One node's results for `count` samples: all at once where the node leaves the batch axis alone."""
        varying = [name for name in reads(node) if name in self.varying]
        written = list(filter(None, node.output))
        shapes = [(count, *self._sample_shape(name)) for name in written]
        if node.op_type in RESHAPES and varying == node.input[:1]:
            return [tensors[node.input[0]].reshape(shapes[0])]
        values = {name: self._example[name] for name in reads(node)}
        if all(self._example[name].shape[:1] == (1,) for name in varying + written):
            with suppress(Exception):  # A constant that fixes the batch size at 1 shows as any kind of error.
                results = self.compute(node, values | {name: tensors[name] for name in varying})
                if [result.shape for result in results] == shapes:
                    return results
        rows = [
            self.compute(node, values | {name: tensors[name][row].reshape(values[name].shape) for name in varying})
            for row in range(count)
        ]
        return [np.stack(parts).reshape(shape) for parts, shape in zip(zip(*rows, strict=True), shapes, strict=False)]

    def _sample_shape(self, name: str) -> tuple[int, ...]:
        shape = self._example[name].shape
        return shape[1:] if shape[:1] == (1,) else shape
