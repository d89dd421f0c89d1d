"""Buffer depths, latency and interval, all from the stages' waits.

Which beats a stage takes and gives never depends on when they come, and a step that may happen stays possible until
it does. So stalls only delay steps: a design that does not deadlock at full rate cannot deadlock at all.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qnn2rtl.rtl.stream.queue import Queue
from qnn2rtl.rtl.stream.timing import Events, Pattern, Wait
from qnn2rtl.schedule.budget import Prices
from qnn2rtl.schedule.network import Link, Network, Part
from qnn2rtl.schedule.solver import solve

TRIMMING_WORK = 40_000_000
"""How many events may be solved while looking for shallower buffers. It bounds the time, and is reproducible."""

SAMPLE_WORK = 20_000
"""What solving a sample costs beyond its events, in events."""

MOST_SAMPLES = 4096


@dataclass(frozen=True)
class Speed:
    """No sample follows the one before by more than `interval`. If `even`, none was seen to come sooner either."""

    latency: int
    interval: int
    even: bool


class Schedule:
    """The waits of a network, at whatever depths its parts have now."""

    def __init__(self, network: Network) -> None:
        self.network, self.work = network, 0
        self.tracks: list[int] = []
        self._fixed: list[Wait] = []
        self._arrivals: list[tuple[Link, Wait]] = []
        self._reuses: dict[Part, Wait] = {}
        self._inputs: list[Events] = []
        self._outputs: list[int] = []
        outputs = {}
        for placed in network.stages:
            timing = placed.stage.timing().moved(len(self.tracks))
            if not placed.links:
                self._inputs.append(timing.claims)
            if not placed.stage.gives_beats:
                self._outputs.append(len(self.tracks))
            self.tracks += timing.tracks
            self._fixed += timing.waits
            outputs[placed] = timing.claims, timing.gives
            if timing.reuse:
                self._reuses[placed] = timing.reuse
            for link, intake in zip(placed.links, timing.intakes, strict=True):
                (claims, gives), nesting = outputs[link.source], link.nesting
                beats = nesting.wide.beats
                self._arrivals += [(link, Wait(beats, needs.pick(nesting.firsts), gives)) for needs in intake.needs]
                self._reuses[link] = Wait(beats, claims, intake.takes.pick(nesting.lasts))
        self._events = SAMPLE_WORK + sum(wait.count for wait in self._waits())

    def _waits(self) -> list[Wait]:
        arrivals = [_later(wait, link.queue.latency) for link, wait in self._arrivals]
        reuses = [
            replace(_later(wait, part.queue.turnaround if isinstance(part, Link) else 0), lag=wait.lag + part.depth)
            for part, wait in self._reuses.items()
        ]
        return self._fixed + arrivals + reuses

    def speed(self, limit: float = math.inf) -> Speed | None:
        """With sources and sinks that never stall. None if it deadlocks, or a sample takes over `limit` clocks.

        Once no carried clock has moved by more than some number in a sample, none ever will.
        """
        finishes: list[int] = []
        carried, cheap = None, self._events < 10 * SAMPLE_WORK
        for moment in solve(self.tracks, self._waits()):
            self.work += self._events
            finishes.append(int(moment.ends[self._outputs].max()))
            earlier, carried = carried, moment.carried
            if earlier is None:
                continue
            gaps, bound = np.diff(finishes), int((carried - earlier).max())
            interval = max(*self.tracks, int(gaps.max()))
            if interval > limit:
                break
            settled = bound <= interval and (len(gaps) > 2 or not cheap)
            if settled or len(gaps) >= 16 + 2 * (finishes[0] + self._deepest()) // interval:
                interval = max(interval, bound)
                return Speed(finishes[0], interval, bool(gaps.min() == interval)) if interval <= limit else None
        return None

    def _deepest(self) -> int:
        """The clocks that it can take a slowly filling buffer to hold a sample's worth more."""
        return max(self.tracks) * max((part.depth // wait.count for part, wait in self._reuses.items()), default=0)

    def fit(self, period: int, prices: Prices) -> Speed:
        """Give the buffers cheap depths at which a sample takes no more than `period` clocks."""
        self._size(period)
        self._round_up(prices)
        self.work, speed = 0, self.speed()
        assert speed, "depths that suit one schedule cannot deadlock"
        return self._trim(max(period, speed.interval), prices, speed)

    def price(self, prices: Prices) -> float:
        """Of all the buffers."""
        return sum(_price(part, part.depth, prices) for part in self._reuses)

    def _size(self, period: int) -> None:
        """Give each buffer the most that it holds if inputs come evenly, a sample every `period`, and nothing waits
        for room. That schedule is then open to the real design, which can only be earlier."""
        clock = len(self.tracks)
        pacing = []
        for claims in self._inputs:
            beats = self.tracks[claims.track]
            common = math.gcd(beats, period)
            ticks = Pattern.of(np.arange(beats // common) * period // beats, period // common)
            pacing.append(Wait(beats, claims, Events(clock, ticks)))
        # The schedule has to assume each queue's delays. Only those that may become one register are given its.
        slow = {
            link for link in self.network.links if len(link.target.links) > 1 or Queue(link.source.stage, 1).turnaround
        }
        while True:
            arrivals = [_later(wait, 1 + (link in slow)) for link, wait in self._arrivals]
            reuses = [_later(wait, int(part in slow)) for part, wait in self._reuses.items()]
            peaks = self._peaks([*self.tracks, period], self._fixed + arrivals + pacing, reuses, period)
            for (part, wait), peak in zip(self._reuses.items(), peaks, strict=True):
                part.depth = max(peak - wait.lag, _least_depth(part))
                if isinstance(part, Link) and part not in slow:
                    part.depth += part.queue.turnaround
            deep = {link for link in self.network.links if link.queue.latency > 1} - slow
            if not deep:
                return
            slow |= deep

    def _peaks(self, tracks: list[int], waits: list[Wait], reuses: list[Wait], period: int) -> list[int]:
        counts, carried, steady = np.array([wait.count for wait in reuses]), None, 0
        for sample, moment in enumerate(solve(tracks, waits, reuses)):
            steady += carried is not None and (moment.carried - carried).max() <= period
            if (steady > 1 and (moment.peaks <= counts * (steady - 1)).all()) or sample == MOST_SAMPLES:
                break
            carried = moment.carried
        return moment.peaks.tolist()

    def _round_up(self, prices: Prices) -> None:
        """A memory as deep as a power of two has simpler addresses, and often no more cells."""
        for part in self._reuses:
            held = isinstance(part, Link) and part.source.stage.holds_beat
            if part.memory:
                roomy = (1 << (part.memory.depth - 1).bit_length()) + held
                part.depth = min(roomy, part.depth, key=partial(_price, part, prices=prices))

    def _trim(self, limit: int, prices: Prices, speed: Speed) -> Speed:
        """Make the dearest buffers as cheap as they can be while a sample takes at most `limit` clocks."""
        for part in sorted(self._reuses, key=lambda part: -_price(part, part.depth, prices)):
            depths = _cheaper_depths(part, prices)
            while depths and self.work + 2 * self._events < TRIMMING_WORK:
                middle, kept = len(depths) // 2, part.depth
                part.depth = depths[middle]
                if (found := self.speed(limit)) and found.even >= speed.even:
                    speed, depths = found, depths[:middle]
                else:
                    part.depth, depths = kept, depths[middle + 1 :]
        return speed


def _later(wait: Wait, clocks: int) -> Wait:
    return replace(wait, awaited=replace(wait.awaited, late=wait.awaited.late + clocks))


def _least_depth(part: Part) -> int:
    return part.source.stage.burst if isinstance(part, Link) else 2


def _price(part: Part, depth: int, prices: Prices) -> float:
    kept, part.depth = part.depth, depth
    memory, price = part.memory, prices.of(part.queue.cost) if isinstance(part, Link) else 0
    part.depth = kept
    if memory is None:
        return price
    wrapping = (
        0 if isinstance(part, Link) else prices.luts * depth.bit_length() * (1 if depth & (depth - 1) == 0 else 3)
    )
    return price + wrapping + min(prices.of(memory.cost(block)) for block in (False, True))


def _cheaper_depths(part: Part, prices: Prices) -> list[int]:
    """The depths, rising, that cost less than every deeper one up to the part's own."""
    least = _least_depth(part)
    step = max(64, 1 << max(part.depth.bit_length() - 5, 0))
    candidates = {1, 2, 3, *(1 << power for power in range(part.depth.bit_length())), *range(step, part.depth, step)}
    held = isinstance(part, Link) and part.source.stage.holds_beat
    depths: list[int] = []
    price = _price(part, part.depth, prices)
    for depth in sorted({1, least} | {depth + held for depth in candidates}, reverse=True):
        if least <= depth < part.depth and (lower := _price(part, depth, prices)) < price - prices.luts:
            depths, price = [depth, *depths], lower
    return depths
