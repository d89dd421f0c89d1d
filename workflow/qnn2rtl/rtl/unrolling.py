"""From a graph to a circuit: one layer for each operator with the sums that feed only it."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.netlist import Netlist
from qnn2rtl.arithmetic.words import Sum, Word
from qnn2rtl.lbir.arrays import Ints, with_rank
from qnn2rtl.progress import progress
from qnn2rtl.rtl.analysis import TAKES_SUMS, channel_ranges, fused_nodes, live_channels, with_separate_pools
from qnn2rtl.rtl.circuit import Circuit, Layer
from qnn2rtl.rtl.operators import apply, settle
from qnn2rtl.rtl.targets import Target

_MOVES = lbir.Permute | lbir.Gather | lbir.Concat


class Unroller:
    """Every element of a tensor that exists as signals is a settled sum in `elements`; `numbers` says which."""

    def __init__(self, graph: lbir.Graph, target: Target) -> None:
        self.circuit = Circuit(target)
        self.elements: list[Sum] = []
        self.numbers: dict[lbir.Tensor, Ints] = {}
        layers = [node.output for node in graph.nodes if not isinstance(node.op, _MOVES)]
        graph = with_separate_pools(graph)
        self._fused = fused_nodes(graph)
        self._live = live_channels(graph)
        self.computed = [tensor for tensor in layers if tensor not in self._fused]
        for port in graph.inputs:
            self._input(port.tensor)
        for node in progress([node for node in graph.nodes if node.output not in self._fused], "Unrolling layers"):
            if isinstance(node.op, _MOVES):
                self._move(node)
            else:
                self._compute(node)
        for port in graph.outputs:
            self._output(port.tensor)

    def values(self, tensor: lbir.Tensor) -> list[Sum]:
        return [self.elements[number] for number in self.numbers[tensor].ravel().tolist()]

    def _store(self, values: list[Sum], shape: tuple[int, ...]) -> Ints:
        self.elements += values
        return np.arange(len(self.elements) - len(values), len(self.elements)).reshape(shape)

    def _constants(self, codes: Ints) -> Ints:
        return self._store([Sum.fixed(code) for code in np.ravel(codes).tolist()], np.shape(codes))

    def _input(self, tensor: lbir.Tensor) -> None:
        width = tensor.bits
        nets = self.circuit.nets(tensor.size * width)
        self.circuit.inputs.append(nets)
        values = [Sum.of_code(nets[at * width : (at + 1) * width], *ends) for at, ends in enumerate(_bounds(tensor))]
        self.numbers[tensor] = self._store(values, tensor.shape)

    def _output(self, tensor: lbir.Tensor) -> None:
        layer = Layer(f"{tensor.name}_code", "the output's own code")
        self.circuit.layers.append(layer)
        encode = partial(_encode, tensor.bits)
        bits: list[int] = []
        for row in _rows(self.numbers[tensor]).tolist():
            for code in self.circuit.call(layer, (), [self.elements[number] for number in row], encode):
                bits += code.single[0].bits
        self.circuit.outputs.append(tuple(bits))

    def _move(self, node: lbir.Node) -> None:
        op = replace(node.op, fill=self._constants(node.op.fill)) if isinstance(node.op, lbir.Gather) else node.op
        numbers = op.run(*(self.numbers[tensor][None] for tensor in node.inputs))[0].copy()
        # A constant does not keep its source alive, and what stands in for a dead channel is not its value.
        low, high = (np.broadcast_to(end, numbers.shape) for end in (node.output.low, node.output.high))
        numbers[low == high] = self._constants(low[low == high])
        self.numbers[node.output] = numbers

    def _compute(self, root: lbir.Node) -> None:
        nodes = self._group(root)
        layer = Layer(root.name, ", ".join(dict.fromkeys(type(node.op).__name__ for node in nodes)))
        self.circuit.layers.append(layer)
        reads = [self._reads(node, tensor) for node in nodes for tensor in node.inputs if tensor not in self._fused]
        build_for = partial(self._build, nodes, [rows.shape[1] for rows in reads])
        settings = [_settings(node) for node in nodes]
        results: list[Sum] = []
        for position, row in enumerate(np.concatenate(reads, axis=1).tolist()):
            chosen = [{name: _pick(rows, position) for name, rows in arrays.items()} for arrays in settings]
            key = tuple(np.asarray(value).tobytes() for arrays in chosen for value in arrays.values())
            results += self.circuit.call(layer, key, [self.elements[at] for at in row], partial(build_for, chosen))
        if len(layer.modules) > 1:
            # Narrower ranges at the edges would make ever more distinct modules in the layers that follow.
            results = [value.bounded(*ends) for value, ends in zip(results, _bounds(root.output), strict=True)]
        self.numbers[root.output] = self._store(results, root.output.shape)

    def _group(self, root: lbir.Node) -> list[lbir.Node]:
        """The nodes of one layer, in an order that can be run."""
        nodes = [root]
        for node in nodes:
            nodes += [self._fused[tensor] for tensor in node.inputs if tensor in self._fused]
        return nodes[::-1]

    def _reads(self, node: lbir.Node, tensor: lbir.Tensor) -> Ints:
        """For each position of the node's result, the elements that it reads of this input."""
        numbers = self.numbers[tensor]
        if isinstance(node.op, lbir.Conv | lbir.Pool):
            numbers = np.concatenate(node.op.window.slide(numbers[None], self._constants(node.op.fill)), axis=-1)
        return _rows(numbers)

    def _build(
        self,
        nodes: list[lbir.Node],
        sizes: list[int],
        settings: list[dict[str, Any]],
        netlist: Netlist,
        read: list[Sum],
    ) -> list[Sum]:
        ends = np.cumsum(sizes).tolist()
        leaves = (read[end - size : end] for size, end in zip(sizes, ends, strict=True))
        sums: dict[lbir.Tensor, list[Sum]] = {}
        for node, arrays in zip(nodes, settings, strict=True):
            operands = [sums[tensor] if tensor in sums else next(leaves) for tensor in node.inputs]
            results = apply(replace(node.op, **arrays) if arrays else node.op, netlist, operands)  # type: ignore[type-var]
            channels = zip(
                results, self._live[node.output].tolist(), channel_ranges(node.output)[0].tolist(), strict=True
            )
            sums[node.output] = [value if live else Sum.fixed(low) for value, live, low in channels]
        return settle(netlist, sums[nodes[-1].output], as_code=True)


def _rows(numbers: Ints) -> Ints:
    return numbers.reshape(-1, numbers.shape[-1] if numbers.ndim else 1)


def _bounds(tensor: lbir.Tensor) -> Iterator[tuple[int, int]]:
    return zip(*(np.broadcast_to(end, tensor.shape).ravel().tolist() for end in (tensor.low, tensor.high)), strict=True)


def _settings(node: lbir.Node) -> dict[str, Any]:
    """An elementwise operator's arrays, as a row for each position."""
    if not isinstance(node.op, TAKES_SUMS):
        return {}
    shape = node.output.shape or (1,)

    def spread(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(spread, value))
        return np.broadcast_to(with_rank(value, len(shape)), shape).reshape(math.prod(shape[:-1]), -1)

    names = ["select"] if isinstance(node.op, lbir.Step) else [f.name for f in fields(node.op) if f.name != "rounding"]
    return {name: spread(getattr(node.op, name)) for name in names}


def _pick(rows: Any, position: int) -> Any:
    return tuple(part[position] for part in rows) if isinstance(rows, tuple) else rows[position]


def _encode(width: int, netlist: Netlist, values: list[Sum]) -> list[Sum]:
    return [Sum.of_word(Word.full(Heap(netlist, value).code(width))) for value in values]
