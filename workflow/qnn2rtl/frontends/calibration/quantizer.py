"""Runs the samples through a float model, and inserts the quantizers."""

from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import onnx
from onnx import helper

from qnn2rtl.errors import DataError, ModelError, OptionError
from qnn2rtl.frontends import execution
from qnn2rtl.frontends.calibration.kinds import QUANTIZERS
from qnn2rtl.frontends.calibration.network import Array, Network
from qnn2rtl.frontends.calibration.placement import Grid, place_quantizers
from qnn2rtl.frontends.calibration.ranges import Observer, activation_rule, weight_scales
from qnn2rtl.frontends.calibration.rewrites import activate_before_pooling, correct_bias, fold_affine
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.frontends.graphs import data_inputs, declared_shape
from qnn2rtl.frontends.kernels import QONNX
from qnn2rtl.options.calibration import CalibrationOptions
from qnn2rtl.samples import for_inputs


def quantize(model: onnx.ModelProto, samples: Any, options: CalibrationOptions | None = None) -> onnx.ModelProto:
    """A quantized copy of `model`. `samples` is anything that `samples.for_inputs` takes, or None for the option's."""
    options = options or CalibrationOptions()
    model = clean(model)
    if samples is None and not options.calibration:
        raise OptionError("the model has float weights; give sample inputs with --calibration FILE to quantize it")
    shapes: dict[str, Any] = {value.name: (declared_shape(value) or [])[1:] for value in data_inputs(model.graph)}
    arrays = for_inputs(options.calibration if samples is None else samples, shapes)

    net = Network(model, arrays)
    quantizer = next((node for node in net.nodes if node.op_type in QUANTIZERS), None)
    if quantizer and not any(map(net.has_float_weights, net.nodes)):
        raise OptionError(f"the model is quantized already, as by {quantizer.name!r}; leave out --calibration")
    fold_affine(net)
    activate_before_pooling(net)
    grids = place_quantizers(net)
    _check_patterns(net, grids, options)
    observers = _observe(net.finish(), arrays, grids)
    for grid, observer in zip(grids, observers, strict=True):
        _quantize_activations(net, grid, observer, options)
    if all(opset.domain != QONNX for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(QONNX, 1))
    layers = [node for node in net.nodes if net.has_float_weights(node)]
    means = _means(net.finish(), arrays, [layer.input[0] for layer in layers])
    for layer in layers:
        error = _quantize_weights(net, layer, options)
        correct_bias(net, layer, means[layer.input[0]], error)
    return clean(net.finish())


def _override(options: CalibrationOptions, names: list[str]) -> tuple[int, int] | None:
    """The widths of the last `layer_bits` entry that matches one of `names`."""
    entries = reversed(options.layer_widths())
    return next(((weights, codes) for pattern, weights, codes in entries if _matches(pattern, names)), None)


def _matches(pattern: str, names: list[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def _check_patterns(net: Network, grids: list[Grid], options: CalibrationOptions) -> None:
    layers = [node.name for node in net.nodes if net.has_float_weights(node)]
    for pattern, _, _ in options.layer_widths():
        if not _matches(pattern, layers + [name for grid in grids for name in grid.layers]):
            raise OptionError(f"--layer-bits names {pattern!r}, but the layers are {', '.join(map(repr, layers))}")


def _observe(model: onnx.ModelProto, arrays: list[Array], grids: list[Grid]) -> list[Observer]:
    observers = [Observer(len(arrays[0])) for _ in grids]
    for tensors in execution.iterate(model, arrays, [name for grid in grids for name in grid.tensors]):
        for grid, observer in zip(grids, observers, strict=True):
            values = np.hstack([tensors[name].reshape(len(tensors[name]), -1) for name in grid.tensors])
            if not np.isfinite(values).all():
                raise DataError(f"{grid.layers[0]!r} gives NaN or infinity on the calibration samples; check them")
            observer.see(values)
    return observers


def _means(model: onnx.ModelProto, arrays: list[Array], names: list[str]) -> dict[str, Array]:
    totals: dict[str, Any] = dict.fromkeys(names, 0.0)
    for tensors in execution.iterate(model, arrays, names):
        totals = {name: total + tensors[name].sum(axis=0, dtype=np.float64) for name, total in totals.items()}
    return {name: total / len(arrays[0]) for name, total in totals.items()}


def _quant_node(net: Network, source: str, result: str, name: str, *rule: Any, **attributes: Any) -> onnx.NodeProto:
    parts = zip(("scale", "zero_point", "bits"), rule, strict=True)
    inputs = [source, *(net.constant(f"{name}_{part}", value) for part, value in parts)]
    return helper.make_node("Quant", inputs, [result], name, domain=QONNX, rounding_mode="ROUND", **attributes)


def _quantize_activations(net: Network, grid: Grid, observer: Observer, options: CalibrationOptions) -> None:
    bits = options.activation_bits or options.bits
    if grid.is_input:
        bits = options.input_bits or max(bits, 8)
    if override := _override(options, grid.layers):
        bits = override[1]
    scale, zero, signed = activation_rule(observer, bits, options.power_of_two_scales)
    if grid.is_input and observer.summary()[1:] == (0, 0):
        raise DataError(f"input {grid.layers[0]!r} is 0 in every calibration sample; give samples like the real ones")
    for tensor in grid.tensors:
        place = next((index for index, node in enumerate(net.nodes) if tensor in node.output), -1)
        other = net.claim(f"{tensor}_{'quantized' if place < 0 else 'float'}", net.value(tensor))
        net.varying.add(other)
        if place < 0:
            source, result, stem = tensor, other, tensor
            for node in net.nodes:
                node.input[:] = [other if name == tensor else name for name in node.input]
        else:
            source, result, stem = other, tensor, net.nodes[place].name
            net.nodes[place].output[0] = other
        node = _quant_node(net, source, result, f"{stem}_quant", scale, zero, bits, signed=int(signed), narrow=0)
        net.nodes.insert(place + 1, node)


def _quantize_weights(net: Network, layer: onnx.NodeProto, options: CalibrationOptions) -> Array:
    """Return by how much that moves each weight."""
    override, weights = _override(options, [layer.name]), net.value(layer.input[1])
    if not np.isfinite(weights).all():
        raise ModelError(f"{layer.op_type} {layer.name!r} has weights that are NaN or infinite; train the model again")
    bits = override[0] if override else options.weight_bits or options.bits
    axis = None if options.per_tensor_weights else net.output_axis(layer)
    scales = weight_scales(weights, axis, bits, options.power_of_two_scales)
    name = net.claim(f"{layer.name}_weight_quant", weights)
    net.quantized_constants.add(name)
    net.fixed_nodes.append(_quant_node(net, layer.input[1], name, name, scales, 0, bits, signed=1, narrow=1))
    layer.input[1] = name
    top = 2 ** (bits - 1) - 1
    return np.clip(np.rint(weights / scales), -top, top) * scales - weights
