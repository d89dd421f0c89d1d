import subprocess
import sys

import numpy as np
import onnx
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.cleanup import cleanup_model

from qnn2rtl import lbir
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.tflite import convert
from qnn2rtl.lowering import lower
from tflite_models.cases import CASES, conv, dense, residual
from tflite_models.flatbuffer import Net, run_litert

INTEGER_CASES = [name for name in CASES if not name.endswith("float32")]


def built(tmp_path, dtype, build, seed=0):
    net = Net(dtype, seed)
    build(net)
    return net.save(tmp_path / "model.tflite")


def by_qonnx(model, inputs):
    feed = {value.name: x.astype(np.float32) for value, x in zip(model.graph.input, inputs, strict=True)}
    return list(execute_onnx(model, feed).values())


@pytest.mark.parametrize("name", CASES)
def test_qonnx_runs_the_converted_model_as_litert_does(name, tmp_path):
    path = built(tmp_path, *CASES[name])
    inputs, expected = run_litert(path, 1)
    for actual, wanted in zip(by_qonnx(ModelWrapper(convert(path)), inputs), expected, strict=True):
        if name in INTEGER_CASES:
            assert actual.ravel().tolist() == wanted.astype(np.float32).ravel().tolist()
        else:
            np.testing.assert_allclose(actual.ravel(), wanted.ravel(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", INTEGER_CASES)
def test_lbir_equals_the_reference_kernels(name, seed, tmp_path):
    path = built(tmp_path, *CASES[name], seed)
    inputs, expected = run_litert(path, 40, seed)
    for actual, wanted in zip(lbir.predict(lower(convert(path)), inputs), expected, strict=True):
        assert actual.astype(np.float32).ravel().tolist() == wanted.astype(np.float32).ravel().tolist()


@pytest.mark.parametrize("name", ["residual-int8", "conv_wide-int8", "prelu-uint8"])
def test_the_converted_model_survives_qonnx_cleanup(name, tmp_path):
    path = built(tmp_path, *CASES[name])
    inputs, expected = run_litert(path, 1)
    onnx.save(convert(path), tmp_path / "model.onnx")
    outputs = by_qonnx(cleanup_model(ModelWrapper(str(tmp_path / "model.onnx"))), inputs)
    assert outputs[0].tolist() == expected[0].astype(np.float32).tolist()


def test_ports_carry_the_models_own_codes_and_an_add_is_one_plane(tmp_path):
    graph = lower(convert(built(tmp_path, "int8", residual)))
    assert (graph.inputs[0].tensor.min, graph.inputs[0].tensor.max) == (-128, 127)
    kinds = [type(node.op).__name__ for node in graph.nodes]
    assert kinds[:8] == ["Conv", "Step", "Conv", "Step", "Add", "Rescale", "Pool", "Step"]


def test_a_tie_at_a_float_input_goes_away_from_zero(tmp_path):
    path = built(tmp_path, "int8", lambda n: n.op("QUANTIZE", [n.input(4, dtype="float32")], scale=1.0, zero=37))
    assert lbir.predict(lower(convert(path)), [[[-2.5, -0.5, 0.5, 200]]])[0].tolist() == [[-3, -1, 1, 90]]


def softmax(n):
    return n.op("SOFTMAX", [dense(n)], ("Softmax", {"beta": 1.0}), scale=1 / 256, zero=-128)


def test_a_last_softmax_is_left_to_the_host(tmp_path):
    path = built(tmp_path, "int8", lambda n: n.op("DEQUANTIZE", [softmax(n)], dtype="float32"))
    inputs, (expected,) = run_litert(path, 10)
    graph = lower(convert(path))
    assert graph.outputs[0].then == "Softmax"
    assert np.abs(lbir.predict(graph, inputs)[0] - expected).max() <= 1 / 256  # LiteRT rounds it to 8 bits.


def test_an_open_shape_is_filled(tmp_path):
    net = Net("int8")
    conv(net)
    net.graph.tensors[0].shapeSignature = [-1, -1, -1, 4]
    path = net.save(tmp_path / "model.tflite")
    with pytest.raises(ModelError, match="--input-shape"):
        convert(path)
    assert lower(convert(path, {"t0": (1, 9, 5, 4)})).outputs[0].shape == (9, 5, 6)


@pytest.mark.parametrize(
    ("dtype", "build", "message"),
    [
        ("int8", lambda n: n.op("SIN", [n.op("COS", [n.input(4)])]), "COS 't1': not supported.*\n.*SIN 't2'"),
        ("int16", lambda n: n.op("RELU", [n.input(4, scale=0.1)], scale=0.1), "'t0' is INT16; convert"),
        ("int8", lambda n: n.op("RELU", [softmax(n)]), "RELU 't5': it reads an integer softmax"),
        ("int8", lambda n: n.op("RELU", [n.input(4, scale=0.0)]), "no positive scale"),
        ("int8", lambda n: n.op("QUANTIZE", [n.input(4)], scale=0.1, dtype="int32"), "takes INT8 and gives INT32"),
    ],
)
def test_refusals_name_the_operator(dtype, build, message, tmp_path):
    with pytest.raises(ModelError, match=message):
        convert(built(tmp_path, dtype, build))


def test_a_cut_file_is_refused(tmp_path):
    path = built(tmp_path, "int8", conv)
    whole = path.read_bytes()
    for length in (0, 6, 40, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match="damaged"):
            convert(path)


def test_no_framework_is_imported(tmp_path):
    script = (
        "from qnn2rtl import frontends, lowering; lowering.lower(frontends.load(sys.argv[1]));"
        "print({'tensorflow', 'torch', 'keras', 'ai_edge_litert'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", f"import sys; sys.path = {sys.path!r}; {script}", built(tmp_path, "int8", conv)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"
