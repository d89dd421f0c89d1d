import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from qnn2rtl.frontends.tflite import convert
from tflite_models.cases import CASES
from tflite_models.flatbuffer import Net, run_litert


def built(name, tmp_path, seed=0):
    dtype, build = CASES[name]
    net = Net(dtype, seed)
    build(net)
    return net.save(tmp_path / "model.tflite")


@pytest.mark.parametrize("name", CASES)
def test_qonnx_runs_the_converted_model_as_litert_does(name, tmp_path):
    path = built(name, tmp_path)
    inputs, expected = run_litert(path, 3)
    model = ModelWrapper(convert(path))
    for sample in range(3):
        feed = {value.name: x[[sample]].astype(np.float32) for value, x in zip(model.graph.input, inputs, strict=True)}
        for actual, wanted in zip(execute_onnx(model, feed).values(), expected, strict=True):
            if name.endswith("float32"):
                np.testing.assert_allclose(actual, wanted[[sample]], rtol=1e-4, atol=1e-5, strict=False)
            else:
                assert actual.tolist() == wanted[[sample]].astype(np.float32).tolist()
