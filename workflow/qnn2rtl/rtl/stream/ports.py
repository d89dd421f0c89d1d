"""The stages at the AXI4-Stream ports."""

from dataclasses import dataclass

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.rtl.stream.timing import EVERY, Events, Intake, Timing
from qnn2rtl.rtl.stream.verilog import Module, index_bits, joined, literal, part


@dataclass(frozen=True)
class Bus:
    """What `tdata` holds. It may have more lanes than a sample has codes."""

    lanes: int
    lane_bits: int

    @property
    def width(self) -> int:
        return -(-self.lanes * self.lane_bits // 8) * 8


class PortStage(Stage):
    """A stage with an AXI4-Stream on one side, which has the ports `tdata`, `tvalid`, `tready` and `tlast`."""

    immediate = True

    def __init__(self, stream: Stream, bus: Bus) -> None:
        self.bus, self.output, self.cycles = bus, stream, stream.beats
        self.form = f"{bus.lanes} x {bus.lane_bits} bits"

    def timing(self) -> Timing:
        beats = Events(0, EVERY)
        return Timing((self.cycles,), (Intake.of(beats),) * len(self.inputs), beats, beats)


class InputPort(PortStage):
    """Beats are counted, not framed, so `tlast` is not read."""

    inputs = ()
    cost = Cost(1)

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        stream, bus = self.output, self.bus
        module.port("input", "tdata", bus.width)
        module.port("input", "tvalid")
        module.port("output", "tready")
        module.port("input", "tlast")
        lanes = part("tdata", 0, bus.lane_bits, stream.lanes)
        module.assign("tready", "m_room && !reset")
        module.assign("m_need", "1'b1")
        module.assign("m_claim", "tvalid && m_room")
        module.assign("m_valid", "m_claim")
        module.assign("m_data", module.resized("codes", lanes, stream.lanes, bus.lane_bits, stream.bits, False))
        return {}


class OutputPort(PortStage):
    """Marks a sample's last beat, and zeroes its spare lanes."""

    gives_beats = False

    def __init__(self, stream: Stream, bus: Bus) -> None:
        super().__init__(stream, bus)
        self.inputs, self.spare = (stream,), -stream.size % stream.lanes
        bits = index_bits(stream.beats)
        self.cost = Cost(bits + 1 + self.spare * stream.bits / 2, bits)

    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        stream, bus = self.output, self.bus
        module.port("output", "tdata", bus.width)
        module.port("output", "tvalid")
        module.port("input", "tready")
        module.port("output", "tlast")
        (beat,) = module.loops("tvalid && tready", {"beat": stream.beats})
        data, used = "s0_data", stream.lanes - self.spare
        if self.spare:
            spare = (
                f"{beat.last} ? {literal(0, self.spare * stream.bits)} : {part(data, used, stream.bits, self.spare)}"
            )
            data = module.wire("codes", stream.width, joined([part(data, 0, stream.bits, used), spare]))
        lanes = module.resized("lanes", data, stream.lanes, stream.bits, bus.lane_bits, stream.signed)
        padding = bus.width - stream.lanes * bus.lane_bits
        module.assign("tdata", joined([lanes, literal(0, padding)] if padding else [lanes]))
        module.assign("tvalid", "s0_valid")
        module.assign("tlast", beat.last)
        module.assign("s0_ready", "tready")
        return {}
