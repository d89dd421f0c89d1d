"""Reads an ONNX or QONNX file, and refuses a damaged one."""

from pathlib import Path

import onnx
from onnx import inliner, numpy_helper

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.refusals import refusing
from qnn2rtl.frontends.standard_onnx import expand

DAMAGED = "the file is damaged or not ONNX; export it again, or name its format with --model-format"


def read(path: Path) -> onnx.ModelProto:
    with refusing("it cannot be read", DAMAGED):
        model = onnx.load(path, format="protobuf", load_external_data=False)
    # onnx itself refuses a location that is absolute, a link, or outside the folder.
    with refusing("its external data cannot be read", "keep the data in a plain file in the model's own folder"):
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
    check(model)
    return model


def check(model: onnx.ModelProto) -> None:
    """Refuse what no later stage could make sense of. onnx's own checker rejects most QONNX files."""
    graph = model.graph
    if not graph.output or not graph.input:
        raise ModelError(f"it has no {'inputs' if graph.output else 'outputs'}: {DAMAGED}")
    if not model.opset_import:
        raise ModelError(f"it names no operator set: {DAMAGED}")
    names = [value.name for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info)]
    for node in graph.node:
        names += [node.name, node.op_type, node.domain, *node.input, *node.output]
        names += [attribute.name for attribute in node.attribute]
    # Protobuf hands over as bytes a string that is not UTF-8.
    if not all(isinstance(name, str) for name in names):
        raise ModelError(f"a name in it is not text: {DAMAGED}")
    stored = [attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t")]
    for tensor in (*graph.initializer, *stored):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raise ModelError(f"the data of tensor {tensor.name!r} is in another file; load the model by its path")
        with refusing(f"tensor {tensor.name!r} cannot be read", DAMAGED):
            numpy_helper.to_array(tensor)


def standardized(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its local functions and its fused integer operators written out."""
    if model.functions:
        with refusing("its functions cannot be inlined", "export it without them"):
            model = inliner.inline_local_functions(model)
    return expand(model)
