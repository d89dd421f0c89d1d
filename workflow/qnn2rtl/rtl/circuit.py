"""A kernel's structure: layers, each a few distinct modules and their instances, joined by nets."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from qnn2rtl.arithmetic.netlist import FALSE, TRUE, Bits, Netlist
from qnn2rtl.arithmetic.words import Sum, Word
from qnn2rtl.rtl.slices import Unit, pack
from qnn2rtl.rtl.targets import Target

Builder = Callable[[Netlist, list[Sum]], list[Sum]]


@dataclass(eq=False)
class Module:
    """Logic with nets of its own. A port is the nets of one word; `depth` is the level of its last cell."""

    netlist: Netlist
    inputs: list[Bits]
    outputs: list[Bits]
    results: list[Sum]
    units: list[Unit] = field(default_factory=list)
    depth: int = 0


@dataclass(eq=False)
class Instance:
    """`nets` gives the circuit's net for each net on the module's ports."""

    module: Module
    nets: dict[int, int]

    def outer(self, ports: Iterable[Bits]) -> list[int]:
        return [self.nets[net] for port in ports for net in port]


@dataclass(eq=False)
class Layer:
    """All its instances take their inputs at the level `start`."""

    name: str
    description: str
    modules: dict[Hashable, Module] = field(default_factory=dict)
    instances: list[Instance] = field(default_factory=list)
    start: int = 0

    def used_modules(self) -> list[Module]:
        return list(dict.fromkeys(instance.module for instance in self.instances))


class Circuit:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.layers: list[Layer] = []
        self.inputs: list[Bits] = []
        self.outputs: list[Bits] = []
        self.levels = [0]
        self.depth = 0

    def nets(self, count: int) -> Bits:
        self.levels += [0] * count
        return tuple(range(2 * (len(self.levels) - count), 2 * len(self.levels), 2))

    def call(self, layer: Layer, key: Hashable, operands: Sequence[Sum], build: Builder) -> list[Sum]:
        """Apply `build` to settled sums. Calls with one `key` on operands of the same form share a module."""
        inner = {FALSE: FALSE}
        local = [_renamed(value, lambda net: inner.setdefault(net, 2 * len(inner))) for value in operands]
        key = key, tuple([(*value.terms.items(), value.constant) for value in local])
        module = layer.modules.get(key)
        if module is None:
            netlist = Netlist(self.target.counters)
            ports = _ports(local, set(netlist.nets(len(inner) - 1)))
            results = build(netlist, local)
            made = set(range(2 * len(inner), 2 * len(netlist.levels), 2))
            module = layer.modules[key] = Module(netlist, ports, _ports(results, made), results)
        nets = {number: net for net, number in inner.items()}
        for port in module.outputs:
            nets.update(zip(port, self.nets(len(port)), strict=True))
        layer.instances.append(Instance(module, nets))
        return [_renamed(value, nets.__getitem__) for value in module.results]

    def finish(self, longest_chain: int) -> None:
        """Drop all that no output needs, fit the rest to slices, and work out the levels."""
        live = {bit & ~1 for port in self.outputs for bit in port}
        for layer in reversed(self.layers):
            wanted: dict[Module, set[int]] = {module: set() for module in layer.modules.values()}
            kept = []
            for instance in layer.instances:
                if nets := [net for port in instance.module.outputs for net in port if instance.nets[net] in live]:
                    wanted[instance.module].update(nets)
                    kept.append(instance)
            layer.instances = kept
            for module in layer.used_modules():
                read = module.netlist.sweep(wanted[module])
                module.inputs, module.outputs = _among(module.inputs, read), _among(module.outputs, wanted[module])
                module.units = pack(module.netlist.cells, longest_chain)
                module.depth = module.units[-1].level
            for instance in kept:
                live.update(instance.outer(instance.module.inputs))
        self.layers = [layer for layer in self.layers if layer.instances]
        for layer in self.layers:
            read = {net for instance in layer.instances for net in instance.outer(instance.module.inputs)}
            layer.start = max((self.levels[net >> 1] for net in read), default=0)
            for instance in layer.instances:
                for net in instance.outer(instance.module.outputs):
                    self.levels[net >> 1] = layer.start + instance.module.depth
        self.depth = max(self.levels)


def _renamed(value: Sum, rename: Callable[[int], int]) -> Sum:
    if not value.terms:
        return value
    (bits, low, high), scale = value.single
    word = Word(tuple([rename(bit & ~TRUE) | bit & 1 for bit in bits]), low, high)
    return Sum({word: scale}, value.constant, value.low, value.high)


def _ports(values: Iterable[Sum], nets: set[int]) -> list[Bits]:
    """Each of `nets` that `values` hold, once, grouped by word."""
    ports = []
    for value in values:
        if port := tuple(dict.fromkeys([net for bit in value.single[0].bits if (net := bit & ~1) in nets])):
            nets.difference_update(port)
            ports.append(port)
    return ports


def _among(ports: Iterable[Bits], nets: set[int]) -> list[Bits]:
    return [kept for port in ports if (kept := tuple([net for net in port if net in nets]))]
