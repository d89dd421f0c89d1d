"""A self-checking testbench with its vectors, for any Verilog simulator and without Python."""

from typing import Any

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.packer import Port, pack_beats
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.manifest import data_bits

SAMPLES = 16
CYCLES = 20_000
"""A slower design gets fewer samples, down to one."""
MAX_CODES = 1 << 25
"""Vectors would make compiling slow if one sample took more codes than this, over all tensors."""


def testbench_files(design: Design) -> dict[str, str]:
    """The testbench and its vectors; nothing if the model is too large."""
    manifest, graph = design.manifest, design.graph
    work = sum(port.tensor.size for port in graph.inputs) + sum(node.output.size for node in graph.nodes)
    samples = min(SAMPLES, max(CYCLES // manifest["interval_cycles"], 1), max(MAX_CODES // 16 // work, 1))
    if work > MAX_CODES:
        return {}
    codes = random_codes(graph, samples)
    entries = manifest["inputs"] + manifest["outputs"]
    vectors = zip(entries, codes + lbir.run(graph, codes), strict=True)
    return {"testbench/testbench.sv": _bench(manifest, samples)} | {
        f"testbench/{entry['port']}.hex": _hexadecimal(entry, values, manifest["interface"])
        for entry, values in vectors
    }


def _hexadecimal(entry: dict[str, Any], codes: Ints, interface: str) -> str:
    words = pack_beats(codes.reshape(len(codes), -1), entry["lanes"], entry["lane_bits"])
    text = words[..., ::-1].tobytes().hex("\n", words.shape[-1]) + "\n"
    if -(-data_bits(entry, interface) // 4) % 2:  # Simulators warn of a digit too many.
        return "".join(line[1:] for line in text.splitlines(keepends=True))
    return text


def _bench(manifest: dict[str, Any], samples: int) -> str:
    axis = manifest["interface"] == "axis"
    pins, body = [".aclk(clk)", ".aresetn(resetn)"] if axis else [".clk(clk)"], []
    for side, template in (("inputs", _SOURCE), ("outputs", _SINK)):
        for entry in manifest[side]:
            port = entry["port"]
            fields = entry | {"width": data_bits(entry, manifest["interface"]), "beats": Port(entry).beats}
            body.append((_VECTORS + template + ("" if axis else _BARE[side])).format_map(fields))
            wires = ("tdata", "tvalid", "tready", "tlast")
            pins += [f".{port}_{wire}({port}_{wire})" for wire in wires] if axis else [f".{port}({port}_tdata)"]
    return _BENCH.format(
        top=manifest["top"],
        samples=samples,
        latency=manifest["latency_cycles"],
        interval=manifest["interval_cycles"],
        body="\n".join(body),
        pins=",\n      ".join(pins),
        done=" && ".join(f"{entry['port']}_count == {entry['port']}_total" for entry in manifest["outputs"]),
    )


_BENCH = """// Plays seeded samples through {top}, and compares every bit with the exact model.
// Run it in the folder rtl. It ends in PASS or FAIL. With +waves, it writes testbench/waves.vcd.
`timescale 1ns / 1ps

module {top}_testbench;
  localparam SAMPLES = {samples}, LATENCY = {latency}, INTERVAL = {interval};

  reg clk = 0, resetn = 0;
  integer cycle = -8, errors = 0;  // reset ends as the count reaches 0

  always #5 clk = !clk;

{body}
  {top} dut (
      {pins}
  );

  initial
    if ($test$plusargs("waves")) begin
      $dumpfile("../testbench/waves.vcd");
      $dumpvars(0, dut);
    end

  always @(posedge clk) begin
    cycle <= cycle + 1;
    resetn <= cycle >= -1;
    if ({done}) begin
      if (errors != 0) $fatal(1, "FAIL: %0d beats differ", errors);
      $display("PASS: %0d samples", SAMPLES);
      $finish;
    end
    if (cycle > 2 * (LATENCY + SAMPLES * INTERVAL) + 100) $fatal(1, "FAIL: the design hangs");
  end
endmodule
"""

_VECTORS = """  localparam {port}_total = SAMPLES * {beats};
  reg [{width}-1:0] {port}_words[0:{port}_total-1];
  wire [{width}-1:0] {port}_tdata;
  wire {port}_tvalid, {port}_tready, {port}_tlast;
  integer {port}_count = 0;
  wire {port}_ends = {port}_count % {beats} == {beats} - 1;
  wire {port}_moves = resetn && {port}_tvalid && {port}_tready;
  initial $readmemh("../testbench/{port}.hex", {port}_words);
  always @(posedge clk) if ({port}_moves) {port}_count <= {port}_count + 1;
"""

_SOURCE = """  assign {port}_tvalid = resetn && {port}_count < {port}_total;
  assign {port}_tdata = {port}_tvalid ? {port}_words[{port}_count] : 0;
  assign {port}_tlast = {port}_ends;
"""

_SINK = """  wire [{lane_bits}-1:0] {port}_lane = {{{bits}{{1'b1}}}};
  wire [{width}-1:0] {port}_wrong = ({port}_tdata ^ {port}_words[{port}_count]) & {{{lanes}{{{port}_lane}}}};
  assign {port}_tready = {port}_count < {port}_total;
  always @(posedge clk)
    if ({port}_moves && ({port}_wrong !== 0 || {port}_tlast !== {port}_ends)) begin
      if (errors < 10)
        $display("{port}: beat %0d of sample %0d differs", {port}_count % {beats}, {port}_count / {beats});
      errors = errors + 1;
    end
"""

_BARE = {
    "inputs": "  assign {port}_tready = 1;\n",
    "outputs": "  assign {port}_tvalid = cycle >= LATENCY;\n  assign {port}_tlast = 1;\n",
}
