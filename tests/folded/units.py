"""Seeded units, and a check of any engine against the LBIR interpreter and its own stated timing."""

import itertools
from pathlib import PurePosixPath

import numpy as np

from folded.replay import replay
from qnn2rtl import lbir
from qnn2rtl.lbir.stimulus import random_codes


def conv_unit(x, values, inputs, outputs, taps=1, groups=1, tail=None, bias=9, seed=0):
    """`x` is a range, `values` are the weights to draw from, and the sizes are those of one group."""
    rng = np.random.default_rng(seed)
    builder = lbir.GraphBuilder("unit")
    weights = rng.choice(values, (taps, inputs, groups * outputs))
    window = lbir.Window((taps,), (1,), (1,), (0,), (0,))
    biases = rng.integers(-bias, bias + 1, groups * outputs)
    conv = lbir.Conv(window, weights, biases, groups, np.zeros(groups * inputs, np.int64))
    y = builder.add("sums", conv, builder.input("x", (taps, groups * inputs), *x))
    return builder.finish([tail(builder, rng, y) if tail else y])


def elementwise_unit(tail, channels, *ranges, seed=0):
    builder = lbir.GraphBuilder("unit")
    inputs = [builder.input("x", (1, channels), *bounds) for bounds in ranges]
    return builder.finish([tail(builder, np.random.default_rng(seed), *inputs)])


def tabulated(builder, x, function):
    """A Step that equals `function(codes, channel)` over each channel's range."""
    rows = []
    for channel, (low, high) in enumerate(
        zip(*(np.broadcast_to(end, x.shape)[0] for end in (x.low, x.high)), strict=True)
    ):
        codes = np.arange(low, high + 1)
        levels = function(codes, channel)
        changes = np.flatnonzero(np.diff(levels)) + 1
        rows.append((codes[changes], levels[np.r_[0, changes]]))
    return builder.add("step", lbir.Step.of(rows, np.arange(len(rows))[None]), x)


def batch_norm(low, high):
    """Real gains of either sign, then a quantizer."""

    def tail(builder, rng, x):
        channels, spread = x.shape[-1], (x.max - x.min) / 6
        gain = rng.uniform(0.5, 2, channels) * rng.choice([1, 1, -1], channels) * (high - low) / spread
        centre = np.broadcast_to(x.low + x.high, x.shape)[0] / 2 + rng.normal(size=channels) * spread / 8
        middle = (low + high) / 2
        return tabulated(
            builder, x, lambda v, c: np.rint((v - centre[c]) * gain[c] + middle).clip(low, high).astype(int)
        )

    return tail


def double_rounding(builder, rng, x):
    """TFLite's rescaling with no ReLU: a rounded 31-bit product, then a shift that rounds ties away from zero."""
    multiplier = rng.integers(1 << 30, 1 << 31, x.shape[-1])
    shift = max(x.bits - 10, 1) + rng.integers(0, 3, x.shape[-1])

    def function(codes, channel):
        product = (codes * multiplier[channel] + (1 << 30)) >> 31
        return (4 + np.sign(product) * ((abs(product) + (1 << shift[channel] - 1)) >> shift[channel])).clip(-128, 127)

    return tabulated(builder, x, function)


def wavy(steps):
    """Functions that are not monotone."""

    def tail(builder, rng, x):
        rows = [
            (
                np.sort(rng.choice(np.arange(x.min + 1, x.max), count, replace=False)),
                np.cumsum(rng.choice([-2, 1, 3], count + 1)),
            )
            for count in rng.integers(0, steps + 1, x.shape[-1])
        ]
        return builder.add("step", lbir.Step.of(rows, np.arange(len(rows))[None]), x)

    return tail


def rescale(rounding, ragged_clamp=False):
    def tail(builder, rng, x):
        shape = (1, x.shape[-1])
        low, high = (rng.integers(10, 30, shape) if ragged_clamp else np.array([[30]]) for _ in range(2))
        shift = max(x.bits - 3, 0) + rng.integers(0, 3, shape)
        op = lbir.Rescale(rng.integers(-40, 41, shape), rng.integers(-64, 64, shape), shift, rounding, -low, high)
        return builder.add("rescale", op, x)

    return tail


def _pack(codes, bits):
    return sum((int(code) % (1 << bits)) << (lane * bits) for lane, code in enumerate(codes))


def _steps(feed, sample, bits, rng):
    """The words of one position, in the order that `feed` describes, with noise in the spare lanes."""
    for block, _, tap, beat in itertools.product(*map(range, (feed.blocks, feed.passes, feed.taps, feed.block_beats))):
        codes = sample[tap, block * feed.block :][: feed.block][beat * feed.lanes :][: feed.lanes]
        yield from [_pack([*codes, *rng.integers(0, 1 << bits, feed.lanes - len(codes))], bits)] * feed.hold


def _beats(results, codes, bits):
    """Each beat's value and mask, and the step and delay after which it is due."""
    rows = codes.reshape(-1, results.length)
    beats = [row[start : start + results.lanes] for row in rows for start in range(0, results.length, results.lanes)]
    assert len(beats) == results.beats
    for index, beat in enumerate(beats):
        burst, place = divmod(index, results.burst)
        due = results.first + burst * results.every, results.delay + place * results.spacing
        yield (_pack(beat, bits), (1 << len(beat) * bits) - 1), *due


def check_engine(unit, engine, positions=10, seed=0):
    """Run with gaps, reset in the middle of a position, and run on back to back."""
    rng = np.random.default_rng(seed)
    codes = random_codes(unit, positions, seed)
    (expected,) = lbir.run(unit, codes)
    ports = {f"x{index}": port.tensor.bits for index, port in enumerate(unit.inputs)}
    inputs, due = [], {}

    def idle(reset=0, valid=0):
        noise = {port: _pack(rng.integers(0, 1 << bits, engine.feed.lanes), bits) for port, bits in ports.items()}
        inputs.append({"reset": reset, "x_valid": valid, **noise})

    def play(position, gaps, count=None):
        words = [_steps(engine.feed, x[position], bits, rng) for x, bits in zip(codes, ports.values(), strict=True)]
        times = []
        for step in itertools.islice(zip(*words, strict=True), count):
            while rng.random() < gaps:
                idle()
            times.append(len(inputs))
            inputs.append({"reset": 0, "x_valid": 1, **dict(zip(ports, step, strict=True))})
        for beat, step, delay in _beats(engine.results, expected[position], unit.outputs[0].tensor.bits):
            if count is None or step < count:
                due[times[step] + delay] = beat

    idle(reset=1)
    for position in range(positions // 2):
        play(position, gaps=0.3)
    play(0, gaps=0, count=int(rng.integers(1, engine.feed.steps)))
    due = {time: beat for time, beat in due.items() if time <= len(inputs)}
    idle(reset=1, valid=1)
    for position in range(positions // 2, positions):
        play(position, gaps=0)
    while len(inputs) < max(due) + 4:
        idle()

    outputs = [
        {"y_valid": (1, 1), "y": due[time]} if time in due else {"y_valid": (0, 1)} for time in range(len(inputs))
    ]
    files = {PurePosixPath(path).name: text for path, text in engine.emit("engine").items()}
    sources = {name: text for name, text in files.items() if name.endswith(".v")}
    memories = {name: text for name, text in files.items() if name not in sources}
    replay(sources, "engine", list(zip(inputs, [{}, *outputs[1:]], strict=True)), files=memories)
