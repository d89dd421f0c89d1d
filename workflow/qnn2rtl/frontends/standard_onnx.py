"""Spells out ONNX's QLinear and integer operators, and onnxruntime's, with QuantizeLinear and DequantizeLinear.

Scales are applied one by one behind the integer sums, so no product of two scales is rounded on the way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.cleanup_steps import remove_unused
from qnn2rtl.frontends.graphs import STANDARD_DOMAINS, copy_of, refill, standard_opset, unused_name
from qnn2rtl.frontends.refusals import refusing

MICROSOFT = "com.microsoft"
QUANTIZING = ("QuantizeLinear", "DequantizeLinear")
DYNAMIC = ("DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM")


def expand(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy with only plain operators between the quantizers; a model that has no others comes back as it is."""
    nodes = [node for node in model.graph.node if node.domain in (*STANDARD_DOMAINS, MICROSOFT)]
    for node in nodes:
        if node.op_type in DYNAMIC:
            raise ModelError(
                f"{node.op_type} {node.name!r} finds its scale anew for each sample; "
                "use static quantization, or compile the float model with --calibration"
            )
    if not any(node.op_type in EXPANSIONS or node.op_type in QUANTIZING for node in nodes):
        return model
    model = copy_of(model)
    writer = _Writer(model)
    for node in model.graph.node:
        if node.op_type in QUANTIZING and node.domain == MICROSOFT:
            node.domain = ""  # onnxruntime's own differ only in the types that they allow.
        if node.op_type in EXPANSIONS and node.domain in (*STANDARD_DOMAINS, MICROSOFT):
            with refusing(f"{node.op_type} {node.name!r} is malformed", "quantize the model again"):
                writer.rewrite(node)
        else:
            writer.nodes.append(node)
    refill(model.graph.node, writer.nodes)
    _leave_softmax_unrounded(model)
    return model


class _Writer:
    """Writes the nodes that take the place of one."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph, self.opset = model.graph, standard_opset(model)
        self.nodes: list[onnx.NodeProto] = []
        self.constants = {tensor.name: tensor for tensor in self.graph.initializer}
        self.constants |= {n.output[0]: n.attribute[0].t for n in self.graph.node if n.op_type == "Constant"}
        self.taken = {*self.constants, *(x for n in self.graph.node for x in (n.name, *n.input, *n.output))}
        self.node = onnx.NodeProto()
        self.attributes: dict[str, Any] = {}

    def rewrite(self, node: onnx.NodeProto) -> None:
        self.node = node
        self.attributes = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        EXPANSIONS[node.op_type](self, *node.input)
        self.nodes[-1].output[0] = node.output[0]

    def fresh(self, part: str) -> str:
        self.taken.add(name := unused_name(f"{self.node.name or self.node.output[0]}_{part}", self.taken))
        return name

    def emit(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = self.fresh(kind)
        self.nodes.append(helper.make_node(kind, list(filter(None, inputs)), [name], name, **attributes))
        return name

    def main(self, kind: str, *inputs: str) -> str:
        """The operator itself, which takes over the node's name and its remaining attributes."""
        result = self.emit(kind, *inputs, **self.attributes)
        self.nodes[-1].name = self.node.name
        return result

    def known(self, name: str) -> NDArray[Any]:
        if name not in self.constants:
            raise ModelError(f"{self.node.op_type} {self.node.name!r}: {name!r} must be a stored constant")
        return numpy_helper.to_array(self.constants[name])

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), self.fresh("constant")))
        return self.graph.initializer[-1].name

    def centred(self, x: str, zero: str = "", axis: int = 0) -> str:
        """Codes less their zero points, which may run along `axis`, as floats."""
        zeros = self.known(zero) if zero else np.zeros(0)
        if len(np.unique(zeros)) > 1:
            codes = np.moveaxis(np.moveaxis(self.known(x).astype(np.int32), axis, -1) - zeros, -1, axis)
            return self.emit("DequantizeLinear", self.constant(codes, np.int32), self.constant(1))
        point = zero and self.constant(zeros.flat[0], zeros.dtype)
        return self.emit("DequantizeLinear", x, self.constant(1), point)

    def scaled(self, x: str, *scales: str, trailing: int = 0) -> str:
        for scale in scales:
            x = self.emit("Mul", x, self.constant(self.known(scale).reshape(-1, *[1] * trailing)))
        return x


def _conv(w: _Writer, *inputs: str) -> None:
    x, x_scale, x_zero, weights, weight_scale, weight_zero, scale, zero, *bias = inputs
    kind = w.node.op_type.removeprefix("QLinear")
    if w.attributes.pop("channels_last", 0):
        raise ModelError(
            f"QLinearConv {w.node.name!r} is laid out for onnxruntime; use the model from before that step"
        )
    operands = w.centred(x, x_zero), w.centred(weights, weight_zero, int(kind == "ConvTranspose"))
    sums = w.main(kind, *operands, *(w.centred(name) for name in bias if name))
    w.emit("QuantizeLinear", w.scaled(sums, x_scale, weight_scale, trailing=w.known(weights).ndim - 2), scale, zero)


def _matmul(w: _Writer, *inputs: str) -> None:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    sums = w.main("MatMul", w.centred(a, a_zero, -2), w.centred(b, b_zero, -1))
    rows = w.scaled(sums, a_scale, trailing=int(w.known(a_scale).size > 1))
    w.emit("QuantizeLinear", w.scaled(rows, b_scale), scale, zero)


def _gemm(w: _Writer, *inputs: str) -> None:
    a, a_scale, a_zero, b, b_scale, b_zero, bias, scale, zero = (*inputs, "", "", "")[:9]
    alpha = w.attributes.pop("alpha", 1.0)  # It scales the bias too.
    operands = w.centred(a, a_zero), w.centred(b, b_zero, 1 - w.attributes.get("transB", 0))
    result = w.scaled(w.main("Gemm", *operands, w.centred(bias) if bias else w.constant([0])), a_scale, b_scale)
    result = result if alpha == 1 else w.emit("Mul", result, w.constant(alpha))
    if scale:
        w.emit("QuantizeLinear", result, scale, zero)


def _integer(w: _Writer, x: str, weights: str, x_zero: str = "", weight_zero: str = "") -> None:
    kind = w.node.op_type.removesuffix("Integer")
    sums = w.main(kind, w.centred(x, x_zero, -2), w.centred(weights, weight_zero, 0 if kind == "Conv" else -1))
    w.emit("Cast", sums, to=onnx.TensorProto.INT32)


def _plain(w: _Writer, *inputs: str) -> None:
    """An operator with no weights: each operand comes with its scale and zero point."""
    kind = w.node.op_type.removeprefix("QLinear")
    count = 6 if kind in ("Add", "Mul") else 3
    result, given = (inputs[:2], inputs[2:]) if kind == "Concat" else (inputs[count:], inputs[:count])
    operands = [w.emit("DequantizeLinear", *given[start : start + 3]) for start in range(0, len(given), 3)]
    if w.attributes.pop("channels_last", 0):
        raise ModelError(
            f"{w.node.op_type} {w.node.name!r} is laid out for onnxruntime; use the model from before that"
        )
    w.attributes.pop("opset", None)
    if kind == "ReduceMean" and w.opset >= 18:
        operands.append(w.constant(w.attributes.pop("axes"), np.int64))
    w.emit("QuantizeLinear", w.main(kind, *operands), *result)


PLAIN = ("Add", "Mul", "Concat", "AveragePool", "GlobalAveragePool", "ReduceMean", "LeakyRelu", "Sigmoid", "Softmax")
EXPANSIONS: dict[str, Callable[..., None]] = {
    "QLinearConv": _conv,
    "QLinearConvTranspose": _conv,
    "QLinearMatMul": _matmul,
    "QGemm": _gemm,
    "ConvInteger": _integer,
    "MatMulInteger": _integer,
    **{f"QLinear{kind}": _plain for kind in PLAIN},
}


def _leave_softmax_unrounded(model: onnx.ModelProto) -> None:
    """A last softmax runs on the host, in floats: drop the quantizer that onnxruntime puts behind it."""
    writers = {name: node for node in model.graph.node for name in node.output}
    for value in model.graph.output:
        name, chain = value.name, list[onnx.NodeProto]()
        while name in writers and len(chain) < 3 and writers[name].input:
            chain.append(writers[name])
            name = writers[name].input[0]
        kinds = [node.op_type.removeprefix("Log") for node in chain]
        if kinds == ["DequantizeLinear", "QuantizeLinear", "Softmax"]:
            chain[0].CopyFrom(chain[2])
            chain[0].output[0] = value.name
            remove_unused(model)
            return _leave_softmax_unrounded(model)
