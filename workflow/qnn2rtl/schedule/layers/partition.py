"""Cutting a graph into layers."""

from collections import Counter

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir import Graph, Permute, Tensor
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.schedule.layers.base import Layer
from qnn2rtl.schedule.overrides import parse_overrides


class Partition:
    """A graph's layers, in an order that can be run. A reshape is no layer, as it leaves a stream as it is."""

    def __init__(self, graph: Graph, options: HardwareOptions) -> None:
        self.graph = graph
        self.layers: list[Layer] = []
        self._reshaped: dict[Tensor, Tensor] = {}
        readers = Counter(x for node in graph.nodes for x in set(node.inputs))
        readers.update(port.tensor for port in graph.outputs)
        ends: dict[Tensor, Layer] = {}
        for node in graph.nodes:
            x = node.inputs[0]
            if isinstance(node.op, Permute) and node.op.keeps_order:
                self._reshaped[node.output] = self.source(x)
            elif x in ends and readers[x] == len(set(node.inputs)) == 1 and ends[x].can_join(node):
                ends[node.output] = ends.pop(x)
                ends[node.output].nodes.append(node)
            else:
                ends[node.output] = Layer.by_operator[type(node.op)](node, options)
                self.layers.append(ends[node.output])

        named = {node.name: layer for layer in self.layers for node in layer.nodes}
        for name, override in parse_overrides(options.layer).items():
            if name not in named:
                names = ", ".join(repr(layer.name) for layer in self.layers)
                raise OptionError(f"--layer names {name!r}, which is not a layer; the layers are {names}")
            named[name].override = override

    def source(self, tensor: Tensor) -> Tensor:
        """The input or layer output whose stream carries `tensor`."""
        return self._reshaped.get(tensor, tensor)
