"""When a stage does what, as inequalities that hold whatever stalls it meets.

A *track* is a sequence of steps, at most one a clock, that repeats for every sample. A step happens in the first clock
that its waits allow. That is all there is to the timing of a streamed design, so it can be solved exactly.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qnn2rtl.lbir.arrays import Ints


@dataclass(frozen=True, eq=False)
class Pattern:
    """An endless sequence that never falls: `offsets`, then the same plus `period`, and so on."""

    offsets: Ints
    period: int

    @classmethod
    def of(cls, offsets: Any, period: int) -> "Pattern":
        return cls(np.asarray(offsets, np.int64).ravel(), int(period))

    def at(self, indices: Ints) -> Ints:
        laps, places = np.divmod(indices, len(self.offsets))
        return self.offsets[places] + laps * self.period

    def pick(self, indices: "Pattern") -> "Pattern":
        """The members of this sequence at `indices`."""
        if indices.period == len(indices.offsets) == 1 and not indices.offsets[0]:
            return self
        common = math.gcd(len(self.offsets), indices.period)
        count = len(indices.offsets) * len(self.offsets) // common
        return Pattern(self.at(indices.at(np.arange(count))), indices.period // common * self.period)


EVERY = Pattern.of(0, 1)


@dataclass(frozen=True)
class Events:
    """Some steps of one track. Each takes effect `late` clocks afterwards: one number, or one for each offset."""

    track: int
    steps: Pattern
    late: Any = 0

    def pick(self, indices: Pattern) -> "Events":
        return Events(self.track, self.steps.pick(indices), self.late)


@dataclass(frozen=True)
class Wait:
    """Of `count` events a sample, `waiting[i]` comes no sooner than `awaited[i - lag]` takes effect."""

    count: int
    waiting: Events
    awaited: Events
    lag: int = 0


@dataclass(frozen=True)
class Intake:
    """For each beat of an input: the steps that cannot happen without it, and the step that takes it."""

    needs: tuple[Events, ...]
    takes: Events

    @classmethod
    def of(cls, takes: Events) -> "Intake":
        return cls((takes,), takes)


@dataclass(frozen=True)
class Timing:
    """A stage's `tracks`, as steps a sample. For each output beat, one step `claims` its place and one `gives` it.

    `reuse` keeps a beat out of the stage's memory until there is space; the memory's depth adds to its lag.
    """

    tracks: tuple[int, ...]
    intakes: tuple[Intake, ...]
    claims: Events
    gives: Events
    waits: tuple[Wait, ...] = ()
    reuse: Wait | None = None

    def moved(self, first: int) -> "Timing":
        """The same, with its tracks numbered from `first`."""

        def events(old: Events) -> Events:
            return replace(old, track=old.track + first)

        def wait(old: Wait) -> Wait:
            return replace(old, waiting=events(old.waiting), awaited=events(old.awaited))

        intakes = tuple(Intake(tuple(map(events, old.needs)), events(old.takes)) for old in self.intakes)
        waits, reuse = tuple(map(wait, self.waits)), self.reuse and wait(self.reuse)
        return Timing(self.tracks, intakes, events(self.claims), events(self.gives), waits, reuse)
