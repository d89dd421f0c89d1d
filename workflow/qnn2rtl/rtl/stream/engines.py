"""The engines that have no weights in memory."""

import math
from dataclasses import replace

from qnn2rtl.lbir import ArgMax, Graph, Pool
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.kernel import Kernel, build_kernel, estimate_kernel
from qnn2rtl.rtl.stream.cost import Cost, native_scale
from qnn2rtl.rtl.stream.engine import Engine, Feed, Results
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.verilog import Module, index_bits, joined, literal

PLACEHOLDER = "qnn2rtl_unnamed_kernel"
"""A kernel is built for its latency before the stage that holds it has a name."""


def _engine_module(name: str, header: str, input_widths: list[int], output_width: int) -> Module:
    module = Module(name, header)
    for port in ("clk", "reset", "x_valid"):
        module.port("input", port)
    for index, width in enumerate(input_widths):
        module.port("input", f"x{index}", width)
    module.port("output", "y_valid")
    module.port("output", "y", output_width)
    return module


class Unrolled(Engine):
    """A whole unit a step, with its weights as constants."""

    def __init__(self, unit: Graph, options: HardwareOptions, form: str) -> None:
        self.unit, self.options, self.form = unit, options, form
        self.kernel: Kernel | None = None
        inputs, outputs = unit.inputs[0].tensor.size, unit.outputs[0].tensor.size
        estimate = estimate_kernel(unit, options)
        self.feed = Feed(1, inputs, inputs, inputs)
        self.results = Results(outputs, outputs, beats=1, first=0, every=1, delay=estimate.latency)
        self.cost = Cost(estimate.luts / native_scale(options.target), estimate.flip_flops + estimate.latency)

    def build(self) -> None:
        if self.kernel is None:
            self.kernel = build_kernel(self.unit, PLACEHOLDER, self.options)
            self.results = replace(self.results, delay=self.kernel.latency)
            self.cost = Cost(
                self.kernel.luts / native_scale(self.options.target), self.kernel.flip_flops + self.kernel.latency
            )

    def emit(self, name: str) -> dict[str, str]:
        assert self.kernel
        widths = [port.tensor.size * port.tensor.bits for port in (*self.unit.inputs, *self.unit.outputs)]
        module = _engine_module(
            name, "An unrolled kernel, and a mark on each of its stages that holds data.", widths[:-1], widths[-1]
        )
        module.line(
            self.kernel.instance("kernel", "clk", "1'b1", [f"x{index}" for index in range(len(widths) - 1)], ["y"])
        )
        if stages := self.kernel.latency:
            shifted = joined(["x_valid", f"valid[{stages - 2}:0]"][:stages])
            module.register("valid", stages, f"reset ? {literal(0, stages)} : {shifted}")
        module.assign("y_valid", f"valid[{stages - 1}]" if stages else "x_valid")
        files = module.file() | self.kernel.files
        return {
            path.replace(PLACEHOLDER, f"{name}_kernel"): text.replace(PLACEHOLDER, f"{name}_kernel")
            for path, text in files.items()
        }


class BlockEngine(Engine):
    """An engine that is one hand-written block."""

    kind: str
    unit: Graph
    parameters: dict[str, int]

    def emit(self, name: str) -> dict[str, str]:
        x, y = self.unit.inputs[0].tensor, self.unit.outputs[0].tensor
        module = _engine_module(name, self.form, [self.feed.lanes * x.bits], self.results.lanes * y.bits)
        module.block(self.kind, self.kind, self.parameters, x_valid="x_valid", x0="x0", y_valid="y_valid", y="y")
        return module.file()


class Reduce(BlockEngine):
    """Pools `lanes` channels a step. If `interleaved`, it takes a tap's channels in turn, in the stream's own order."""

    kind = "reduce"

    def __init__(self, unit: Graph, lanes: int, interleaved: bool) -> None:
        self.unit = unit
        x, y, pool = unit.inputs[0].tensor, unit.outputs[0].tensor, unit.nodes[0].op
        assert isinstance(pool, Pool)
        (taps, channels), maximum = x.shape, pool.kind == "max"
        beats = math.ceil(channels / lanes)
        slots = beats if interleaved else 1
        self.feed = Feed(taps, channels, channels if interleaved else lanes, lanes)
        self.results = Results(
            lanes, channels, beats, first=(taps - 1) * slots, every=1 if interleaved else taps, delay=1
        )
        self.form = f"{lanes} {'comparator' if maximum else 'adder'}{'s' * (lanes > 1)}"
        self.parameters = {"LANES": lanes, "BITS": x.bits, "RESULT_BITS": y.bits, "SIGNED": x.signed}
        self.parameters |= {"MAXIMUM": maximum, "TAPS": taps, "SLOTS": slots}
        counters = index_bits(taps) + (slots - 1).bit_length() + 3
        self.cost = Cost(lanes * y.bits * (1.2 if maximum else 1) + counters, lanes * y.bits + counters)
        if slots > 1:
            self.cost += Memory(lanes * y.bits, slots, registered=False).cost(block=False)


class Scan(BlockEngine):
    """Finds the largest of a row, a code a step."""

    kind = "argmax"
    form = "1 comparator"

    def __init__(self, unit: Graph) -> None:
        self.unit = unit
        x, argmax = unit.inputs[0].tensor, unit.nodes[0].op
        assert isinstance(argmax, ArgMax)
        self.feed = Feed(1, x.size, x.size, 1)
        self.results = Results(1, 1, beats=1, first=x.size - 1, every=x.size, delay=1)
        self.parameters = {"BITS": x.bits, "SIGNED": x.signed, "COUNT": x.size, "LAST_WINS": bool(argmax.last)}
        self.cost = Cost(x.bits / 2 + index_bits(x.size) + 5, x.bits + 2 * index_bits(x.size))
