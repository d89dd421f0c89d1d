"""Test signals, and graphs of the audio operators."""

import numpy as np

from qnn2rtl import lbir


def signals(samples, bits=12):
    """Noise, two tones, silence, an impulse, and the full-scale signals that drive one bin furthest."""
    top, time, rng = 2 ** (bits - 1), np.arange(samples), np.random.default_rng(0)
    rows = [rng.integers(-top, top, samples), (top - 1) * np.sin(0.3 * time), 9 * np.cos(2.1 * time), 0 * time]
    rows += [-top * (time == 5), -top + 0 * time]
    rows += [np.where(wave, top - 1, -top) for wave in (time % 2, time % 4 < 2, (time + 1) % 8 < 4)]
    return np.clip(np.rint(rows), -top, top - 1).astype(np.int64)


def chain(shape, low, high, *ops):
    builder = lbir.GraphBuilder("audio")
    tensor = builder.input("x", shape, low, high)
    for op in ops:
        tensor = builder.add(type(op).__name__.lower(), op, tensor)
    return builder.finish([tensor])
