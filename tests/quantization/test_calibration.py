import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper

from qnn2rtl import lbir
from qnn2rtl.errors import DataError, OptionError
from qnn2rtl.frontends.calibration import is_float, quantize
from qnn2rtl.lowering import lower
from qnn2rtl.options.calibration import CalibrationOptions
from quantization.float_models import Sketch, branching_cnn, images


def decibels(model, quantized, x):
    """How far the compiled model's error lies below the float model's signal, about its mean."""
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]
    error = lbir.predict(lower(quantized), [x])[0] - expected
    return 10 * np.log10(expected.var(axis=0).mean() / np.square(error).mean())


def rules(model):
    """The scale and bit width of each quantizer, by its name."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return {n.name: (stored[n.input[1]], stored[n.input[3]]) for n in model.graph.node if n.op_type == "Quant"}


def affine_mlp():
    s = Sketch()
    x = s("Div", s("Sub", s("Flatten", "x"), s.normal(192)), np.float32(2))
    x = s("Sub", s.normal(16), s("Mul", s("MatMul", x, s("Transpose", s.normal(16, 192))), s.normal(16)))
    x = s("Gemm", s("Tanh", x), s.normal(16, 8), s.normal(8), alpha=0.5, beta=2.0)
    return s.model((3, 8, 8), s("Sigmoid", s.batch_norm(x, 8)))


def upsampler():
    s = Sketch()
    x = s("Relu", s.batch_norm(s("ConvTranspose", s("Abs", "x"), s.normal(3, 4, 2, 2), strides=[2, 2]), 4))
    x = s("HardSwish", s("Transpose", s("Conv", x, s.normal(2, 4, 1, 1)), perm=[0, 2, 3, 1]))
    return s.model((3, 8, 8), x)


@pytest.mark.parametrize("build", [branching_cnn, affine_mlp, upsampler])
@pytest.mark.parametrize("options", [{}, {"power_of_two_scales": True, "per_tensor_weights": True}])
def test_each_further_bit_brings_the_circuit_closer_to_the_float_model(build, options):
    model, x = build(), images(100)
    low, high = (decibels(model, quantize(model, x, CalibrationOptions(bits=bits, **options)), x) for bits in (8, 11))
    assert low > 15
    assert high > low + 10  # Three bits are worth 18 dB at best.


def test_batch_norms_are_folded_and_the_original_is_kept():
    model = branching_cnn()
    quantized = quantize(model, images(20))
    assert "BatchNormalization" not in {node.op_type for node in quantized.graph.node}
    assert model == branching_cnn()
    assert (is_float(model), is_float(quantized)) == (True, False)
    assert quantized == quantize(model, images(20))


def test_widths_by_layer():
    options = CalibrationOptions(bits=4, weight_bits=3, layer_bits=["depth*:6", {"hidden": [5, 7]}])
    widths = {name: bits for name, (_, bits) in rules(quantize(branching_cnn(), images(20), options)).items()}
    layers = [widths[f"{name}_weight_quant"] for name in ("first", "depthwise", "hidden", "last")]
    assert layers == [3, 6, 5, 3]
    assert [bits for name, bits in widths.items() if name.startswith(("x", "Relu", "Leaky"))] == [8, 4, 6, 7]


def test_power_of_two_scales_make_an_add_only_shifts():
    quantized = quantize(branching_cnn(), images(20), CalibrationOptions(power_of_two_scales=True))
    assert all((np.frexp(scale)[0] == 0.5).all() for scale, _ in rules(quantized).values())
    (add,) = (node.op for node in lower(quantized).nodes if isinstance(node.op, lbir.Add) and len(node.inputs) == 2)
    assert all(int(multiplier.item()).bit_count() == 1 for multiplier in add.multipliers)


def test_one_wild_sample_does_not_spoil_the_ranges():
    model, x = branching_cnn(), images(100)
    spoiled = x.copy()
    spoiled[7, 0, 0, 0] = 1e6
    assert decibels(model, quantize(model, spoiled), x) > decibels(model, quantize(model, x), x) - 3


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        (None, {}, OptionError, "--calibration"),
        (images(4), {"layer_bits": "frist:4"}, OptionError, "the layers are 'first'"),
        (images(4), {"layer_bits": "first:40"}, OptionError, "from 2 to 16"),
        (images(4), {"bits": 17}, OptionError, "16 or less"),
        (images(4).transpose(0, 2, 3, 1), {}, DataError, "transpose"),
        (images(4) * 0, {}, DataError, "is 0 in every"),
    ],
)
def test_refusals(samples, options, error, message):
    with pytest.raises(error, match=message):
        quantize(branching_cnn(), samples, CalibrationOptions(**options))


def test_a_quantized_model_is_not_quantized_again():
    with pytest.raises(OptionError, match="quantized already"):
        quantize(quantize(branching_cnn(), images(4)), images(4))
