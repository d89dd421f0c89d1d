"""The audio front end as a QONNX graph, with no framework."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.frontends.kernels import QONNX
from qnn2rtl.frontends.shapes import infer_shapes
from qnn2rtl.lbir.audio import Fft, LogMel


def onnx_node(op: Fft | LogMel, source: str, name: str) -> tuple[onnx.NodeProto, onnx.TensorProto]:
    """The node that computes `op`, and its constant."""
    attributes: dict[str, Any]
    if isinstance(op, Fft):
        array, attributes = op.window, {"frame": op.frame, "hop": op.hop, "bits": op.bits, "spectrum": op.spectrum}
    else:
        array, attributes = op.weights.T, {"fraction_bits": op.fraction_bits}
    constant = numpy_helper.from_array(array, f"{name}_weights")
    return helper.make_node(
        type(op).__name__, [source, constant.name], [name], name, domain=DOMAIN, **attributes
    ), constant


def front_end(samples: int, fft: Fft, log_mel: LogMel | None = None) -> onnx.ModelProto:
    """From whole-numbered samples of (1, 1, samples) to the spectrum, or to the codes of its log-mel energies."""
    rule = {"one": 1, "zero": 0, "bits": fft.bits}
    constants = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in rule.items()]
    attributes: dict[str, Any] = {"signed": 1, "narrow": 0, "rounding_mode": "ROUND"}
    nodes = [helper.make_node("Quant", ["sound", *rule], ["codes"], "sampler", domain=QONNX, **attributes)]
    for name, op in (("spectrum", fft), ("features", log_mel)):
        if op is not None:
            node, constant = onnx_node(op, nodes[-1].output[0], name)
            nodes.append(node)
            constants.append(constant)
    sound = helper.make_tensor_value_info("sound", TensorProto.FLOAT, [1, 1, samples])
    shape = [1, log_mel.weights.shape[1] if log_mel else fft.bins, fft.frames(samples)]
    result = helper.make_tensor_value_info(nodes[-1].name, TensorProto.FLOAT if log_mel else TensorProto.DOUBLE, shape)
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid(QONNX, 1), helper.make_opsetid(DOMAIN, 1)]
    graph = helper.make_graph(nodes, "front_end", [sound], [result], constants)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    infer_shapes(model)
    return model
