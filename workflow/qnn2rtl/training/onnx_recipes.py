"""Single layers of seeded random codes, to measure area with. In a config, `dense` is the recipe `onnx_dense`.

Every scale is 1, weights have a narrow range and biases 8 bits, as in the layer experiment of Vreča and Biasizzo
(Electronics 14(5):849, 2025).
"""

from typing import Any

import numpy as np
import onnx
from numpy.random import Generator
from onnx import helper, numpy_helper

from qnn2rtl.audio.filters import make_fft, make_log_mel, mel_bank
from qnn2rtl.audio.graphs import front_end

DOMAIN = "qonnx.custom_op.general"


def dense(
    random: Generator,
    inputs: int = 32,
    outputs: int = 32,
    input_bits: int = 4,
    weight_bits: int = 4,
    output_bits: int = 4,
) -> onnx.ModelProto:
    layer = _Layer(random, [inputs], input_bits)
    layer.add("MatMul", layer.constant("weights", [inputs, outputs], weight_bits))
    layer.add("Add", layer.constant("bias", [outputs], 8))
    return layer.finish([outputs], output_bits)


def conv(
    random: Generator,
    size: int = 16,
    input_channels: int = 1,
    output_channels: int = 1,
    kernel: int = 3,
    input_bits: int = 4,
    weight_bits: int = 4,
    output_bits: int = 4,
) -> onnx.ModelProto:
    layer = _Layer(random, [input_channels, size, size], input_bits)
    weights = layer.constant("weights", [output_channels, input_channels, kernel, kernel], weight_bits)
    layer.add("Conv", weights, layer.constant("bias", [output_channels], 8), kernel_shape=[kernel] * 2)
    return layer.finish([output_channels, size - kernel + 1, size - kernel + 1], output_bits)


def max_pool(
    random: Generator, size: int = 8, channels: int = 3, kernel: int = 3, input_bits: int = 4
) -> onnx.ModelProto:
    layer = _Layer(random, [channels, size, size], input_bits)
    layer.add("MaxPool", kernel_shape=[kernel] * 2, strides=[kernel] * 2)
    return layer.finish([channels, size // kernel, size // kernel], input_bits)


def audio_features(
    random: Generator, frame: int = 512, frames: int = 32, bands: int = 20, spectrum: str = "power"
) -> onnx.ModelProto:
    """An FFT and unnormalized mel filters on a second of 12-bit sound (Vreča et al., Electronics 13(5):875, 2024)."""
    bank = mel_bank(frame * frames, frame, bands, normalized=False)
    return front_end(frame * frames, make_fft(frame, spectrum=spectrum), make_log_mel(bank))


class _Layer:
    """A chain of nodes between an input quantizer and an output quantizer."""

    def __init__(self, random: Generator, shape: list[int], bits: int) -> None:
        self.random, self.shape = random, shape
        self.nodes: list[onnx.NodeProto] = []
        self.constants = {"one": np.array(1), "zero": np.array(0)}
        self.last = self._quantize("x", "x_codes", bits)

    def constant(self, name: str, shape: list[int], bits: int) -> str:
        self.constants[name] = self.random.integers(1 - 2 ** (bits - 1), 2 ** (bits - 1), shape)
        return self._quantize(name, f"{name}_codes", bits, narrow=True)

    def add(self, kind: str, *operands: str, **attributes: Any) -> None:
        self.nodes.append(helper.make_node(kind, [self.last, *operands], [kind.lower()], kind.lower(), **attributes))
        self.last = kind.lower()

    def finish(self, shape: list[int], bits: int) -> onnx.ModelProto:
        self._quantize(self.last, "y", bits)
        ends = (("x", self.shape), ("y", shape))
        x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, *sizes]) for name, sizes in ends)
        stored = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in self.constants.items()]
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid(DOMAIN, 1)]
        return helper.make_model(
            helper.make_graph(self.nodes, "layer", [x], [y], stored), opset_imports=opsets, ir_version=8
        )

    def _quantize(self, source: str, name: str, bits: int, narrow: bool = False) -> str:
        self.constants[f"{name}_bits"] = np.array(bits)
        inputs = [source, "one", "zero", f"{name}_bits"]
        rule: dict[str, Any] = {"signed": 1, "narrow": int(narrow)}
        self.nodes.append(helper.make_node("Quant", inputs, [name], name, domain=DOMAIN, rounding_mode="ROUND", **rule))
        return name
