"""QKeras networks. In a config, the function `mlp` is the recipe `qkeras_mlp`."""

from collections.abc import Sequence

import keras
import numpy as np
from qkeras import QActivation, QDense, quantized_bits, quantized_relu

from qnn2rtl.training.datasets import Dataset


def mlp(data: Dataset, bits: int = 4, hidden: Sequence[int] = (32,), input_bits: int = 4) -> keras.Model:
    """Dense layers with ReLU. `bits` is the width of weights and activations."""

    def dense(size: int, name: str) -> QDense:
        kernel, bias = quantized_bits(bits, 0, symmetric=True, alpha=1), quantized_bits(8, 2, alpha=1)
        return QDense(size, kernel_quantizer=kernel, bias_quantizer=bias, name=name)

    step, signed = data.input_grid(input_bits)
    first = quantized_bits(input_bits, int(np.log2(step)) + input_bits - signed, keep_negative=signed, alpha=1)
    layers = [keras.Input((data.features,), name="x"), QActivation(first, name="input_codes")]
    for index, size in enumerate(hidden):
        layers += [dense(size, f"dense_{index}"), QActivation(quantized_relu(bits, 2), name=f"relu_{index}")]
    return keras.Sequential([*layers, dense(data.outputs, "scores")])


def jet_tagger(data: Dataset, bits: int = 4, hidden: Sequence[int] = (64, 32, 32)) -> keras.Model:
    """The network of chisel4ml's jet experiment (jurevreca12/qat_lhc_jets_hlf), on signed 11-bit whole numbers."""

    def dense(size: int, name: str) -> QDense:
        kernel, penalty = quantized_bits(bits, bits - 1, alpha="auto_po2"), keras.regularizers.L1(1e-4)
        return QDense(size, use_bias=False, kernel_quantizer=kernel, kernel_regularizer=penalty, name=name)

    layers = [keras.Input((data.features,), name="x"), QActivation(quantized_bits(11, 10, alpha=1), name="input_codes")]
    for index, size in enumerate(hidden):
        layers += [dense(size, f"dense_{index}"), QActivation(quantized_relu(bits - 1, bits - 1), name=f"relu_{index}")]
    return keras.Sequential([*layers, dense(data.outputs, "scores")])
