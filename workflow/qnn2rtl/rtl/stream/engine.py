"""An engine is one way to do a layer's arithmetic: a pipeline that is never stalled and has no handshake.

It works on a *unit*, a small LBIR graph for one position of the layer. The unit is either

- an unpadded Conv from (taps, channels) to (1, outputs), then any elementwise nodes; Dense is one tap, or
- elementwise nodes alone, over one or more inputs of (1, channels).

The stage around the engine fetches windows, repeats them, and books room for a result before it is started.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from qnn2rtl.rtl.stream.cost import Cost


@dataclass(frozen=True)
class Feed:
    """The order in which an engine sees a unit's input, `lanes` consecutive channels a step:

        for each `block` channels:              # all channels, one group of them, or just `lanes` of them
            for each of `passes`:               # more than 1 needs a memory
                for each tap:
                    for each `lanes` channels of the block:
                        for each of `hold`:     # costs nothing
                            step

    `block` divides `channels` or equals `lanes`. Lanes past the end of a block hold any defined value.
    """

    taps: int
    channels: int
    block: int
    lanes: int
    passes: int = 1
    hold: int = 1

    @property
    def blocks(self) -> int:
        return -(-self.channels // self.block)

    @property
    def block_beats(self) -> int:
        return -(-self.block // self.lanes)

    @property
    def steps(self) -> int:
        return self.blocks * self.passes * self.taps * self.block_beats * self.hold


@dataclass(frozen=True)
class Results:
    """When a unit's outputs come: in order, as `beats` beats of `lanes`, the spare lanes holding any defined value.

    The steps `first`, `first + every`... of a unit each set off `burst` beats, or as many as remain. The first of
    these is valid `delay` clocks after its step was, and the others follow `spacing` clocks apart, whether or not
    more steps come. Every `length` outputs start on a new beat: that is all of them, or one group.
    """

    lanes: int
    length: int
    beats: int
    first: int
    every: int
    delay: int
    burst: int = 1
    spacing: int = 1


class Engine(ABC):
    """A module with the ports `clk`, `reset`, `x_valid`, `x0`, `x1`..., `y_valid` and `y`.

    A step is a clock with `x_valid` high; they may come back to back, or with any gaps. Ports hold lane 0 lowest, in
    the `bits` of the unit's tensors. One clock of `reset`, synchronous and active high, drops all work in progress.
    Making an engine is cheap, as the planner weighs thousands; `emit` is called for the chosen one.
    """

    feed: Feed
    results: Results
    cost: Cost
    form: str
    """A few words for the plan, such as "16 x 2 multipliers in DSPs"."""
    multipliers: int = 0

    def build(self) -> None:  # noqa: B027
        """Do any slow work that makes `cost` and `results.delay` exact. It comes ahead of `emit`."""

    @abstractmethod
    def emit(self, name: str) -> dict[str, str]:
        """Files such as "rtl/NAME.v", with the module `name` on top. Every file's name starts with `name`."""
