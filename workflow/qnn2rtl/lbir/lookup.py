"""Evaluating many step functions quickly."""

from functools import cache

import numpy as np

from qnn2rtl.lbir.arrays import Codes, Ints, magnitude

NEVER = np.iinfo(np.int64).max
"""The threshold that fills the unused end of a row."""


class Line:
    """`floor(x * slope + intercept)` in floats, clamped: most quantizers' steps lie on such a line."""

    def __init__(self, kind: type, *parts: Codes) -> None:
        self.parts: list[Codes] = [part.astype(kind) for part in parts]

    @classmethod
    def fit(cls, thresholds: Ints, levels: Ints, select: Ints) -> "Line | None":
        """Float arithmetic is monotone, so a line that is right on both sides of every step is right everywhere."""
        last = np.maximum((thresholds != NEVER).sum(axis=1, keepdims=True) - 1, 0)
        if not thresholds.size or max(magnitude(thresholds[thresholds != NEVER]), magnitude(levels)) >= 2**52:
            return None
        kept = np.minimum(np.arange(thresholds.shape[1]), last)
        edge = np.take_along_axis(np.where(thresholds == NEVER, 0, thresholds), kept, 1)
        x = np.hstack([edge - 1, edge]).astype(float)
        y = np.hstack([np.take_along_axis(levels, kept + side, 1) for side in (0, 1)]).astype(float)
        low, high = y.min(axis=1, keepdims=True), y.max(axis=1, keepdims=True)
        floors, caps = np.where(y > low, y, -np.inf), np.where(y < high, y + 1, np.inf)

        # The room left for the intercept is concave in the slope: bisect on its gradient.
        least, most = low - high - 1, high - low + 1
        for _ in range(60):
            slope = (least + most) / 2
            under, over = (floors - slope * x).argmax(axis=1)[:, None], (caps - slope * x).argmin(axis=1)[:, None]
            steeper = np.take_along_axis(x, under, 1) > np.take_along_axis(x, over, 1)
            least, most = np.where(steeper, slope, least), np.where(steeper, most, slope)
        ends = (floors - slope * x).max(axis=1, keepdims=True), (caps - slope * x).min(axis=1, keepdims=True)
        intercept = (np.maximum(ends[0], -(2.0**100)) + np.minimum(ends[1], 2.0**100)) / 2
        parts = slope, intercept, low, high
        for kind in (np.float32, np.float64):
            if np.array_equal(cls(kind, *parts)(x), y):
                return cls(kind, *(part[select, 0] for part in parts))
        return None

    def __call__(self, x: Codes) -> Codes:
        slope, intercept, low, high = self.parts
        y = np.multiply(x, slope, dtype=slope.dtype, casting="unsafe")
        y += intercept
        return np.floor(y.clip(low, high, out=y), out=y).astype(x.dtype, copy=False)


class Lookup:
    """A table over the codes from just below each function's first threshold to its last.

    If an entry for each code takes too much room, an entry covers several, and a short binary search ends the job.
    """

    ROOM = 1 << 20

    def __init__(self, thresholds: Ints, levels: Ints, select: Ints) -> None:
        counts = (thresholds != NEVER).sum(axis=1)
        last = np.where(thresholds == NEVER, -NEVER, thresholds).max(axis=1, initial=-NEVER)
        last = np.where(counts > 0, last, 0)
        first = np.minimum(thresholds.min(axis=1, initial=NEVER) - 1, last)
        room = min(self.ROOM, 256 * thresholds.size + 1)
        self.shift = int((last - first).sum(dtype=float) // room).bit_length()
        sizes = ((last - first) >> self.shift) + 1
        starts = np.cumsum(sizes) - sizes
        self.first, self.last, self.start = first[select], last[select], starts[select]

        # A place counts the thresholds that lie wholly below an entry, and a row has one more level than thresholds.
        real = thresholds != NEVER
        entry = ((thresholds - 1 - first[:, None] * real) >> self.shift) + starts[:, None]
        inside = np.bincount(entry[real], minlength=sizes.sum())
        self.places = np.cumsum(inside) - inside + np.repeat(np.arange(len(sizes)), sizes)
        self.rounds = int(inside.max()).bit_length() if self.shift else 0
        kept = np.arange(levels.shape[1]) <= counts[:, None]
        self.edges = np.pad(thresholds, ((0, 0), (0, 1)), constant_values=NEVER)[kept]
        self.ends = (np.cumsum(counts + 1) - 1)[select]
        table = levels[kept] if self.shift else levels[kept][self.places]
        self.levels = cache(table.astype)

    def __call__(self, x: Codes) -> Codes:
        inside = x.clip(self.first.astype(x.dtype), self.last.astype(x.dtype))
        if not self.shift:
            inside += (self.start - self.first).astype(x.dtype)
            return _take(self.levels(x.dtype), inside.astype(np.int64))
        codes = inside.astype(np.int64)
        place = _take(self.places, ((codes - self.first) >> self.shift) + self.start)
        for power in reversed(range(self.rounds)):
            trial = np.minimum(place + ((1 << power) - 1), self.ends) if power else place
            reached = _take(self.edges, trial) <= codes
            place += reached * (1 << power) if power else reached
        return _take(self.levels(x.dtype), place)


def _take(table: Codes, index: Ints) -> Codes:
    """`table[index]`, laid out in memory as `index` is."""
    result = np.empty_like(index, table.dtype)
    table.take(index.ravel("K"), out=result.ravel("K"), mode="wrap")
    return result
