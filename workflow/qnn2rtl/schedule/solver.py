"""Solving a set of waits exactly: when each sample is finished, or how full each buffer gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.stream.timing import Events, Wait
from qnn2rtl.schedule import maxplus as mp

FIRST_RING = 1024


@dataclass(frozen=True)
class Moment:
    """The state once every track has finished some number of samples.

    `ends` is the clock of each track's last step, and `carried` holds every clock that later samples depend on.
    `peaks` is, for each measured wait, the least lag at which it would have delayed nothing.
    """

    ends: Ints
    carried: Ints
    peaks: Ints


def solve(tracks: Sequence[int], waits: Sequence[Wait], measured: Sequence[Wait] = ()) -> Iterator[Moment]:
    """Yield the state after each sample, for ever unless there is a deadlock. `measured` waits delay nothing."""
    ends: list[tuple[Events, int, int, bool]] = []
    for ring, wait in enumerate(waits):
        ends += [(wait.waiting, wait.count, ring, False), (wait.awaited, wait.count, ring, True)]
    for index, wait in enumerate(measured):
        ring = len(waits) + 2 * index
        ends += [(wait.waiting, wait.count, ring, True), (wait.awaited, wait.count, ring + 1, True)]
    ends.sort(key=lambda end: end[0].track)
    spans = np.searchsorted([events.track for events, *_ in ends], np.arange(len(tracks) + 1))

    cursors, pool, used = np.zeros((len(ends), mp.CURSOR_COLUMNS), np.int64), [np.zeros(0, np.int64)], 0
    rings = np.zeros((len(waits) + 2 * len(measured), mp.RING_COLUMNS), np.int64)
    rings[:, [mp.READER, mp.PARTNER]] = -1
    rings[len(waits) :: 2, mp.PARTNER] = np.arange(len(waits) + 1, len(rings), 2)
    for cursor, (events, count, ring, writes) in zip(cursors, ends, strict=True):
        offsets, varies = events.steps.offsets, np.ndim(events.late) > 0
        late = (0, used + len(offsets)) if varies else (events.late, -1)
        cursor[: mp.PLACE] = used, len(offsets), events.steps.period, count, *late, ring, writes
        pool += [offsets, events.late][: 1 + varies]
        used += len(offsets) * (1 + varies)
        rings[ring, mp.WRITER if writes else mp.READER] = events.track
    rings[: len(waits), mp.TAIL] = [wait.lag for wait in waits]
    if (rings[:, mp.TAIL] < 0).any():
        return
    yield from _samples(np.array(tracks), spans, cursors, rings, np.concatenate(pool), len(waits))


def _samples(tracks: Ints, spans: Ints, cursors: Ints, rings: Ints, pool: Ints, binding: int) -> Iterator[Moment]:
    sizes = 1 << np.ceil(np.log2(rings[:, mp.TAIL] + FIRST_RING)).astype(np.int64)
    times, stalls = (
        _lay_out(rings, sizes, [np.zeros(lag, np.int64) for lag in rings[:, mp.TAIL]]),
        np.zeros_like(tracks),
    )
    resume = False
    while True:
        if mp.run_sample(spans, stalls, cursors, rings, pool, times, resume):
            stalls += tracks
            resume = False
            carried = np.concatenate([stalls, *_contents(rings[:binding], times)])
            yield Moment(stalls - 1, carried, rings[binding::2, mp.PEAK].copy())
            continue
        full = rings[:, mp.TAIL] - rings[:, mp.HEAD] == sizes
        if not full.any():
            return
        sizes, resume = np.where(full, 4 * sizes, sizes), True
        times = _lay_out(rings, sizes, _contents(rings, times))


def _contents(rings: Ints, times: Ints) -> list[Ints]:
    return [times[ring[mp.FIRST] + (np.arange(ring[mp.HEAD], ring[mp.TAIL]) & ring[mp.MASK])] for ring in rings]


def _lay_out(rings: Ints, sizes: Ints, contents: list[Ints]) -> Ints:
    """Give the rings new storage of `sizes`, powers of two, that holds `contents`."""
    rings[:, mp.FIRST], rings[:, mp.MASK] = np.cumsum(sizes) - sizes, sizes - 1
    times = np.zeros(sizes.sum(), np.int64)
    for ring, content in zip(rings, contents, strict=True):
        times[ring[mp.FIRST] + (np.arange(ring[mp.HEAD], ring[mp.TAIL]) & ring[mp.MASK])] = content
    return times
