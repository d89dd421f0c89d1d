"""What the graph alone says about its unrolled form."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qnn2rtl import lbir
from qnn2rtl.lbir.arrays import per_channel, with_rank

TAKES_SUMS = lbir.Add | lbir.Rescale | lbir.Step

Channels = NDArray[np.bool_]


def fused_nodes(graph: lbir.Graph) -> dict[lbir.Tensor, lbir.Node]:
    """The nodes whose sums are never added up, but go on into the heaps of their one consumer."""
    uses = Counter([tensor for node in graph.nodes for tensor in node.inputs] + [port.tensor for port in graph.outputs])
    wanted = {tensor for node in graph.nodes if isinstance(node.op, TAKES_SUMS) for tensor in node.inputs}
    return {
        node.output: node for node in graph.nodes if node.output in wanted and uses[node.output] == 1 and _sums(node.op)
    }


def _sums(op: lbir.Operator) -> bool:
    return (
        op.kind == "sum"
        if isinstance(op, lbir.Pool)
        else isinstance(op, lbir.Dense | lbir.Conv | lbir.Add | lbir.Multiply)
    )


def channel_ranges(tensor: lbir.Tensor) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    channels = tensor.shape[-1] if tensor.shape else 1
    low, high = with_rank(tensor.low, 1), with_rank(tensor.high, 1)
    return per_channel(low, channels, np.minimum), per_channel(high, channels, np.maximum)


def live_channels(graph: lbir.Graph) -> dict[lbir.Tensor, Channels]:
    """The channels that vary and can affect an output. The others must not sway what is shared."""
    tensors = [port.tensor for port in graph.inputs] + [node.output for node in graph.nodes]
    varies = {tensor: np.less(*channel_ranges(tensor)) for tensor in tensors}
    live = {tensor: np.zeros_like(varies[tensor]) for tensor in tensors}
    live |= {port.tensor: varies[port.tensor].copy() for port in graph.outputs}
    for node in reversed(graph.nodes):
        op, wanted = node.op, live[node.output]
        if isinstance(op, lbir.Dense):
            read = op.weights[:, wanted].any(axis=1)
        elif isinstance(op, lbir.Conv):
            used = (op.group_matrices() != 0) & wanted.reshape(op.groups, 1, -1)
            read = used.any(axis=2).reshape(op.groups, op.window.taps, -1).any(axis=1).ravel()
        else:
            read = wanted if isinstance(op, TAKES_SUMS | lbir.Multiply | lbir.Pool) else wanted.any()
        for tensor in node.inputs:
            live[tensor] |= read & varies[tensor]
    return live


def with_separate_pools(graph: lbir.Graph) -> lbir.Graph:
    """Take maxima an axis at a time where windows overlap, so that neighbours share comparisons."""
    nodes = []
    for node in graph.nodes:
        while (
            isinstance(op := node.op, lbir.Pool) and op.kind == "max" and (axis := _overlapping(op.window)) is not None
        ):
            along, across = (replace(op, window=_part(op.window, axis, only)) for only in (True, False))
            shape, *bounds = along.infer(*node.inputs)
            low, high = (with_rank(np.asarray(bound, np.int64), len(shape)) for bound in bounds)
            nodes.append(lbir.Node(along, node.inputs, lbir.Tensor(f"{node.name}_axis{axis}", shape, low, high)))
            node = lbir.Node(across, (nodes[-1].output,), node.output)
        nodes.append(node)
    return replace(graph, nodes=tuple(nodes))


def _overlapping(window: lbir.Window) -> int | None:
    """An axis whose maxima are read by several windows along the others."""
    wide = [axis for axis, size in enumerate(window.kernel) if size > 1]
    shared = [axis for axis in wide if window.strides[axis] < window.kernel[axis] and window.dilations[axis] == 1]
    return next((axis for axis in wide if set(shared) - {axis}), None)


def _part(window: lbir.Window, axis: int, only: bool) -> lbir.Window:
    """The window along `axis` only, or along all the others."""
    fields = (window.kernel, 1), (window.strides, 1), (window.dilations, 1), (window.before, 0), (window.after, 0)
    return lbir.Window(
        *(tuple(n if (at == axis) == only else idle for at, n in enumerate(row)) for row, idle in fields)
    )
