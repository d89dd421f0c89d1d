"""What the host does: encoding inputs, decoding outputs, and last functions."""

import numpy as np
import pytest
from onnx import StringStringEntryProto

from qnn2rtl import DataError, ModelError, OptionError, lbir
from qnn2rtl.lbir.rounding import ROUNDING_MODES
from qnn2rtl.lowering import lower
from support.reference import evaluate
from support.sketch import Sketch, operators


@pytest.mark.parametrize("mode", ROUNDING_MODES)
@pytest.mark.parametrize("gains", [[2, -4, 0], [1.5, -7, 255], [3, 10, 11]])
def test_encoding_equals_the_first_quantizer_at_ties(mode, gains):
    s = Sketch()
    y = s.quant(s.Sub(s.Mul(s.raw(3), gains), 0.75), 0.5, 8, zero=3, mode=mode)
    graph, x = s.lower(y), np.arange(-80, 80)[:, None].repeat(3, 1) / 32
    np.testing.assert_array_equal(lbir.predict(graph, [x])[0], evaluate(s.model(y), [x])[0].astype(float))


def test_a_sign_travels_as_one_bit_and_zero_is_plus_one():
    s = Sketch()
    graph = s.lower(s.BipolarQuant(s.raw(5), 0.5))
    assert (graph.inputs[0].tensor.min, graph.inputs[0].tensor.max, operators(graph)) == (0, 1, [])
    assert lbir.predict(graph, [[[-3, -1e-30, 0, 1e-30, 3]]])[0].tolist() == [[-0.5, -0.5, 0.5, 0.5, 0.5]]


@pytest.mark.parametrize(
    ("name", "low", "high", "scale"),
    [("int8", -128, 127, 1), ("UINT4", 0, 15, 1), ("fixed<8, 4>", -128, 127, 1 / 16), ("ufixed<8,0>", 0, 255, 1 / 256)],
)
def test_input_types(name, low, high, scale):
    s = Sketch()
    (port,) = s.lower(s.MatMul(s.raw(3), s.weights(3, 2)), input_type=name).inputs
    assert (port.tensor.min, port.tensor.max, port.scale, port.offset) == (low, high, scale, 0)


def test_scale_and_offset_of_a_type_from_text_and_from_a_file(tmp_path):
    np.save(tmp_path / "means.npy", [1.0, 2.0, 3.0])
    s = Sketch()
    y = s.MatMul(s.raw(3), np.eye(3))
    graph = s.lower(y, input_type="uint8", input_scale="1/255", input_offset=str(tmp_path / "means.npy"))
    assert graph.inputs[0].encode([[1, 3, 3.2]]).tolist() == [[0, 255, 51]]
    with pytest.raises(DataError, match="outside its type"):
        graph.inputs[0].encode([[1, 3.1, 3]])


def test_an_annotation_types_an_input():
    s = Sketch()
    model = s.model(s.MatMul(s.raw(2), [[1], [2]]))
    annotation = model.graph.quantization_annotation.add(tensor_name="x0")
    annotation.quant_parameter_tensor_names.append(StringStringEntryProto(key="finn_datatype", value="BIPOLAR"))
    assert lbir.predict(lower(model), [[[1, -1], [1, 1]]])[0].tolist() == [[-1], [3]]


def test_a_bare_type_goes_only_to_the_inputs_that_lack_one():
    s = Sketch()
    y = s.Add(s.input(2, bits=3), s.Add(s.raw(2), s.raw(2)))
    s.raw(7)
    graph = s.lower(y, input_type=["int5", "x2:uint2"])
    assert [(port.tensor.min, port.tensor.max) for port in graph.inputs] == [(-4, 3), (-16, 15), (0, 3), (0, 1)]


def test_a_quantizer_after_a_concat_and_a_max_pool_of_inputs_is_their_encoding():
    s = Sketch()
    y = s.MaxPool(s.Concat(s.raw(1, 4), s.Mul(s.raw(2, 4), 2), axis=1), kernel_shape=[2])
    assert [port.scale for port in s.check(s.quant(y, 0.5, 4)).inputs] == [0.5, 0.25]


def test_two_different_quantizers_on_one_input_need_a_type():
    s = Sketch()
    x = s.raw(2)
    with pytest.raises(ModelError, match=r"input 'x0' has quantizers that differ.*--input-type"):
        s.lower(s.Add(s.quant(x, 0.5, 4), s.quant(x, 0.3, 4)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_type": "float8"}, "must be like int8"),
        ({"input_type": "y:int8"}, "after NAME:"),
        ({"input_scale": 2}, "give --input-type too"),
        ({"input_type": "int8", "input_scale": 0}, "other than 0"),
        ({"input_type": "int8", "input_offset": [1, 2]}, r"broadcast against \[3\]"),
    ],
)
def test_wrong_typing_options(options, message):
    s = Sketch()
    with pytest.raises(OptionError, match=message):
        s.lower(s.Neg(s.raw(3)), **options)


def test_softmax_is_left_to_the_host_along_its_own_axis():
    s = Sketch()
    graph = s.lower(s.Softmax(s.input(2, 3), axis=1))
    x = s.rng.integers(-8, 8, (5, 2, 3)) / 4
    assert graph.outputs[0].then == "Softmax"
    np.testing.assert_allclose(lbir.predict(graph, [x])[0], np.exp(x) / np.exp(x).sum(axis=1, keepdims=True))


def test_an_output_that_is_constant_and_one_that_is_an_input():
    s = Sketch()
    x = s.input(2)
    results = lbir.predict(s.lower(s.Mul([[1.5, 2.5, 3]], 2), x), [[[0.25, -1]]])
    assert [result.tolist() for result in results] == [[[3, 5, 6]], [[0.25, -1]]]
