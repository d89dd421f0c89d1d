"""Each LBIR operator at one position: the values of its channels, from the values that it reads."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.arithmetic.comparison import index_of_maximum, maximum
from qnn2rtl.arithmetic.heap import Heap
from qnn2rtl.arithmetic.netlist import Netlist
from qnn2rtl.arithmetic.products import product
from qnn2rtl.arithmetic.sharing import share
from qnn2rtl.arithmetic.steps import Rounding, is_small, rescale, step
from qnn2rtl.arithmetic.words import Sum, weighted
from qnn2rtl.lbir.arrays import Ints

Values = list[Sum]


def settle(netlist: Netlist, values: Values, *, as_code: bool = False) -> Values:
    """Add up every sum that has more than one word."""
    shared = share(netlist, values)
    return [
        value if value.settled else Heap(netlist, total).settle(as_code=as_code)
        for value, total in zip(values, shared, strict=True)
    ]


@singledispatch
def apply(op: lbir.Operator, netlist: Netlist, operands: list[Values]) -> Values:
    """An elementwise operator's arrays have been cut down to one value a channel. A window comes tap by tap."""
    raise TypeError(f"{type(op).__name__} has no unrolled form")


@apply.register
def _dense(op: lbir.Dense, netlist: Netlist, operands: list[Values]) -> Values:
    return _products(operands[0], op.weights, op.bias)


@apply.register
def _conv(op: lbir.Conv, netlist: Netlist, operands: list[Values]) -> Values:
    taps = np.arange(len(operands[0])).reshape(op.window.taps, op.groups, -1)
    results = []
    for group, (weights, bias) in enumerate(zip(op.group_matrices(), op.bias.reshape(op.groups, -1), strict=True)):
        results += _products([operands[0][index] for index in taps[:, group].ravel().tolist()], weights, bias)
    return results


@apply.register
def _pool(op: lbir.Pool, netlist: Netlist, operands: list[Values]) -> Values:
    channels = len(operands[0]) // op.window.taps
    windows = [operands[0][channel::channels] for channel in range(channels)]
    return [maximum(netlist, window) if op.kind == "max" else weighted(window, [1] * len(window)) for window in windows]


@apply.register
def _argmax(op: lbir.ArgMax, netlist: Netlist, operands: list[Values]) -> Values:
    return [index_of_maximum(netlist, operands[0], last=op.last)]


@apply.register
def _add(op: lbir.Add, netlist: Netlist, operands: list[Values]) -> Values:
    scaled = [_scaled(netlist, *pair) for pair in zip(operands, op.multipliers, strict=True)]
    return [
        weighted(parts, [1] * len(parts), constant)
        for constant, *parts in zip(op.constant.tolist(), *scaled, strict=True)
    ]


@apply.register
def _multiply(op: lbir.Multiply, netlist: Netlist, operands: list[Values]) -> Values:
    return [product(netlist, x, y) for x, y in zip(*operands, strict=True)]


@apply.register
def _rescale(op: lbir.Rescale, netlist: Netlist, operands: list[Values]) -> Values:
    totals = _shared(netlist, _scaled(netlist, operands[0], op.multiplier))
    rows = zip(totals, *(array.tolist() for array in (op.addend, op.shift, op.low, op.high)), strict=True)
    return [
        rescale(netlist, total.times(1, addend), Rounding(shift, op.rounding, low, high))
        for total, addend, shift, low, high in rows
    ]


@apply.register
def _step(op: lbir.Step, netlist: Netlist, operands: list[Values]) -> Values:
    return [
        step(netlist, total, *(array.tolist() for array in op.function(index)))
        for total, index in zip(_shared(netlist, operands[0]), op.select.tolist(), strict=True)
    ]


def _products(values: Sequence[Sum], weights: Ints, bias: Ints) -> Values:
    return [
        weighted(values, column, constant) for column, constant in zip(weights.T.tolist(), bias.tolist(), strict=True)
    ]


def _scaled(netlist: Netlist, values: Values, multipliers: Ints) -> Values:
    """A power of two joins the sum. Any other multiplier costs less on the total than on each of its terms."""
    factors = multipliers.tolist()
    late = [index for index, factor in enumerate(factors) if abs(factor).bit_count() > 1]
    totals = dict(zip(late, settle(netlist, [values[index] for index in late]), strict=True))
    return [totals.get(index, value).times(factors[index]) for index, value in enumerate(values)]


def _shared(netlist: Netlist, values: Values) -> Values:
    """A sum that one table can read whole needs no adders, shared or not."""
    large = [index for index, value in enumerate(values) if not is_small(value)]
    shared = dict(zip(large, share(netlist, [values[index] for index in large]), strict=True))
    return [shared.get(index, value) for index, value in enumerate(values)]
