"""Walks a Keras model and exports each layer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np
import onnx

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.export_check import check_export, check_samples
from qnn2rtl.frontends.input_shapes import resolve_shapes
from qnn2rtl.frontends.keras.builder import Builder, Tensor, UnsupportedError
from qnn2rtl.frontends.keras.config import OPERATIONS
from qnn2rtl.frontends.keras.layers import LAYERS
from qnn2rtl.frontends.keras.quantizers import known_name
from qnn2rtl.frontends.kernels import Array
from qnn2rtl.frontends.refusals import quiet, refusing

Visit = Callable[..., Any]  # called with a layer and the layer's own arguments


def export(model: Any, input_shape: Sequence[Any], samples: Any) -> onnx.ModelProto:
    if not _has_graph(model):
        raise ModelError(
            f"{getattr(model, 'name', 'the model')!r} has no graph of layers; "
            "build it as a Sequential or functional model that starts with keras.Input"
        )
    declared = {tensor._keras_history.operation.name: tensor.shape for tensor in model.inputs}
    shapes = resolve_shapes(declared, input_shape)
    pairs = zip(check_samples(shapes, samples), model.inputs, strict=True)
    inputs = [values.astype(tensor.dtype).astype(np.float32) for values, tensor in pairs]
    builder = Builder(shapes)
    refusals: list[str] = []
    with quiet():
        results = keras.tree.flatten(_walk(model, builder.inputs, partial(_export_layer, builder, refusals)))
        if refusals:
            raise ModelError("\n".join(refusals))
        names = [tensor._keras_history.operation.name for tensor in model.outputs]
        exported = builder.finish(model.name, list(zip(names, results, strict=True)))
        check_export(exported, inputs, "Keras", partial(_forward, model), partial(_activations, model))
    return exported


def _has_graph(model: Any) -> bool:
    return hasattr(getattr(model, "_functional", model), "_run_through_graph")


def _walk(model: Any, inputs: Any, visit: Visit) -> Any:
    """What the model would return if `visit` stood in for each layer, those of nested models included."""

    def enter(layer: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(layer, keras.Model) and _has_graph(layer):
            return _walk(layer, arguments[0] if arguments else keywords["inputs"], visit)
        return visit(layer, *arguments, **keywords)

    return getattr(model, "_functional", model)._run_through_graph(inputs, call_fn=enter)


def _export_layer(builder: Builder, refusals: list[str], layer: Any, *arguments: Any, **keywords: Any) -> Any:
    """A layer that is refused still yields its shape, so that every refusal is reported at once."""
    package, _, kind = known_name(layer).partition(".")
    place = f"{kind} {layer.name!r}"
    with refusing(f"{place} cannot be run", "check --input-shape"):
        zeros = keras.tree.map_structure(
            lambda x: keras.ops.zeros(x.shape) if isinstance(x, Tensor) else x, (arguments, keywords)
        )
        result = layer(*zeros[0], **zeros[1])
    builder.layer = layer.name
    with refusing(f"{place} cannot be exported", "call it on tensors alone, with its usual settings"):
        try:
            if package not in ("keras", "qkeras") or kind not in (
                LAYERS if isinstance(layer, keras.Layer) else OPERATIONS
            ):
                raise UnsupportedError("this kind of layer cannot be exported; use those that docs/models.md lists")
            if keywords.get("training"):
                raise UnsupportedError("it is called with training=True; leave that out")
            operands = arguments[0] if len(arguments) == 1 else list(arguments) or keywords["inputs"]
            shape = tuple(result.shape)
            return replace(LAYERS[kind](builder, layer, operands, shape), shape=shape)
        except UnsupportedError as error:
            refusals.append(f"{place}: {error}")
            return keras.tree.map_structure(lambda y: Tensor("refused", tuple(y.shape)), result)


def _forward(model: Any, arrays: list[Array]) -> list[Array]:
    """Layer by layer, since the model's own call would refuse a shape that the user has overridden."""
    return _arrays(_walk(model, list(map(keras.ops.convert_to_tensor, arrays)), lambda layer, *x, **k: layer(*x, **k)))


def _activations(model: Any, arrays: list[Array]) -> list[Array]:
    seen: list[Any] = []

    def record(layer: Any, *arguments: Any, **keywords: Any) -> Any:
        seen.append(layer(*arguments, **keywords))
        return seen[-1]

    _walk(model, list(map(keras.ops.convert_to_tensor, arrays)), record)
    return _arrays(seen)


def _arrays(tensors: Any) -> list[Array]:
    return [keras.ops.convert_to_numpy(tensor) for tensor in keras.tree.flatten(tensors)]
