"""Builds the ONNX graph. A quantized tensor travels as its codes less its zero point, in float32."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from qnn2rtl.custom_ops import DOMAIN, stand_ins
from qnn2rtl.custom_ops.fixed_point import round_away
from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.graphs import declared_shape, unused_name
from qnn2rtl.frontends.tflite.reader import Operator, Tensor

OPSET = 20
QONNX = "qonnx.custom_op.general"
ACTIVATION_RANGES = {
    "NONE": (-np.inf, np.inf),
    "RELU": (0, np.inf),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
    "RELU_0_TO_1": (0, 1),
}

Handler = Callable[["Emitter", Operator], str | list[str]]
HANDLERS: dict[str, Handler] = {}


def handles(*kinds: str) -> Callable[[Handler], Handler]:
    """Register a function that emits an operator and returns the names of its results."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


def code_range(output: Tensor, activation: str) -> dict[str, Any]:
    """The zero point of a result, and the codes that its activation lets through."""
    if activation not in ACTIVATION_RANGES:
        raise ModelError(f"its fused {activation} has no integer kernel; make the activation a layer of its own")
    ends = np.clip(np.array(ACTIVATION_RANGES[activation], np.float32) / output.scale, -512, 512)
    low, high = np.clip(round_away(ends) + output.zero, *output.limits).tolist()
    return {"zero_point": output.zero, "low": low, "high": high}


class Emitter:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self.types: dict[str, onnx.TypeProto] = {}
        self.names: dict[Tensor, str] = {}
        self.stem = ""
        """The name of the layer being converted, which its nodes take."""
        self.taken: set[str] = set()
        self._channels_first: dict[str, str] = {}

    def claim(self, wanted: str) -> str:
        self.taken.add(name := unused_name(wanted, self.taken))
        return name

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(dim.dim_value for dim in self.types[name].tensor_type.shape.dim)

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = self.claim(f"{self.stem}/constant")
        self.constants[name] = array = np.asarray(values, dtype)
        self.types[name] = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        return name

    def integers(self, values: Any) -> str:
        return self.constant(values, np.int64)

    def value(self, tensor: Tensor) -> str:
        """The ONNX tensor that stands for `tensor`."""
        if tensor.data is None:
            return self.names[tensor]
        if tensor.quantized:
            return self.codes(tensor.centred())
        return self.constant(tensor.real()) if tensor.type.startswith("FLOAT") else self.integers(tensor.data)

    def known(self, tensor: Tensor) -> NDArray[Any]:
        """The values of a tensor that must not depend on the sample, such as a shape."""
        if tensor.data is not None:
            return tensor.data
        if self.names[tensor] not in self.constants:
            raise ModelError(f"its input {tensor.name!r} depends on the sample; it must be a constant")
        return self.constants[self.names[tensor]]

    def emit(self, kind: str, *inputs: str, domain: str = "", label: str | None = None, **attributes: Any) -> str:
        """Append a node, named after the layer and `label`, and return its result."""
        name = self.claim(self.stem if label == "" else f"{self.stem}/{label or kind}")
        node = helper.make_node(kind, inputs, [name], name, domain=domain or None, **attributes)
        if domain == QONNX:
            self.types[name] = self.types[inputs[0]]
        else:
            self.types[name] = self._infer(stand_ins(node)[0] if domain else node)
        if not domain and all(x in self.constants for x in inputs):
            from onnx.reference import ReferenceEvaluator

            results: Any = ReferenceEvaluator(node).run(None, {x: self.constants[x] for x in inputs})
            self.constants[name] = results[0]
        else:
            self.nodes.append(node)
        return name

    def _infer(self, node: onnx.NodeProto) -> onnx.TypeProto:
        inputs = list(node.input)
        data = {x: numpy_helper.from_array(self.constants[x]) for x in inputs[1:] if x in self.constants}
        schema = onnx.defs.get_schema(node.op_type, OPSET)
        result = onnx.shape_inference.infer_node_outputs(schema, node, {x: self.types[x] for x in inputs}, data)
        if None in (declared_shape(helper.make_value_info("", result[node.output[0]])) or []):
            raise ModelError("its result is empty; check the shape of the model's input")
        return result[node.output[0]]

    def rename(self, old: str, new: str) -> None:
        self.types[new] = self.types[old]
        self.names = {tensor: new if name == old else name for tensor, name in self.names.items()}
        for node in self.nodes:
            for names in (node.input, node.output):
                names[:] = [new if name == old else name for name in names]

    def quant(self, x: str, zero: int, bits: int, signed: bool, rounding: str = "ROUND", label: str = "Quant") -> str:
        """A QONNX quantizer of scale 1."""
        operands = map(self.constant, (1, zero, bits))
        return self.emit(
            "Quant", x, *operands, domain=QONNX, label=label, signed=int(signed), narrow=0, rounding_mode=rounding
        )

    def codes(self, centred: NDArray[np.int64]) -> str:
        """Whole numbers, such as weights, marked as quantized."""
        bits = 8 if centred.min() >= -128 and centred.max() < 128 else 9
        return self.quant(self.constant(centred), 0, bits, True, label="codes")

    def narrow(self, x: str, like: Tensor, rounding: str = "ROUND") -> str:
        """Round and clamp to the codes of `like`."""
        return self.quant(x, like.zero, 8, like.type == "INT8", rounding)

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        if tuple(shape) == self.shape(x):
            return x
        # An open first size lets the graph run on batches too.
        sizes = [-1, *shape[1:]] if len(shape) > 0 else []
        return self.emit("Reshape", x, self.integers(sizes))

    def to_channels_first(self, x: str) -> str:
        rank = len(self.shape(x))
        if x not in self._channels_first:
            self._channels_first[x] = self.emit("Transpose", x, perm=[0, rank - 1, *range(1, rank - 1)])
        return self._channels_first[x]

    def to_channels_last(self, x: str) -> str:
        result = self.emit("Transpose", x, perm=[0, *range(2, len(self.shape(x))), 1])
        self._channels_first[result] = x
        return result

    def activate(self, x: str, op: Operator, activation: str | None = None) -> str:
        """Apply a fused activation to floats, or to codes that are already on the output's scale."""
        activation = activation or op.activation
        if activation == "NONE":
            return x
        if op.output.quantized:
            zero, low, high = code_range(op.output, activation).values()
            return self.emit("Clip", x, self.constant(low - zero), self.constant(high - zero))
        if activation in ("RELU", "TANH"):
            return self.emit(activation.title(), x)
        return self.emit("Clip", x, *map(self.constant, ACTIVATION_RANGES[activation]))

    def accumulate(self, kind: str, *inputs: str, reach: float, **attributes: Any) -> str:
        """A standard operator on codes, whose sums reach `reach` at most."""
        if reach <= 2**24:
            return self.emit(kind, *inputs, label="", **attributes)
        return self.emit("Wide", *inputs, domain=DOMAIN, label="", operator=kind, **attributes)

    def requantize(self, x: str, op: Operator, bias: Any, factor: tuple[Any, Any], rounding: str = "TWICE") -> str:
        """Take accumulators to the codes of the operator's output. `factor` is a multiplier and a shift."""
        operands = map(self.integers, (bias, *factor))
        codes = code_range(op.output, op.activation)
        return self.emit("Requantize", x, *operands, domain=DOMAIN, rounding=rounding, **codes)

    def lookup(self, source: Tensor, output: Tensor, function: Callable[[NDArray[np.int64]], Any]) -> str:
        """Tabulate a function from the centred codes of `source`, on the last axis, to those of `output`."""
        low, high = source.limits
        centred = np.arange(low, high + 1) - source.zero
        table = np.clip(function(centred) + output.zero, *output.limits)
        x = self.expand(self.value(source), np.broadcast_shapes(self.shape(self.value(source)), table.shape[:-1]))
        table_name = self.constant(table, np.int16)
        return self.emit("Lookup", x, table_name, domain=DOMAIN, first=int(centred[0]), zero_point=output.zero)

    def expand(self, x: str, shape: Sequence[int]) -> str:
        return x if self.shape(x) == tuple(shape) else self.emit("Expand", x, self.integers(shape))
