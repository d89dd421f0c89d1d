"""The batched float32 run, and the test of whether a difference is a tie."""

from fractions import Fraction

import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from qnn2rtl.errors import ModelError, VerificationError
from qnn2rtl.frontends import execution, ties
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.frontends.export_check import check_export

CONSTANTS = "float scale = {0.3}, float zero = {0}, float bits = {4}"
QUANT = 'qonnx.Quant <signed = 1, narrow = 0, rounding_mode = "ROUND">'
# Each of these has the batch size of 1 built in.
BATCH_OF_ONE = {
    "reshape": ("int64[2] shape = {1, 6}", "y = Reshape (q, shape)"),
    "no batch axis": ("int64[1] axes = {0}", "p = Squeeze (q) t = Transpose (p) y = Unsqueeze (t, axes)"),
    "constant row": ("float[1,2,1] row = {1, 2}", "y = Concat <axis = 2> (q, row)"),
    "expand": ("int64[4] sizes = {1, 2, 2, 3}", "y = Expand (q, sizes)"),
    "every axis": ("float unused = {0}", "y = ReduceMax (q)"),
    "slice": ("int64[2] low = {0, 1}, int64[2] high = {1, 2}", "y = Slice (q, low, high)"),
}
HALVES = f"""
net (float[1,2] x) => (float[1,1] y) <{CONSTANTS}, float[2,1] w = {{0.5, 0.5}}> {{
    q = {QUANT} (x, scale, zero, bits)
    mean = MatMul (q, w)
    y = {QUANT} (mean, scale, zero, bits)
}}"""


@pytest.mark.parametrize("name", BATCH_OF_ONE)
def test_a_batch_equals_qonnx_sample_by_sample(name, parse, random, monkeypatch):
    constants, body = BATCH_OF_ONE[name]
    nodes = f"q = {QUANT} (x, scale, zero, bits) {body}"
    model = parse(f"net (float[1,2,3] x) => (float[] y) <{CONSTANTS}, {constants}> {{ {nodes} }}")
    x = random.normal(size=(7, 2, 3)).astype(np.float32)
    monkeypatch.setattr(execution, "CHUNK_ELEMENTS", 80)
    got = execution.run(model, {"x": x}, keep=["q"])
    wrapped = ModelWrapper(clean(model))
    contexts = [execute_onnx(wrapped, {"x": row[None]}, return_full_exec_context=True) for row in x]
    assert list(got) == ["y", "q"]
    for tensor, values in got.items():
        np.testing.assert_array_equal(values, np.concatenate([context[tensor] for context in contexts]))


def test_channels_last_and_a_bit_width_for_each_channel(parse):
    model = parse(f"""
    net (float[1,3,2] x) => (float[] y) <float one = {{1}}, float zero = {{0}}, float[2] bits = {{2, 4}}> {{
        q = {QUANT} (x, one, zero, bits)
        y = last.MaxPool <kernel_shape = [2], strides = [2], ceil_mode = 1> (q)
    }}""")
    assert execution.run(model, np.array([[[5, 5], [0, 6], [-9, -9]]]))["y"].tolist() == [[[1, 6], [-2, -8]]]


def test_a_node_that_cannot_run_is_named(parse):
    model = parse("net (float[1,2] x) => (float[] y) <float[3] c = {1, 2, 3}> { [sum] y = Add (x, c) }")
    with pytest.raises(ModelError, match="Add 'sum' cannot be run"):
        execution.run(model, np.ones((1, 2)))


@pytest.fixture
def halves(parse):
    """A model whose sums are often exactly on a step, every input that it has, and the exact codes."""
    pairs = [(a, b) for a in range(-8, 8) for b in range(-8, 8)]
    codes = np.array([[round(Fraction(a + b, 2))] for a, b in pairs])
    return parse(HALVES), np.array(pairs) * float(np.float32(0.3)), codes


def test_ties_are_counted(halves):
    model, x, codes = halves
    comparison = ties.compare(model, x, [codes * float(np.float32(0.3))])
    differing = (np.rint(comparison.outputs[0] / 0.3) != codes)[:, 0]
    assert differing.any()
    assert not comparison.wrong.any()
    np.testing.assert_array_equal(comparison.ties, differing)


def test_a_wrong_result_is_not_excused_by_a_value_near_a_step(halves):
    model, x, codes = halves
    rounded = np.rint(execution.run(model, x)["y"] / 0.3)
    faulty = np.floor(np.rint(x / 0.3).sum(axis=1, keepdims=True) / 2 + 0.5)  # ties rounded up, not to even
    comparison = ties.compare(model, x, [faulty * float(np.float32(0.3))])
    assert comparison.wrong.any()
    np.testing.assert_array_equal(comparison.wrong, ((faulty != codes) & (faulty != rounded))[:, 0])


@pytest.mark.parametrize("guided", [True, False])
def test_an_export_may_differ_from_its_framework_only_at_ties(guided, halves):
    model, x, _ = halves

    def framework(shift):
        def forward(arrays):
            return [np.rint(np.rint(arrays[0] / 0.3).sum(axis=1, keepdims=True) / 2 + shift).astype(np.float32) * 0.3]

        return forward, forward if guided else None

    for shift in (-1e-7, 1e-7):
        check_export(model, [x], "the framework", *framework(shift))
    with pytest.raises(VerificationError, match="the export differs from the framework"):
        check_export(model, [x], "the framework", *framework(-0.6))


def test_a_function_that_never_reaches_its_limit(parse):
    model = parse("net (float[1,1] x) => (float[1,1] y) { t = Tanh (x) y = Floor (t) }")
    comparison = ties.compare(model, np.array([[1.0], [40.0]]), [np.zeros((2, 1))])
    assert (comparison.ties.tolist(), comparison.wrong.tolist()) == ([False, True], [False, False])
