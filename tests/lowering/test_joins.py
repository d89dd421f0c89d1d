"""Sums, products, pools and comparisons of values whose scales are unrelated."""

from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq

from qnn2rtl import lbir
from qnn2rtl.lowering.mixing import simplest_ratio
from support.reference import evaluate
from support.sketch import Sketch, ints, operators


@pytest.mark.parametrize("seed", range(20))
def test_the_simplest_ratio_is_the_first_that_keeps_the_order(seed):
    rng = np.random.default_rng(seed)
    ratio, order = Fraction(float(rng.normal() * 10.0 ** rng.integers(-2, 2))), int(rng.integers(1, 30))
    p, q = simplest_ratio(mpq(ratio), order)

    def keeps(other):
        return all(k * other // 1 == k * ratio // 1 and k * other % 1 for k in range(1, order + 1))

    assert keeps(Fraction(p, q))
    assert not any(keeps(Fraction(ratio * d // 1 + up, d)) for d in range(1, q) for up in (0, 1))


def test_a_power_of_two_ratio_costs_only_shifts():
    s = Sketch()
    graph = s.check_all(s.quant(s.Add(s.input(1, scale=0.3), s.input(1, scale=np.float32(0.3) / 64)), 0.2, 5))
    assert sorted(int(m.item()) for m in graph.nodes[0].op.multipliers) == [1, 64]


@pytest.mark.parametrize("bits", [2, 6])
@pytest.mark.parametrize("seed", range(3))
def test_two_batch_normed_branches(seed, bits):
    s = Sketch(seed=seed)
    y = s.Relu(s.Sub(s.norm(s.input(4, scale=0.3, bits=5), 4), s.norm(s.input(4, scale=0.17, bits=4), 4)))
    graph = s.check_all(s.quant(y, 0.11, bits, signed=0))
    assert operators(graph) == ["Add", "Step" if bits == 2 else "Rescale"]
    assert graph.nodes[0].output.bits < 20


def test_a_branch_of_zero_gain_and_a_curve_after_the_sum():
    s = Sketch()
    y = s.Add(s.Mul(s.input(3), [0, 0.77, 0.31]), s.Mul(s.input(3), [0.41, 0, -0.9]))
    s.check_all(s.quant(s.Mul(y, s.Tanh(y)), 0.1, 5))


def test_a_relu_with_no_quantizer_between_batch_norm_and_a_mean():
    s = Sketch()
    s.check(s.quant(s.GlobalAveragePool(s.Relu(s.norm(s.input(4, 3, 2), 4))), 0.03, 6), samples=100)


@pytest.mark.parametrize("function", ["Gelu", "Abs"])
def test_max_pool_of_a_curve_that_is_not_monotone(function):
    s = Sketch()
    y = s.MaxPool(getattr(s, function)(s.input(4, 4, 4)), kernel_shape=[2, 2], pads=[1, 0, 0, 1])
    assert operators(s.check(s.quant(s.norm(y, 4), 0.05, 6), samples=10))[0] == "Step"


@pytest.mark.parametrize("function", ["Sigmoid", "Gelu"])
def test_max_pool_between_two_curves_and_the_class_of_a_curve(function):
    s = Sketch()
    curve = getattr(s, function)(s.norm(s.input(3, 2, 4), 3))
    s.check(s.quant(s.Elu(s.norm(s.MaxPool(curve, kernel_shape=[2, 2]), 3)), 0.05, 6), s.ArgMax(curve, axis=1))


def test_concat_of_unrelated_scales_keeps_the_weights_narrow():
    s = Sketch()
    y = s.Concat(s.input(3, scale=0.3), s.input(2, scale=0.17), axis=1)
    graph = s.check(s.quant(s.MatMul(y, s.weights(5, 4)), 0.1, 5))
    assert all(np.abs(node.op.weights).max() <= 8 for node in graph.nodes if isinstance(node.op, lbir.Dense))


def test_concat_of_different_curves():
    s = Sketch()
    s.check_all(s.quant(s.Concat(s.Tanh(s.input(2)), s.Sigmoid(s.input(1)), [[0.4]], axis=1), 0.03, 6))


def test_a_transposed_convolution_multiplies_no_inserted_zero():
    s = Sketch()
    weights = s.quant(s.rng.integers(1, 8, (2, 3, 4, 4)).astype(float), 1.0, 4)
    graph = s.check(s.ConvTranspose(s.input(2, 3, 3, zero=2), weights, strides=[2, 2], pads=[1, 1, 1, 1]), samples=4)
    assert graph.nodes[0].op.weights.size == 2 * 3 * 4 * 4


def test_flatten_and_layout_changes_move_nothing():
    s = Sketch()
    y = s.quant(s.Conv(s.Transpose(s.input(4, 5, 2), perm=[0, 3, 1, 2]), s.weights(3, 2, 2, 2)), 0.5, 4)
    graph = s.check(s.MatMul(s.Reshape(y, ints(1, -1)), s.weights(36, 2)), samples=4)
    assert graph.inputs[0].order == (0, 1, 2)
    assert all(node.op.keeps_order for node in graph.nodes if isinstance(node.op, lbir.Permute))


@pytest.mark.parametrize("tail", ["same", "bias", "scales", "norm"])
def test_the_class_is_always_the_models(tail):
    s = Sketch()
    y = s.input(4, bits=3)
    y = s.Mul(y, [0.3, 0.6, 0.7, -0.3]) if tail == "scales" else s.norm(y, 4) if tail == "norm" else y
    y = s.Add(y, [0.1, 0.35, 0.1, -0.07]) if tail == "bias" else y
    graph = s.lower(s.Softmax(y), class_only=True)
    x = np.indices((8,) * 4).reshape(4, -1).T[::3] / 4 - 1
    np.testing.assert_array_equal(lbir.predict(graph, [x])[0], evaluate(s.model(y), [x])[0].argmax(axis=1))
    assert max(node.output.bits for node in graph.nodes) <= 12
