"""The exact software model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from qnn2rtl.errors import DataError
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.lbir.graph import Graph
from qnn2rtl.lbir.ports import Reals
from qnn2rtl.lbir.tensor import Tensor

BLOCK_ELEMENTS = 1 << 16
"""Samples run in blocks whose largest tensor has about this size, to stay in the processor's cache."""


def trace(graph: Graph, codes: Sequence[Ints]) -> dict[Tensor, Ints]:
    """The codes of every tensor, for input codes of (batch, *tensor.shape)."""
    values = {port.tensor: np.asarray(x, np.int64) for port, x in zip(graph.inputs, codes, strict=True)}
    for node in graph.nodes:
        values[node.output] = node.op.run(*(values[tensor] for tensor in node.inputs))
    return values


def run(graph: Graph, codes: Sequence[Ints]) -> list[Ints]:
    """The codes of each output."""
    samples = len(codes[0])
    block = max(1, BLOCK_ELEMENTS // max((node.output.size for node in graph.nodes), default=1))
    results = [np.empty((samples, *port.tensor.shape), np.int64) for port in graph.outputs]
    for start in range(0, samples, block):
        values = trace(graph, [x[start : start + block] for x in codes])
        for result, port in zip(results, graph.outputs, strict=True):
            result[start : start + block] = values[port.tensor]
    return results


def encode(graph: Graph, inputs: Sequence[ArrayLike]) -> list[Ints]:
    """The codes of real samples, given as one array an input."""
    if len(inputs) != len(graph.inputs):
        names = ", ".join(repr(port.name) for port in graph.inputs)
        raise DataError(f"the model takes one array for each of its inputs ({names}), but got {len(inputs)}")
    codes = [port.encode(x) for port, x in zip(graph.inputs, inputs, strict=True)]
    if len({len(x) for x in codes}) > 1:
        raise DataError(f"the inputs hold {[len(x) for x in codes]} samples; give each the same number")
    return codes


def decode(graph: Graph, codes: Sequence[Ints]) -> list[Reals]:
    """The model's real outputs, with any last function that is left to the host."""
    return [port.finish(port.decode(x)) for port, x in zip(graph.outputs, codes, strict=True)]


def predict(graph: Graph, inputs: Sequence[ArrayLike]) -> list[Reals]:
    """Real samples in, real outputs out."""
    return decode(graph, run(graph, encode(graph, inputs)))
