"""A stage is one module of a streamed design. To add a kind of hardware, subclass `Stage` and offer it in a form."""

from abc import ABC, abstractmethod

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.timing import Timing
from qnn2rtl.rtl.stream.verilog import Module


class Stage(ABC):
    """Takes beats by handshake on `s0`, `s1`... and gives beats to the queue that follows it.

    While `m_room` is high the stage may raise `m_claim`, which books `m_need` places. It then owes that many clocks
    of `m_valid`, which nothing holds back. Making a stage is cheap; only a chosen one is timed and written.
    """

    inputs: tuple[Stream, ...]
    output: Stream
    cycles: int
    """The least clocks a sample."""
    cost: Cost
    """Everything but `memory`."""
    form: str
    memory: Memory | None = None
    """If the timing has a `reuse`, this depth is a first guess, and the schedule settles it."""
    burst: int = 1
    """The most places booked at once."""
    places: int = 1
    """A first guess at the depth of the queue that follows."""
    immediate: bool = False
    """A beat is given in the clock that claims it."""
    holds_beat: bool = False
    """The stage keeps its own output until it is taken: `m_room` is then a plain `ready`, and there is no claim."""
    gives_beats: bool = True

    def build(self) -> None:  # noqa: B027
        """Do any slow work that makes `cost` and the timing exact."""

    @abstractmethod
    def timing(self) -> Timing: ...

    @abstractmethod
    def write(self, module: Module, memory: Memory | None, block: bool) -> dict[str, str]:
        """Fill in `module`, whose ports are declared, and return any other files. `block` asks for block RAM."""

    def emit(self, name: str, header: str, memory: Memory | None, block: bool) -> dict[str, str]:
        module = Module(name, header)
        module.port("input", "clk")
        module.port("input", "reset")
        for index, stream in enumerate(self.inputs):
            module.port("input", f"s{index}_data", stream.width)
            module.port("input", f"s{index}_valid")
            module.port("output", f"s{index}_ready")
        if self.gives_beats:
            module.port("input", "m_room")
            if not self.holds_beat:
                module.port("output", "m_need", self.burst.bit_length())
                module.port("output", "m_claim")
            module.port("output", "m_valid")
            module.port("output", "m_data", self.output.width)
        others = self.write(module, memory, block)
        return module.file() | others
