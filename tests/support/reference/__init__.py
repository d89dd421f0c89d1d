"""QONNX graphs in exact arithmetic, written from the ONNX and QONNX specifications and sharing no code with lowering.

Real tensors are arrays of rationals. An operator is a function whose keyword parameters are its attributes, so one
that the reference does not know is an error.
"""

import numpy as np
from onnx import helper, numpy_helper

from support.reference import elementwise, quantizers, rearrange, windows
from support.reference.numbers import exact

OPERATORS = elementwise.OPERATORS | quantizers.OPERATORS | rearrange.OPERATORS | windows.OPERATORS
CHANNELS_LAST = "qonnx.custom_op.channels_last"


def constant(tensor):
    """An initializer's value. Integers stay as they are, since their type may matter."""
    array = numpy_helper.to_array(tensor)
    return exact(array) if array.dtype.kind == "f" else array


def run_node(node, inputs, is_constant=False):
    """The outputs of one node. `is_constant` says that no input depends on the sample."""
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    attributes = {key: value.decode() if isinstance(value, bytes) else value for key, value in attributes.items()}
    if node.op_type in ("Quant", "IntQuant"):
        attributes["is_weight"] = is_constant
    if node.op_type == "Split":
        attributes.setdefault("num_outputs", len(node.output))
    if node.domain == CHANNELS_LAST:
        moved = 2 if node.op_type == "Conv" else 1
        inputs = [np.moveaxis(x, -1, 1) for x in inputs[:moved]] + inputs[moved:]
        return [np.moveaxis(OPERATORS[node.op_type](*inputs, **attributes), 1, -1)]
    result = OPERATORS[node.op_type](*inputs, **attributes)
    return result if isinstance(result, list) else [np.asarray(result)]


def evaluate(model, inputs, names=None):
    """The tensors `names`, by default the outputs, for one array of (samples, ...) an input."""
    graph = model.graph
    known = {"": None} | {tensor.name: constant(tensor) for tensor in graph.initializer}
    sources = [source.name for source in graph.input if source.name not in known]
    varying = []
    for node in graph.node:
        if all(name in known for name in node.input):
            known |= zip(node.output, run_node(node, [known[name] for name in node.input], True), strict=True)
        else:
            varying.append(node)
    results = []
    for sample in zip(*inputs, strict=True):
        values = known | {name: exact(x[None]) for name, x in zip(sources, sample, strict=True)}
        for node in varying:
            values |= zip(node.output, run_node(node, [values[name] for name in node.input]), strict=True)
        results.append([values[name] for name in names or [output.name for output in graph.output]])
    return [np.concatenate(parts) for parts in zip(*results, strict=True)]
