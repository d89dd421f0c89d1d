"""The .lbir file."""

import numpy as np
import pytest

from qnn2rtl import ModelError, lbir
from support.sketch import Sketch, ints, operators


def every_operator():
    s = Sketch()
    x = s.input(2, 4, 4, zero=2)
    y = s.quant(s.Tanh(s.Conv(x, s.weights(2, 2, 3, 3), pads=[1] * 4)), 0.3, 3)
    y = s.quant(s.Add(s.Mul(x, y), s.Mul(y, 0.25)), np.float32(0.3) / 2, 4)
    y = s.MaxPool(s.Pad(s.Concat(y, y, axis=1), ints(0, 0, 1, 0, 0, 0, 0, 1)), kernel_shape=[2, 2])
    y = s.MatMul(s.Flatten(y), s.weights(64, 3))
    return s.lower(s.Softmax(y), s.ArgMax(y, axis=1))


def test_a_graph_survives_and_gives_the_same_bytes(tmp_path):
    graph = every_operator()
    assert len(set(operators(graph))) == 11
    lbir.save(graph, tmp_path / "model.lbir")
    loaded = lbir.load(tmp_path / "model.lbir")
    assert lbir.to_bytes(loaded) == lbir.to_bytes(every_operator())
    x = np.random.default_rng(0).normal(size=(20, 2, 4, 4))
    np.testing.assert_equal(lbir.predict(loaded, [x]), lbir.predict(graph, [x]))


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b.replace(b"Conv", b"Cony")])
def test_a_damaged_file_is_named(tmp_path, damage):
    (tmp_path / "model.lbir").write_bytes(damage(lbir.to_bytes(every_operator())))
    with pytest.raises(ModelError, match=r"model\.lbir: not a whole LBIR file"):
        lbir.load(tmp_path / "model.lbir")
