"""The graph, and the one way to build it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.lbir.arrays import MAX_BITS, Shape, compact, with_rank
from qnn2rtl.lbir.ports import Port
from qnn2rtl.lbir.tensor import Operator, Tensor


@dataclass(frozen=True, eq=False)
class Node:
    """An operator with its tensors. It goes by its output's name: unique, from the model, and any text at all."""

    op: Operator
    inputs: tuple[Tensor, ...]
    output: Tensor

    @property
    def name(self) -> str:
        return self.output.name


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order that can be run. Tensors may fork, an input may be unused, and any tensor may be an output."""

    name: str
    inputs: tuple[Port, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[Port, ...]

    def consumers(self, tensor: Tensor) -> list[Node]:
        return [node for node in self.nodes if tensor in node.inputs]


class GraphBuilder:
    """Adds nodes one by one, working out their shapes and ranges."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._inputs: list[Tensor] = []
        self._nodes: dict[Tensor, Node] = {}
        self._names: set[str] = set()

    def input(self, name: str, shape: Shape, low: Any, high: Any) -> Tensor:
        self._inputs.append(self._tensor(name, shape, low, high))
        return self._inputs[-1]

    def add(self, name: str, op: Operator, *inputs: Tensor) -> Tensor:
        """Append a node. A name that is taken gets a number."""
        output = self._tensor(name, *op.infer(*inputs))
        self._nodes[output] = Node(op, inputs, output)
        return output

    def producer(self, tensor: Tensor) -> Node | None:
        return self._nodes.get(tensor)

    def finish(self, outputs: Iterable[Port | Tensor], inputs: Sequence[Port] | None = None) -> Graph:
        """Drop the nodes that no output needs. A bare tensor gets a plain port."""
        ports = tuple(end if isinstance(end, Port) else Port.plain(end) for end in outputs)
        needed, nodes = {port.tensor for port in ports}, []
        for node in reversed(self._nodes.values()):
            if node.output in needed:
                needed.update(node.inputs)
                nodes.append(node)
        sources = map(Port.plain, self._inputs) if inputs is None else inputs
        return Graph(self.name, tuple(sources), tuple(reversed(nodes)), ports)

    def _tensor(self, name: str, shape: Shape, low: Any, high: Any) -> Tensor:
        bits = max(-int(np.min(low)), int(np.max(high))).bit_length()
        if bits > MAX_BITS:
            raise ModelError(f"its exact result needs {bits} bits and the limit is {MAX_BITS}; quantize its inputs")
        unique, copies = name, 1
        while unique in self._names:
            copies += 1
            unique = f"{name}_{copies}"
        self._names.add(unique)
        low, high = (compact(with_rank(bound, len(shape)).astype(np.int64)) for bound in (low, high))
        return Tensor(unique, tuple(map(int, shape)), low, high)
