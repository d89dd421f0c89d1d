"""The stages of a plan, and the queues between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.direct import unpack_cost
from qnn2rtl.rtl.stream.layout import Nesting
from qnn2rtl.rtl.stream.memory import Memory
from qnn2rtl.rtl.stream.queue import Queue
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.schedule.choice import Choice
from qnn2rtl.schedule.routes import route


@dataclass(eq=False)
class Placed:
    """A stage that serves the site with index `site`. `block` puts its `memory` in block RAM."""

    stage: Stage
    site: int
    memory: Memory | None
    links: list["Link"] = field(default_factory=list)
    block: bool = False

    @property
    def logic(self) -> Cost:
        return self.stage.cost

    @property
    def depth(self) -> int:
        return self.memory.depth if self.memory else 0

    @depth.setter
    def depth(self, depth: int) -> None:
        self.memory = self.memory and replace(self.memory, depth=depth)


@dataclass(eq=False)
class Link:
    """A queue from `source` to an input of `target`. If that takes narrower beats, they are cut after the queue."""

    source: Placed
    target: Placed
    port: int
    depth: int
    block: bool = False

    @property
    def site(self) -> int:
        """A queue counts toward the stage that fills it, unless it only waits for another input to catch up."""
        return self.target.site if len(self.target.links) > 1 else self.source.site

    @property
    def queue(self) -> Queue:
        return Queue(self.source.stage, self.depth)

    @property
    def nesting(self) -> Nesting:
        return Nesting(self.target.stage.inputs[self.port], self.source.stage.output)

    @property
    def memory(self) -> Memory | None:
        return self.queue.memory

    @property
    def logic(self) -> Cost:
        nesting = self.nesting
        return self.queue.cost + (unpack_cost(nesting.narrow, nesting.wide) if nesting.pieces > 1 else Cost())


Part = Placed | Link


def part_cost(part: Part) -> Cost:
    return part.logic + part.memory.cost(part.block) if part.memory else part.logic


class Network:
    """`stages` are in an order that can be run, and `ends` holds the last one of each site."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        self.stages: list[Placed] = []
        self.ends: list[Placed] = []
        for index, (site, form) in enumerate(zip(choice.sites, choice.forms, strict=True)):
            sources = [self.ends[source] for source in site.sources]
            for stage in form.stages:
                stage.build()
                converted = [self._convert(source, stage, port, index) for port, source in enumerate(sources)]
                sources = [self._place(stage, index, converted)]
            self.ends += sources
        self.links = [link for placed in self.stages for link in placed.links]

    def _convert(self, source: Placed, target: Stage, port: int, site: int) -> Placed:
        for stage in route(source.stage.output, target.inputs[port], self.choice.limit).stages:
            source = self._place(stage, site, [source])
        return source

    def _place(self, stage: Stage, site: int, sources: list[Placed]) -> Placed:
        placed = Placed(stage, site, stage.memory)
        placed.links = [Link(source, placed, port, source.stage.places) for port, source in enumerate(sources)]
        self.stages.append(placed)
        return placed

    def parts(self) -> Iterator[Part]:
        yield from self.stages
        yield from self.links

    @property
    def cost(self) -> Cost:
        return sum(map(part_cost, self.parts()), Cost())
