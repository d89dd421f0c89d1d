"""What lies behind the part of a stage that fetches data: an engine, and the booking of room for its results."""

import math
from collections.abc import Sequence

import numpy as np

from qnn2rtl.lbir import Graph
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.engine import Engine
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.rtl.stream.timing import Events, Pattern
from qnn2rtl.rtl.stream.verilog import Module, literal


class Core:
    """With no engine, each step passes its beat on as it is."""

    def __init__(self, output: Stream, unit: Graph | None = None, engine: Engine | None = None) -> None:
        self.output, self.unit, self.engine = output, unit, engine

    def input_bits(self, index: int = 0) -> int:
        return self.unit.inputs[index].tensor.bits if self.unit else self.output.bits

    @property
    def cost(self) -> Cost:
        if self.engine is None:
            return Cost()
        bits = (self.engine.feed.steps - 1).bit_length()
        return self.engine.cost + Cost(bits + 2 * (bits > 0), bits)

    def events(self, track: int, steps: Pattern, delay: int) -> tuple[Events, Events]:
        """The claims and the results, if the engine is fed `delay` clocks after `steps`."""
        if self.engine is None:
            return Events(track, steps), Events(track, steps, delay)
        results = self.engine.results
        bursts, places = np.divmod(np.arange(results.beats), results.burst)
        triggers = steps.pick(Pattern.of(results.first + bursts * results.every, self.engine.feed.steps))
        late = np.resize(delay + results.delay + places * results.spacing, len(triggers.offsets))
        return Events(track, triggers), Events(track, triggers, late if results.burst > 1 else int(late[0]))

    def book(self, module: Module) -> str:
        """Book room whenever the wire `step` sets off results. Return whether the next step may happen."""
        if self.engine is None or (
            self.engine.feed.steps == self.engine.results.beats and self.engine.results.burst == 1
        ):
            module.assign("m_need", "1'b1")
            module.assign("m_claim", "step")
            return "m_room"
        results, bits = self.engine.results, self.engine.results.burst.bit_length()
        count = math.ceil(results.beats / results.burst)
        rest = results.beats - (count - 1) * results.burst
        parameters = {"STEPS": self.engine.feed.steps, "FIRST": results.first, "EVERY": results.every, "COUNT": count}
        if count == 1 or (count * results.every == self.engine.feed.steps and rest == results.burst):
            every = self.engine.feed.steps // count
            parameters |= {"STEPS": every, "EVERY": every, "COUNT": 1}
        module.block(
            "trigger", "trigger", parameters, step="step", due=module.wire("due"), closing=module.wire("closing")
        )
        module.assign(
            "m_need",
            f"closing ? {literal(rest, bits)} : {literal(results.burst, bits)}"
            if rest != results.burst
            else literal(rest, bits),
        )
        module.assign("m_claim", "step && due")
        return "(m_room || !due)"

    def connect(self, module: Module, valid: str, inputs: Sequence[str]) -> dict[str, str]:
        """Feed the engine, and drive the stage's output. Return the engine's files."""
        if self.engine is None or self.unit is None:
            module.assign("m_valid", valid)
            module.assign("m_data", inputs[0])
            return {}
        name, tensor, lanes = f"{module.name}_engine", self.unit.outputs[0].tensor, self.output.lanes
        pins = {f"x{index}": signal for index, signal in enumerate(inputs)}
        result = module.wire("result", lanes * tensor.bits)
        module.instance(
            name, "engine", {}, clk="clk", reset="reset", x_valid=valid, **pins, y_valid="m_valid", y=result
        )
        module.assign("m_data", module.resized("codes", result, lanes, tensor.bits, self.output.bits, tensor.signed))
        return self.engine.emit(name)


class CoreStage(Stage):
    """A stage that feeds a core, `delay` clocks after each of its steps."""

    purpose = "a register between two cuts of a beat"
    """What it is, if it has no engine."""

    def __init__(self, inputs: Sequence[Stream], core: Core, cycles: int, delay: int, own_cost: Cost) -> None:
        self.inputs, self.output, self.core = tuple(inputs), core.output, core
        self.cycles, self.delay, self._own_cost = cycles, delay, own_cost
        self._follow_engine()

    def build(self) -> None:
        if self.core.engine:
            self.core.engine.build()
            self._follow_engine()

    def _follow_engine(self) -> None:
        self.cost, engine = self._own_cost + self.core.cost, self.core.engine
        self.form = engine.form if engine else self.purpose
        self.immediate = self.delay == 0 and (
            engine is None or (engine.results.delay == 0 and engine.results.burst == 1)
        )
        if self.immediate:
            self.places = 1
        elif engine is None:
            self.places = self.delay + 2
        else:
            results = engine.results
            self.burst = results.burst
            gap = results.every if results.beats > results.burst else engine.feed.steps
            flight = self.delay + results.delay + results.burst * results.spacing + 1
            self.places = results.burst * math.ceil(flight / max(gap, 1))
