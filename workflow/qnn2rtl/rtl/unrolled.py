"""The fully unrolled design: one kernel behind AXI4-Stream or bare ports."""

from typing import Any

from qnn2rtl.lbir import Graph
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.kernel import Kernel, build_kernel
from qnn2rtl.rtl.manifest import Entry, data_bits, manifest, port_entry, port_names
from qnn2rtl.rtl.names import quoted, top_name
from qnn2rtl.rtl.verilog import module_text, vector


def build_unrolled(graph: Graph, options: HardwareOptions) -> Design:
    """A design that takes a whole sample on every clock."""
    top = top_name(options.top, graph.name)
    kernel = build_kernel(graph, f"{top}_core", options)
    inputs, outputs = (
        [
            port_entry(port, name, side)
            for port, name in zip(ports, port_names(len(ports), side, options.interface), strict=True)
        ]
        for ports, side in ((graph.inputs, "input"), (graph.outputs, "output"))
    )
    ports, body = (_axis if options.interface == "axis" else _wires)(kernel, inputs, outputs)
    files = {f"rtl/{top}.v": module_text(top, _header(graph, kernel, inputs, outputs), ports, body)} | kernel.files
    layers = [layer | {"signals": [name and f"core.{name}" for name in layer["signals"]]} for layer in kernel.layers]
    estimate = {"luts": kernel.luts, "flip_flops": kernel.flip_flops, "dsps": 0, "brams": 0}
    facts: dict[str, Any] = {
        "latency": kernel.latency,
        "interval": 1,
        "period_ns": round(kernel.period, 2),
        "estimate": estimate,
        "layers": layers,
    }
    return Design(graph, manifest(top, options, files, inputs, outputs, **facts), files)


def _header(graph: Graph, kernel: Kernel, inputs: list[Entry], outputs: list[Entry]) -> list[str]:
    lines = [f"Model {quoted(graph.name)}, fully unrolled by qnn2rtl.", ""]
    for side, entries in ("Input", inputs), ("Output", outputs):
        lines += [
            f"{side} {entry['port']} is {quoted(entry['name'])}: {entry['lanes']} codes of {entry['bits']} bits, "
            f"{'signed' if entry['signed'] else 'unsigned'}, from {entry['min']} to {entry['max']}, the first lowest."
            for entry in entries
        ]
    return [*lines, "manifest.json says what the codes stand for.", "", f"A sample on every clock. {kernel.timing}"]


def _wires(kernel: Kernel, inputs: list[Entry], outputs: list[Entry]) -> tuple[list[str], list[str]]:
    ports = ["input  wire clk"]
    for direction, entries in ("input ", inputs), ("output", outputs):
        ports += [f"{direction} wire {vector(data_bits(entry, 'wire'))} {entry['port']}" for entry in entries]
    names = ([entry["port"] for entry in entries] for entries in (inputs, outputs))
    return ports, [kernel.instance("core", "clk", "1'b1", *names)]


def _axis(kernel: Kernel, inputs: list[Entry], outputs: list[Entry]) -> tuple[list[str], list[str]]:
    """The pipeline moves as one: it stops only while a result waits, so it needs no buffers."""
    ports, unused = ["input  wire aclk", "input  wire aresetn"], ["1'b0"]
    data: dict[str, list[str]] = {"input": [], "output": []}
    padding = []
    for side, entries, widths in ("input", inputs, kernel.input_bits), ("output", outputs, kernel.output_bits):
        along, against = ("input ", "output") if side == "input" else ("output", "input ")
        for entry, width in zip(entries, widths, strict=True):
            name, padded = entry["port"], data_bits(entry, "axis")
            ports += [f"{along} wire {vector(padded)} {name}_tdata", f"{along} wire {name}_tvalid"]
            ports += [f"{against} wire {name}_tready", f"{along} wire {name}_tlast"]
            data[side].append(f"{name}_tdata{vector(width)}")
            spare = [f"{name}_tdata[{padded - 1}:{width}]"] * (padded > width)
            if side == "input":
                unused += [f"{name}_tlast", *spare]
            else:
                padding += [
                    f"assign {name}_tlast = 1'b1;",
                    *(f"assign {bits} = {padded - width}'d0;" for bits in spare),
                ]

    sources, sinks, stages = [entry["port"] for entry in inputs], [entry["port"] for entry in outputs], kernel.latency
    body = [f"wire offered = {' && '.join(['aresetn', *(f'{name}_tvalid' for name in sources)])};"]
    resets, updates = [], []
    if stages:
        body += [f"reg {vector(stages)} filled;", f"wire done = filled[{stages - 1}];"]
        resets.append(f"filled <= {stages}'d0;")
        updates.append(
            f"if (advance) filled <= {f'{{filled{vector(stages - 1)}, offered}}' if stages > 1 else 'offered'};"
        )
    else:
        body.append("wire done = offered;")
    if len(sinks) > 1:
        body += ["// Each output may be taken in its own time.", f"reg {vector(len(sinks))} taken;"]
        readies = ", ".join(f"{name}_tready" for name in reversed(sinks))
        body += [f"wire {vector(len(sinks))} through = taken | {{{readies}}};", "wire advance = !done || &through;"]
        body += [f"assign {name}_tvalid = done && !taken[{index}];" for index, name in enumerate(sinks)]
        resets.append(f"taken <= {len(sinks)}'d0;")
        updates.append(f"taken <= advance ? {len(sinks)}'d0 : through;")
    else:
        body += [f"wire advance = !done || {sinks[0]}_tready;", f"assign {sinks[0]}_tvalid = done;"]
    body += [f"assign {name}_tready = advance && {'offered' if len(sources) > 1 else 'aresetn'};" for name in sources]
    if resets:
        body += ["", "always @(posedge aclk) begin", *(f"  {line}" for line in updates)]
        body += [*(f"  if (!aresetn) {line}" for line in resets), "end"]
    instance = kernel.instance("core", "aclk", "advance", data["input"], data["output"])
    return ports, [*body, "", instance, *padding, f"wire unused = &{{{', '.join(unused)}}};"]
