"""Stages that need no memory."""

from collections.abc import Sequence

import numpy as np

from qnn2rtl.rtl.stream.core import Core, CoreStage
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Nesting, Stream
from qnn2rtl.rtl.stream.memory import Memory, mux_luts
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.rtl.stream.timing import EVERY, Events, Intake, Pattern, Timing
from qnn2rtl.rtl.stream.verilog import Module, index_bits


class Direct(CoreStage):
    """Joins a beat of every input, and shows them to the core for `hold` steps."""

    def __init__(self, inputs: Sequence[Stream], core: Core, hold: int = 1) -> None:
        self.hold = hold
        bits = (hold - 1).bit_length()
        super().__init__(inputs, core, inputs[0].beats * hold, 0, Cost(1 + bits, bits))

    def timing(self) -> Timing:
        intake = Intake((Events(0, Pattern.of(0, self.hold)),), Events(0, Pattern.of(self.hold - 1, self.hold)))
        return Timing((self.cycles,), (intake,) * len(self.inputs), *self.core.events(0, EVERY, 0))

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        module.wire("step")
        valids = [f"s{index}_valid" for index in range(len(self.inputs))]
        module.assign("step", " && ".join([*valids, self.core.book(module)]))
        taken = f"step && {module.loops('step', {'hold': self.hold})[0].last}" if self.hold > 1 else "step"
        data = []
        for index, stream in enumerate(self.inputs):
            module.assign(f"s{index}_ready", taken)
            bits = self.core.input_bits(index)
            data.append(module.resized(f"x{index}", f"s{index}_data", stream.lanes, stream.bits, bits, stream.signed))
        return self.core.connect(module, "step", data)


class Merge(CoreStage):
    """Takes `turns[i]` beats from input i, one input after another."""

    purpose = "each input in turn"

    def __init__(self, inputs: Sequence[Stream], output: Stream, turns: Sequence[int]) -> None:
        self.turns, self.starts = turns, np.cumsum([0, *turns])
        bits = index_bits(sum(turns))
        cost = Cost(mux_luts(len(inputs), output.width) + bits + 3 * len(inputs), bits)
        super().__init__(inputs, Core(output), output.beats, 0, cost)

    def timing(self) -> Timing:
        intakes = tuple(
            Intake.of(Events(0, Pattern.of(start + np.arange(turn), self.starts[-1])))
            for start, turn in zip(self.starts, self.turns, strict=False)
        )
        return Timing((self.cycles,), intakes, *self.core.events(0, EVERY, 0))

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        module.wire("step")
        (beat,) = module.loops("step", {"beat": sum(self.turns)})
        owners = np.repeat(np.arange(len(self.turns)), self.turns)
        valid = data = ""
        for index, stream in enumerate(self.inputs):
            turn = module.wire(f"turn{index}", None, beat.among(owners == index))
            codes = module.resized(
                f"x{index}", f"s{index}_data", stream.lanes, stream.bits, self.output.bits, stream.signed
            )
            module.assign(f"s{index}_ready", f"{turn} && m_room")
            valid = f"{turn} ? s{index}_valid : {valid}" if index else "s0_valid"
            data = f"{turn} ? {codes} : {data}" if index else codes
        module.assign("step", f"({valid}) && {self.core.book(module)}")
        return self.core.connect(module, "step", [data])


class Pack(Stage):
    """Joins narrow beats into wide ones."""

    holds_beat = True

    def __init__(self, narrow: Stream, wide: Stream) -> None:
        self.nesting = Nesting(narrow, wide)
        self.inputs, self.output, self.cycles = (narrow,), wide, narrow.beats
        self.form = f"{narrow.lanes} to {wide.lanes} lanes"
        decoder = self.nesting.pieces * (self.nesting.group % self.nesting.pieces > 0)
        self.cost = piece_counter_cost(self.nesting) + Cost(2 + decoder, wide.width + 1)

    def timing(self) -> Timing:
        claims, gives = Events(0, self.nesting.firsts), Events(0, self.nesting.lasts, 1)
        return Timing((self.cycles,), (Intake.of(Events(0, EVERY)),), claims, gives)

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        pins = {"s_data": "s0_data", "s_valid": "s0_valid", "s_ready": "s0_ready"}
        module.block(
            "pack", "pack", self.nesting.parameters, **pins, m_data="m_data", m_valid="m_valid", m_ready="m_room"
        )
        return {}


def piece_counter_cost(nesting: Nesting) -> Cost:
    bits = index_bits(nesting.group if nesting.group % nesting.pieces else nesting.pieces)
    return Cost(bits + 1, bits)


def unpack_cost(narrow: Stream, wide: Stream) -> Cost:
    nesting = Nesting(narrow, wide)
    return piece_counter_cost(nesting) + Cost(mux_luts(nesting.pieces, narrow.width))
