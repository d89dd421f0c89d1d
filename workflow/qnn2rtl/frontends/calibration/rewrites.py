"""Rewrites of a float model that make it lose less in quantization."""

from typing import Any

import numpy as np
import onnx
from onnx import helper

from qnn2rtl.frontends.calibration.network import Array, Network, attribute
from qnn2rtl.frontends.graphs import refill
from qnn2rtl.frontends.kernels import make_kernel


def fold_affine(net: Network) -> None:
    """Fold into each layer's weights and bias the batch norms, gains and offsets that follow it."""
    for node in [node for node in net.nodes if net.has_float_weights(node)]:
        axis, result = net.output_axis(node), net.value(node.output[0])
        if axis is None:
            continue
        channel_axis = result.ndim - 1 if node.op_type == "MatMul" else 1
        gain, offset = np.ones(result.shape[channel_axis]), np.zeros(result.shape[channel_axis])
        if len(node.input) > 2 and node.input[2]:
            offset = offset + attribute(node, "beta", 1.0) * net.value(node.input[2]).ravel()
        end, folded = node.output[0], []
        while (reader := net.sole_reader(end)) and (line := _per_channel_line(net, reader, channel_axis)):
            gain, offset, end = gain * line[0], offset * line[0] + line[1], reader.output[0]
            folded.append(reader)
        if not folded or (node.op_type == "MatMul" and (gain == 1).all()):
            continue
        weights = net.value(node.input[1])
        weights = weights * gain.reshape(-1, *[1] * (weights.ndim - axis - 1))
        node.input[1:] = [net.constant(f"{node.name}_weights", weights)]
        bias = net.constant(f"{node.name}_bias", offset)
        if node.op_type == "MatMul":
            last = folded.pop()
            last.CopyFrom(helper.make_node("Add", [node.output[0], bias], [end], last.name))
        else:
            node.input.append(bias)
            node.output[0] = end
            refill(node.attribute, [entry for entry in node.attribute if entry.name != "beta"])
        net.nodes = [other for other in net.nodes if not any(other is gone for gone in folded)]


def _per_channel_line(net: Network, node: onnx.NodeProto, axis: int) -> tuple[Any, Any] | None:
    """The gain and offset of a node that is affine, channel by channel."""
    (x,) = net.operands(node)
    constants = [net.value(name).astype(np.float64) for name in node.input if name and name != x]
    if node.op_type == "BatchNormalization" and axis == 1:
        scale, bias, mean, variance = constants
        gain = scale / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
        return gain, bias - mean * gain
    if node.op_type not in ("Add", "Sub", "Mul", "Div") or net.value(x).shape != net.value(node.output[0]).shape:
        return None
    (constant,), first = constants, node.input[0] == x
    sizes = (1,) * (net.value(x).ndim - constant.ndim) + constant.shape
    if sizes[axis] != constant.size or (node.op_type == "Div" and not (first and constant.all())):
        return None
    constant = constant.ravel()
    if node.op_type in ("Mul", "Div"):
        return constant if node.op_type == "Mul" else 1 / constant, 0
    return (1, constant) if node.op_type == "Add" else (1, -constant) if first else (-1, constant)


def activate_before_pooling(net: Network) -> None:
    """Swap MaxPool and a Relu behind it, so that no code is spent on negative values."""
    for index, pool in enumerate(net.nodes):
        relu = net.sole_reader(pool.output[0]) if pool.op_type == "MaxPool" else None
        if relu is not None and relu.op_type == "Relu":
            place = next(place for place, node in enumerate(net.nodes) if node is relu)
            between = net.claim(f"{relu.name}_unpooled", net.value(pool.input[0]))
            net.varying.add(between)
            relu.input[0], pool.input[0] = pool.input[0], between
            pool.output[0], relu.output[0] = relu.output[0], between
            net.nodes[index], net.nodes[place] = relu, pool


def correct_bias(net: Network, layer: onnx.NodeProto, mean_input: Array, weight_error: Array) -> None:
    """Take away, channel by channel, what the rounding of its weights adds to a layer's mean result."""
    result, probe = net.value(layer.output[0]), helper.make_node(layer.op_type, ["x", "weights"], ["y"])
    probe.attribute.extend(layer.attribute)
    mean_input = mean_input.reshape(net.value(layer.input[0]).shape)
    values = {"x": mean_input.astype(np.float32), "weights": weight_error.astype(np.float32)}
    (error,) = make_kernel(probe, max(net.opset, 11), values)(values)
    channel_axis = result.ndim - 1 if layer.op_type == "MatMul" else 1
    shift = error.mean(axis=tuple(set(range(result.ndim)) - {channel_axis}), keepdims=True)
    uncorrected = net.claim(f"{layer.name}_uncorrected", result)
    net.varying.add(uncorrected)
    name = f"{layer.name}_correction"
    node = helper.make_node("Sub", [uncorrected, net.constant(name, shift)], layer.output, name)
    layer.output[0] = uncorrected
    net.nodes.insert(next(place for place, other in enumerate(net.nodes) if other is layer) + 1, node)
