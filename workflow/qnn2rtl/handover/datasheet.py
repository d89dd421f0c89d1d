"""A design's ports, bit layout and timing, in Markdown."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from qnn2rtl import __version__
from qnn2rtl.packer import Port
from qnn2rtl.rtl.manifest import data_bits

Entry = dict[str, Any]


def datasheet(manifest: Entry, files: Collection[str]) -> str:
    """`files` names what else goes with the design."""
    kind = "for Xilinx 7-series primitives" if manifest["target"] == "xilinx" else "in portable Verilog"
    sections = [
        f"# {_text(manifest['top'])}",
        f"A quantized neural network {kind}, made by qnn2rtl {__version__}. `manifest.json` has these facts as data.",
        *_timing(manifest),
        *_signals(manifest),
        *_layout(manifest),
        *_usage(manifest, files),
    ]
    return "\n\n".join(sections) + "\n"


def _text(name: str) -> str:
    """Any name, as plain text on one line."""
    return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(name.split()))


def _table(heads: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    heads = list(heads)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, ["---"] * len(heads), *rows])


def _timing(manifest: Entry) -> list[str]:
    latency, interval, clock = manifest["latency_cycles"], manifest["interval_cycles"], manifest["clock_mhz"]
    rows = [
        ("Latency, from a sample's first input beat to its last output beat", latency, f"{latency / clock:,.4g} µs"),
        ("Interval between samples", interval, f"{clock * 1e6 / interval:,.0f} samples/s"),
    ]
    note = "The cycles are exact when no port stalls. Whether the clock is met is for place and route to say."
    return ["## Timing", _table(("", "Cycles", f"At {clock:g} MHz"), rows), note]


def _signals(manifest: Entry) -> list[str]:
    axis = manifest["interface"] == "axis"
    rows: list[tuple[str, str, int, str]] = [("`aclk`" if axis else "`clk`", "in", 1, "The clock; rising edges count")]
    rows += [("`aresetn`", "in", 1, "Synchronous reset, active low; one cycle is enough")] * axis
    for side, ahead, back in (("input", "in", "out"), ("output", "out", "in")):
        for entry in manifest[f"{side}s"]:
            port, width = entry["port"], data_bits(entry, manifest["interface"])
            rows.append((f"`{port}{'_tdata' * axis}`", ahead, width, f"The model's {side} {_text(entry['name'])}"))
            if axis:
                rows.append((f"`{port}_tvalid`", ahead, 1, "A beat is offered"))
                rows.append((f"`{port}_tready`", back, 1, "It is taken"))
                rows.append((f"`{port}_tlast`", ahead, 1, "It is a sample's last"))
    note = (
        "The streams are AXI4-Stream. Any pattern of stalls gives the same results."
        if axis
        else f"There is no handshake: a sample enters on every clock, and its result is there "
        f"{manifest['latency_cycles']} clocks later."
    )
    return ["## Ports", _table(("Signal", "Direction", "Bits", "Meaning"), rows), note]


def _layout(manifest: Entry) -> list[str]:
    entries = manifest["inputs"] + manifest["outputs"]
    facts = {
        "Shape of a sample": lambda entry: " × ".join(map(str, entry["shape"])) or "a scalar",
        "Its axes, slowest first": lambda entry: ", ".join(map(str, entry["order"])),
        "Beats a sample": lambda entry: Port(entry).beats,
        "Lanes a beat": lambda entry: entry["lanes"],
        "Bits of lane i": lambda entry: f"`[{entry['lane_bits']}*i +: {entry['bits']}]`",
        "Code": lambda entry: "two's complement" if entry["signed"] else "unsigned",
        "Range of the codes": lambda entry: f"{entry['min']} to {entry['max']}",
        "Scale": lambda entry: _number(entry["scale"]),
        "Offset": lambda entry: _number(entry["offset"]),
        "Rounding (QONNX's name)": lambda entry: entry.get("rounding", ""),
        "Left to the host": lambda entry: entry.get("then", ""),
    }
    rows = [[title, *map(fact, entries)] for title, fact in facts.items()]
    note = (
        "A code stands for `code * scale + offset`. A sample's elements fill the lanes in order, from lane 0 of a new "
        "beat; the unused lanes of its last beat are zero."
    )
    heads = ["", *(f"`{entry['port']}`" for entry in entries)]
    return ["## Bit layout", note, _table(heads, (row for row in rows if any(cell != "" for cell in row[1:])))]


def _number(value: Any) -> str:
    return f"{np.min(value):.6g} to {np.max(value):.6g}: see the manifest" if isinstance(value, list) else repr(value)


def _usage(manifest: Entry, files: Collection[str]) -> list[str]:
    models = " CELLS_SIM" * (manifest["target"] == "xilinx")
    rows = [
        ("rtl", "The Verilog, and any memory files, which it reads by their bare names"),
        ("host/packer.py", "Real values to the streams' bytes and back, with NumPy alone"),
        ("vivado/build.tcl", "`vivado -mode batch -source vivado/build.tcl -tclargs PART` (not run by qnn2rtl)"),
        ("quartus/build.tcl", "`quartus_sh -t quartus/build.tcl PART` (not run by qnn2rtl)"),
    ]
    parts = ["## Files", _table(("Path", "Use"), ((f"`{path}`", use) for path, use in rows if path in {"rtl", *files}))]
    parts += ["## Checking it", "`qnn2rtl simulate .` checks values, handshake and timing against the exact model."]
    if "testbench/testbench.sv" not in files:
        return [*parts, "A sample of this model is too large for a testbench with stored vectors."]
    commands = [
        "cd rtl",
        f"iverilog -g2012 -s {manifest['top']}_testbench -o ../testbench/run ../testbench/testbench.sv *.v{models}",
        "vvp ../testbench/run  # add +waves for testbench/waves.vcd",
    ]
    parts += [
        "Without Python, the testbench plays stored vectors and prints PASS or FAIL:",
        "\n".join(["```sh", *commands, "```"]),
    ]
    return parts + ["CELLS_SIM is Yosys's `share/yosys/xilinx/cells_sim.v`, or Vivado's UNISIM models."] * bool(models)
