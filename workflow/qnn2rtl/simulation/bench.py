"""The Verilog around a design: a player for each input, and a recorder for each output and probe.

All that varies from run to run comes through ports that cocotb sets, so one build serves any data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from qnn2rtl.rtl.manifest import data_bits
from qnn2rtl.simulation.streams import Stream

TOP = "qnn2rtl_bench"
WAVEFORM = "waves.vcd"
SETTINGS = ("samples", "seed", "span", "closed", "cut", "patience", "drain")


@dataclass(frozen=True)
class Probe:
    """Signals inside the design, lowest first, with None for an element that is not computed.

    They hold a beat when all of `when` are high; with no `when`, once an input has been held for the latency.
    """

    stream: Stream
    signals: Sequence[str | None]
    when: Sequence[str]


class Bench:
    def __init__(self, manifest: dict[str, Any], probes: Sequence[Probe] = ()) -> None:
        self.manifest, self.probes = manifest, probes
        self.handshake = manifest["interface"] == "axis"
        self.inputs, self.outputs = (
            [Stream.of_port(entry, data_bits(entry, manifest["interface"])) for entry in manifest[side]]
            for side in ("inputs", "outputs")
        )

    def files(self) -> dict[str, str]:
        """The bench's sources by name. The top module comes first, as it sets the time scale for all."""
        blocks = sorted((files(__package__) / "hdl").iterdir(), key=lambda block: block.name)
        return {f"{TOP}.v": self._top()} | {block.name: block.read_text() for block in blocks}

    def _top(self) -> str:
        ports = [_port("input", name) for name in ("clk", "reset", "from_host")]
        ports += [_port("input", name, 32) for name in SETTINGS]
        ports += [_port("output", "done"), _port("output", "cycles", 40), _port("output", "finished", 32)]
        body, pins = [], [".aclk(clk)", ".aresetn(resetn)"] if self.handshake else [".clk(clk)"]
        sources = [f"in{index}" for index in range(len(self.inputs))]
        sinks = [f"out{index}" for index in range(len(self.outputs))]
        for salt, (name, stream) in enumerate(zip(sources, self.inputs, strict=True)):
            ports += [_port("input", f"host_{name}_tdata", stream.width), _port("input", f"host_{name}_tvalid")]
            ports += [
                _port("output", signal) for signal in (f"host_{name}_tready", f"{name}_done", f"{name}_undefined")
            ]
            body.append(_PLAYER.format(name=name, stream=stream, salt=salt))
            body.append("" if self.handshake else f"  assign {name}_tready = 1;")
            pins += self._pins(name, stream)
        for salt, (name, stream) in enumerate(zip(sinks, self.outputs, strict=True), len(sources)):
            ports += [_port("output", f"{name}_tdata", stream.width), _port("input", f"{name}_tready")]
            ports += [_port("output", f"{name}_tvalid"), _port("output", f"{name}_tlast")]
            body.append(_recorder(name, stream, framed=self.handshake))
            latency = self.manifest["latency_cycles"]
            body.append((_SINK if self.handshake else _BARE_SINK).format(name=name, salt=salt, latency=latency))
            pins += self._pins(name, stream)
        body += [self._probe(f"probe{index}", probe) for index, probe in enumerate(self.probes)]
        taken = [f"({name}_tvalid && {name}_tready) === 1" for name in sources]
        return _TOP.format(
            bench=TOP,
            waveform=WAVEFORM,
            top=self.manifest["top"],
            ports=",\n    ".join(ports),
            pins=", ".join(pins),
            body="\n".join(body),
            taken=" || ".join(taken),
            moved=" || ".join(f"({name}_tvalid && {name}_ready) === 1" for name in sinks),
            complete=" && ".join([f"{n}_done" for n in sources] + [f"{n}_received == samples" for n in sinks]),
            fault=" || ".join([f"{name}_undefined" for name in sources] + [f"{name}_fault" for name in sinks]),
        )

    def _pins(self, name: str, stream: Stream) -> list[str]:
        if not self.handshake:
            return [f".{stream.name}({name}_tdata)"]
        ready = f"{name}_tready" if name.startswith("in") else f"{name}_ready"
        pins = [f".{stream.name}_{wire}({name}_{wire})" for wire in ("tdata", "tvalid", "tlast")]
        return [*pins, f".{stream.name}_tready({ready})"]

    def _probe(self, name: str, probe: Probe) -> str:
        parts = [f"dut.{signal}" if signal else f"{probe.stream.lane_bits}'d0" for signal in reversed(probe.signals)]
        when = [f"dut.{signal}" for signal in probe.when] or [f"started && now == {self.manifest['latency_cycles']}"]
        wires = _PROBE.format(name=name, width=probe.stream.width, data=",\n".join(parts), when=" && ".join(when))
        return f"{wires}{_recorder(name, probe.stream, framed=False)}\n  assign {name}_ready = 1;"


def _port(direction: str, name: str, width: int = 1) -> str:
    """Only these signals are open to cocotb, which leaves Verilator free to optimize the design."""
    access = "rw" if direction == "input" else "rd"
    return f"{direction} wire {f'[{width - 1}:0] ' * (width > 1)}{name} /*verilator public_flat_{access}*/"


def _recorder(name: str, stream: Stream, framed: bool) -> str:
    return _RECORDER.format(name=name, stream=stream, framed=int(framed))


_TOP = """`timescale 1ns / 1ps
module {bench} (
    {ports}
);
  reg resetn = 0, was_reset = 0, seen = 0, over = 0;
  reg [39:0] now = 0, clock = 0;  // `now` is 0 at the edge that takes a run's first beat
  reg [31:0] idle = 0;
  wire halt = reset || !resetn;
  wire starting = was_reset && !reset;
  wire taken, started;

{body}
  {top} dut ({pins});

  assign taken = {taken};
  assign started = seen || taken;
  assign done = over;
  assign cycles = clock;
  assign finished = out0_received;

  always @(posedge clk) begin
    resetn <= !reset;
    was_reset <= reset;
    clock <= clock + 1;
    if (halt) begin
      {{now, seen, idle, over}} <= 0;
    end else begin
      seen <= started;
      now <= now + started;
      idle <= taken || {moved} ? 0 : idle + 1;
      if ({fault} || idle == patience || (cut != 0 && now == cut) || ({complete} && idle >= drain)) begin
        over <= 1;
        if (!over) $fflush;
      end
    end
  end

`ifdef QNN2RTL_DUMP
  initial begin
    $dumpfile("../{waveform}");
    $dumpvars(0, dut);
  end
`endif
endmodule
"""

_PLAYER = """  wire [{stream.width}-1:0] {name}_tdata;
  wire {name}_tvalid, {name}_tready, {name}_tlast, {name}_go;
  qnn2rtl_bench_stalls #({salt}) {name}_stalls (clk, halt, seed, span, 32'd0, {name}_go);
  qnn2rtl_bench_player #(.WIDTH({stream.width}), .BEATS({stream.beats}), .FILE("../{name}.bin")) {name} (
      .clk(clk), .halt(halt), .go({name}_go), .samples(samples), .from_host(from_host),
      .host_tdata(host_{name}_tdata), .host_tvalid(host_{name}_tvalid), .host_tready(host_{name}_tready),
      .tdata({name}_tdata), .tvalid({name}_tvalid), .tready({name}_tready), .tlast({name}_tlast),
      .undefined({name}_undefined), .done({name}_done));"""

_RECORDER = """  wire {name}_ready, {name}_fault;
  wire [31:0] {name}_received;
  qnn2rtl_bench_recorder #(
      .WIDTH({stream.width}), .BEATS({stream.beats}), .FRAMED({framed}), .FILE("../{name}.txt")) {name} (
      .clk(clk), .halt(halt), .starting(starting), .now(now), .samples(samples),
      .tdata({name}_tdata), .tvalid({name}_tvalid), .tready({name}_ready), .tlast({name}_tlast),
      .received({name}_received), .fault({name}_fault));"""

# AXI4-Stream lets a sink wait for tvalid, so a stalling one does that for every other sample.
_SINK = """  wire {name}_go;
  reg {name}_open = 0;
  qnn2rtl_bench_stalls #({salt}) {name}_stalls (clk, halt, seed, span, closed, {name}_go);
  always @(posedge clk) {name}_open <= span == 0 || (!halt && {name}_go && ({name}_tvalid === 1 || {name}_received[0]));
  assign {name}_ready = from_host ? {name}_tready : {name}_open;"""

_BARE_SINK = """  assign {name}_ready = 1;
  assign {name}_tlast = 1;
  assign {name}_tvalid = started && now >= {latency} && {name}_received != samples;"""

_PROBE = """  wire [{width}-1:0] {name}_tdata = {{{data}}};
  wire {name}_tvalid = {when};
  wire {name}_tlast = 0;
"""
