"""Engines equal the interpreter, to the clock, under gaps and a reset."""

import subprocess

import numpy as np
import pytest

from folded.units import (
    batch_norm,
    check_engine,
    conv_unit,
    double_rounding,
    elementwise_unit,
    rescale,
    tabulated,
    wavy,
)
from qnn2rtl import lbir
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.folded import engines
from qnn2rtl.rtl.folded.catalogue import MatrixUnit
from qnn2rtl.rtl.folded.foldings import Folding

OPTIONS = HardwareOptions()
INT8, UINT8, BYTES = (-128, 127), (0, 255), np.arange(-128, 128)


def matrix_engine(unit, *shape, pack=0, hold=False, options=OPTIONS):
    """With `pack` products in each DSP, or in LUTs; the tail takes DSPs along with them."""
    work = MatrixUnit(unit, options)
    products = next(choice for choice in work.in_dsps if choice.pack == pack) if pack else work.in_luts
    variants = list(work.variants(Folding(work.matrix, *shape, hold=hold), products))
    return variants[0 if pack else -1]


@pytest.mark.parametrize(
    ("x", "values"),
    [
        ((0, 1), [-1, 1]),
        ((0, 1), [0, 1]),
        ((-1, 0), [-3, -1]),
        ((-1, 1), [-1, 0, 1]),
        ((0, 3), [-2, -1, 0, 1]),
        ((-127, 127), [-1, 1]),
        ((0, 7), range(-3, 4)),
        (INT8, range(-4, 4)),
        ((3, 12), [-8, -4, -2, -1, 1, 2, 4, 8]),
        ((0, 1), BYTES),
        ((-16, 15), range(-7, 8)),
        (UINT8, BYTES),
        ((-(1 << 19), 1 << 19), np.arange(-99, 100) * 1_000_003),
        (INT8, [0]),
    ],
)
def test_products_in_luts(x, values):
    unit = conv_unit(x, values, 11, 5)
    check_engine(unit, matrix_engine(unit, 4, 2))


@pytest.mark.parametrize(
    ("x", "values", "pack"),
    [
        (INT8, BYTES, 1),
        (INT8, BYTES, 2),
        (UINT8, [-128, -127, 127], 2),
        ((0, 15), range(-7, 8), 3),
        ((-8, 7), range(-7, 8), 4),
        ((0, 3), [-1, 0, 1], 6),
        ((-(1 << 21), 1 << 21), np.arange(-99, 100) * 1_000_003, 1),
        (UINT8, np.arange(-99, 100) * (1 << 31), 1),
    ],
)
def test_products_in_dsps(x, values, pack):
    unit = conv_unit(x, values, 13, 2 * pack + 1)
    engine = matrix_engine(unit, 7, pack, pack=pack)
    assert pack == 1 or engine.cost.dsps == 7
    check_engine(unit, engine)


def test_packed_fields_do_not_spill_at_their_extremes():
    unit = conv_unit((-128, -127), [-128], 8, 2)
    check_engine(unit, matrix_engine(unit, 4, 2, pack=2))


@pytest.mark.parametrize(
    ("sizes", "shape", "hold"),
    [
        ((7, 5, 1, 1), (7, 2), True),
        ((7, 5, 1, 1), (3, 2), True),
        ((7, 5, 1, 1), (1, 1), False),
        ((7, 5, 1, 1), (2, 5), False),
        ((7, 5, 1, 1), (4, 5), False),
        ((5, 9, 1, 1), (3, 6), False),
        ((3, 7, 4, 1), (2, 4), False),
        ((3, 5, 2, 3), (2, 2), False),
        ((3, 4, 2, 3), (2, 2), False),
        ((1, 1, 9, 7), (1, 1), False),
        ((1, 1, 9, 7), (1, 1, 3), False),
        ((2, 3, 2, 5), (2, 3, 2), False),
        ((1, 1, 1, 5), (1, 1, 2), False),
    ],
)
@pytest.mark.parametrize("binary", [False, True])
def test_foldings(sizes, shape, hold, binary):
    x, values, levels = ((0, 1), [-1, 1], (0, 1)) if binary else ((-8, 7), range(-7, 8), (0, 15))
    unit = conv_unit(x, values, *sizes, tail=batch_norm(*levels))
    check_engine(unit, matrix_engine(unit, *shape, hold=hold), positions=6)


def residual(builder, rng, left, right):
    shape = (1, left.shape[-1])
    add = lbir.Add((rng.integers(-900, 900, shape), np.array([[37]])), rng.integers(-99, 99, shape))
    return rescale("ROUND")(builder, rng, builder.add("add", add, left, right))


def gated(builder, rng, left, right):
    """The two sides of the product take different times, and one has a constant still to be added."""
    shifted = builder.add("add", lbir.Add((np.array([[1]]),), rng.integers(-9, 9, (1, left.shape[-1]))), right)
    return builder.add("product", lbir.Multiply(), batch_norm(0, 63)(builder, rng, left), shifted)


def one_curve(builder, rng, x):
    curve = lbir.Step.of([(np.arange(1, 20) ** 2 - 100, np.arange(20))], np.zeros((1, 1), np.int64))
    return builder.add("curve", curve, x)


def rising_curves(builder, rng, x):
    return tabulated(builder, x, lambda codes, channel: np.cbrt(codes + 40 * channel).clip(-channel, 9).astype(int))


TAILS = [batch_norm(0, 7), batch_norm(-128, 127), double_rounding, wavy(1), wavy(9), one_curve, rising_curves]
TAILS += [rescale("ROUND"), rescale("HALF_UP", ragged_clamp=True)]


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("pack", [0, 2])
def test_tails(tail, pack):
    unit = conv_unit(INT8, range(-20, 21), 2, 7, tail=tail)
    check_engine(unit, matrix_engine(unit, 1, 4, pack=pack), positions=16)


@pytest.mark.parametrize(
    ("tail", "ranges"),
    [
        (residual, [INT8, UINT8]),
        (gated, [(-900, 900), UINT8]),
        (wavy(12), [(-8, 7)]),
        (double_rounding, [(-3000, 3000)]),
    ],
)
def test_elementwise_engines(tail, ranges):
    unit = elementwise_unit(tail, 5, *ranges)
    chosen = [engine for engine in engines(unit, OPTIONS) if engine.feed.lanes == 2]
    assert chosen
    for engine in chosen:
        check_engine(unit, engine, positions=24)


@pytest.mark.parametrize("options", [HardwareOptions(clock_mhz=400), HardwareOptions(clock_mhz=50)])
def test_other_clocks(options):
    unit = conv_unit(INT8, BYTES, 9, 5, tail=batch_norm(0, 15))
    check_engine(unit, matrix_engine(unit, 5, 2, options=options), positions=4)


@pytest.mark.parametrize(("pack", "tail"), [(0, wavy(5)), (2, double_rounding)])
def test_engines_pass_lint(tmp_path, pack, tail):
    engine = matrix_engine(conv_unit((0, 127), range(-50, 51), 9, 5, tail=tail), 5, 2, pack=pack)
    sources = {tmp_path / path[4:]: text for path, text in engine.emit("engine").items() if path.endswith(".v")}
    for path, text in sources.items():
        path.write_text(text)
    lint = subprocess.run(
        ["verilator", "--lint-only", "-Wall", "--top-module", "engine", *sources], capture_output=True
    )
    assert lint.returncode == 0, lint.stderr.decode()


@pytest.mark.parametrize("sizes", [(490, 256, 1, 1), (97, 43, 1, 1), (16, 32, 9, 1), (1, 1, 9, 64)])
def test_multipliers_are_busy_at_any_rate(sizes):
    """Against the products themselves, for the smallest engine within each budget that the sizes can come near."""
    unit = conv_unit((0, 15), range(-7, 8), *sizes)
    products = int(np.prod(sizes))
    for multipliers in (1, 2, 4, 8, 13, 22, 32):
        budget = int(1.05 * products / multipliers) + 1
        in_luts = [engine for engine in engines(unit, OPTIONS, budget) if not engine.cost.dsps]
        assert all(engine.feed.steps <= budget for engine in in_luts)
        best = min(in_luts, key=lambda engine: engine.multipliers)
        assert products / (best.multipliers * budget) >= 0.85
