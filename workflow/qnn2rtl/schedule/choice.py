"""Choosing a form for every layer and port, at one rate and one set of prices.

A form's worth depends on its neighbours', as unequal beats need a converter. Each layer's first input makes the graph
a forest, which dynamic programming solves exactly. The other inputs are then settled by a few rounds of the same.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir import Port, Tensor
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.ports import Bus, InputPort, OutputPort
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers import Layer, Partition
from qnn2rtl.schedule.layers.base import divisors
from qnn2rtl.schedule.routes import route

PORT_BIT = 0.2
"""The price, in LUTs, of a bit of tdata: what it connects to is not free either."""

ROUNDS = 3


class TooFastError(OptionError):
    """An option keeps a port or a layer from reaching a rate."""


@dataclass(frozen=True)
class Site:
    """A layer or a port, with the indices of the sites that feed it."""

    owner: Layer | Port
    sources: tuple[int, ...]


@dataclass(frozen=True)
class Choice:
    sites: Sequence[Site]
    forms: Sequence[Form]
    limit: int
    prices: Prices
    cost: Cost

    @property
    def cycles(self) -> int:
        return max(form.cycles for form in self.forms)


def find_sites(partition: Partition) -> list[Site]:
    """The inputs, the layers and the outputs, in that order."""
    graph = partition.graph
    made = [port.tensor for port in graph.inputs] + [layer.output for layer in partition.layers]
    index = {tensor: place for place, tensor in enumerate(made)}
    return [
        *(Site(port, ()) for port in graph.inputs),
        *(Site(layer, tuple(index[partition.source(x)] for x in layer.inputs)) for layer in partition.layers),
        *(Site(port, (index[partition.source(port.tensor)],)) for port in graph.outputs),
    ]


def choose(sites: Sequence[Site], cycles: int, prices: Prices, stream_bits: int | None) -> Choice:
    """The cheapest forms that take at most `cycles` a sample."""
    offers = [_layer_forms(site.owner, cycles, prices) if isinstance(site.owner, Layer) else [] for site in sites]
    edges = [(source, target, port) for target, site in enumerate(sites) for port, source in enumerate(site.sources)]
    for index, site in enumerate(sites):
        if isinstance(site.owner, Port):
            neighbours = [
                form.inputs[port] for source, target, port in edges if source == index for form in offers[target]
            ]
            neighbours += [form.output for source in site.sources for form in offers[source]]
            offers[index] = _port_forms(site.owner, bool(site.sources), neighbours, cycles, stream_bits)

    own = [np.array([prices.of(form.cost(prices)) for form in forms]) for forms in offers]
    for index, site in enumerate(sites):
        if isinstance(site.owner, Port):
            own[index] += [prices.luts * PORT_BIT * form.output.width for form in offers[index]]
    links = {
        (source, target, port): prices.luts
        * _conversions([form.output for form in offers[source]], [form.inputs[port] for form in offers[target]], cycles)
        for source, target, port in edges
    }
    forms = [forms[pick] for forms, pick in zip(offers, _cheapest(sites, own, links), strict=True)]
    costs = [form.cost(prices) for form in forms]
    costs += [route(forms[source].output, forms[target].inputs[port], cycles).cost for source, target, port in edges]
    return Choice(sites, forms, cycles, prices, sum(costs, Cost()))


def _cheapest(
    sites: Sequence[Site], own: list[NDArray[np.float64]], links: dict[tuple[int, int, int], NDArray[np.float64]]
) -> list[int]:
    joins = {edge: matrix for edge, matrix in links.items() if edge[2]}
    results: list[tuple[float, list[int]]] = []
    for turn in range(ROUNDS if joins else 1):
        totals = [prices.copy() for prices in own]
        for (source, target, _), matrix in joins.items() if results else ():
            earlier = results[-1][1]
            # One end moves at a time; if both did, they could swap places for ever.
            if turn % 2:
                totals[source] += matrix[:, earlier[target]]
            else:
                totals[target] += matrix[earlier[source]]
        best = {}
        for index, site in reversed(list(enumerate(sites))):
            if site.sources:
                together = links[site.sources[0], index, 0] + totals[index]
                best[index] = together.argmin(axis=1)
                totals[site.sources[0]] += together.min(axis=1)
        picks: list[int] = []
        for index, site in enumerate(sites):
            picks.append(int(best[index][picks[site.sources[0]]] if site.sources else totals[index].argmin()))
        total = sum(prices[pick] for prices, pick in zip(own, picks, strict=True))
        total += sum(matrix[picks[source], picks[target]] for (source, target, _), matrix in links.items())
        results.append((total, picks))
    return min(results)[1]


def _conversions(sources: list[Stream], targets: list[Stream], cycles: int) -> NDArray[np.float64]:
    """The LUTs that it takes to join each of `sources` to each of `targets`."""
    rows, columns = ({stream: index for index, stream in enumerate(dict.fromkeys(ends))} for ends in (sources, targets))
    luts = np.array([[route(source, target, cycles).luts for target in columns] for source in rows], float)
    return luts[np.ix_([rows[source] for source in sources], [columns[target] for target in targets])]


def _layer_forms(layer: Layer, cycles: int, prices: Prices) -> list[Form]:
    limit = min(cycles, layer.override.interval or cycles)
    offered = list(layer.forms(limit, prices))
    forms = [form for form in offered if layer.override.allows(form.kind, form.inputs[0].lanes, form.cost(prices).dsps)]
    if timely := [form for form in forms if form.cycles <= limit]:
        return timely
    if str(layer.override):
        raise TooFastError(
            f"layer {layer.name!r} has no form with {layer.override} that takes at most {limit:,} cycles a sample; "
            "change or leave out its --layer"
        )
    least = min(form.cycles for form in offered)
    raise TooFastError(f"layer {layer.name!r} takes at least {least:,} cycles a sample; allow that --interval")


def _port_forms(
    port: Port, leaving: bool, neighbours: Iterable[Stream], cycles: int, stream_bits: int | None
) -> list[Form]:
    tensor = port.tensor
    least = math.ceil(tensor.size / cycles)
    if stream_bits:
        buses = [_bus(port, stream_bits, least, cycles)]
    else:
        widths = {least}
        for stream in set(neighbours):
            widths |= {
                stream.lanes,
                stream.length,
                next((lanes for lanes in divisors(stream.lanes) if lanes >= least), least),
            }
        buses = [Bus(lanes, tensor.bits) for lanes in sorted(widths) if lanes >= least]
    return [_port_form(Stream.of(tensor, tensor.size, bus.lanes), bus, leaving) for bus in buses]


@cache
def _port_form(stream: Stream, bus: Bus, leaving: bool) -> Form:
    stage = (OutputPort if leaving else InputPort)(stream, bus)
    return Form((stage,), "port", stage.form)


def _bus(port: Port, width: int, least: int, cycles: int) -> Bus:
    """Lanes as wide as a power of two, which a processor can address, unless only tight ones reach the rate."""
    tensor: Tensor = port.tensor
    if tensor.bits > width:
        raise OptionError(f"--stream-bits is {width}, but one code of {port.name!r} has {tensor.bits} bits; raise it")
    roomy = max(width >> (tensor.bits - 1).bit_length(), 1)
    for lanes in (*range(roomy, least - 1, -1), *range(max(roomy + 1, least), width // tensor.bits + 1)):
        if (bus := Bus(lanes, width // lanes)).width == width:
            return bus
    raise TooFastError(
        f"{port.name!r} has {tensor.size} codes of {tensor.bits} bits, which do not pass through --stream-bits {width} "
        f"in {cycles} cycle{'s' * (cycles > 1)}; raise --stream-bits or --interval"
    )
