"""The queue between two stages, at a given depth."""

from dataclasses import dataclass

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.memory import Memory, style
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.rtl.stream.verilog import Module, index_bits

DEEPEST_UNREGISTERED = 64
"""A deeper queue takes a clock to read, so that it can lie in block RAM."""


@dataclass(frozen=True)
class Queue:
    """Holds `depth` beats of `source`, counting one that the stage may hold itself."""

    source: Stage
    depth: int

    @property
    def places(self) -> int:
        return self.depth - self.source.holds_beat

    @property
    def latency(self) -> int:
        """The clocks from a beat's being given to its being offered."""
        return min(self.places, 1) + (self.places > DEEPEST_UNREGISTERED)

    @property
    def turnaround(self) -> int:
        """The clocks from a beat's being taken to its place being free."""
        return int(self.places > 1 or not (self.source.immediate or self.source.holds_beat))

    @property
    def memory(self) -> Memory | None:
        registered = self.places > DEEPEST_UNREGISTERED
        return Memory(self.source.output.width, self.places, registered) if self.places > 1 else None

    @property
    def cost(self) -> Cost:
        """Everything but `memory`."""
        if self.places <= 1:
            return Cost(2, self.source.output.width + 2) * self.places
        bits = index_bits(self.places)
        return Cost(4 * bits + 4 + 3 * (self.places != 1 << bits), 4 * bits + 2)

    def write(self, module: Module, source: str, name: str, block: bool) -> None:
        """Take the signals of the stage `source`, and drive `name`_room, _data and _valid."""
        if not self.places:
            for target, signal in (("room", f"{name}_ready"), ("data", f"{source}_data"), ("valid", f"{source}_valid")):
                module.assign(f"{name}_{target}", signal)
            return
        pins = {"need": f"{source}_need", "claim": f"{source}_claim", "push": f"{source}_valid"}
        if self.source.holds_beat:
            moved = f"{source}_valid && {name}_room"
            pins = {"need": "1'b1", "claim": moved, "push": moved}
        parameters = {
            "WIDTH": self.source.output.width,
            "DEPTH": self.places,
            "NEED_BITS": self.source.burst.bit_length(),
            "BYPASS": self.turnaround == 0,
            "REGISTERED": self.latency > 1,
            "STYLE": style(block),
        }
        module.block(
            "queue", f"{name}_queue", parameters, room=f"{name}_room", **pins, s_data=f"{source}_data",
            m_data=f"{name}_data", m_valid=f"{name}_valid", m_ready=f"{name}_ready",
        )  # fmt: skip
