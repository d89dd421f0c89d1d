"""Quantizers against the exact reference, on every input code."""

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.lbir.rounding import ROUNDING_MODES
from support.sketch import Sketch, operators

GAINS = [1, -1, 0.375, -0.75, 0.3, -1.7, 0, 2.0**-12, 5]


@pytest.mark.parametrize("mode", ROUNDING_MODES)
@pytest.mark.parametrize("scale", [0.5, 0.75, 0.37])
def test_every_mode_at_ties_and_between(mode, scale):
    s = Sketch()
    y = s.Add(s.Mul(s.input(len(GAINS), bits=6), GAINS), [0, 0, 0.125, 0.1, 0, 0.375, 1.25, 0.25, 0])
    s.check_all(s.quant(y, scale, 4, zero=3, narrow=1, mode=mode))


@pytest.mark.parametrize("mode", ROUNDING_MODES)
def test_a_power_of_two_scale_is_a_shift_for_any_bias(mode):
    s = Sketch()
    graph = s.check_all(s.quant(s.Add(s.input(3, bits=6), [0.1, 0.25, -1e-9]), 1.0, 3, mode=mode))
    assert operators(graph) == ["Rescale"]
    assert graph.nodes[0].op.shift.max() <= 3


def test_a_wide_quantizer_needs_no_thresholds():
    s = Sketch()
    graph = s.check(s.quant(s.MatMul(s.input(8, bits=16), s.weights(8, 3, bits=16)), 0.25, 30))
    assert operators(graph) == ["Dense", "Rescale"]


def test_bit_widths_by_element():
    s = Sketch()
    s.check_all(s.quant(s.Mul(s.input(5, bits=6), 0.7), [0.5, 0.25, 1, 0.3, 2], [2, 5, 1, 3, 8]))


def test_requantizing_to_the_same_grid_costs_nothing():
    s = Sketch()
    assert operators(s.check_all(s.quant(s.input(2, scale=0.3), 0.3, 6))) == []


@pytest.mark.parametrize("function", ["Sigmoid", "Tanh", "Gelu", "HardSwish", "Abs", "Elu", "Selu", "LeakyRelu"])
@pytest.mark.parametrize("mode", ["ROUND", "FLOOR"])
def test_functions_on_their_plateaus_and_tails(function, mode):
    s = Sketch()
    s.check_all(s.quant(getattr(s, function)(s.Mul(s.input(3, bits=6), [1, -0.31, 3])), 0.125, 5, mode=mode))


def test_a_product_of_functions_of_one_tensor_is_one_step_function():
    s = Sketch()
    x = s.norm(s.input(3, bits=6), 3)
    assert operators(s.check_all(s.quant(s.Mul(x, s.Sigmoid(x)), 0.07, 6))) == ["Step"]


@pytest.mark.parametrize(("zero", "dtype"), [(0, np.int8), (-7, np.int8), (128, np.uint8), (3, np.uint8)])
def test_quantize_linear_adds_its_zero_point_after_rounding(zero, dtype):
    s = Sketch()
    y = s.DequantizeLinear(s.QuantizeLinear(s.input(1, bits=10, scale=0.5), 1.0, dtype(zero)), 1.0, dtype(zero))
    graph = s.lower(y)
    x = np.arange(-512, 512)[:, None] / 2
    limits = np.iinfo(dtype)
    np.testing.assert_array_equal(
        lbir.predict(graph, [x])[0], np.clip(np.rint(x) + zero, limits.min, limits.max) - zero
    )


@pytest.mark.parametrize("function", ["Relu", "Tanh"])
def test_the_phases_of_a_transposed_convolution_share_their_channel_s_steps(function):
    s = Sketch()
    y = s.ConvTranspose(s.input(1, 3, 3), s.weights(1, 2, 3, 3), strides=[2, 2])
    graph = s.check(s.quant(getattr(s, function)(s.norm(y, 2)), 0.37, 4))
    (step,) = (node.op for node in graph.nodes if isinstance(node.op, lbir.Step))
    assert step.select.shape == (1, 1, 2)


def test_steps_that_positions_share_are_not_taken_for_a_plain_offset():
    """The halves have the codes 0 to 3 and -2 to 1, and the clamp leaves three steps in all."""
    s = Sketch()
    halves = [s.input(1, 1, 1, scale=1, bits=2, signed=signed) for signed in (0, 1)]
    y = s.MaxPool(s.Concat(*halves, axis=2), kernel_shape=[1, 1])
    s.check_all(s.quant(s.Mul(y, 1.01), 1, 2, signed=0))
