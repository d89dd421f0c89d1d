"""Seeded random problems, each checked on many inputs against NumPy."""

import os
from fractions import Fraction

import numpy as np
import pytest

from arithmetic.circuits import Bench
from qnn2rtl.arithmetic.comparison import index_of_maximum, maximum
from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.linear_fit import fit_line
from qnn2rtl.arithmetic.products import product
from qnn2rtl.arithmetic.sharing import share
from qnn2rtl.arithmetic.steps import Rounding, rescale, step
from qnn2rtl.arithmetic.words import weighted
from qnn2rtl.lbir.rounding import ROUNDING_MODES, divide

SEEDS = range(int(os.environ.get("QNN2RTL_SEEDS", 150)))
SAMPLES = 300


def random_range(rng, bits):
    size = 1 << int(rng.integers(1, bits + 1))
    if rng.random() < 0.5:
        return (0, size - 1) if rng.random() < 0.5 else (-size // 2, size // 2 - 1)
    low = int(rng.integers(-size, size))
    return low, low + int(rng.integers(0, size + 1))


def random_input(bench, rng, low, high):
    codes = rng.integers(low, high + 1, SAMPLES)
    codes[:40] = rng.choice([low, high], 40)
    codes[:2] = low, high
    return bench.input(codes, low, high), codes


def whole_range(bench, rng):
    """A scaled and shifted input, at every value that it can take."""
    low, high = random_range(rng, 12)
    scale, offset = int(rng.choice([1, 1, -1, 2, -4, 3])), int(rng.integers(-300, 300)) * int(rng.random() < 0.6)
    codes = np.arange(low, high + 1)
    return bench.input(codes, low, high).times(scale, offset), codes * scale + offset


def random_steps(rng, low, high):
    count = int(rng.choice([1, 2, 3, 7, 15, 40, 255]))
    if rng.random() < 0.5:
        thresholds = np.unique(rng.integers(low - 2, high + 3, count))
        levels = np.cumsum(rng.choice([1, 1, 2, -3] if rng.random() < 0.5 else [1], len(thresholds) + 1))
    else:
        x = np.arange(low - 1, high + 2)
        slope = count / len(x) * float(rng.choice([0.9, 3.3, 21])) if rng.random() < 0.7 else 0.5 ** rng.integers(5)
        y = np.clip(np.floor((x - rng.uniform(low, (low + high) / 2)) * slope), 0, count).astype(int)
        changes = np.flatnonzero(np.diff(y)) + 1
        thresholds, levels = x[changes], y[[0, *changes]]
    return thresholds, levels * rng.choice([1, 1, -1, 6]) + rng.choice([0, -count // 2, 100])


def assert_holds(bench, value, expected):
    assert np.all(bench.read(value) == expected)
    assert value.low <= np.min(expected) and np.max(expected) <= value.high


@pytest.mark.parametrize("target", ["xilinx", "ecp5"])
def test_shared_sums(target):
    for seed in SEEDS[::2]:
        rng, bench = np.random.default_rng(seed), Bench(target)
        inputs, outputs, common = int(rng.integers(1, 30)), int(rng.integers(1, 9)), random_range(rng, 5)
        ranges = [(-1, 1) if seed % 8 == 0 else common if seed % 3 else random_range(rng, 7) for _ in range(inputs)]
        values, codes = zip(*(random_input(bench, rng, *ends) for ends in ranges), strict=True)
        size = int(rng.choice([1, 2, 8, 200]))
        weights = rng.integers(-size, size * int(rng.random() < 0.8) + 1, (outputs, inputs))
        if seed % 5 == 0:
            weights = rng.choice([-1, 1], weights.shape)
        bias = rng.integers(-500, 500, outputs)
        sums = [weighted(values, row, constant) for row, constant in zip(weights.tolist(), bias.tolist(), strict=True)]
        for total, expected in zip(share(bench.netlist, sums), weights @ codes + bias[:, None], strict=True):
            assert_holds(bench, Heap(bench.netlist, total).settle(as_code=rng.random() < 0.5), expected)


def test_step_functions():
    for seed in SEEDS:
        rng, bench = np.random.default_rng(seed), Bench()
        value, x = whole_range(bench, rng)
        thresholds, levels = random_steps(rng, value.low, value.high)
        result = step(bench.netlist, value, thresholds.tolist(), levels.tolist())
        assert_holds(bench, result, levels[np.searchsorted(thresholds, x, "right")])


@pytest.mark.parametrize("mode", ROUNDING_MODES)
def test_rescaling(mode):
    for seed in SEEDS:
        rng, bench = np.random.default_rng([seed, ROUNDING_MODES.index(mode)]), Bench()
        value, x = whole_range(bench, rng)
        shift, (low, high) = int(rng.integers(9)), random_range(rng, 8)
        result = rescale(bench.netlist, value, Rounding(shift, mode, low, high))
        assert_holds(bench, result, np.clip(divide(x, 1 << shift, mode), low, high))


def test_maxima_and_products():
    for seed in SEEDS:
        rng, bench = np.random.default_rng(seed), Bench()
        common, values, codes = random_range(rng, 8), [], []
        for _ in range(rng.integers(1, 10)):
            value, x = random_input(bench, rng, *(common if seed % 2 else random_range(rng, 6)))
            scale, offset = (-2, 5) if seed % 4 == 1 else (int(rng.choice([1, 1, -3])), 0) if seed % 4 == 2 else (1, 0)
            values.append(value.times(scale, offset))
            codes.append(x * scale + offset)
        assert_holds(bench, maximum(bench.netlist, values), np.max(codes, axis=0))
        assert_holds(bench, index_of_maximum(bench.netlist, values, last=False), np.argmax(codes, axis=0))
        last = len(codes) - 1 - np.argmax(codes[::-1], axis=0)
        assert_holds(bench, index_of_maximum(bench.netlist, values, last=True), last)
        total = product(bench.netlist, values[0], values[-1])
        assert_holds(bench, Heap(bench.netlist, total).settle(), codes[0] * codes[-1])


@pytest.mark.parametrize("slope", [Fraction(1, 16), Fraction(-3, 8), Fraction(1000, 7919), Fraction(7, 3)])
def test_a_line_is_found_with_the_smallest_shift(slope):
    x = np.arange(-400, 400)
    y = np.clip((x * slope.numerator + 5) // slope.denominator, -8, 23)
    changes = np.flatnonzero(np.diff(y)) + 1
    function = x[changes], y[[0, *changes]], -400, 399
    for line in fit_line(*function), fit_line(*function, shift=70):
        assert np.array_equal(
            np.clip(x.astype(object) * line.multiplier + line.addend >> line.shift, line.low, line.high), y
        )
    shift = fit_line(*function).shift - 1
    for multiplier in range(int(slope * 2**shift) - 3, int(slope * 2**shift) + 4):
        floors, ceilings = (y << shift) - multiplier * x, (y + 1 << shift) - multiplier * x
        assert floors[y > -8].max() >= ceilings[y < 23].min()


@pytest.mark.parametrize("levels", [(0, 1, 2, 3), (0, 2, 1, 3)])
def test_no_line_follows_a_curve(levels):
    assert fit_line((0, 10, 40), levels, -100, 100) is None
