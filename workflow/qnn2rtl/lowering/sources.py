"""Reading a model's inputs: their shapes, their types, and the order in which their elements travel."""

from collections import defaultdict, deque
from typing import Any

import onnx
from onnx import TensorProto

from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.lbir.arrays import Shape, with_rank
from qnn2rtl.lowering.exact import exact
from qnn2rtl.lowering.functions import FUNCTIONS
from qnn2rtl.lowering.input_types import InputType, by_input, numbers, parse_type, required_type
from qnn2rtl.lowering.inputs import Inputs, Source
from qnn2rtl.lowering.registry import CHANNELS_LAST, HANDLERS, QONNX
from qnn2rtl.lowering.site import check_shape
from qnn2rtl.lowering.value import Value
from qnn2rtl.options.lowering import LoweringOptions

_WINDOWED = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "SpaceToDepth")
_KEEP_AXES = (
    "BatchNormalization", "QuantizeLinear", "DequantizeLinear", "Identity", "Dropout", "Cast",
    "Pad", "Slice", "Split", "Concat", "Resize", "Upsample",
)  # fmt: skip


def read_sources(graph: onnx.GraphProto) -> list[Source]:
    constants = {tensor.name for tensor in graph.initializer}
    sources = []
    for info in (info for info in graph.input if info.name not in constants):
        dims = info.type.tensor_type.shape.dim
        shape = tuple(dim.dim_value for dim in dims[1:])
        if not dims or not all(size > 0 for size in shape):
            raise ModelError(f"input {info.name!r} has no fixed shape; give one with --input-shape")
        if len(dims) == 1 and dims[0].dim_value > 1:
            raise ModelError(f"input {info.name!r} has no batch axis; give it one with --input-shape")
        try:
            check_shape(shape)
        except ModelError as error:
            raise ModelError(f"input {info.name!r}: {error}") from None
        sources.append(Source(info.name, shape, _travel_order(graph, info.name, len(dims))))
    if not sources or not graph.output:
        raise ModelError("the model has no input or no output; export it again")
    return sources


def _travel_order(graph: onnx.GraphProto, name: str, rank: int) -> Shape:
    """Send the channels of the first convolution or pool last, so that it can stream. The batch axis is left out."""
    readers = defaultdict(list)
    for node in graph.node:
        for tensor in node.input:
            readers[tensor].append(node)
    waiting, seen = deque([(name, tuple(range(rank)))] * (rank > 2)), set()
    while waiting:
        tensor, axes = waiting.popleft()
        for node in readers[tensor] if tensor not in seen else ():
            if node.op_type in _WINDOWED and axes[0] == 0:
                order = axes[1:] if node.domain == CHANNELS_LAST else (*axes[2:], axes[1])
                return tuple(axis - 1 for axis in order)
            perm = [axis for attribute in node.attribute if attribute.name == "perm" for axis in attribute.ints]
            if node.op_type == "Transpose" and sorted(perm) == list(range(rank)):
                waiting.append((node.output[0], tuple(axes[axis] for axis in perm)))
            elif node.op_type in (*FUNCTIONS, *_KEEP_AXES) or (node.op_type in HANDLERS and node.domain in QONNX):
                waiting.extend((output, axes) for output in node.output)
        seen.add(tensor)
    return tuple(range(rank - 1))


class Typing:
    """The types of the inputs, from the options and from the model."""

    def __init__(self, graph: onnx.GraphProto, sources: list[Source], options: LoweringOptions) -> None:
        names = [source.name for source in sources]
        given = by_input(options.input_type, names, "--input-type")
        self.fallback = required_type(given.pop(None)) if None in given else None
        self.types = _declared_types(graph) | {str(name): required_type(text) for name, text in given.items()}
        if self.fallback and len(names) == 1:
            self.types[names[0]] = self.fallback
        self.scales = by_input(options.input_scale, names, "--input-scale")
        self.offsets = by_input(options.input_offset, names, "--input-offset")
        for flag, values in (("--input-scale", self.scales), ("--input-offset", self.offsets)):
            for name in values:
                if not self.fallback and not self.types.keys() & (names if name is None else [name]):
                    raise OptionError(f"{flag} says what the codes of a type stand for; give --input-type too")

    def value(self, inputs: Inputs, source: Source) -> Value:
        kind = self.types.get(source.name)
        if kind is None:
            form = inputs.untyped(source)
        else:
            scale = self._stored(self.scales, source, 1, "--input-scale")
            if (scale == 0).any():
                raise OptionError("--input-scale holds 0; every scale must be other than 0")
            form = inputs.typed(source, kind, scale, self._stored(self.offsets, source, 0, "--input-offset"))
        return Value.stored(form, (1, *source.shape), (0, *(axis + 1 for axis in source.order)))

    @staticmethod
    def _stored(values: dict[str | None, Any], source: Source, default: int, flag: str) -> Any:
        array = numbers(values.get(source.name, values.get(None, default)), source.shape, flag)
        return with_rank(with_rank(exact(array), len(source.shape)).transpose(source.order), 1)


def _declared_types(graph: onnx.GraphProto) -> dict[str, InputType]:
    """Integer element types, and qonnx's annotations."""
    elements = {info.name: info.type.tensor_type.elem_type for info in graph.input}
    texts = {
        name: TensorProto.DataType.Name(kind)
        for name, kind in elements.items()
        if kind in TensorProto.DataType.values()
    }
    types = {name: parse_type(text) for name, text in texts.items()}
    for annotation in graph.quantization_annotation:
        for entry in annotation.quant_parameter_tensor_names:
            if entry.key == "finn_datatype" and annotation.tensor_name in elements:
                types[annotation.tensor_name] = parse_type(entry.value) or types.get(annotation.tensor_name)
    return {name: kind for name, kind in types.items() if kind}
