"""A form is one way to build a layer."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.queue import Queue
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.routes import route


@dataclass(frozen=True, eq=False)
class Form:
    """A chain of stages, the first of which takes all the layer's inputs. `kind` is "unrolled" or "folded".

    `hidden` is a guess at buffers that the chain will turn out to need, beyond each stage's own.
    """

    stages: tuple[Stage, ...]
    kind: str
    text: str
    multipliers: int = 0
    hidden: Memory | None = None

    @property
    def inputs(self) -> tuple[Stream, ...]:
        return self.stages[0].inputs

    @property
    def output(self) -> Stream:
        return self.stages[-1].output

    @cached_property
    def cycles(self) -> int:
        return max(stage.cycles for stage in self.stages)

    @cached_property
    def _parts(self) -> tuple[Cost, list[tuple[Cost, Cost]]]:
        parts: list[Stage | Queue] = [*self.stages]
        parts += [Queue(stage, stage.places) for stage in self.stages if stage.gives_beats]
        costs = [part.cost for part in parts]
        costs += [route(one.output, other.inputs[0], self.cycles).cost for one, other in pairwise(self.stages)]
        memories = [self.hidden, *(part.memory for part in parts)]
        return sum(costs, Cost()), [(memory.cost(False), memory.cost(True)) for memory in memories if memory]

    def cost(self, prices: Prices) -> Cost:
        """An estimate, with each memory where it is cheapest."""
        logic, memories = self._parts
        return sum((min(choices, key=prices.of) for choices in memories), logic)
