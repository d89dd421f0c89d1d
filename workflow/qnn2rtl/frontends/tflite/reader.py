"""Reads the flatbuffer into plain records."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.refusals import refusing

DAMAGED = "the file is damaged or not TFLite; export it again, or name its format with --model-format"


def _names(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if not name.startswith("_")}


TYPES, OPERATORS, OPTIONS = map(_names, (tflite.TensorType, tflite.BuiltinOperator, tflite.BuiltinOptions))
ACTIVATIONS = _names(tflite.ActivationFunctionType)
NUMPY_TYPES = ("FLOAT16", "FLOAT32", "INT8", "UINT8", "INT16", "INT32", "INT64")


@dataclass(eq=False)
class Tensor:
    """`scales` and `zeros` are empty for a float tensor; several of them run along `axis`."""

    name: str
    type: str
    shape: tuple[int | None, ...]
    data: NDArray[Any] | None
    scales: NDArray[np.float32]
    zeros: NDArray[np.int64]
    axis: int

    @property
    def quantized(self) -> bool:
        return self.type in ("INT8", "UINT8")

    @property
    def scale(self) -> np.float32:
        return self.scales[0]

    @property
    def zero(self) -> int:
        return int(self.zeros[0])

    @property
    def limits(self) -> tuple[int, int]:
        return (0, 255) if self.type == "UINT8" else (-128, 127)

    def _along_axis(self, values: NDArray[Any]) -> NDArray[Any]:
        # Old converters gave a bias the axis of its weights.
        return values.reshape(-1, *[1] * max(len(self.shape) - self.axis - 1, 0)) if values.size > 1 else values[0]

    def centred(self) -> NDArray[np.int64]:
        """A constant's codes, less their zero points."""
        return np.asarray(self.data, np.int64) - (self._along_axis(self.zeros) if self.zeros.size else 0)

    def real(self) -> NDArray[np.float32]:
        """The values that a constant stands for."""
        if self.type.startswith("FLOAT") or not self.scales.size:
            return np.asarray(self.data, np.float32)
        return self.centred().astype(np.float32) * self._along_axis(self.scales)


@dataclass(eq=False)
class Operator:
    """`inputs` leaves out the optional ones that are absent from its end. `options` has the schema's names."""

    kind: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    options: dict[str, Any]

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def name(self) -> str:
        # The converter joins the names of all the layers that it fused.
        return self.output.name.split(";")[0] or self.kind

    @property
    def activation(self) -> str:
        return ACTIVATIONS[self.options.get("FusedActivationFunction", 0)]


@dataclass(frozen=True)
class Network:
    inputs: list[Tensor]
    operators: list[Operator]
    outputs: list[Tensor]


def read(path: Path) -> Network:
    """The main subgraph, which is the one that LiteRT runs."""
    with refusing("it cannot be read", DAMAGED):
        content = path.read_bytes()
        if content[4:8] != b"TFL3":
            raise ModelError(f"it lacks TFLite's mark: {DAMAGED}")
        model = tflite.Model.GetRootAs(content)
        graph = model.Subgraphs(0)
        tensors = [_tensor(graph.Tensors(index), model, content) for index in range(graph.TensorsLength())]
        operators = [_operator(graph.Operators(index), model, tensors) for index in range(graph.OperatorsLength())]
        inputs, outputs = ([tensors[i] for i in _vector(graph, side)] for side in ("Inputs", "Outputs"))
    if not inputs or not outputs:
        raise ModelError(f"it has no inputs or no outputs: {DAMAGED}")
    return Network(inputs, operators, outputs)


def _vector(table: Any, field: str) -> NDArray[Any]:
    if table is None or not getattr(table, f"{field}Length")():
        return np.zeros(0, np.int64)
    return getattr(table, f"{field}AsNumpy")()


def _tensor(table: Any, model: Any, content: bytes) -> Tensor:
    name, kind = (table.Name() or b"").decode(errors="replace"), TYPES.get(table.Type(), "a newer type")
    stored = _vector(table, "Shape").tolist()
    buffer = model.Buffers(table.Buffer())
    # Large files keep their buffers behind the flatbuffer.
    raw = content[buffer.Offset() :][: buffer.Size()] if buffer.Offset() > 1 else _vector(buffer, "Data").tobytes()
    data = None
    if table.Sparsity() is not None:
        kind = f"sparse {kind}"
    elif raw and kind in NUMPY_TYPES:
        data = np.frombuffer(raw, np.dtype(kind.lower()).newbyteorder("<")).reshape(stored)
    elif raw and kind == "INT4":
        pairs = np.frombuffer(raw, np.int8)
        kind, data = "INT8", np.stack([pairs << 4 >> 4, pairs >> 4], 1).ravel()[: np.prod(stored)].reshape(stored)
    signature = _vector(table, "ShapeSignature").tolist() or stored
    shape = tuple(size if size >= 0 else None for size in (signature if data is None else stored))
    rule = table.Quantization()
    scales = _vector(rule, "Scale").astype(np.float32)
    zeros = _vector(rule, "ZeroPoint") if len(_vector(rule, "ZeroPoint")) else np.zeros(len(scales), np.int64)
    return Tensor(name, kind, shape, data, scales, zeros, rule.QuantizedDimension() if rule else 0)


def _operator(table: Any, model: Any, tensors: list[Tensor]) -> Operator:
    code = model.OperatorCodes(table.OpcodeIndex())
    kind = OPERATORS.get(code.BuiltinCode(), f"operator {code.BuiltinCode()}")
    if kind == "CUSTOM":
        kind = f"custom operator {code.CustomCode().decode(errors='replace')}"
    options = {}
    if table.BuiltinOptionsType() in OPTIONS.keys() - {0} and (place := table.BuiltinOptions()) is not None:
        schema = getattr(tflite, OPTIONS[table.BuiltinOptionsType()])
        record = schema()
        record.Init(place.Bytes, place.Pos)
        methods = inspect.getmembers(schema, inspect.isfunction)
        options = {name: getter(record) for name, getter in methods if getter.__code__.co_argcount == 1}
    inputs, outputs = ([tensors[i] for i in _vector(table, side) if i >= 0] for side in ("Inputs", "Outputs"))
    if not outputs:
        raise ModelError(f"its {kind} has no result; only feed-forward graphs without state can be compiled")
    return Operator(kind, inputs, outputs, options)
