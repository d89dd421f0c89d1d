"""Each QKeras quantizer gives Keras's own values through the export and the integer model, or is refused by name."""

import keras
import numpy as np
import pytest
import qkeras
from qkeras import quantizer_registry

import qnn2rtl
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends import load

ACTIVATIONS = [
    *("quantized_bits(4,1)", "quantized_bits(4,1,1)", "quantized_bits(3,0,alpha=0.75)", "quantized_bits(1,2)"),
    *("quantized_bits(3,2,keep_negative=False)", "quantized_bits(1,0,keep_negative=False)", "quantized_bits(3,-1)"),
    *("quantized_linear(4,1)", "quantized_linear(4,1,0,alpha=0.5)", "quantized_linear(1,1)", "quantized_hswish(5,2)"),
    *("quantized_relu(3,1)", "quantized_relu(1,1)", "quantized_relu(4,2,negative_slope=0.25)"),
    *("quantized_relu(3,1,use_sigmoid=1)", "quantized_relu(4,2,relu_upper_bound=1.5,is_quantized_clip=False)"),
    *("quantized_tanh(4)", "quantized_tanh(1)", "quantized_tanh(4,symmetric=True,use_real_tanh=True)"),
    *("quantized_sigmoid(4)", "quantized_sigmoid(3,symmetric=True,use_real_sigmoid=True)"),
    *("binary", "binary(alpha=0.5)", "binary(use_01=True)", "stochastic_binary", "binary_tanh", "binary_sigmoid"),
    *("ternary", "ternary(alpha=2,threshold=0.5)", "ternary(threshold=0)", "stochastic_ternary"),
    *("quantized_po2(4)", "quantized_po2(4,2)", "quantized_po2(3,1)", "quantized_po2(4,log2_rounding='floor')"),
    *("quantized_relu_po2(3)", "quantized_relu_po2(4,4)", "quantized_relu_po2(3,negative_slope=0.25)"),
]
WEIGHTS = [
    *("quantized_bits(4)", "quantized_bits(4,1,alpha=1)", "quantized_bits(3,alpha=0.3)", "quantized_bits(1,alpha=1)"),
    *("quantized_bits(5,2,alpha='auto')", "quantized_bits(4,alpha='auto_po2',scale_axis=0)"),
    *("quantized_bits(4,keep_negative=False,alpha=1)", "quantized_linear(4)", "quantized_linear(4,alpha='auto')"),
    *("quantized_linear(1)", "quantized_relu(3)", "quantized_tanh(4)", "quantized_sigmoid(3)"),
    *("binary", "binary(alpha=1)", "binary(alpha='auto')", "binary(use_01=True,alpha=1)", "stochastic_binary"),
    *("ternary", "ternary(alpha=1)", "ternary(alpha='auto')", "ternary(alpha=0.5,threshold=0.7)", "stochastic_ternary"),
    *(
        "quantized_po2(4)",
        "quantized_po2(5,1)",
        "quantized_po2(4,quadratic_approximation=True)",
        "quantized_relu_po2(4)",
    ),
]
REFUSED_ACTIVATIONS = [
    *("bernoulli", "quantized_ulaw(4)", "quantized_bits(4,alpha='auto')", "binary(alpha='auto_po2')"),
    *("quantized_relu(4,qnoise_factor=0.5)", "quantized_relu(2,negative_slope=0.125)", "quantized_po2(8)"),
    *("quantized_po2(4,quadratic_approximation=True)", "quantized_hswish(4,relu_shift=2)"),
]
REFUSED_WEIGHTS = ["bernoulli", "quantized_ulaw(4)", "quantized_bits(4,alpha='auto',scale_axis=0)", "quantized_po2(8)"]

EVERY_CODE = np.arange(-512, 512, dtype=np.float32).reshape(-1, 4) / 64  # of fixed<10,4>, so with every tie


def activation(text):
    return keras.Sequential([keras.Input((4,)), qkeras.QActivation(text, name="act")])


def dense(text, random):
    layer = qkeras.QDense(3, kernel_quantizer=text, bias_quantizer="quantized_bits(6,1)", name="fc")
    model = keras.Sequential([keras.Input((4,)), layer])
    kernel = random.normal(size=(4, 3))
    kernel[0, 0] = 0
    model.set_weights([kernel, random.normal(size=3)])
    return model


@pytest.mark.parametrize("text", ["quantized_bits(4,1)", "quantized_relu(3,1)", "binary", "ternary(threshold=0.5)"])
def test_a_first_quantizer_types_the_input(text):
    model = activation(text)
    np.testing.assert_array_equal(qnn2rtl.load(model).predict(EVERY_CODE), np.rint(model(EVERY_CODE) * 64) / 64)


def test_every_quantizer_has_a_case():
    tried = {text.partition("(")[0] for text in ACTIVATIONS + REFUSED_ACTIVATIONS}
    assert tried >= set(quantizer_registry._QUANTIZERS_REGISTRY._container)


@pytest.mark.parametrize("text", ACTIVATIONS)
def test_activation(text, outputs_of):
    model = activation(text)
    # QKeras returns x + (quantized - x), which can be one float32 rounding off its own level.
    expected = np.rint(model(EVERY_CODE).numpy() * 2**12) / 2**12
    np.testing.assert_array_equal(outputs_of(load(model), EVERY_CODE), expected)
    behind_input = keras.Sequential([keras.Input((4,)), qkeras.QActivation("quantized_bits(10,3)"), *model.layers])
    np.testing.assert_array_equal(qnn2rtl.load(behind_input).predict(EVERY_CODE), expected)


@pytest.mark.parametrize("mode", ["smooth", "real"])
def test_other_inner_sigmoids(mode, outputs_of):
    qkeras.set_internal_sigmoid(mode)
    try:
        model = activation("quantized_tanh(4)")
        np.testing.assert_array_equal(outputs_of(load(model), EVERY_CODE), model(EVERY_CODE))
    finally:
        qkeras.set_internal_sigmoid("hard")


@pytest.mark.parametrize("text", WEIGHTS)
def test_weights(text, random):
    model = dense(text, random)
    one_hot = np.eye(5, 4, dtype=np.float32)
    lowered = qnn2rtl.load(model, input_type="uint1")
    # Keras adds the bias in float32.
    np.testing.assert_allclose(lowered.predict(one_hot), model(one_hot), rtol=0, atol=2**-21)


@pytest.mark.parametrize("text", REFUSED_ACTIVATIONS)
def test_refused_activation(text):
    with pytest.raises(ModelError, match=f"QActivation 'act': {text.partition('(')[0]} "):
        load(activation(text))


@pytest.mark.parametrize("text", REFUSED_WEIGHTS)
def test_refused_weights(text, random):
    with pytest.raises(ModelError, match=f"QDense 'fc': {text.partition('(')[0]} "):
        load(dense(text, random))
