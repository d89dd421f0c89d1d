"""What a kernel will cost, roughly, from the graph alone."""

import math
from typing import NamedTuple

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.arithmetic.tables import table_cost
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.analysis import Channels, fused_nodes, live_channels
from qnn2rtl.rtl.targets import TARGETS


class Estimate(NamedTuple):
    luts: int
    flip_flops: int
    latency: int


def estimate_kernel(graph: lbir.Graph, options: HardwareOptions) -> Estimate:
    """What `build_kernel` would give, in time that does not grow with the number of positions."""
    fused, live = fused_nodes(graph), live_channels(graph)
    luts, depths = 0.0, {port.tensor: 0.0 for port in graph.inputs}
    for node in graph.nodes:
        if live[node.output].any():
            each, levels = _cost(node, fused, live)
            luts += each * node.output.size * float(live[node.output].mean())
        else:
            levels = 0
        depths[node.output] = levels + max(depths[tensor] for tensor in node.inputs)
    depth = max(depths[port.tensor] for port in graph.outputs)
    target = TARGETS[options.target]
    delays = target.delays
    per_stage = max((1000 / options.clock_mhz - delays.register) // (delays.lut[-1] + delays.chain + 0.3), 1)
    latency = math.ceil(depth / per_stage) if options.latency is None else options.latency
    result_bits = sum(port.tensor.size * port.tensor.bits for port in graph.outputs)
    flip_flops = result_bits + (latency - 1) * max(2 * luts / max(depth, 1), result_bits) if latency else 0
    return Estimate(round(luts * target.luts_per_site), round(flip_flops), latency)


def _digits(weights: Ints) -> Ints:
    size = np.abs(weights).astype(np.uint64)
    return np.bitwise_count(3 * size ^ size).astype(np.int64)


def _span_bits(tensor: lbir.Tensor) -> float:
    spans = (tensor.high - tensor.low).astype(float)
    return float(np.log2(spans[spans > 0] + 1).mean()) if spans.any() else 0.0


def _heap(words: float, bits: float, result: float) -> tuple[float, float]:
    if words <= 1:
        return 0, 0
    return max(0.55 * (words * bits - result), 0) + 0.4 * min(result, bits + 4), max(1.0, 1.1 * math.log2(words) - 0.3)


def _cost(
    node: lbir.Node, fused: dict[lbir.Tensor, lbir.Node], live: dict[lbir.Tensor, Channels]
) -> tuple[float, float]:
    """The LUTs for one element of the result, and the levels."""
    op, bits, result = node.op, _span_bits(node.inputs[0]), _span_bits(node.output)
    if isinstance(op, lbir.Dense | lbir.Conv):
        outputs = len(op.bias) // getattr(op, "groups", 1)
        counts = _digits(op.weights[..., live[node.output]])
        words = float((counts[live[node.inputs[0]]] if isinstance(op, lbir.Dense) else counts).sum()) / counts.shape[-1]
        if outputs > 2 and (np.abs(op.weights) == 1).all():
            words *= 0.45 + 1 / outputs
        luts, levels = _heap(words, bits, result)
        sharing = min(math.log2(outputs * max(float(counts.mean()), 0.1) + 1), math.log2(words + 1) + 3)
        return luts * min(1.0, max(1.22 - 0.085 * sharing, 0.45)), levels + (outputs > 2) * 2
    if isinstance(op, lbir.Pool) and op.kind == "sum":
        return _heap(op.window.taps, bits, result)
    if isinstance(op, lbir.Pool | lbir.ArgMax):
        count = op.window.taps if isinstance(op, lbir.Pool) else node.inputs[0].shape[-1]
        each, levels = (0.2, 0.4) if bits <= 1 else (1, 1) if bits <= 2 else (bits + 0.5, 2)
        return (count - 1) * each, levels * math.ceil(math.log2(count))
    if isinstance(op, lbir.Add):
        words = sum(float(_digits(multiplier).mean()) for multiplier in op.multipliers)
        luts, levels = _heap(words, float(np.mean([_span_bits(tensor) for tensor in node.inputs])), result)
        return (luts / 2, levels / 2) if any(tensor in fused for tensor in node.inputs) else (luts, levels)
    if isinstance(op, lbir.Multiply):
        other = _span_bits(node.inputs[1])
        luts, levels = _heap(min(bits, other), max(bits, other), result)
        return luts + bits * other / 2, levels + 1
    if not isinstance(op, lbir.Rescale | lbir.Step):
        return 0, 0
    if bits <= 6:
        return result * table_cost(math.ceil(bits))[0], 1
    if isinstance(op, lbir.Rescale):
        luts, levels = _heap(float(_digits(op.multiplier).mean()), bits, bits + 2)
        return luts + result / 2 + bits / 4 + (node.inputs[0] not in fused) * bits / 2, levels + 2
    steps = op.thresholds.shape[1]
    if steps <= 1:
        return (0.5, 0) if node.inputs[0] in fused else (bits / 4, 2)
    rank = steps.bit_length()
    multiplied = 0.2 * bits * (bits + rank) if rank > 3 else rank * rank * bits / 12
    return min(multiplied, result * table_cost(math.ceil(bits))[0]), min(rank + 1, 6)
