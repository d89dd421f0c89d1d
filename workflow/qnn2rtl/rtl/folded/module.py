"""Assembles an engine's Verilog from blocks, kernels and memories, and adds up what they cost."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np

from qnn2rtl.lbir import Graph, Tensor
from qnn2rtl.lbir.arrays import Ints, signed_width
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded import memory
from qnn2rtl.rtl.kernel import Kernel, build_kernel, estimate_kernel
from qnn2rtl.rtl.stream.cost import Cost, native_scale

SHIFT_REGISTER = 3
"""Synthesis puts a delay of this many clocks or more in a LUT."""


@dataclass(frozen=True)
class Bus:
    """`width` bits of a signal, from bit `start` up."""

    name: str
    width: int
    start: int = 0

    def __str__(self) -> str:
        return f"{self.name}[{self.start + self.width - 1}:{self.start}]"

    def bits(self, start: int, width: int) -> "Bus":
        return Bus(self.name, width, self.start + start)

    @property
    def top(self) -> "Bus":
        return self.bits(self.width - 1, 1)

    def split(self, count: int) -> list["Bus"]:
        width = self.width // count
        return [self.bits(index * width, width) for index in range(count)]

    def resized(self, width: int, signed: bool = False) -> str:
        if width <= self.width:
            return str(self.bits(0, width))
        spare = width - self.width
        return joined([self, f"{{{spare}{{{self.top}}}}}" if signed else literal(0, spare)])


def literal(value: int, width: int) -> str:
    return f"{width}'h{int(value) % (1 << width):x}"


def joined(parts: Sequence[Bus | str]) -> str:
    """A concatenation, lowest part first."""
    texts = [str(part) for part in reversed(parts)]
    rows = [", ".join(texts[start : start + 6]) for start in range(0, len(texts), 6)]
    return texts[0] if len(texts) == 1 else "{" + ",\n      ".join(rows) + "}"


class Circuit:
    """An LBIR graph that will be unrolled. Its latency is settled at once, as plans rest on it.

    A `measured` one is built to learn its size, which is slower than an estimate but exact.
    """

    def __init__(self, graph: Graph, options: HardwareOptions, measured: bool = False) -> None:
        self.graph, self.options = graph, replace(options, latency=None)
        size = build_kernel(graph, "draft", self.options) if measured else estimate_kernel(graph, self.options)
        self.latency = size.latency
        self.cost = Cost(size.luts / native_scale(options.target), size.flip_flops)
        if not measured:
            self.options = replace(options, latency=self.latency)

    @property
    def output(self) -> Tensor:
        return self.graph.outputs[0].tensor


class Module:
    """A pipeline that never stalls; a time counts clocks from the step. Without a name, it only works out the cost."""

    def __init__(self, options: HardwareOptions, block_ram: bool, name: str = "") -> None:
        self.options, self.block_ram, self.name = options, block_ram, name
        self.cost = Cost()
        self.files: dict[str, str] = {}
        self._lines: list[str] = []
        self._stems: Counter[str] = Counter()
        self._kernels: dict[Circuit, Kernel] = {}
        self._valids = {0: "x_valid"}

    def comment(self, text: str) -> None:
        self._lines += ["", f"// {text}"]

    def wire(self, stem: str, width: int, value: Bus | str | None = None) -> Bus:
        name = self._claim(stem)
        self._lines.append(f"wire [{width - 1}:0] {name}{'' if value is None else f' = {value}'};")
        return Bus(name, width)

    def register(self, stem: str, width: int, value: Bus | str, luts: float = 0) -> Bus:
        name = self._claim(stem)
        self._lines += [f"reg [{width - 1}:0] {name};", f"always @(posedge clk) {name} <= {value};"]
        self.cost += Cost(luts, width)
        return Bus(name, width)

    def delayed(self, bus: Bus, clocks: int) -> Bus:
        for clock in range(clocks):
            bus = self.register("late", bus.width, bus, luts=bus.width if clock == SHIFT_REGISTER - 1 else 0)
        return bus

    def valid(self, time: int) -> str:
        """The signal that is high `time` clocks after a step."""
        if time not in self._valids:
            self._valids[time] = self.register("valid", 1, f"reset ? 1'b0 : {self.valid(time - 1)}").name
        return self._valids[time]

    def restart(self, valid: str, time: int) -> None:
        """Follow another stream from `time` on."""
        self._valids = {time: valid}

    def instance(self, module: str, stem: str, parameters: dict[str, object], **pins: object) -> None:
        settings = ", ".join(f".{key}({value})" for key, value in parameters.items())
        connections = ", ".join(f".{pin}({signal})" for pin, signal in {"clk": "clk", **pins}.items())
        self._lines += [f"{module} {settings and f'#({settings}) '}{self._claim(stem)} (", f"    {connections}", ");"]

    def block(self, kind: str, parameters: dict[str, object], **pins: object) -> None:
        """Instantiate one of the hand-written blocks."""
        if self.name:
            self._include(kind)
            self.instance(f"{self.name}_{kind}", kind, parameters, **pins)

    def kernel(self, stem: str, circuit: Circuit, inputs: Sequence[Bus | str]) -> Bus:
        """Instantiate a circuit, whose result comes `circuit.latency` clocks later."""
        self.cost += circuit.cost
        result = self.wire(stem, circuit.output.size * circuit.output.bits)
        if self.name:
            if circuit not in self._kernels:
                name = f"{self.name}_{self._claim(stem + '_kernel')}"
                self._kernels[circuit] = build_kernel(circuit.graph, name, circuit.options)
                self.files |= self._kernels[circuit].files
            label, signals = self._claim(f"{stem}_logic"), [str(bus) for bus in inputs]
            self._lines.append(self._kernels[circuit].instance(label, "clk", "1'b1", signals, [result.name]))
        return result

    def counter(self, stem: str, period: int, step: str) -> tuple[Bus, Bus]:
        """A count of earlier steps modulo `period`, and whether it is the last."""
        count, last = self.wire(stem, signed_width(0, period - 1)[0]), self.wire(f"{stem}_last", 1)
        self.block("counter", {"PERIOD": period}, reset="reset", step=step, count=count.name, last=last.name)
        self.cost += memory.counter_cost(period)
        return count, last

    def lookup(self, stem: str, values: Ints, bits: int, address: Bus | str) -> Bus:
        """`values[address]`, a clock later."""
        if (values == values[0]).all():
            return self.wire(stem, bits, literal(values[0], bits))
        return self._rom(stem, memory.to_bits([(values, bits)]), address, reset="1'b0", read="1'b1")

    def sequence(self, stem: str, fields: Sequence[tuple[Ints, int]], time: int) -> list[Bus]:
        """One row of each field for each step in turn, ready at `time`. The memory reads a step ahead."""
        contents = memory.to_bits(fields)
        if memory.varying_columns(contents).any():
            address, _ = self.counter(f"{stem}_address", len(contents), self.valid(time))
            word = self._rom(stem, np.roll(contents, -1, axis=0), address, reset="reset", read=self.valid(time))
        else:
            word = self.wire(stem, contents.shape[1], _word(contents[:1]))
        widths = [values[0].size * bits for values, bits in fields]
        return [word.bits(sum(widths[:index]), width) for index, width in enumerate(widths)]

    def finish(self, summary: Sequence[str], inputs: Sequence[Bus], y_valid: Bus | str, y: Bus) -> dict[str, str]:
        """All files, with this module given the ports of an engine."""
        ports = ["input  wire clk", "input  wire reset", "input  wire x_valid"]
        ports += [f"input  wire [{bus.width - 1}:0] {bus.name}" for bus in inputs]
        ports += ["output wire y_valid", f"output wire [{y.width - 1}:0] y"]
        body = [*self._lines, "", f"assign y_valid = {y_valid};", f"assign y = {y};"]
        text = [
            *(f"// {line}" for line in summary),
            "`default_nettype none",
            "// Sums wrap at the width of their true range, so the bits above it go unread.",
            "/* verilator lint_off UNUSEDSIGNAL */",
            f"module {self.name} (",
            ",\n".join(f"    {port}" for port in ports),
            ");",
            *(line and f"  {line}" for line in body),
            "endmodule",
            "/* verilator lint_on UNUSEDSIGNAL */",
            "`default_nettype wire",
        ]
        return {f"rtl/{self.name}.v": "\n".join(text) + "\n", **self.files}

    def _claim(self, stem: str) -> str:
        self._stems[stem] += 1
        return f"{stem}_{self._stems[stem] - 1}"

    def _include(self, kind: str) -> None:
        path = f"rtl/{self.name}_{kind}.v"
        if path not in self.files:
            text = (files(__package__) / "blocks" / f"folded_{kind}.v").read_text("utf-8")
            self.files[path] = text.replace("folded_", f"{self.name}_")
            for other in re.findall(r"folded_(\w+)", text):
                self._include(other)

    def _rom(self, stem: str, contents: memory.Bits, address: Bus | str, **pins: str) -> Bus:
        """Only the columns that vary are stored."""
        varying = memory.varying_columns(contents)
        stored = contents[:, varying]
        depth, width = stored.shape
        cost = memory.rom_cost(depth, width, self.block_ram)
        self.cost += cost
        word = self.wire(stem, width)
        if self.name:
            file = f"{self.name}_{word.name}.hex"
            self.files[f"rtl/{file}"] = "\n".join(memory.hex_words(stored)) + "\n"
            distributed = literal(not cost.brams and not memory.is_tiny(depth, width), 1)
            shape = {"WIDTH": width, "DEPTH": depth, "FILE": f'"{file}"', "DISTRIBUTED": distributed}
            self.block("rom", shape | {"FIRST": _word(stored[-1:])}, **pins, address=address, word=word.name)
        if varying.all():
            return word
        runs = np.split(np.arange(len(varying)), np.flatnonzero(np.diff(varying)) + 1)
        places = np.cumsum(varying) - 1
        parts = [word.bits(places[run[0]], len(run)) if varying[run[0]] else _word(contents[:1, run]) for run in runs]
        return self.wire(stem, len(varying), joined(parts))


def _word(row: memory.Bits) -> str:
    """A literal, in pieces, as tools limit the length of one."""
    pieces = np.split(row, range(64, row.shape[1], 64), axis=1)
    return joined([f"{piece.shape[1]}'h{memory.hex_words(piece)[0]}" for piece in pieces])
