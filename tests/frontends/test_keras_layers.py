"""Each layer's export gives Keras's own outputs, and a quantized one does so as an integer model too."""

import keras
import numpy as np
import pytest
import qkeras
from keras import layers

import qnn2rtl
from qnn2rtl.errors import ModelError, OptionError, VerificationError
from qnn2rtl.frontends import load
from qnn2rtl.options.importing import ImportOptions

LINE, IMAGE, VOLUME = (7, 4), (6, 7, 4), (4, 4, 5, 2)
KERNEL = {"kernel_quantizer": "quantized_bits(4)", "bias_quantizer": "quantized_bits(6,1)"}
DEPTHWISE = {"depthwise_quantizer": "quantized_bits(4)", "bias_quantizer": "quantized_bits(6,1)"}
SEPARABLE = {**DEPTHWISE, "pointwise_quantizer": "ternary"}
FIRST = {"data_format": "channels_first"}


def conv(x):
    """Puts a tensor in the layout of ONNX's convolutions."""
    return qkeras.QConv2D(4, 1, activation="quantized_bits(5,2)", **KERNEL)(x)


def nested(x):
    inner = keras.Input(IMAGE)
    block = keras.Model(inner, conv(inner))
    return keras.Sequential([keras.Input(IMAGE), block, layers.Dropout(0.5)])(block(x))


QUANTIZED = {
    "dense on a sequence": (LINE, lambda x: qkeras.QDense(3, use_bias=False, **KERNEL)(x)),
    "conv 1d": (LINE, lambda x: qkeras.QConv1D(3, 2, padding="same", dilation_rate=3, **KERNEL)(x)),
    "conv 2d": (IMAGE, lambda x: qkeras.QConv2D(3, (3, 2), strides=2, padding="same", **KERNEL)(x)),
    "conv in groups": (IMAGE, lambda x: qkeras.QConv2D(6, 2, groups=2, **KERNEL)(x)),
    "conv with a mask": (IMAGE, lambda x: qkeras.QConv2D(2, 2, mask=np.eye(2, dtype="float32"), **KERNEL)(x)),
    "depthwise": (IMAGE, lambda x: qkeras.QDepthwiseConv2D(3, strides=2, depth_multiplier=2, **DEPTHWISE)(x)),
    "separable 1d": (LINE, lambda x: qkeras.QSeparableConv1D(3, 3, padding="same", **SEPARABLE)(x)),
    "separable 2d": (IMAGE, lambda x: qkeras.QSeparableConv2D(3, 2, depth_multiplier=2, **SEPARABLE)(x)),
    "transposed 1d": (LINE, lambda x: qkeras.QConv1DTranspose(2, 2, strides=3, **KERNEL)(x)),
    "transposed 2d": (IMAGE, lambda x: qkeras.QConv2DTranspose(2, 3, strides=2, padding="same", **KERNEL)(x)),
    "folded dense": ((5,), lambda x: qkeras.QDenseBatchnorm(3, **KERNEL)(x)),
    "folded conv": (IMAGE, lambda x: qkeras.QConv2DBatchnorm(3, 2, use_bias=False, **KERNEL)(x)),
    "folded depthwise": (IMAGE, lambda x: qkeras.QDepthwiseConv2DBatchnorm(2, **DEPTHWISE)(x)),
    "batch norm": (IMAGE, lambda x: layers.BatchNormalization(center=False)(conv(x))),
    "quantized batch norm": (IMAGE, lambda x: qkeras.QBatchNormalization()(conv(x))),
    "quantized inverse": (
        (5,),
        lambda x: qkeras.QBatchNormalization(
            gamma_quantizer=None, variance_quantizer=None, inverse_quantizer="quantized_bits(6,2)"
        )(x),
    ),
    "scale and shift": ((5,), lambda x: qkeras.QScaleShift("quantized_bits(4)", "quantized_bits(4)")(x)),
    "adaptive activation": (IMAGE, lambda x: qkeras.QAdaptiveActivation("quantized_relu", 4)(conv(x))),
    "max pool": (IMAGE, lambda x: layers.MaxPooling2D(3, 2, "same")(x)),
    "average pool": (IMAGE, lambda x: layers.AveragePooling2D(2, padding="same")(x)),
    "quantized average": (IMAGE, lambda x: qkeras.QAveragePooling2D(3, average_quantizer="quantized_bits(6)")(x)),
    "global average": (IMAGE, lambda x: qkeras.QGlobalAveragePooling2D(average_quantizer="quantized_bits(9)")(x)),
    "global max": (LINE, lambda x: layers.GlobalMaxPooling1D(keepdims=True)(x)),
    "flatten": (IMAGE, lambda x: qkeras.QDense(2, **KERNEL)(layers.Flatten()(conv(x)))),
    "add": (IMAGE, lambda x: layers.Add()([x, conv(x), conv(x)])),
    "subtract": (IMAGE, lambda x: layers.Subtract()([x, conv(x)])),
    "average": (IMAGE, lambda x: layers.Average()([x, conv(x)])),
    "multiply by a gate": (IMAGE, lambda x: layers.Multiply()([conv(x), layers.GlobalMaxPooling2D()(x)])),
    "concatenate channels": (IMAGE, lambda x: layers.Concatenate()([conv(x), x])),
    "concatenate rows": (IMAGE, lambda x: layers.Concatenate(1)([conv(x), x])),
    "operators": (IMAGE, lambda x: 1 - (conv(x) + x) * np.arange(4, dtype="float32") / 2),
    "rearrange": (IMAGE, lambda x: layers.Reshape((-1, 3))(layers.Permute((2, 3, 1))(conv(x)))),
    "pad and crop": (IMAGE, lambda x: layers.Cropping2D(((0, 1), (2, 0)))(layers.ZeroPadding2D(((1, 2), (3, 0)))(x))),
    "upsample": (IMAGE, lambda x: layers.UpSampling2D((2, 3))(x)),
    "nested and shared": (IMAGE, nested),
    "several outputs": (IMAGE, lambda x: [y := conv(x), layers.Flatten()(y), x]),
}
FUNCTIONS = "relu relu6 leaky_relu elu selu gelu silu hard_silu sigmoid hard_sigmoid tanh hard_tanh softplus softsign"
FLOAT = {
    "causal": (LINE, lambda x: layers.Conv1D(3, 3, padding="causal", dilation_rate=2)(x)),
    "conv 3d": (VOLUME, lambda x: layers.MaxPooling3D(2)(layers.Conv3D(3, 2, padding="same")(x))),
    "depthwise 1d": (LINE, lambda x: layers.UpSampling1D(2)(layers.DepthwiseConv1D(3, depth_multiplier=2)(x))),
    "separable": (IMAGE, lambda x: layers.SeparableConv2D(3, 3, padding="same", dilation_rate=2)(x)),
    "output padding": (IMAGE, lambda x: layers.Conv2DTranspose(2, 3, strides=2, output_padding=1)(x)),
    "channels first": (
        IMAGE,
        lambda x: layers.Flatten(**FIRST)(layers.BatchNormalization(1)(layers.Conv2D(3, 2, **FIRST)(x))),
    ),
    "functions": (IMAGE, lambda x: [layers.Activation(name)(x) for name in FUNCTIONS.split()]),
    "softmax": (IMAGE, lambda x: [layers.Conv2D(3, 1, activation="softmax")(x), layers.Softmax(1)(x)]),
    "rectifiers": (IMAGE, lambda x: [layers.ReLU(1.5, 0.1)(x), layers.LeakyReLU(0.3)(x), layers.ELU(0.5)(x)]),
    "prelu": (IMAGE, lambda x: layers.PReLU(shared_axes=[1, 2])(layers.Conv2D(3, 1)(x))),
    "extremes": (IMAGE, lambda x: layers.Maximum()([x, layers.Minimum()([conv(x), conv(x)])])),
    "preprocessing": (
        IMAGE,
        lambda x: layers.Normalization(mean=[0, 1, 2, 3], variance=[1, 2, 3, 4])(layers.Rescaling(0.3, -1)(x)),
    ),
}


def build(shape, body, random):
    x = keras.Input(shape, name="x")
    model = keras.Model(x, body(qkeras.QActivation("quantized_bits(5,2)")(x)))
    for weight in model.weights:
        if weight.trainable or "moving" in weight.name:
            weight.assign(random.uniform(0.5 if "variance" in weight.name else -1, 1, weight.shape))
    return model, random.normal(0, 2, (8, *shape)).astype(np.float32)


def rows(outputs):
    return np.hstack([np.reshape(y, (len(y), -1)) for y in keras.tree.flatten(outputs)])


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_layer(name, random):
    model, x = build(*QUANTIZED[name], random)
    expected, got = model(x), qnn2rtl.load(model).predict(x)
    assert [y.shape for y in keras.tree.flatten(got)] == [tuple(y.shape) for y in keras.tree.flatten(expected)]
    # Only batch norm rounds in Keras: every other value here is a short binary fraction.
    np.testing.assert_allclose(rows(got), rows(expected), rtol=0, atol=2**-19 if "batch norm" in name else 0)


@pytest.mark.parametrize("name", FLOAT)
def test_float_layer(name, random, outputs_of):
    model, x = build(*FLOAT[name], random)
    np.testing.assert_allclose(outputs_of(load(model), x), rows(model(x)), rtol=1e-5, atol=1e-5)


def test_names_and_order_are_kept():
    left, right, spare = (keras.Input((3,), name=name) for name in ("left", "right", "spare"))
    total = layers.Add(name="total")([left, right])
    exported = load(keras.Model([right, spare, left], [layers.Dense(2, name="fc")(total), total]))
    assert [value.name for value in exported.graph.input] == ["right", "spare", "left"]
    assert [value.name for value in exported.graph.output] == ["fc", "total"]
    assert {"fc", "total"} <= {node.name for node in exported.graph.node}


def test_open_shapes_are_filled():
    model = keras.Sequential([keras.Input((None, None, 2), name="image"), layers.Conv2D(3, 2)])
    with pytest.raises(OptionError, match=r"input 'image' has the open shape \?,\?,\?,2; give it with --input-shape"):
        load(model)
    exported = load(model, ImportOptions(input_shape="1,5,4,2"))
    assert [dim.dim_value for dim in exported.graph.output[0].type.tensor_type.shape.dim] == [1, 4, 3, 3]


def test_every_refused_layer_is_named():
    class Dense(layers.Dense):
        pass

    parts = [layers.LSTM(4, name="memory"), layers.Lambda(abs, name="code"), Dense(2, name="own")]
    with pytest.raises(ModelError, match=r"(?s)LSTM 'memory'.*Lambda 'code'.*Dense 'own'"):
        load(keras.Sequential([keras.Input(LINE), *parts]))


def test_ties_in_a_binary_network_are_not_faults(random):
    """Sums of ±1 are often 0, and Keras's tanh leaves them a rounding error to either side."""
    binary = [
        qkeras.QDense(16, use_bias=False, kernel_quantizer="binary(alpha=0.3)", activation="binary") for _ in "abc"
    ]
    model = keras.Sequential([keras.Input((16,)), qkeras.QActivation("binary"), *binary])
    assert len(load(model, samples=random.normal(size=(64, 16))).graph.node) == 10


def test_a_layer_that_computes_something_else_fails_the_check():
    layer = qkeras.QDense(3, activation="quantized_relu(4)", **KERNEL)
    model = keras.Sequential([keras.Input((4,)), layer])
    call = layer.call
    layer.call = lambda inputs: call(inputs + 0.05)
    with pytest.raises(VerificationError, match=r"differs from Keras by .* no float32 tie explains it"):
        load(model)
