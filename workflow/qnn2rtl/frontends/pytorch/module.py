"""Exports a PyTorch, Brevitas or TorchScript module."""

import inspect
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import onnx
import torch

from qnn2rtl.frontends.export_check import check_export, check_samples, in_batches
from qnn2rtl.frontends.graphs import data_inputs, unused_name
from qnn2rtl.frontends.input_shapes import parse_shapes, resolve_shapes
from qnn2rtl.frontends.kernels import Array
from qnn2rtl.frontends.pytorch.tensors import OPSET, flat_tensors
from qnn2rtl.frontends.refusals import quiet, refusing


def export(module: Any, input_shape: Sequence[Any], samples: Any) -> onnx.ModelProto:
    names = _input_names(module, len(parse_shapes(input_shape)))
    shapes = resolve_shapes(dict.fromkeys(names), input_shape or _shapes_of(samples))
    inputs = check_samples(shapes, samples)
    forward = partial(_forward, module)
    framework, exporter, inner = "PyTorch", _export_plain, None
    if any(type(part).__module__.startswith("brevitas.") for part in module.modules()):
        with quiet():
            from qnn2rtl.frontends.pytorch import brevitas

        framework, exporter, inner = "Brevitas", brevitas.export, partial(brevitas.activations, module, forward)
    first = [array[:1] for array in inputs]
    with _evaluating(module):
        with refusing("it cannot be run", "check --input-shape"):
            count = len(forward(first))
        outputs = [unused_name("output" if count == 1 else f"output_{index}", names) for index in range(count)]
        with refusing(f"{framework} cannot export it", "replace the operator with one that ONNX has"):
            model = exporter(
                module, _tensors(module, first), input_names=names, output_names=outputs, opset_version=OPSET
            )
        for node in model.graph.node:
            node.name = node.name.lstrip("/").replace("/export_handler", "")
        _restore_unused_inputs(model, shapes)
        batch = _batch_size(module, inputs)
        check_export(model, inputs, framework, in_batches(forward, batch), inner and in_batches(inner, batch))
    return model


def _input_names(module: Any, given: int) -> list[str]:
    if isinstance(module, torch.jit.ScriptModule):
        scripted: Any = module
        with refusing("it has no forward method", "save a module that has one"):
            return [
                argument.name for argument in scripted.forward.schema.arguments[1:] if not argument.has_default_value()
            ]
    parameters = inspect.signature(module.forward).parameters.values()
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return [f"input_{index}" for index in range(max(given, 1))]
    names = [parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
    required = [
        parameter for parameter in parameters if parameter.default is parameter.empty and parameter.name in names
    ]
    return names[: max(len(required), given)]


def _shapes_of(samples: Any) -> list[tuple[int, ...]]:
    parts = samples if isinstance(samples, list | tuple) else [samples]
    return [tuple(part.shape) for part in parts if hasattr(part, "shape")]


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    """Inference mode for the block; afterwards each part of the user's module is in the mode that it was in."""
    modes = {part: getattr(part, "training", False) for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad(), quiet():
            yield
    finally:
        for part, training in modes.items():
            part.training = training


def _tensors(module: Any, arrays: Sequence[Array]) -> tuple[torch.Tensor, ...]:
    device = next((parameter.device for parameter in module.parameters()), "cpu")
    return tuple(torch.tensor(array, device=device) for array in arrays)


def _forward(module: Any, arrays: list[Array]) -> list[Array]:
    return [tensor.cpu().numpy() for tensor in flat_tensors(module(*_tensors(module, arrays)))]


def _batch_size(module: Any, inputs: list[Array]) -> int | None:
    """1 if the module has that built in, as a traced one may; None if it takes any."""
    with suppress(RuntimeError):
        if all(result.shape[:1] == (2,) for result in _forward(module, [array[[0, 0]] for array in inputs])):
            return None
    return 1


def _export_plain(module: Any, example: tuple[torch.Tensor, ...], **settings: Any) -> onnx.ModelProto:
    """The tracing exporter is the only one that takes TorchScript."""
    stream: Any = io.BytesIO()
    torch.onnx.export(module, example, stream, dynamo=False, **settings)
    return onnx.load_from_string(stream.getvalue())


def _restore_unused_inputs(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> None:
    """The exporter drops an input that nothing reads; the design should still take what the module takes."""
    kept = {value.name for value in data_inputs(model.graph)}
    for position, (name, shape) in enumerate(shapes.items()):
        if name not in kept:
            model.graph.input.insert(position, onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
