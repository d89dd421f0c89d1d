"""Feeding an engine the windows of an image, tap by tap."""

import numpy as np

from qnn2rtl.lbir import Window
from qnn2rtl.lbir.arrays import Ints, Shape
from qnn2rtl.rtl.stream.core import Core
from qnn2rtl.rtl.stream.direct import Direct
from qnn2rtl.rtl.stream.engine import Feed
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.reader import Reader, packed_beats
from qnn2rtl.rtl.stream.stage import Stage
from qnn2rtl.rtl.stream.walk import Loop, Walk


def plain(taps: int) -> Window:
    """A window over consecutive pixels."""
    return Window((taps,), (1,), (1,), (0,), (0,))


def feeder(codes: Stream, spatial: Shape, window: Window, fill: Ints | None, core: Core, feed: Feed) -> Stage:
    """A stage that takes a tensor like `codes`. It has no memory if `feed` reads that just once, in order.

    `fill` is each channel's padding code; None if the engine ignores its padding.
    """
    length = feed.channels if feed.channels % feed.block else feed.block
    stream = codes.cut(length, feed.lanes)
    in_order = window == plain(feed.taps) and feed.taps in (1, spatial[0]) and 1 in (feed.blocks, feed.taps)
    if in_order and feed.passes == 1:
        return Direct([stream], core, feed.hold)
    last, axes = len(spatial), list(enumerate(window.positions(spatial)))
    loops = [
        *(Loop(f"position{axis}", axis, taps[:, 0]) for axis, taps in axes),
        Loop("block", last, np.arange(feed.blocks) * feed.block_beats),
        Loop.repeat("pass", feed.passes),
        *(Loop(f"tap{axis}", axis, taps[0] - taps[0, 0]) for axis, taps in axes),
        Loop("beat", last, np.arange(feed.block_beats)),
        Loop.repeat("hold", feed.hold),
    ]
    beats = None
    if window.padded:
        rows = np.resize(0 if fill is None else fill, (feed.channels // length, length))
        beats = packed_beats(rows, feed.lanes, core.input_bits())
        beats = beats.reshape(*(1,) * last, feed.blocks, *(1,) * (last + 1), feed.block_beats, 1)
    return Reader(stream, Walk((*spatial, feed.blocks * feed.block_beats), loops), core, beats)
