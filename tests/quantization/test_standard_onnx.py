import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from qnn2rtl import frontends, lbir
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.standard_onnx import expand
from qnn2rtl.lowering import lower
from quantization.float_models import Sketch, branching_cnn, images


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": images(32)}])

    def get_next(self):
        return next(self.batches, None)


def by_onnxruntime(model, x):
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.add_session_config_entry("session.x64quantprecision", "1")  # Else its 16-bit sums can saturate.
    return onnxruntime.InferenceSession(model.SerializeToString(), settings).run(None, {"x": x})[0]


def by_lbir(model, x):
    return lbir.predict(lower(expand(model)), [x])[0].astype(np.float32)


def quantized(tmp_path, model, form, activations, weights, per_channel):
    onnx.save(model, tmp_path / "float.onnx")
    types = {"activation_type": QuantType[activations], "weight_type": QuantType[weights]}
    quantization.quantize_static(
        tmp_path / "float.onnx", tmp_path / "q.onnx", Reader(), QuantFormat[form], per_channel=per_channel, **types
    )
    return onnx.load(tmp_path / "q.onnx")


@pytest.mark.parametrize(
    ("opset", "form", "activations", "weights", "per_channel"),
    [
        (11, "QDQ", "QUInt8", "QInt8", False),
        (13, "QDQ", "QInt8", "QInt8", True),
        (19, "QDQ", "QInt8", "QInt4", True),
        (21, "QDQ", "QUInt4", "QInt4", False),
        (11, "QOperator", "QUInt8", "QUInt8", False),
        (19, "QOperator", "QUInt8", "QInt8", True),
        (21, "QOperator", "QInt8", "QInt8", True),
    ],
)
def test_a_model_from_onnxruntimes_quantizer_is_exact(tmp_path, opset, form, activations, weights, per_channel):
    model = branching_cnn(opset, batch_norm=False)
    model.graph.output[0].name = model.graph.node.pop().input[0]
    model, x = quantized(tmp_path, model, form, activations, weights, per_channel), images(40, seed=1)
    expected = by_onnxruntime(model, x)
    assert len(np.unique(expected)) > 5
    assert by_lbir(model, x).tolist() == expected.tolist()


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_quantized_last_softmax_goes_to_the_host(tmp_path, form):
    model, x = quantized(tmp_path, branching_cnn(batch_norm=False), form, "QUInt8", "QInt8", True), images(10)
    graph = lower(frontends.load(tmp_path / "q.onnx"))
    assert graph.outputs[0].then == "Softmax"
    assert np.abs(lbir.predict(graph, [x])[0] - by_onnxruntime(model, x)).max() < 1 / 255  # The file rounds to 8 bits.


def test_integer_operators_with_a_zero_point_for_each_column():
    s, point = Sketch(), np.uint8(121)
    codes = s("QuantizeLinear", "x", np.float32(1 / 32), point)
    sums = s("ConvInteger", codes, s.rng.integers(0, 256, (4, 3, 3, 3), np.uint8), point, np.uint8(130), pads=[1] * 4)
    codes = s("QuantizeLinear", s("Cast", sums, to=onnx.TensorProto.FLOAT), np.float32(512), point)
    weights, zeros = (s.rng.integers(0, 256, shape, np.uint8) for shape in ((256, 5), 5))
    sums = s("MatMulInteger", s("Flatten", codes), weights, point, zeros)
    model = s.model((3, 8, 8), s("Cast", sums, to=onnx.TensorProto.FLOAT), opset=10)
    assert by_lbir(model, images(20)).tolist() == by_onnxruntime(model, images(20)).tolist()


def test_dynamic_quantization_is_refused_with_the_remedy(tmp_path):
    onnx.save(branching_cnn(), tmp_path / "float.onnx")
    quantization.quantize_dynamic(tmp_path / "float.onnx", tmp_path / "q.onnx")
    with pytest.raises(ModelError, match="use static quantization"):
        frontends.load(tmp_path / "q.onnx")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("bits", [4, 8])
def test_brevitas_qcdq_equals_brevitas(tmp_path, bits):
    import torch
    from brevitas import export, nn, quant

    torch.manual_seed(0)
    network = torch.nn.Sequential(
        nn.QuantIdentity(return_quant_tensor=True),
        nn.QuantConv2d(3, 4, 3, padding=1, weight_bit_width=bits, bias_quant=quant.Int32Bias),
        torch.nn.BatchNorm2d(4),
        nn.QuantReLU(bit_width=bits),
        torch.nn.MaxPool2d(2),
        torch.nn.Flatten(),
        nn.QuantLinear(64, 5, weight_bit_width=bits, weight_scaling_per_output_channel=True),
        nn.QuantIdentity(bit_width=bits),
    )
    x = torch.from_numpy(images(30))
    network(x)
    export.export_onnx_qcdq(network.eval(), x[:1], str(tmp_path / "q.onnx"), opset_version=13, dynamo=False)
    graph = lower(frontends.load(tmp_path / "q.onnx"))
    assert graph.outputs[0].tensor.bits == bits
    assert lbir.predict(graph, [x.numpy()])[0].astype(np.float32).tolist() == network(x).tolist()
