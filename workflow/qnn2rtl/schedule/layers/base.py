"""What all layers share. To stream a new operator, subclass `Layer`, name the operator, and yield its forms."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from qnn2rtl.lbir import Graph, Node, Operator, Tensor
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl import folded
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct
from qnn2rtl.rtl.stream.engine import Engine
from qnn2rtl.rtl.stream.engines import Unrolled
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.overrides import Override

Made = TypeVar("Made")

SHORTLIST = 32
"""How many of a layer's cheapest engines are weighed together with their neighbours."""


class Layer(ABC):
    """A node, and any elementwise nodes that have been joined to it."""

    by_operator: ClassVar[dict[type[Operator], type["Layer"]]] = {}

    def __init_subclass__(cls, operators: tuple[type[Operator], ...] = ()) -> None:
        Layer.by_operator |= dict.fromkeys(operators, cls)

    def __init__(self, head: Node, options: HardwareOptions) -> None:
        self.nodes, self.options, self.override = [head], options, Override()
        self._made: dict[Hashable, Any] = {}

    @property
    def name(self) -> str:
        return self.nodes[0].name

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.nodes[0].inputs

    @property
    def output(self) -> Tensor:
        return self.nodes[-1].output

    @property
    def products(self) -> int:
        """The multiplications by a weight in one sample."""
        return 0

    def can_join(self, node: Node) -> bool:
        """Whether `node`, which reads this layer's output and nothing else, can become part of it."""
        return False

    @abstractmethod
    def forms(self, cycles: int, prices: Prices) -> Iterable[Form]:
        """Forms worth weighing for a sample every `cycles`. Any that turn out slower are dropped."""

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """The planner asks again at many rates and prices, and gets the same objects."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def folded_engines(self, unit: Graph, steps: int, prices: Prices) -> list[Engine]:
        """The cheapest engines with shared arithmetic that do `unit` in `steps` or fewer."""
        engines = self.once((unit, steps), lambda: list(folded.engines(unit, self.options, steps)) if steps > 1 else [])
        cheapest: dict[Hashable, Engine] = {}
        for engine in sorted(engines, key=lambda engine: prices.of(engine.cost)):
            if self.override.allows("folded", engine.feed.lanes, engine.cost.dsps):
                cheapest.setdefault((engine.feed, engine.results.lanes), engine)
        return list(cheapest.values())[:SHORTLIST]

    def unrolled_core(self, unit: Graph, length: int, text: str) -> Core:
        """`unit` as a kernel, in a stream where every `length` outputs start a beat."""
        output = Stream.of(self.output, length, unit.outputs[0].tensor.size)
        return Core(output, unit, Unrolled(unit, self.options, text))

    def row_forms(self, rows: int, cycles: int, unit: Callable[[int], Graph], text: str) -> Iterator[Form]:
        """For a layer of `rows` equal and separate problems: kernels that do `unit(count)` of them a clock."""

        def make(count: int) -> Form:
            inputs = [Stream.of(x, x.size, x.size // rows * count) for x in self.inputs]
            core = self.unrolled_core(unit(count), self.output.size, text)
            return Form((Direct(inputs, core),), "unrolled", f"{text}, {core.output.lanes} results a clock")

        counts = self.widths(rows, cycles, self.inputs[0].size // rows)
        return (self.once(("rows", rows, count), partial(make, count)) for count in counts)

    def widths(self, total: int, beats: int, codes: int = 1, among: Sequence[int] | None = None) -> list[int]:
        """A few ways to take `total` items of `codes` each in at most `beats`: the narrowest, and even ones near it."""
        if beats < 1:
            return []
        least = math.ceil(total / beats)
        even = [count for count in among or divisors(total) if count >= least][:5]
        uneven = [least, 1 << (least - 1).bit_length(), (self.override.lanes or 0) // codes] * (among is None)
        return sorted({count for count in even + uneven if least <= count <= total})


def divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})
