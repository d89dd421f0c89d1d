"""Holding the interpreter to the exact reference, and the Verilog to the interpreter, on a random graph."""

import random

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.hardware import generate
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.lowering import lower
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.simulation import simulate
from support.reference import evaluate

FLOAT64_NOISE = 2.0**-44
"""A port's scale and offset are float64, so decoding rounds; wherever a code is worth more than this, it is checked."""


def lowered(case):
    return lower(clean(case.model), LoweringOptions(**case.options), f"random_{case.seed}")


def check_interpreter(case, graph):
    """Every output code must stand for the reference's value, with no excuse for ties."""
    codes = lbir.run(graph, lbir.encode(graph, case.inputs))
    producers = {node.output[0]: node for node in case.model.graph.node}
    names = [output.name for output in case.model.graph.output]
    for index, port in enumerate(graph.outputs):
        if port.then:
            assert producers[names[index]].op_type == port.then
            names[index] = producers[names[index]].input[0]
    expected = evaluate(case.model, case.inputs, names)
    if case.options.get("class_only"):
        scores = zip(expected, graph.outputs, strict=True)
        expected = [y.reshape(len(codes[0]), -1).argmax(axis=1).reshape(-1, *port.shape) for y, port in scores]
    for port, actual, wanted in zip(graph.outputs, codes, expected, strict=True):
        decoded = port.decode(actual)
        assert decoded.shape == wanted.shape, f"{port.name!r} has the shape {decoded.shape}, not {wanted.shape}"
        noise = FLOAT64_NOISE * (np.abs(decoded) + np.abs(port.offset))
        wrong = np.argwhere(np.abs(decoded - wanted.astype(float)) > noise)
        assert not len(wrong), (
            f"{port.name!r} differs in {len(wrong)} of {wanted.size} values; at {wrong[0].tolist()} it is "
            f"{decoded[*wrong[0]]:.17g}, not {float(wanted[*wrong[0]]):.17g}"
        )
    if any(port.then for port in graph.outputs):
        for actual, wanted in zip(lbir.decode(graph, codes), evaluate(case.model, case.inputs), strict=True):
            np.testing.assert_allclose(actual, wanted.astype(float), rtol=1e-9, atol=1e-12)


def draw_design(seed, graph, streamed=0.6):
    options = draw_hardware(seed, graph, streamed)
    design = generate(graph, options)
    assert design.manifest["interval_cycles"] <= options.interval
    return design


def draw_hardware(seed, graph, streamed):
    """Options for an unrolled design or, with the probability `streamed`, for one at any slower rate."""
    chance = random.Random(seed)
    options = {
        "target": chance.choice(["generic", "generic", "xilinx", "ecp5"]),
        "clock_mhz": chance.choice([50, 200, 200, 400]),
    }
    if chance.random() < streamed:
        largest = max(
            tensor.size for tensor in [port.tensor for port in graph.inputs] + [n.output for n in graph.nodes]
        )
        return HardwareOptions(interval=max(2, round(largest * 2 ** chance.uniform(-3, 4))), **options)
    latency = chance.choice([None, None, 0, 1, 3])
    return HardwareOptions(interval=1, latency=latency, interface=chance.choice(["axis", "axis", "wire"]), **options)


def check_verilog(case, design, samples=6):
    """Simulate the case's own samples and some of extreme codes, at full rate and under the seed's stalls."""
    graph = design.graph
    parts = zip(lbir.encode(graph, case.inputs), random_codes(graph, 8, case.seed), strict=True)
    codes = [np.concatenate([own[:samples], drawn[[2, -2, -1]]]) for own, drawn in parts]
    result = simulate(design, codes=codes, seed=case.seed)
    for actual, wanted in zip(result.codes, lbir.run(graph, codes), strict=True):
        assert np.array_equal(actual, wanted)
    # A loop through queues can make the gaps between samples alternate, and the manifest gives the longest.
    gaps, interval = np.diff(result.finishes).tolist(), design.manifest["interval_cycles"]
    read = {tensor for node in graph.nodes for tensor in node.inputs} | {port.tensor for port in graph.outputs}
    unused = {port.name for port in graph.inputs if port.tensor not in read}
    # The outputs can run ahead of an unused input that is the slowest port.
    ahead = any(row["name"] in unused and row["cycles"] == interval for row in design.manifest.get("plan", ()))
    right = max(gaps) <= interval if ahead else max(gaps) == interval
    assert right, f"samples finish {gaps} cycles apart, and the manifest says {interval}"
