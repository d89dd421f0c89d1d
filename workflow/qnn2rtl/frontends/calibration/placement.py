"""Decides which tensors get a quantizer."""

from dataclasses import dataclass

import onnx

from qnn2rtl.frontends.calibration.kinds import AFFINE, QUANTIZERS, RESHAPING, SELECTING, SUMMING, WEIGHTED
from qnn2rtl.frontends.calibration.network import Network
from qnn2rtl.lbir.ports import HOST_FUNCTIONS


@dataclass(eq=False)
class Grid:
    """Tensors that share one quantizer's settings, and the nodes that compute them."""

    tensors: list[str]
    layers: list[str]
    is_input: bool


def _is_elementwise(net: Network, node: onnx.NodeProto) -> bool:
    others = WEIGHTED | SELECTING | SUMMING | RESHAPING | {"ArgMax", "ArgMin"}
    return node.op_type not in others and len(net.operands(node)) == 1


def _is_affine(net: Network, node: onnx.NodeProto) -> bool:
    divisor = node.op_type == "Div" and node.input[1] in net.varying
    return node.op_type in AFFINE and len(net.operands(node)) == 1 and not divisor


def _chain(net: Network, start: str) -> list[onnx.NodeProto]:
    """The elementwise and reshaping nodes that follow a tensor with no fork. They all become one step function."""
    chain = []
    while (node := net.sole_reader(start)) and (node.op_type in RESHAPING or _is_elementwise(net, node)):
        chain.append(node)
        start = node.output[0]
    return chain


def _needs_no_quantizer(net: Network, end: str, chain: list[onnx.NodeProto]) -> bool:
    """An output leaves as the accumulators themselves, if all that follows them is affine or for the host."""
    readers = [node.op_type for node in net.nodes if end in node.input]
    curved = [node for node in chain if node.op_type not in RESHAPING and not _is_affine(net, node)]
    for_host = not readers and len(curved) == 1 and curved[0] is chain[-1] and chain[-1].op_type in HOST_FUNCTIONS
    return for_host or (set(readers) <= {"ArgMax", "Softmax", "LogSoftmax"} and not curved)


def place_quantizers(net: Network) -> list[Grid]:
    """One quantizer behind each input and each layer that lacks one. The inputs of a Concat share theirs."""
    grids: dict[str, Grid] = {}
    passed: set[str] = set()

    def begin(start: str, layer: str, is_input: bool) -> None:
        chain = _chain(net, start)
        if own := [index for index, node in enumerate(chain) if node.op_type in QUANTIZERS]:
            passed.update(node.output[0] for node in chain[: own[-1] + 1])
            return
        if is_input:  # The host can scale an input, but a curve must be computed from codes.
            curves = (i for i, node in enumerate(chain) if node.op_type not in RESHAPING and not _is_affine(net, node))
            chain = chain[: next(curves, len(chain))]
        elif _needs_no_quantizer(net, chain[-1].output[0] if chain else start, chain):
            passed.update(node.output[0] for node in chain)
            return
        while chain and chain[-1].op_type in RESHAPING - {"Cast"}:
            chain.pop()
        passed.update(node.output[0] for node in chain)
        end = chain[-1].output[0] if chain else start
        grids[end] = Grid([end], [layer, *(node.name for node in chain)], is_input)

    for name in net.inputs:
        begin(name, name, True)
    for node in net.nodes:
        if node.output[0] in passed or node.op_type in {*QUANTIZERS, "ArgMax", "ArgMin", "Softmax", "LogSoftmax"}:
            continue
        if node.op_type not in RESHAPING | SELECTING:
            begin(node.output[0], node.name, False)
            continue
        shared, *others = dict.fromkeys(grids[name] for name in net.operands(node) if name in grids) or [None]
        if shared is None:
            continue
        for other in filter(None, others):
            shared.tensors += other.tensors
            shared.layers += other.layers
            shared.is_input |= other.is_input
            grids.update({name: shared for name, grid in grids.items() if grid is other})
        grids.update(dict.fromkeys(node.output, shared))
    return list(dict.fromkeys(grids.values()))
