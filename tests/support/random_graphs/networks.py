"""Whole graphs: blocks that each lead from quantized tensors to a new one, and the ways a graph can end."""

from dataclasses import dataclass

import numpy as np
import onnx

from support.random_graphs import windows
from support.random_graphs.draft import Draft, Unsuitable, require
from support.random_graphs.elementwise import activation, affine, batch_norm, with_constant
from support.random_graphs.quantizers import activation_quantizer, quantized_input, trunc
from support.random_graphs.rearrange import flatten, rearrangement, split


@dataclass(frozen=True)
class Case:
    """A model, the options of its lowering, and one array of real samples an input."""

    seed: int
    model: onnx.ModelProto
    options: dict
    inputs: list
    dyadic: bool


def random_case(seed, samples=24):
    g = Draft(seed)
    outputs = g.attempt(lambda: _network(g))
    options = {"input_type": g.input_types}
    ends_plainly = g.nodes[-1].op_type not in ("ArgMax", "Sigmoid", "Tanh", "Relu")
    if len(outputs) == 1 and outputs[0].rank == 2 and outputs[0].shape[1] > 1 and ends_plainly and g.chance(0.25):
        options["class_only"] = True
    return Case(seed, g.model(outputs), options, [draw(samples) for _, draw in g.inputs], g.dyadic)


def _network(g):
    rank = g.pick(0, 0, 1, 2, 2, 2, 3)
    shape = (g.between(1, 4), *g.between(2, (9, 6, 3)[rank - 1], rank)) if rank else (g.between(1, 10),)
    tensors = [quantized_input(g, shape)]
    for _ in range(g.between(0, 3)):
        tensors.append(g.attempt(lambda: _block(g, tensors)))
    extra = [g.pick(*tensors)] if g.chance(0.15) else []
    if g.chance(0.04):
        quantized_input(g, (2,))
    if g.chance(0.1):
        extra.append(g.attempt(lambda: _ending(g, tensors[: g.between(1, len(tensors))])))
    outputs = [*extra, g.attempt(lambda: _ending(g, tensors))]
    require(len({x.name for x in outputs} - {x.name for x, _ in g.inputs}) == len(outputs))
    return outputs


def _maybe(g, probability, maker, x):
    """Apply a maker now and then, if it suits."""
    if g.chance(probability):
        try:
            return g.attempt(lambda: maker(g, x), tries=5)
        except Unsuitable:
            pass
    return x


def _layer(g, x):
    """A sum of products of the quantized tensor `x`."""
    x = _maybe(g, 0.25, rearrangement, x)
    x = _maybe(g, 0.1, windows.max_pool, x)
    x = _maybe(g, 0.12, lambda g, x: with_constant(g, x, 0.2), x)
    if x.rank == 2:
        return windows.dense(g, x)
    makers = [windows.conv] * 6 + [windows.conv_transpose] * 2 + [windows.dense, _classifier, _classifier]
    return g.pick(*makers)(g, x)


def _classifier(g, x):
    return windows.dense(g, flatten(g, _maybe(g, 0.3, windows.reduction, x)))


def _partner(g, x, tensors):
    """A quantized tensor that broadcasts against `x`: an earlier one, a new input, or one computed from `x`."""
    earlier = [y for y in tensors if y.shape == x.shape]
    if g.chance(0.3):
        return g.pick(*earlier)
    if g.chance(0.3):
        shape = [size if g.chance(0.75) else 1 for size in x.shape[1:]]
        return quantized_input(g, shape)
    if x.rank > 2 and g.chance(0.3):
        return activation_quantizer(g, g.node("GlobalAveragePool", x))
    y = _quantized(g, windows.same_shape_layer(g, x))
    require(y.shape == x.shape)
    return y


def _sum(g, x, tensors):
    """Add or Sub, of quantized tensors, or straight after a layer or its batch norm."""
    operands = [x, _partner(g, x, tensors)]
    for index in range(2):
        if g.chance(0.35):
            operands[index] = _maybe(g, 0.6, batch_norm, windows.same_shape_layer(g, operands[index]))
    return g.node(g.pick("Add", "Add", "Sub"), *operands[:: g.pick(1, -1)])


def _product(g, x, tensors):
    return g.node("Mul", *[x, _partner(g, x, tensors)][:: g.pick(1, -1)])


def _concat(g, x, tensors):
    axis, parts = g.pick(1, g.between(1, x.rank - 1)), [x]
    for _ in range(g.between(1, 2)):
        y = _partner(g, x, tensors)
        if y.shape[axis] > 1 and g.chance(0.4):
            y = g.node("Slice", y, *map(g.integers, ([1], [99], [axis])))
        require(np.array_equal(np.delete(y.shape, axis), np.delete(x.shape, axis)))
        parts.insert(g.between(0, len(parts)), y)
    y = g.node("Concat", *parts, axis=g.axis(axis, x.rank))
    return _maybe(g, 0.4, _layer, y)


def _gated_halves(g, x):
    first, second = split(g, x)
    require(first.shape == second.shape)
    return g.node(g.pick("Mul", "Add"), first, activation_quantizer(g, activation(g, second)))


def _linear(g, tensors):
    """A tensor that no activation has bent."""
    x = tensors[-1] if g.chance(0.9) else g.pick(*tensors)
    joins = [lambda g, x, join=join: join(g, x, tensors) for join in (_sum, _sum, _sum, _product, _concat, _concat)]
    pools = [windows.max_pool, windows.average_pool, windows.average_pool, windows.reduction]
    maker = g.pick(*[_layer] * 12, *joins, *pools, rearrangement, rearrangement, _gated_halves)
    y = g.attempt(lambda: maker(g, x), tries=6)
    y = _maybe(g, 0.15, affine, _maybe(g, 0.4, affine, y))
    return _maybe(g, 0.08, rearrangement, y)


def _quantized(g, x):
    x = _maybe(g, 0.08, g.pick(windows.max_pool, windows.max_pool, windows.average_pool), x)
    if g.chance(0.65):
        x = activation(g, x)
        if g.chance(0.2):
            x = activation(g, _maybe(g, 0.5, affine, x))
        x = _maybe(g, 0.15, affine, x)
        x = _maybe(g, 0.06, lambda g, x: rearrangement(g, x, padding=False), x)
    if g.nodes[-1].op_type in ("Relu", "Sigmoid", "Tanh", "LeakyRelu"):
        x = _maybe(g, 0.15, windows.max_pool, x)
    y = trunc(g, x) if g.chance(0.5 if g.nodes[-1].op_type == "AveragePool" else 0.03) else activation_quantizer(g, x)
    require(np.ptp(y.floats) > 0)
    return y


def _block(g, tensors):
    return _quantized(g, _linear(g, tensors))


def _ending(g, tensors):
    kind = g.pick(*["quantized"] * 6, "linear", "linear", "linear", "argmax", "host")
    if kind == "quantized":
        return _maybe(g, 0.15, g.pick(affine, rearrangement), _block(g, tensors))
    y = _layer(g, tensors[-1]) if g.chance(0.7) else _linear(g, tensors)
    if kind == "argmax":
        y = _maybe(g, 0.3, activation_quantizer, _maybe(g, 0.3, affine, y))
        attributes = g.some(keepdims=0) | (g.some(select_last_index=1) if g.opset >= 12 else {})
        return g.node("ArgMax", y, axis=g.axis(g.between(1, y.rank - 1), y.rank), **attributes)
    if kind == "host":
        if y.rank == 2 or (g.opset >= 13 and g.chance(0.5)):
            return g.node("Softmax", y, axis=g.pick(1, -1))
        return g.node(g.pick("Sigmoid", "Tanh", "Relu"), y)
    return y
