"""What cannot be compiled is named, all at once."""

import numpy as np
import pytest

from qnn2rtl import ModelError
from support.sketch import Sketch, ints


def test_every_problem_is_reported_at_once():
    s = Sketch()
    y = s.Conv(s.input(2, 4, 4), s.rng.normal(size=(2, 2, 3, 3)), name="floaty", pads=[1] * 4)
    y = s.Resize(s.quant(y, 0.5, 4), "", [1, 1, 2, 2], mode="linear", name="smooth")
    y = s.Relu(s.LRN(y, size=3, name="local"), gain=2.0, name="odd")
    with pytest.raises(ModelError) as refusal:
        s.lower(y)
    assert str(refusal.value).splitlines()[1:] == [
        "  Conv 'floaty': its weights are floats; train it with quantizers, or give --calibration data to quantize it",
        "  Resize 'smooth': its mode is 'linear'; it must be 'nearest'",
        "  LRN 'local': the operator LRN is not supported; replace it by one from the manual's list",
        "  Relu 'odd': the attribute 'gain' is not supported (it may have: none); remove it",
    ]


CASES = {
    "has no quantizer ahead of this": lambda s: s.MatMul(s.raw(2), s.weights(2, 2)),
    "unquantized Sigmoid, Tanh": lambda s: s.MatMul(s.Tanh(s.input(2)), s.weights(2, 2)),
    "no common unit": lambda s: s.MatMul(s.norm(s.input(12), 12), s.weights(12, 2)),
    "follows a Softmax": lambda s: s.Neg(s.Softmax(s.input(2))),
    "its scale is 0": lambda s: s.quant(s.input(2), 0, 4),
    "narrow is 100; it must be 0 or 1": lambda s: s.quant(s.input(2), 1, 8, narrow=100),
    "truncates or wraps": lambda s: s.Add(*[s.QuantizeLinear(s.input(2), 0.01)] * 2),
    "NaN": lambda s: s.Add(s.input(2), [1, np.nan]),
    "weights hold NaN": lambda s: s.MatMul(s.input(1), s.quant([[np.nan]], 1, 4)),
    r"dilations \[0, 1\]": lambda s: s.Conv(s.input(1, 4, 4), s.weights(1, 1, 2, 2), dilations=[0, 1]),
    "which is empty": lambda s: s.Conv(s.input(1, 2, 2), s.weights(1, 1, 3, 3)),
    "batch axis": lambda s: s.Concat(s.input(2), s.input(2), axis=0),
    "do not broadcast": lambda s: s.Add(s.input(2), s.input(3)),
    "both its inputs are computed": lambda s: s.MatMul(s.input(2, 2), s.input(2, 2)),
    "must be a constant": lambda s: s.Reshape(s.input(2), s.input(2)),
    "more thresholds than the limit": lambda s: s.quant(s.Mul(s.input(2, bits=24), 0.77), 0.3, 24),
    "needs 6. bits": lambda s: s.Mul(s.input(1, bits=32), s.input(1, bits=33)),
    "more than 268,435,456 elements": lambda s: s.Expand(s.input(1), ints(1, 10**6, 10**6)),
    "negative value": lambda s: s.quant(s.Sqrt(s.input(2)), 0.5, 4),
    "nothing makes the tensor 'ghost'": lambda s: s.Add(s.input(2), "ghost"),
    "depends on its own result": lambda s: s.Add(s.input(2), "loop_out", name="loop"),
}


@pytest.mark.parametrize("message", CASES)
def test_refusal(message):
    s = Sketch()
    with pytest.raises(ModelError, match=message):
        s.lower(CASES[message](s))


@pytest.mark.parametrize("link", [lambda s, x: s.Tanh(x), lambda s, x: s.Mul(x, x)])
def test_a_very_long_chain_with_no_quantizer(link):
    s = Sketch()
    y = s.input(1, bits=1, signed=0, scale=0.3)
    for _ in range(400):
        y = link(s, y)
    with pytest.raises(ModelError, match="too long a chain"):
        s.lower(s.quant(y, 0.5, 4, mode="CEIL"))


def test_an_unsupported_node_that_no_output_needs_is_no_obstacle():
    s = Sketch()
    x = s.input(2)
    s.Sin(x)
    assert s.lower(x).nodes == ()
