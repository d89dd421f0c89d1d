"""The default steps of cleanup. Each edits a model in place, and none does arithmetic on its constants."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable

import onnx
from onnx import numpy_helper

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.graphs import data_inputs, declared_shape, reads, refill, unused_name, varying_tensors
from qnn2rtl.frontends.shapes import forget_shapes, infer_shapes

# Which input of an operator spells out the shape of its result.
SHAPE_OPERANDS = {"Reshape": 1, "Expand": 1, "Resize": 3}


def name_nodes(model: onnx.ModelProto) -> None:
    """Name each node that has no name, or the name of an earlier one."""
    taken = {node.name for node in model.graph.node}
    seen = {""}
    counts: Counter[str] = Counter()
    for node in model.graph.node:
        if node.name in seen:
            stem = node.name or node.op_type
            node.name = unused_name(f"{stem}_{counts[stem]}", taken)
            counts[stem] += 1
            taken.add(node.name)
        seen.add(node.name)


def sort_nodes(model: onnx.ModelProto) -> None:
    """Put each node after those that it reads, moving as few as possible."""
    graph = model.graph
    nodes = list(graph.node)
    given = {value.name for value in (*graph.input, *graph.initializer)}
    writers: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for name in filter(None, node.output):
            if name in given or writers.setdefault(name, index) != index:
                raise ModelError(f"node {node.name!r} writes tensor {name!r} a second time; export the model again")
    wanted = [(f"node {node.name!r} reads", name) for node in nodes for name in reads(node)]
    for place, name in wanted + [("the model's output is", value.name) for value in graph.output]:
        if name not in given and name not in writers:
            raise ModelError(f"{place} tensor {name!r}, which nothing gives; export the model again")
    waits = [{writers[name] for name in reads(node) if name in writers} for node in nodes]
    readers = defaultdict(list)
    for index, earlier in enumerate(waits):
        for writer in earlier:
            readers[writer].append(index)
    ready = [index for index, earlier in enumerate(waits) if not earlier]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for reader in readers[order[-1]]:
            waits[reader].remove(order[-1])
            if not waits[reader]:
                heapq.heappush(ready, reader)
    for node, earlier in zip(nodes, waits, strict=True):
        if earlier:
            raise ModelError(f"node {node.name!r} is in or behind a cycle; only feed-forward graphs can be compiled")
    if order != sorted(order):
        refill(graph.node, [nodes[index] for index in order])


def remove_unused(model: onnx.ModelProto) -> None:
    """Drop the nodes and constants that no output needs, and stop listing constants as inputs."""
    graph = model.graph
    writers = {name: node for node in graph.node for name in filter(None, node.output)}
    needed: set[str] = set()
    pending = [value.name for value in graph.output]
    while pending:
        name = pending.pop()
        if name not in needed:
            needed.add(name)
            pending += reads(writers[name]) if name in writers else ()
    refill(graph.input, data_inputs(graph))
    refill(graph.node, [node for node in graph.node if not needed.isdisjoint(node.output)])
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    model.ir_version = max(model.ir_version, 4)  # Earlier versions want every constant among the inputs.


def single_batch(model: onnx.ModelProto) -> None:
    """Make the batch size 1, in the inputs and in the constant shapes that repeat it."""
    graph = model.graph
    shapes = [(value, declared_shape(value) or []) for value in data_inputs(graph)]
    # An input with one fixed axis has no batch axis to change.
    batched = [(value, shape[0]) for value, shape in shapes if len(shape) > 1 or shape == [None]]
    sizes = {size for _, size in batched if size}
    if len(sizes) > 1:
        listed = ", ".join(f"{value.name!r} has {size}" for value, size in batched if size)
        raise ModelError(f"the inputs differ in batch size ({listed}); the first axis of each must be the batch")
    if all(size == 1 for _, size in batched):
        return
    for value, _ in batched:
        value.type.tensor_type.shape.dim[0].dim_value = 1
    forget_shapes(graph)
    if sizes - {1}:
        _divide_constant_shapes(graph, sizes.pop())


def _divide_constant_shapes(graph: onnx.GraphProto, batch: int) -> None:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
    varying = varying_tensors(graph)
    taken = {*constants, *varying, *(name for node in graph.node for name in node.output)}
    for node in graph.node:
        position = SHAPE_OPERANDS.get(node.op_type, len(node.input))
        if position >= len(node.input) or node.input[0] not in varying or node.input[position] not in constants:
            continue
        shape = numpy_helper.to_array(constants[node.input[position]]).flatten()
        is_partial = any(attribute.name == "axes" for attribute in node.attribute)
        if shape.size and shape[0] > 0 and shape[0] % batch == 0 and not is_partial:
            shape[0] //= batch
            node.input[position] = unused_name(f"{node.output[0]}_shape", taken)
            taken.add(node.input[position])
            graph.initializer.append(numpy_helper.from_array(shape, node.input[position]))


STEPS: dict[str, Callable[[onnx.ModelProto], None]] = {
    step.__name__: step for step in (name_nodes, sort_nodes, single_batch, remove_unused, infer_shapes)
}
