"""Converts a SavedModel or a frozen graph with tf2onnx, and its fake quantization to Quant nodes."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import helper, numpy_helper

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.export_check import check_export, check_samples, in_batches
from qnn2rtl.frontends.input_shapes import resolve_shapes
from qnn2rtl.frontends.kernels import QONNX, Array
from qnn2rtl.frontends.refusals import quiet, refusing

OPSET = 18
FAKE_QUANTS = ("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
NOT_OUTPUTS = ("Const", "NoOp", "Assert", "Placeholder", "PlaceholderWithDefault")


class Frozen(NamedTuple):
    graph: Any  # a GraphDef
    inputs: dict[str, str]  # from the name that the user knows to the tensor's
    outputs: dict[str, str]


def convert(path: Path, input_shape: Sequence[Any], samples: Any) -> onnx.ModelProto:
    with quiet("tensorflow", "absl", "tf2onnx"):
        with refusing("it is not a whole SavedModel or frozen graph", "export it again"):
            is_saved_model = path.is_dir() or path.name == "saved_model.pb"
            frozen = _freeze(path if path.is_dir() else path.parent) if is_saved_model else _read_frozen(path)
            declared = {name: _declared_shape(frozen.graph, tensor) for name, tensor in frozen.inputs.items()}
        shapes = resolve_shapes(declared, input_shape)
        inputs = check_samples(shapes, samples)
        batch = next((shape[0] for shape in declared.values() if shape), None)
        with refusing("tf2onnx cannot convert it", "try the Keras model or a .tflite file"):
            frozen = _inlined(frozen, shapes, batch)
            whole = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(frozen.graph, name=""), [])
            placeholders = {name: whole.graph.get_tensor_by_name(tensor) for name, tensor in frozen.inputs.items()}
            model = _to_onnx(_inlined(frozen, shapes, batch or 1))

        def running(tensors: Sequence[str]) -> Any:
            function = whole.prune(list(placeholders.values()), list(tensors))

            def forward(arrays: list[Array]) -> list[Array]:
                with refusing("it cannot be run", "check --input-shape"):
                    fed = [tf.cast(array, x.dtype) for array, x in zip(arrays, placeholders.values(), strict=True)]
                    return [tensor.numpy() for tensor in function(*fed)]

            return in_batches(forward, batch)

        inner = _quantized_activations(whole.graph, placeholders.values())
        forward = running(list(frozen.outputs.values()))
        check_export(model, inputs, "TensorFlow", forward, running(inner) if inner else None)
    return model


def _freeze(folder: Path) -> Frozen:
    """Loads as a server would. tf.saved_model.load also revives Python objects, and fails on a Keras 2 optimizer's."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        served = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        names = [name for name in served.signature_def if not name.startswith("__")]
        if "serving_default" not in names and len(names) != 1:
            raise ModelError(f"its signatures are {names}; export it with one named 'serving_default'")
        signature = served.signature_def["serving_default" if "serving_default" in names else names[0]]
        inputs, outputs = (
            {key: ends[key].name for key in sorted(ends)} for ends in (signature.inputs, signature.outputs)
        )
        kept = [tensor.partition(":")[0] for tensor in (*inputs.values(), *outputs.values())]
        graph = tf.compat.v1.graph_util.convert_variables_to_constants(session, served.graph_def, kept)
    return Frozen(graph, inputs, outputs)


def _read_frozen(path: Path) -> Frozen:
    """A frozen graph does not say what its outputs are: they are the nodes that nothing reads."""
    graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    if any(node.op in ("VariableV2", "VarHandleOp") for node in graph.node):
        raise ModelError("the graph still has variables; freeze it, or give the SavedModel")
    read = {name.lstrip("^").partition(":")[0] for node in graph.node for name in node.input}
    inputs = [node.name for node in graph.node if node.op == "Placeholder"]
    outputs = [node.name for node in graph.node if node.name not in read and node.op not in NOT_OUTPUTS]
    if not inputs or not outputs:
        raise ModelError("the graph has no inputs or no outputs; export it again")
    return Frozen(graph, {name: f"{name}:0" for name in inputs}, {name: f"{name}:0" for name in outputs})


def _quantized_activations(graph: Any, inputs: Any) -> list[str]:
    varying: set[Any] = set()
    pending = list(inputs)
    while pending:
        for reader in set(pending.pop().consumers()) - varying:
            varying.add(reader)
            pending += reader.outputs
    return [step.outputs[0].name for step in graph.get_operations() if step in varying and step.type in FAKE_QUANTS]


def _declared_shape(graph: Any, tensor: str) -> list[int | None] | None:
    (node,) = (node for node in graph.node if f"{node.name}:0" == tensor)
    shape = tf.TensorShape(node.attr["shape"].shape if "shape" in node.attr else None)
    return shape.as_list() if shape.rank else None  # Old graphs wrote an unknown shape as a scalar's.


def _inlined(frozen: Frozen, shapes: dict[str, tuple[int, ...]], batch: int | None) -> Frozen:
    """The graph for inputs of these shapes, with no calls to functions, and its constants folded."""
    graph = copy.deepcopy(frozen.graph)
    by_tensor = {frozen.inputs[name]: (batch, *shape[1:]) for name, shape in shapes.items()}
    for node in graph.node:
        node.attr.pop("_output_shapes", None)
        if f"{node.name}:0" in by_tensor:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(by_tensor[f"{node.name}:0"]).as_proto())
    ends = (list(frozen.inputs.values()), list(frozen.outputs.values()))
    with tf.Graph().as_default():
        return frozen._replace(graph=tf2onnx.tf_loader.tf_optimize(*ends, graph))


def _weights_as_inputs(graph: Any) -> dict[str, Array]:
    """tf2onnx would fold quantized weights into floats, so they pass through it as inputs. Gives their values."""
    quantized = {node.input[0] for node in graph.node if node.op in FAKE_QUANTS}
    weights = {}
    for node in graph.node:
        if node.op == "Const" and node.name in quantized:
            values = weights[f"{node.name}:0"] = tf.make_ndarray(node.attr["value"].tensor)
            node.op = "Placeholder"
            del node.attr["value"], node.input[:]
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(values.shape).as_proto())
    return weights


def _to_onnx(frozen: Frozen) -> onnx.ModelProto:
    weights = _weights_as_inputs(frozen.graph)
    model, _ = tf2onnx.convert.from_graph_def(
        frozen.graph,
        input_names=[*frozen.inputs.values(), *weights],
        output_names=list(frozen.outputs.values()),
        opset=OPSET,
        custom_ops=dict.fromkeys(FAKE_QUANTS, QONNX),
        extra_opset=[helper.make_opsetid(QONNX, 1)],
        tensors_to_rename={tensor: name for name, tensor in (*frozen.inputs.items(), *frozen.outputs.items())},
    )
    model.graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in weights.items())
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in FAKE_QUANTS:
            model.graph.initializer.extend(_to_quant(node, constants))
    return model


def _to_quant(node: onnx.NodeProto, constants: dict[str, Array]) -> list[onnx.TensorProto]:
    """Rewrite the node and give its new constants. TensorFlow moves the range so that 0 is one of the levels."""
    settings = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if not constants.keys() >= set(node.input[1:]):
        raise ModelError(f"{node.op_type} {node.name!r} has a range that is not constant; export it for inference")
    bounds = [constants[name] for name in node.input[1:]] or [settings.get("min", -6), settings.get("max", 6)]
    low, high = np.asarray(bounds, np.float32)
    bits, narrow = settings.get("num_bits", 8), settings.get("narrow_range", 0)
    top = 2**bits - 1
    scale = (high - low) / np.float32(top - narrow)
    zero_point = np.clip(np.floor((narrow - low / scale).astype(np.float64) + 0.5), narrow, top) - narrow
    values = {"scale": scale, "zero_point": zero_point, "bits": bits}
    tensors = [
        numpy_helper.from_array(np.asarray(x, np.float32), f"{node.output[0]}/{key}") for key, x in values.items()
    ]
    inputs = [node.input[0], *(tensor.name for tensor in tensors)]
    attributes = {"signed": 0, "narrow": narrow, "rounding_mode": "HALF_UP"}
    node.CopyFrom(helper.make_node("Quant", inputs, node.output, node.name, domain=QONNX, **attributes))
    return tensors
