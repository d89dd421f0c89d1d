"""A plan as a design: the top module, the stages' modules and the manifest."""

from collections import Counter
from textwrap import wrap
from typing import Any

from qnn2rtl.lbir import Graph
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.manifest import Entry, manifest, port_entry, port_names
from qnn2rtl.rtl.names import identifier, quoted
from qnn2rtl.rtl.stream.direct import Pack
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.ports import InputPort, PortStage
from qnn2rtl.rtl.stream.verilog import Module, with_blocks
from qnn2rtl.schedule.layers import Layer
from qnn2rtl.schedule.network import Link, Placed
from qnn2rtl.schedule.planner import Plan
from qnn2rtl.schedule.record import plan_entries

NAME_LETTERS = 24
AXIS_WIRES = ("tdata", "tvalid", "tready", "tlast")


def assemble(graph: Graph, plan: Plan, top: str, options: HardwareOptions) -> Design:
    network = plan.network
    labels = _labels(plan)
    ends = {"input": network.ends[: len(graph.inputs)], "output": network.ends[-len(graph.outputs) :]}
    ports: dict[Placed, Entry] = {}
    for side, group in (("input", graph.inputs), ("output", graph.outputs)):
        for placed, port, name in zip(ends[side], group, port_names(len(group), side, "axis"), strict=True):
            assert isinstance(placed.stage, PortStage)
            ports[placed] = port_entry(port, name, side, placed.stage.bus.lanes, placed.stage.bus.lane_bits)

    module = Module(top, _header(graph, plan, ports))
    module.port("input", "aclk")
    module.port("input", "aresetn")
    module.wire("clk", None, "aclk")
    module.wire("reset", None, "!aresetn")
    files: dict[str, str] = {}
    for placed, label in labels.items():
        stage, owner = placed.stage, network.choice.sites[placed.site].owner
        title = f"For {quoted(owner.name)}: {stage.form}."
        module.line()
        module.line(f"// {title}")
        pins = {"clk": "clk", "reset": "reset"}
        for link in placed.links:
            pins |= _receive(module, link, labels)
        pins |= _outputs(module, placed, labels, [link for link in network.links if link.source is placed])
        if isinstance(stage, PortStage):
            pins |= _axis(module, stage, ports[placed]["port"])
        module.instance(f"{top}_{label}", label, {}, **pins)
        streams = [f"s{index}: {_beats(stream)}" for index, stream in enumerate(stage.inputs)]
        header = "\n".join([title, *streams, *[f"m: {_beats(stage.output)}"] * stage.gives_beats])
        files |= stage.emit(f"{top}_{label}", header, placed.memory, placed.block)
    files = with_blocks(module.file() | files, top)

    probes = [
        _probe(site.owner, placed, labels[placed])
        for site, placed in zip(network.choice.sites, network.ends, strict=True)
        if isinstance(site.owner, Layer)
    ]
    inputs, outputs = ([ports[placed] for placed in ends[side]] for side in ends)
    speed = {"latency": plan.speed.latency, "interval": plan.speed.interval}
    return Design(
        graph, manifest(top, options, files, inputs, outputs, **speed, **plan_entries(plan), layers=probes), files
    )


def _labels(plan: Plan) -> dict[Placed, str]:
    """A name for each stage. Its number keeps it apart from every other name, and from the start of every other."""
    network, labels, seen = plan.network, {}, Counter[int]()
    for placed in network.stages:
        name = identifier(network.choice.sites[placed.site].owner.name, "layer")[-NAME_LETTERS:].strip("_")
        seen[placed.site] += 1
        role = "pack" if isinstance(placed.stage, Pack) else "part"
        number = placed.site if placed in network.ends else f"{placed.site}{role}{seen[placed.site]}"
        labels[placed] = f"n{number}_{name}"
    return labels


def _link_name(link: Link, labels: dict[Placed, str]) -> str:
    return f"{labels[link.target]}_in{link.port}"


def _receive(module: Module, link: Link, labels: dict[Placed, str]) -> dict[str, str]:
    """Write the queue ahead of an input, and any cutting of its beats. Return that input's pins."""
    name, nesting = _link_name(link, labels), link.nesting
    wires = {"data": module.wire(f"{name}_data", nesting.wide.width)}
    wires |= {kind: module.wire(f"{name}_{kind}") for kind in ("valid", "ready")}
    link.queue.write(module, labels[link.source], name, link.block)
    if nesting.pieces > 1:
        pins = {f"s_{kind}": wire for kind, wire in wires.items()}
        wires = {
            kind: module.wire(f"{name}_cut_{kind}", nesting.narrow.width if kind == "data" else None) for kind in wires
        }
        module.block(
            "unpack", f"{name}_cut", nesting.parameters, **pins, **{f"m_{kind}": wire for kind, wire in wires.items()}
        )
    return {f"s{link.port}_{kind}": wire for kind, wire in wires.items()}


def _outputs(module: Module, placed: Placed, labels: dict[Placed, str], links: list[Link]) -> dict[str, str]:
    """A stream forks by booking room in the queue of every branch at once."""
    stage, label = placed.stage, labels[placed]
    if not stage.gives_beats:
        return {}
    pins = {"m_room": " && ".join(module.wire(f"{_link_name(link, labels)}_room") for link in links) or "1'b1"}
    if not stage.holds_beat:
        pins |= {
            "m_need": module.wire(f"{label}_need", stage.burst.bit_length()),
            "m_claim": module.wire(f"{label}_claim"),
        }
    return pins | {"m_valid": module.wire(f"{label}_valid"), "m_data": module.wire(f"{label}_data", stage.output.width)}


def _axis(module: Module, stage: PortStage, port: str) -> dict[str, str]:
    for wire in AXIS_WIRES:
        direction = "input" if isinstance(stage, InputPort) != (wire == "tready") else "output"
        module.port(direction, f"{port}_{wire}", stage.bus.width if wire == "tdata" else None)
    return {wire: f"{port}_{wire}" for wire in AXIS_WIRES}


def _probe(layer: Layer, placed: Placed, label: str) -> dict[str, Any]:
    stream = placed.stage.output
    entry = {"name": layer.output.name, "bits": stream.bits, "signed": stream.signed, "lanes": stream.lanes}
    return entry | {"length": stream.length, "signals": [f"{label}_data"], "when": [f"{label}_valid"]}


def _beats(stream: Stream) -> str:
    rows = f", with a new beat after every {stream.length}" if stream.ragged and stream.length < stream.size else ""
    return f"{stream.size} codes of {'' if stream.signed else 'u'}int{stream.bits}, {stream.lanes} a beat{rows}"


def _header(graph: Graph, plan: Plan, ports: dict[Placed, Entry]) -> str:
    lines = [f"Made by qnn2rtl from {quoted(graph.name)}. manifest.json says what the codes stand for.", ""]
    for placed, entry in ports.items():
        lanes = f"in lanes of {entry['lane_bits']} bits, the first lowest"
        lines.append(f"{entry['port']}: {quoted(entry['name'])}, {_beats(placed.stage.output)}, {lanes}")
    timing = (
        f"With no stalls, a sample's last output beat follows its first input beat by {plan.speed.latency} clocks, "
        f"and samples are {plan.speed.interval} clocks apart. aresetn is synchronous and active low."
    )
    return "\n".join([*lines, "", *wrap(timing, 116)])
