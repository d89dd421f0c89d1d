"""Width conversion: the cheapest way from one cut of a tensor to another."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.stream.direct import Direct, Pack, unpack_cost
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.schedule.budget import Prices

_IN_LUTS = Prices(1, 0, 0)


@dataclass(frozen=True)
class Route:
    """The stages to put between two others. Any link may also cut its beats into narrower ones."""

    stages: tuple[Stage, ...]
    cycles: int
    cost: Cost
    luts: float


def route(source: Stream, target: Stream, cycles: int) -> Route:
    """The cheapest that keeps up with a sample every `cycles`, as both its ends must."""
    routes = _routes(source, target)
    return next((found for found in routes if found.cycles <= cycles), routes[-1])


@lru_cache(maxsize=1 << 16)
def _routes(source: Stream, target: Stream) -> list[Route]:
    """From the cheapest to the fastest."""
    if source == target:
        return [Route((), source.beats, Cost(), 0)]
    if source.nests_in(target) or target.nests_in(source):
        return [_along([source, target])]
    lanes, lengths = (source.lanes, target.lanes), (source.length, target.length)
    widths = {math.gcd(*lanes, *lengths), math.gcd(*lengths), math.lcm(*lengths)}
    widths |= {math.gcd(count, *lengths) for count in lanes}
    middles = [source.cut(width, width) for width in sorted(widths)]
    middles += [source.cut(length, combine(*lanes)) for length in lengths for combine in (math.gcd, math.lcm)]
    paths = [(_path(source, middle), _path(target, middle)) for middle in dict.fromkeys(middles)]
    found = sorted((_along(there + back[-2::-1]) for there, back in paths if there and back), key=lambda one: one.luts)
    return [one for index, one in enumerate(found) if all(one.cycles < other.cycles for other in found[:index])]


def _path(end: Stream, middle: Stream) -> list[Stream] | None:
    """Cuts that nest, each with the next, from `end` to `middle`."""
    if end == middle:
        return [end]
    if end.nests_in(middle) or middle.nests_in(end):
        return [end, middle]
    whole = end.cut(end.length, end.length)
    return [end, whole, middle] if whole.nests_in(middle) or middle.nests_in(whole) else None


def _along(cuts: list[Stream]) -> Route:
    stages: list[Stage] = []
    cost, narrowed = Cost(), False
    for old, new in pairwise(cuts):
        if new.lanes > old.lanes:
            stages.append(Pack(old, new))
        else:
            cost += unpack_cost(new, old)
            if narrowed:
                stages.append(Direct([old], Core(old)))
                cost += Cost(2, old.width)
        narrowed = new.lanes < old.lanes
    cost = sum((stage.cost for stage in stages), cost)
    return Route(tuple(stages), max(cut.beats for cut in cuts), cost, _IN_LUTS.of(cost))
