"""The audio operators, on whole numbers. As in ONNX's convolutions, time is the last axis."""

from typing import Any, ClassVar

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from qnn2rtl.custom_ops.base import OwnOp
from qnn2rtl.lbir import audio

Array = NDArray[Any]


class Fft(OwnOp):
    """Samples of (batch, 1, samples) and an int64 window to a spectrum of (batch, bins, frames), in float64."""

    attributes: ClassVar = {"frame": "i", "hop": "i", "bits": "i", "spectrum": "s"}

    def compute(self, *inputs: Array) -> Array:
        x, window = (np.rint(array).astype(np.int64) for array in inputs)
        op = audio.Fft(window, *map(self.get_nodeattr, ("hop", "bits", "spectrum")))
        return op.run(x.swapaxes(1, 2)).swapaxes(1, 2).astype(np.float64)

    def stand_ins(self) -> list[onnx.NodeProto]:
        (result,), frame, hop = self.onnx_node.output, self.get_nodeattr("frame"), self.get_nodeattr("hop")
        frames, wide = f"{result}/frames", f"{result}/wide"
        return [
            helper.make_node("MaxPool", self.onnx_node.input[:1], [frames], kernel_shape=[frame], strides=[hop]),
            helper.make_node("Cast", [frames], [wide], to=TensorProto.DOUBLE),
            helper.make_node("Concat", [wide] * (frame // 2 + 1), [result], axis=1),
        ]


class LogMel(OwnOp):
    """A spectrum of (batch, bins, frames) and int64 weights of (bands, bins) to logarithms of (batch, bands, frames).

    They are counted in steps of `2**-fraction_bits`.
    """

    attributes: ClassVar = {"fraction_bits": "i"}

    def compute(self, *inputs: Array) -> Array:
        x, weights = (np.rint(array).astype(np.int64) for array in inputs)
        op = audio.LogMel(weights.T, self.get_nodeattr("fraction_bits"))
        return op.run(x.swapaxes(1, 2)).swapaxes(1, 2).astype(np.float32)

    def stand_ins(self) -> list[onnx.NodeProto]:
        (result,), names = self.onnx_node.output, self.onnx_node.input
        floats = [f"{result}/bank", f"{result}/spectrum"]
        pairs = zip(names[::-1], floats, strict=True)
        casts = [helper.make_node("Cast", [name], [cast], to=TensorProto.FLOAT) for name, cast in pairs]
        return [*casts, helper.make_node("MatMul", floats, [result])]
