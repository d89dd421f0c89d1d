"""The exact software model."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from qnn2rtl.errors import DataError
from qnn2rtl.lbir.arrays import Codes, Ints, batch_first, batch_last, carrier
from qnn2rtl.lbir.graph import Graph
from qnn2rtl.lbir.ports import Reals
from qnn2rtl.lbir.tensor import Tensor
from qnn2rtl.progress import progress

BLOCK_ELEMENTS = 900_000
BLOCK_SAMPLES = 2000
"""Samples run in blocks, for long inner loops. Sizes that are powers of two would collide in the cache."""


class _Machine:
    """Runs each node in the quickest number type that is exact for it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.kinds = [
            carrier(max(node.op.reach(*node.inputs), *(tensor.reach for tensor in (*node.inputs, node.output))))
            for node in graph.nodes
        ]
        self.last_use = {tensor: node for node in graph.nodes for tensor in node.inputs}
        for port in graph.outputs:
            self.last_use.pop(port.tensor, None)

    def blocks(self, samples: int) -> Iterator[slice]:
        largest = max(tensor.size for tensor in (*self.last_use, *(port.tensor for port in self.graph.outputs)))
        block = min(max(BLOCK_ELEMENTS // largest, 1), BLOCK_SAMPLES)
        # glibc keeps freed memory only up to twice the largest block it has seen freed. Without this one, each block's
        # arrays go back to the system, and faulting them in again takes longer than the arithmetic.
        np.empty(30 << 20, np.uint8)
        return (slice(start, start + block) for start in progress(range(0, samples, block), "Predicting"))

    def __call__(self, codes: Sequence[Codes], *, keep: bool = False) -> dict[Tensor, Codes]:
        values = {
            port.tensor: batch_first(np.ascontiguousarray(batch_last(np.asarray(x)), carrier(port.tensor.reach)))
            for port, x in zip(self.graph.inputs, codes, strict=True)
        }
        for node, kind in zip(self.graph.nodes, self.kinds, strict=True):
            values[node.output] = node.op.run(*(values[tensor].astype(kind, copy=False) for tensor in node.inputs))
            for tensor in set(node.inputs):
                if not keep and self.last_use.get(tensor) is node:
                    del values[tensor]
        return values


def trace(graph: Graph, codes: Sequence[Ints]) -> dict[Tensor, Ints]:
    """The codes of every tensor, for input codes of (batch, *tensor.shape)."""
    return {tensor: np.ascontiguousarray(x, np.int64) for tensor, x in _Machine(graph)(codes, keep=True).items()}


def run(graph: Graph, codes: Sequence[Ints]) -> list[Ints]:
    """The codes of each output."""
    machine, samples = _Machine(graph), len(codes[0])
    results = [np.empty((samples, *port.tensor.shape), np.int64) for port in graph.outputs]
    for block in machine.blocks(samples):
        values = machine([x[block] for x in codes])
        for result, port in zip(results, graph.outputs, strict=True):
            result[block] = values[port.tensor]
    return results


def _samples(graph: Graph, inputs: Sequence[ArrayLike]) -> list[Codes]:
    if len(inputs) != len(graph.inputs):
        names = ", ".join(repr(port.name) for port in graph.inputs)
        raise DataError(f"the model takes one array for each of its inputs ({names}), but got {len(inputs)}")
    arrays = [port.samples(x) for port, x in zip(graph.inputs, inputs, strict=True)]
    if len({len(x) for x in arrays}) > 1:
        raise DataError(f"the inputs hold {[len(x) for x in arrays]} samples; give each the same number")
    return arrays


def encode(graph: Graph, inputs: Sequence[ArrayLike]) -> list[Ints]:
    """The codes of real samples, given as one array an input."""
    return [port.encode(x) for port, x in zip(graph.inputs, _samples(graph, inputs), strict=True)]


def decode(graph: Graph, codes: Sequence[Codes]) -> list[Reals]:
    """The model's real outputs, with any last function that is left to the host."""
    return [port.finish(port.decode(x)) for port, x in zip(graph.outputs, codes, strict=True)]


def predict(graph: Graph, inputs: Sequence[ArrayLike]) -> list[Reals]:
    """Real samples in, real outputs out."""
    machine, arrays = _Machine(graph), _samples(graph, inputs)
    results = [np.empty((len(arrays[0]), *port.shape)) for port in graph.outputs]
    for block in machine.blocks(len(arrays[0])):
        values = machine([port.float_codes(x[block]) for port, x in zip(graph.inputs, arrays, strict=True)])
        for result, real in zip(results, decode(graph, [values[port.tensor] for port in graph.outputs]), strict=True):
            result[block] = real
    return results
