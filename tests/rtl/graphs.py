"""Small LBIR graphs that between them take every operator through each of its hardware forms."""

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.lbir.rounding import ROUNDING_MODES

CASES = {}


def case(function):
    def build():
        builder = lbir.GraphBuilder(function.__name__)
        return builder.finish(function(builder, np.random.default_rng(1)))

    CASES[function.__name__] = build
    return build


def ints(*values):
    return np.array(values, np.int64)


def dense(builder, x, weights, bias=0):
    weights = np.asarray(weights, np.int64)
    return builder.add("dense", lbir.Dense(weights, np.broadcast_to(bias, weights.shape[1]).astype(np.int64)), x)


def rescale(builder, x, multiplier, addend, shift, mode, low, high):
    arrays = [lbir.arrays.with_rank(value, len(x.shape)) for value in (multiplier, addend, shift, low, high)]
    return builder.add("rescale", lbir.Rescale(*arrays[:3], mode, *arrays[3:]), x)


def steps(builder, x, functions):
    select = lbir.arrays.with_rank(np.arange(len(functions)), len(x.shape))
    return builder.add("step", lbir.Step.of([(ints(*t), ints(*v)) for t, v in functions], select), x)


def add(builder, multipliers, constant, *inputs):
    ranked = [lbir.arrays.with_rank(value, len(inputs[0].shape)) for value in (*multipliers, constant)]
    return builder.add("add", lbir.Add(tuple(ranked[:-1]), ranked[-1]), *inputs)


def window(kernel, stride=1, pad=0):
    return lbir.Window(kernel, *((value,) * len(kernel) for value in (stride, 1, pad, pad)))


@case
def signed_matrix(builder, rng):
    return [dense(builder, builder.input("x", (8,), -16, 15), rng.integers(-32, 32, (8, 6)), rng.integers(-99, 99, 6))]


@case
def ternary_network(builder, rng):
    total = dense(builder, builder.input("x", (24,), -1, 1), rng.integers(-1, 2, (24, 10)))
    codes = steps(builder, total, [((-2 - c % 3, 1 + c % 2), (-1, 0, 1)[:: 1 if c % 4 else -1]) for c in range(10)])
    return [dense(builder, codes, rng.integers(-1, 2, (10, 4)))]


@case
def binary_network(builder, rng):
    x = add(builder, [2], -1, builder.input("x", (40,), 0, 1))
    total = dense(builder, x, rng.choice([-1, 1], (40, 14)))
    signs = steps(builder, total, [((c - 7,), (0, 1) if c % 3 else (1, 0)) for c in range(14)])
    return [dense(builder, add(builder, [2], -1, signs), rng.choice([-1, 1], (14, 3)))]


@case
def every_rounding(builder, rng):
    x = builder.input("x", (4,), -200, 311)
    low, high = ints(-8, -7, 0, 3), ints(7, 7, 15, 40)
    return [
        rescale(builder, x, ints(1, -3, 2, 1), ints(0, 5, -8, 1), ints(3, 4, 5, 0), m, low, high)
        for m in ROUNDING_MODES
    ]


@case
def step_forms(builder, rng):
    def line(slope, count, first=0):
        return np.ceil((np.arange(count) - count / 3) / slope).astype(int), range(first, first + count + 1)

    functions = [
        line(1 / 8, 31),
        line(0.0731, 63, -32),
        line(0.61, 63),
        (np.sort(rng.choice(np.arange(-3000, 3000), 40, replace=False)), rng.permutation(41)),
        ((-900, 13, 700), (5, -5, 10, 0)),
        ((17,), (3, -2)),
        ((9000,), (4, 5)),
    ]
    return [steps(builder, builder.input("x", (7,), -4000, 4000), functions)]


@case
def padded_convolution(builder, rng):
    x = builder.input("x", (3, 4, 2), 0, 3)
    conv = lbir.Conv(window((3, 3), 1, 1), rng.integers(-2, 3, (3, 3, 1, 2)), ints(3, -4), 2, ints(1, -1))
    codes = rescale(builder, builder.add("conv", conv, x), 1, 0, 1, "ROUND", 0, 7)
    return [builder.add("pool", lbir.Pool(window((2, 2), 2, 1), "max", ints(0, 0)), codes)]


@case
def pools(builder, rng):
    inputs = [builder.input("x", (5, 2), ints(low, 0), high) for low, high in ((0, 1), (-2, 1), (-8, 7), (-99, 99))]
    return [
        builder.add("pool", lbir.Pool(window((3,), 2, 1), kind, x.low.ravel() * ints(1, 1)), x)
        for x in inputs
        for kind in ("max", "sum")
    ]


@case
def overlapping_pool(builder, rng):
    return [builder.add("pool", lbir.Pool(window((2, 3), 1, 1), "max", ints(-3)), builder.input("x", (2, 3, 1), -3, 3))]


@case
def classes(builder, rng):
    total = dense(builder, builder.input("x", (3,), 0, 1), rng.integers(-9, 9, (3, 5)) * ints(1, 2, 1, 8, 0))
    few = builder.input("few", (2, 3), 0, 2)
    return [builder.add("class", lbir.ArgMax(last), x) for last in (False, True) for x in (total, few)]


@case
def products(builder, rng):
    x, y = builder.input("x", (3,), ints(-8, 0, -2), ints(7, 20, 1)), builder.input("y", (3,), ints(-16, -5, 0), 3)
    moved = add(builder, [3], -7, x)
    return [builder.add("product", lbir.Multiply(), *pair) for pair in ((x, y), (moved, y), (x, x))]


@case
def residual_with_fork(builder, rng):
    x = builder.input("x", (4,), -4, 3)
    inner = rescale(builder, dense(builder, x, rng.integers(-4, 4, (4, 4))), 1, 0, 2, "FLOOR", 0, 7)
    joined = add(builder, [ints(1, 2, 3, -5), 4], 1, dense(builder, inner, rng.integers(-4, 4, (4, 4))), x)
    return [rescale(builder, joined, 5, 3, 4, "HALF_UP", -20, 20), inner, x]


@case
def rearrangements(builder, rng):
    x, y = builder.input("x", (2, 3), -4, 3), builder.input("y", (2, 1), 0, 20)
    joined = builder.add("concat", lbir.Concat(1), add(builder, [-3], 2, x), y)
    picked = builder.add("gather", lbir.Gather((ints(1, -1, 1), ints(3, 0, 0)), ints(-9)[None]), joined)
    moved = builder.add("permute", lbir.Permute((3, 3), (1, 0), (9,)), picked)
    return [moved, dense(builder, moved, rng.integers(-3, 4, (9, 2)))]


@case
def unused_and_constant(builder, rng):
    builder.input("unused", (2,), 0, 3)
    x = builder.input("x", (3,), 0, 7)
    return [dense(builder, x, np.zeros((3, 2)), ints(5, -3)), dense(builder, x, [[0, 1], [0, 0], [0, 0]])]


@case
def constant_slice_of_a_varying_channel(builder, rng):
    x = builder.input("x", (2, 1), 0, 7)
    rows = lbir.Step.of([(ints(4), ints(0, 3)), (ints(), ints(2))], ints(0, 1)[:, None])
    second = builder.add("second", lbir.Gather((ints(1), ints(0)), ints(0)[None]), builder.add("rows", rows, x))
    return [second, dense(builder, builder.add("joined", lbir.Concat(0), second, x), [[5]])]


@case
def widest_sums(builder, rng):
    x = builder.input("x", (3,), -(2**29), 2**29 - 1)
    return [dense(builder, x, [[2**29 + 1, -3], [-(2**28), 0], [5, 2**20]], ints(2**59, -1))]
