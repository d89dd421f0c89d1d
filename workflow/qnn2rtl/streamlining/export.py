"""LBIR as a QONNX graph: the model's own inputs and outputs, with nothing but integers between them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from qnn2rtl import lbir
from qnn2rtl.errors import OptionError
from qnn2rtl.files import PathLike, replacing
from qnn2rtl.lbir.arrays import compact, inverse
from qnn2rtl.streamlining import elementwise, layers
from qnn2rtl.streamlining.writer import Value, Writer, kind_for

WRITERS: dict[type, Callable[..., Value]] = {
    lbir.Add: elementwise.add,
    lbir.ArgMax: layers.argmax,
    lbir.Concat: layers.concat,
    lbir.Conv: layers.conv,
    lbir.Dense: layers.dense,
    lbir.Fft: layers.audio,
    lbir.LogMel: layers.audio,
    lbir.Gather: layers.gather,
    lbir.Multiply: elementwise.multiply,
    lbir.Permute: layers.permute,
    lbir.Pool: layers.pool,
    lbir.Rescale: elementwise.rescale,
    lbir.Step: elementwise.step,
}


def to_qonnx(graph: lbir.Graph) -> onnx.ModelProto:
    """Codes travel as float32, or as int64 where that would round. An output of such codes is float64."""
    out = Writer([port.name for port in graph.inputs + graph.outputs])
    sources = [Value(port.name, port.shape, np.float32) for port in graph.inputs]
    values: dict[lbir.Tensor, Value] = {}

    def define(tensor: lbir.Tensor, value: Value) -> None:
        values[tensor] = out.cast(value, kind_for(tensor.min, tensor.max))
        out.annotate(values[tensor], tensor.min, tensor.max)

    for port, source in zip(graph.inputs, sources, strict=True):
        out.layer = port.name
        define(port.tensor, _encode(out, port, source))
    for node in graph.nodes:
        out.layer = node.name
        define(node.output, WRITERS[type(node.op)](out, node.op, node, *(values[tensor] for tensor in node.inputs)))
    results = {}
    for port in graph.outputs:
        out.layer = port.name
        name = f"{port.name}/result" if any(port.name == x.name for x in sources) else port.name
        results[name] = _finish(out, port, _decode(out, port, values[port.tensor]))
    return out.model(graph.name, sources, results)


def save(graph: lbir.Graph, path: PathLike) -> None:
    content = to_qonnx(graph).SerializeToString(deterministic=True)
    try:
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise OptionError(f"{path}: cannot be written ({error.strerror}); choose another path") from error


def _small(array: Any) -> Any:
    array = compact(array)
    return array.reshape(()) if array.size == 1 else array


def _encode(out: Writer, port: lbir.Port, x: Value) -> Value:
    tensor, scale = port.tensor, _small(port.scale)
    if (tensor.min, tensor.max, port.rounding) == (0, 1, "HALF_UP") and port.saturating:
        # Comparing with the midpoint keeps the signs of tiny values.
        x = out.multiply(out.add(x, _small(-port.offset - port.scale / 2)), np.sign(scale))
        x = out.node("MultiThreshold", x, [[0]], out_dtype="BINARY", data_layout="NC")
    else:
        x = out.node("Div", x, scale) if np.any(scale != 1) else x
        x = out.add(x, _small(-port.offset / port.scale))
        x = elementwise.quantize(out, x, str(port.rounding), tensor.min, tensor.max)
    return out.channels_first(out.reshape(out.transpose(x, port.order), tensor.shape))


def _decode(out: Writer, port: lbir.Port, x: Value) -> Value:
    x = out.reshape(out.channels_last(x), tuple(port.shape[axis] for axis in port.order))
    x = out.cast(out.transpose(x, inverse(port.order)), np.float32 if x.kind is np.float32 else np.float64)
    return out.add(out.multiply(x, _small(port.scale)), _small(port.offset))


def _finish(out: Writer, port: lbir.Port, x: Value) -> Value:
    """The function that the hardware leaves to the host."""
    if port.then is None:
        return x
    x, axes = out.cast(x, np.float32), port.then_axes
    if not port.then.endswith("Softmax"):
        return out.node(port.then, x)
    if len(axes) == 1:
        return out.node(port.then, x, axis=axes[0] + 1)
    order = [axis for axis in range(x.rank) if axis not in axes] + list(axes)
    x = out.transpose(x, order)
    flat = out.reshape(x, (*x.shape[: x.rank - len(axes)], math.prod(x.shape[x.rank - len(axes) :])))
    return out.transpose(out.reshape(out.node(port.then, flat, axis=-1), x.shape), inverse(order))
