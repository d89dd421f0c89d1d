"""The interpreter's quick number types and tables give what plain integer arithmetic gives."""

import bisect
import math
from fractions import Fraction

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.lbir.rounding import ROUNDING_MODES

HALF = Fraction(1, 2)
ROUND = {
    "ROUND": round,
    "FLOOR": math.floor,
    "CEIL": math.ceil,
    "DOWN": math.trunc,
    "UP": lambda v: np.sign(v) * math.ceil(abs(v)),
    "HALF_UP": lambda v: np.sign(v) * math.floor(abs(v) + HALF),
    "HALF_DOWN": lambda v: np.sign(v) * math.ceil(abs(v) - HALF),
}


def run(op, x, reach):
    builder = lbir.GraphBuilder("one")
    graph = builder.finish([builder.add("y", op, builder.input("x", x.shape[1:], -reach, reach))])
    return lbir.run(graph, [x])[0].tolist()


@pytest.mark.parametrize("bits", [8, 12, 13, 26, 29])
def test_dense_on_each_side_of_the_limits_of_floats(bits):
    rng = np.random.default_rng(bits)
    x, weights = 2**bits - rng.integers(0, 9, (50, 3)), 2**bits // 4 - rng.integers(0, 9, (3, 2))
    assert run(lbir.Dense(weights, np.array([1, -1])), x, 2**bits) == (x.astype(object) @ weights + [1, -1]).tolist()


@pytest.mark.parametrize("mode", ROUNDING_MODES)
@pytest.mark.parametrize("bits", [4, 22, 23, 51, 58])
def test_rescale(mode, bits):
    x = np.r_[-9:9, 2**bits - np.arange(9), np.arange(9) - 2**bits][:, None]
    op = lbir.Rescale(*np.array([[3], [1], [2]]), mode, np.array([-(2**60)]), np.array([2**60]))
    assert run(op, x, 2**bits) == [[ROUND[mode](Fraction(3 * v + 1, 4))] for v in x.ravel().tolist()]


@pytest.mark.parametrize("bits", [6, 14, 23, 40, 60])
def test_steps_that_are_crowded_sparse_or_absent(bits):
    rng = np.random.default_rng(bits)
    rows = [np.unique(np.r_[rng.integers(-(2**bits), 2**bits, count), 0:count]) for count in (0, 1, 5, 40)]
    functions = [(row, rng.permutation(len(row) + 1) - 3) for row in rows]
    near = np.concatenate([row + step for row in rows for step in (-1, 0, 1)]).clip(-(2**bits), 2**bits)
    expected = [[levels[bisect.bisect_right(row, v)] for row, levels in functions] for v in near]
    assert run(lbir.Step.of(functions, np.arange(4)), near[:, None].repeat(4, 1), 2**bits) == expected
