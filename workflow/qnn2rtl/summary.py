"""Models and designs as short text."""

from collections.abc import Sequence

import numpy as np

from qnn2rtl import lbir


def table(rows: Sequence[Sequence[object]]) -> str:
    """Align the columns; the first row is the header."""
    cells = [[_printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _shape(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "1"


def _codes(tensor: lbir.Tensor) -> str:
    return f"{'' if tensor.signed else 'u'}int{tensor.bits}, {tensor.min} to {tensor.max}"


def _number(array: np.ndarray) -> str:
    return f"{array.item():.6g}" if array.size == 1 else f"{array.min():.4g} to {array.max():.4g}"


def _detail(op: lbir.Operator) -> str:
    if isinstance(op, lbir.Conv | lbir.Dense):
        kernel = f"{_shape(op.window.kernel)} kernel, " if isinstance(op, lbir.Conv) else ""
        return f"{kernel}{np.count_nonzero(op.weights):,} of {op.weights.size:,} weights nonzero"
    if isinstance(op, lbir.Pool):
        return f"{_shape(op.window.kernel)} {op.kind}"
    if isinstance(op, lbir.Step):
        return f"{len(op.thresholds):,} × {op.thresholds.shape[1]:,} thresholds"
    return op.rounding if isinstance(op, lbir.Rescale) and op.shift.any() else ""


def describe_graph(graph: lbir.Graph) -> str:
    """The ports, then a row a layer."""
    ports: list[Sequence[object]] = [("port", "name", "shape", "codes", "scale", "offset", "then")]
    for side, group in (("input", graph.inputs), ("output", graph.outputs)):
        ports += [
            (side, p.name, _shape(p.shape), _codes(p.tensor), _number(p.scale), _number(p.offset), p.then or "")
            for p in group
        ]
    layers: list[Sequence[object]] = [("layer", "operator", "shape", "codes", "")]
    layers += [
        (node.name, type(node.op).__name__, _shape(node.output.shape), _codes(node.output), _detail(node.op))
        for node in graph.nodes
    ]
    return f"{table(ports)}\n\n{table(layers)}"


def describe_timing(manifest: dict) -> str:
    return (
        f"top module {manifest['top']} ({manifest['target']}, {manifest['interface']}): "
        f"latency {manifest['latency_cycles']:,} cycles, interval {manifest['interval_cycles']:,}"
    )
