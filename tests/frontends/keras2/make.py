"""Writes the Keras 2 files in this folder, with the outputs that Keras 2 itself gives.

Run it with tensorflow 2.22.1, tf-keras 2.22.0, qkeras 0.9.0, tensorflow-model-optimization and TF_USE_LEGACY_KERAS=1.
"""

from pathlib import Path

import numpy as np
import qkeras
import tensorflow_model_optimization as tfmot
import tf_keras as keras
from tf_keras import layers

HERE = Path(__file__).parent
SHAPE = (6, 6, 2)


def nested():
    inner_input = keras.Input((6, 6, 4))
    inner = keras.Model(inner_input, layers.BatchNormalization()(layers.SeparableConv2D(4, 1)(inner_input)))
    tail = keras.Sequential([layers.Flatten(input_shape=(13, 13, 4)), layers.Dense(2, activation="hard_sigmoid")])
    x = keras.Input(SHAPE)
    y = layers.LeakyReLU(alpha=0.25)(layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2)(x))
    y = layers.Add()([inner(y), y])
    return keras.Model(x, [tail(layers.Conv2DTranspose(4, 3, strides=2)(y)), inner(y)])


def arithmetic():
    x = keras.Input(SHAPE)
    y = layers.Conv2D(2, 1)(x / 4.0)
    return keras.Model(x, 1.0 - (y + x) * y)


def quantized():
    bits = qkeras.quantized_bits
    return keras.Sequential(
        [
            qkeras.QActivation("quantized_bits(6, 2)", input_shape=SHAPE),
            qkeras.QConv2DBatchnorm(3, 3, padding="same", kernel_quantizer=bits(4), bias_quantizer=bits(6)),
            qkeras.QActivation("quantized_relu(4, 2, negative_slope=0.25)"),
            qkeras.QDepthwiseConv2D(2, depthwise_quantizer="ternary", bias_quantizer=bits(6)),
            qkeras.QBatchNormalization(),
            qkeras.QActivation("quantized_tanh(4)"),
            qkeras.QDepthwiseConv2DBatchnorm(2, depthwise_quantizer=bits(5, 1, alpha=1), bias_quantizer=bits(6)),
            qkeras.QActivation("quantized_bits(5, 1)"),
            qkeras.QSeparableConv2D(3, 2, depthwise_quantizer="binary", pointwise_quantizer="quantized_po2(4)"),
            qkeras.QAveragePooling2D(3, average_quantizer=bits(6), activation="quantized_bits(6, 2)"),
            layers.Flatten(),
            qkeras.QDense(4, kernel_quantizer=bits(4, alpha="auto"), bias_quantizer=bits(6)),
        ]
    )


def pruned():
    prune = tfmot.sparsity.keras.prune_low_magnitude
    dense = qkeras.QDense(3, kernel_quantizer=qkeras.quantized_bits(4, alpha=1))
    return keras.Sequential([prune(layers.Conv2D(2, 3), input_shape=SHAPE), prune(layers.Flatten()), prune(dense)])


def randomize(model, random):
    for weight in model.weights:
        if "mask" in weight.name:
            weight.assign(random.integers(2, size=weight.shape).astype(np.float32))
        elif weight.dtype.is_floating:
            weight.assign(random.uniform(0.5 if "variance" in weight.name else -1, 1, weight.shape))


def main():
    random = np.random.default_rng(0)
    results = {"x": random.normal(size=(8, *SHAPE)).astype(np.float32)}
    for make in (nested, arithmetic, quantized, pruned):
        model, name = make(), make.__name__
        randomize(model, random)
        model.save(HERE / f"{name}.h5")
        if make is nested:
            model.save(HERE / "nested.keras")
            (HERE / "nested_layers.json").write_text(model.to_json())
        outputs = model(results["x"])
        results[name] = np.hstack([np.reshape(y, (8, -1)) for y in (outputs if make is nested else [outputs])])
    np.savez(HERE / "outputs.npz", **results)


if __name__ == "__main__":
    main()
