"""The text of a kernel's modules.

Nets are single wires and ports are single words. Wide vectors that change bit by bit would make event-driven
simulators slow.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from qnn2rtl.arithmetic.netlist import FALSE, TRUE, Bits, Chain
from qnn2rtl.arithmetic.words import Sum
from qnn2rtl.rtl.cells import concatenation
from qnn2rtl.rtl.circuit import Layer, Module
from qnn2rtl.rtl.names import Namespace, quoted
from qnn2rtl.rtl.pipeline import Pipeline, last_reads
from qnn2rtl.rtl.unrolling import Unroller

_CLOCK_PORTS = ["input  wire clk", "input  wire enable"]


def module_text(name: str, header: Iterable[str], ports: Sequence[str], body: Iterable[str]) -> str:
    """A whole file."""
    return "\n".join(
        [
            *(f"// {line}".rstrip() for line in header),
            "`default_nettype none",
            "",
            f"module {name} (",
            ",\n".join(f"  {port}" for port in ports),
            ");",
            *[f"  {line}" if line else "" for line in body],
            "endmodule",
            "",
            "`default_nettype wire",
            "",
        ]
    )


def vector(width: int) -> str:
    return f"[{width - 1}:0]"


def listing(items: Sequence[str], each: int = 12) -> str:
    """Items with commas between, so many to a line."""
    return ",\n    ".join([", ".join(items[at : at + each]) for at in range(0, len(items), each)])


def _declared(kind: str, names: Sequence[str], each: int = 12) -> list[str]:
    return [f"{kind} {', '.join(names[at : at + each])};" for at in range(0, len(names), each)]


class _Registers:
    """A module's registers.

    For each signal that an `always` block names, Icarus searches the module's signals in alphabetical order. So these
    come in short vectors, with names that sort first.
    """

    WIDTH = 16

    def __init__(self) -> None:
        self._sources: dict[int, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._sources)

    def hold(self, signal: str, stage: int) -> str:
        sources = self._sources.setdefault(stage, [])
        word, bit = divmod(len(sources), self.WIDTH)
        sources.append(signal)
        return f"Stage{stage}_{word}[{bit}]"

    def around(self, body: list[str]) -> list[str]:
        """The module's statements, after the registers' declarations and ahead of their updates."""
        words = {
            f"Stage{stage}_{at // self.WIDTH}": sources[at : at + self.WIDTH]
            for stage, sources in sorted(self._sources.items())
            for at in range(0, len(sources), self.WIDTH)
        }
        if not words:
            return body
        return [
            *(f"reg {vector(len(signals))} {name};" for name, signals in words.items()),
            *body,
            "",
            *(f"wire {vector(len(signals))} {name}_next = {_whole(signals)};" for name, signals in words.items()),
            "always @(posedge clk) if (enable) begin",
            *(f"  {name} <= {name}_next;" for name in words),
            "end",
        ]


class KernelWriter:
    """Writes the kernel's own module, and one for each distinct position of each layer."""

    def __init__(self, name: str, unroller: Unroller, pipeline: Pipeline) -> None:
        self.name, self.unroller, self.circuit, self.pipeline = name, unroller, unroller.circuit, pipeline
        self.files: dict[str, str] = {}
        self.probes: list[dict[str, Any]] = []
        self._labels = Namespace(["clk", "enable", "unused"])
        self._signals: dict[int, list[str]] = {}  # for each net, its signal after so many registers
        self._unread: dict[int, None] = {}
        self._registers = _Registers()

    def write(self, header: Iterable[str]) -> None:
        circuit, ports, body = self.circuit, _CLOCK_PORTS.copy(), []
        for index, nets in enumerate(circuit.inputs):
            ports.append(f"input  wire {vector(len(nets))} x{index}")
            self._define(f"x{index}", nets)
        for layer in circuit.layers:
            body += self._layer(layer)
        for index, bits in enumerate(circuit.outputs):
            ports.append(f"output wire {vector(len(bits))} y{index}")
            signals = [self._signal(bit, len(self.pipeline.cuts)) for bit in bits]
            body += ["", f"assign y{index} = {{{listing(signals[::-1], 6)}}};"]
        body = self._registers.around(body)
        unread = ["1'b0", "clk", "enable", *(self._signals[net][0] for net in self._unread)]
        body += ["", f"wire unused = &{{{listing(unread, 8)}}};", *self._probes()]
        self.files = {f"rtl/{self.name}.v": module_text(self.name, header, ports, body)} | self.files

    def _define(self, name: str, nets: Iterable[int]) -> None:
        for place, net in enumerate(nets):
            self._signals[net] = [f"{name}[{place}]"]
            self._unread[net] = None

    def _signal(self, literal: int, stage: int) -> str:
        """A literal as it is after `stage` registers, which are made as they are needed."""
        if literal <= TRUE:
            return f"1'b{literal}"
        net = literal & ~1
        self._unread.pop(net, None)
        signals, made = self._signals[net], self.pipeline.stage_made(self.circuit.levels[net >> 1])
        while len(signals) <= stage - made:
            signals.append(self._registers.hold(signals[-1], made + len(signals)))
        return "~" * (literal & 1) + signals[stage - made]

    def _layer(self, layer: Layer) -> list[str]:
        label, stage = self._label(layer.name), self.pipeline.stage_taken(layer)
        modules = layer.used_modules()
        names = {module: f"{self.name}__{label}" + f"__{at}" * (len(modules) > 1) for at, module in enumerate(modules)}
        clocked = {module: self._module(names[module], layer, module) for module in modules}
        lines = ["", f"// Layer {quoted(layer.name)}: {layer.description}"]
        for index, instance in enumerate(layer.instances):
            module, nets = instance.module, instance.nets
            title = f"{label}__{index}" if len(layer.instances) > 1 else f"{label}__0"
            pins = [".clk(clk)", ".enable(enable)"] * clocked[module]
            for at, port in enumerate(module.inputs):
                pins.append(f".x{at}({_whole([self._signal(nets[net], stage) for net in port])})")
            wires: dict[int, list[str]] = {}
            for at, port in enumerate(module.outputs):
                wires.setdefault(len(port), []).append(f"{title}_y{at}")
                self._define(f"{title}_y{at}", [nets[net] for net in port])
                pins.append(f".y{at}({title}_y{at})")
            for width, group in wires.items():
                lines += _declared(f"wire {vector(width)}", group, 5)
            lines.append(f"{names[module]} {title} (\n    {listing(pins, 4)});")
        return lines

    def _label(self, text: str) -> str:
        # Identifiers never hold two underscores in a row, so what is built on them that way stays distinct.
        return self._labels.claim(text[-32:], "layer")

    def _module(self, name: str, layer: Layer, module: Module) -> bool:
        """Write one module, and say whether it has registers."""
        levels, last = module.netlist.levels, last_reads(module)
        own = [f"n{number}" for number in range(len(levels))]
        for at, port in enumerate(module.inputs):
            for place, net in enumerate(port):
                own[net >> 1] = f"x{at}[{place}]"
        names, writer = own.copy(), self.circuit.target.writer()
        lines, wires, registers = writer.lines, [], _Registers()
        first_stage = self.pipeline.stage_taken(layer)
        stage, level = first_stage, 0
        for unit in module.units:
            if unit.level != level:
                level = unit.level
                while stage < self.pipeline.stage_made(layer.start + level):
                    stage += 1
                    numbers = sorted(net >> 1 for net, end in last.items() if levels[net >> 1] < level <= end)
                    for number in numbers:
                        names[number] = registers.hold(names[number], stage)
                lines += ["", f"// Logic level {level}" + f", after register stage {stage}" * (stage > 0)]
            wires += [own[net >> 1] for net in unit.outputs if net in last]
            outputs = [own[net >> 1] if net in last else writer.wire("unused") for net in unit.outputs]
            if isinstance(unit, Chain):
                writer.chain(unit, names, outputs)
            else:
                writer.site(unit, names, outputs)
        lines.append("")
        for at, port in enumerate(module.outputs):
            lines.append(f"assign y{at} = {concatenation([names[net >> 1] for net in port])};")

        ports = _CLOCK_PORTS * bool(registers)
        ports += [f"input  wire {vector(len(port))} x{at}" for at, port in enumerate(module.inputs)]
        ports += [f"output wire {vector(len(port))} y{at}" for at, port in enumerate(module.outputs)]
        declarations = _declared("wire", wires + writer.wires) + _declared("wire [2:0]", writer.triples)
        header = [
            f"One position of layer {quoted(layer.name)} ({layer.description}), generated by qnn2rtl.",
            f"Logic levels: {module.depth}. Register stages: {stage - first_stage}.",
        ]
        self.files[f"rtl/{name}.v"] = module_text(name, header, ports, declarations + registers.around(lines))
        return bool(registers)

    def _probes(self) -> list[str]:
        """Each layer's result as plain codes, for waveforms and for finding the first layer that differs."""
        lines = []
        for tensor in self.unroller.computed:
            label, width = self._label(f"{tensor.name}_codes"), tensor.bits
            signals: list[str | None] = []
            for index, value in enumerate(self.unroller.values(tensor)):
                known = value.terms and all(bit <= TRUE or bit & ~1 in self._signals for bit in value.single[0].bits)
                signals.append(f"{label}__{index}" if known else None)
                if known:
                    lines.append(f"wire {vector(width)} {signals[-1]} = {self._code(value, width)};")
            if any(signals):
                self.probes.append({"name": tensor.name, "bits": width, "signed": tensor.signed, "signals": signals})
        if not lines:
            return []
        return [
            "",
            "// The layers' results, for waveforms and test benches. Nothing else reads them.",
            "`ifndef SYNTHESIS",
            "/* verilator lint_off UNUSEDSIGNAL */",
            *lines,
            "/* verilator lint_on UNUSEDSIGNAL */",
            "`endif",
        ]

    def _code(self, value: Sum, width: int) -> str:
        word, scale = value.single
        bits: Bits = (word.bits + (FALSE,) * width)[:width]
        text = concatenation(["~" * (b & 1) + self._signals[b & ~1][0] if b > TRUE else f"1'b{b}" for b in bits])
        if scale != 1:
            text += f" * {width}'d{scale % (1 << width)}"
        return text + (f" + {width}'d{value.constant % (1 << width)}" if value.constant else "")


def _whole(signals: list[str]) -> str:
    """Signals as one, and as a range if they are neighbouring bits of a vector."""
    name, _, start = signals[0].partition("[")
    if start and len(signals) > 1:
        low = int(start[:-1])
        if signals == [f"{name}[{place}]" for place in range(low, low + len(signals))]:
            return f"{name}[{low + len(signals) - 1}:{low}]"
    return concatenation(signals)
