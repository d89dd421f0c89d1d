"""The compiled inner loop that solves a design's waits, a sample at a time.

A track's step `s` happens at clock `s + stall`, and `stall` only grows, so only steps that wait or are waited for are
visited. Each wait is a ring of clock times, written by a cursor on one track and read by a cursor on another. Memory
therefore follows the buffers' depths, and not the size of a sample.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from qnn2rtl.lbir.arrays import Ints

# The columns of a cursor: where its pattern lies in the pool, then its state.
START, LENGTH, PERIOD, COUNT, LATE, LATE_START, RING, WRITES, PLACE, BASE, LEFT, KEY, CURSOR_COLUMNS = range(13)
# The columns of a ring. A ring of claims that is only measured names its PARTNER, the ring of releases.
FIRST, MASK, HEAD, TAIL, READER, WRITER, PARTNER, PEAK, RING_COLUMNS = range(9)

DONE = 1 << 62


def _compiled(function: Callable[..., bool]) -> Callable[..., bool]:
    try:
        return njit(cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's home can be written.
        return njit(function)


@_compiled
def _measure(rings: Ints, times: Ints, claims: int) -> bool:
    """Merge claims with releases in order of time, noting the most places in use. Return whether either advanced."""
    ours, theirs = rings[claims], rings[rings[claims, PARTNER]]
    before = ours[HEAD] + theirs[HEAD]
    while ours[HEAD] < ours[TAIL] and theirs[HEAD] < theirs[TAIL]:
        if times[theirs[FIRST] + (theirs[HEAD] & theirs[MASK])] <= times[ours[FIRST] + (ours[HEAD] & ours[MASK])]:
            theirs[HEAD] += 1
        else:
            ours[HEAD] += 1
            ours[PEAK] = max(ours[PEAK], ours[HEAD] - theirs[HEAD])
    return ours[HEAD] + theirs[HEAD] > before


@_compiled
def run_sample(spans: Ints, stalls: Ints, cursors: Ints, rings: Ints, pool: Ints, times: Ints, resume: bool) -> bool:
    """Take every track through one sample, or `resume` one. Return False if they come to a halt first.

    The cursors of track `t` are `spans[t]` to `spans[t + 1]`. Within a step, those that read come first.
    """
    tracks = len(stalls)
    for cursor in cursors[: 0 if resume else len(cursors)]:
        cursor[PLACE], cursor[BASE], cursor[LEFT] = 0, 0, cursor[COUNT]
        cursor[KEY] = 2 * pool[cursor[START]] + cursor[WRITES]
    awake, listed, pending = np.arange(tracks)[::-1].copy(), np.ones(tracks, np.bool_), tracks
    while True:
        while pending:
            pending -= 1
            track = awake[pending]
            listed[track], stall = False, stalls[track]
            while True:
                index, key = -1, DONE
                for other in range(spans[track], spans[track + 1]):
                    if cursors[other, KEY] < key:
                        index, key = other, cursors[other, KEY]
                if index < 0:
                    break
                ring, place = cursors[index, RING], cursors[index, PLACE]
                if key & 1:
                    if rings[ring, TAIL] - rings[ring, HEAD] > rings[ring, MASK]:
                        break
                    late = cursors[index, LATE]
                    if cursors[index, LATE_START] >= 0:
                        late += pool[cursors[index, LATE_START] + place]
                    times[rings[ring, FIRST] + (rings[ring, TAIL] & rings[ring, MASK])] = (key >> 1) + stall + late
                    rings[ring, TAIL] += 1
                    peer = rings[ring, READER]
                else:
                    if rings[ring, HEAD] == rings[ring, TAIL]:
                        break
                    stall = max(stall, times[rings[ring, FIRST] + (rings[ring, HEAD] & rings[ring, MASK])] - (key >> 1))
                    rings[ring, HEAD] += 1
                    peer = rings[ring, WRITER]
                if peer >= 0 and not listed[peer]:
                    listed[peer], awake[pending] = True, peer
                    pending += 1
                place += 1
                if place == cursors[index, LENGTH]:
                    place = 0
                    cursors[index, BASE] += cursors[index, PERIOD]
                cursors[index, PLACE] = place
                cursors[index, LEFT] -= 1
                step = cursors[index, BASE] + pool[cursors[index, START] + place]
                cursors[index, KEY] = 2 * step + (key & 1) if cursors[index, LEFT] else DONE
            stalls[track] = stall
        for ring in range(len(rings)):
            if rings[ring, PARTNER] >= 0 and _measure(rings, times, ring):
                for peer in (rings[ring, WRITER], rings[rings[ring, PARTNER], WRITER]):
                    if not listed[peer]:
                        listed[peer], awake[pending] = True, peer
                        pending += 1
        if not pending:
            return not cursors[:, LEFT].any()
