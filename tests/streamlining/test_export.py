"""The streamlined graph computes what LBIR does, and shows the streamlining."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from qnn2rtl import lbir
from qnn2rtl.lbir.rounding import ROUNDING_MODES
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.lowering import lower
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.streamlining import save, to_qonnx
from support.differential import lowered
from support.random_graphs import random_case
from support.random_graphs.draft import QONNX, Draft
from support.random_graphs.elementwise import batch_norm


def by_qonnx(model, inputs):
    model = ModelWrapper(model)
    feeds = [
        {i.name: np.float32(x[None]) for i, x in zip(model.graph.input, xs, strict=True)}
        for xs in zip(*inputs, strict=True)
    ]
    results = [execute_onnx(model, feed) for feed in feeds]
    return [np.concatenate([result[output.name] for result in results]) for output in model.graph.output]


def check_codes(graph, samples=3):
    """With plain ports, qonnx must give the very codes."""
    ends = [
        [replace(lbir.Port.plain(port.tensor), name=f"{side}{index}") for index, port in enumerate(ports)]
        for side, ports in (("x", graph.inputs), ("y", graph.outputs))
    ]
    codes = random_codes(graph, samples)
    model = to_qonnx(replace(graph, inputs=tuple(ends[0]), outputs=tuple(ends[1])))
    for actual, wanted in zip(by_qonnx(model, codes), lbir.run(graph, codes), strict=True):
        np.testing.assert_array_equal(actual, wanted.astype(np.float64))


@pytest.mark.parametrize("seed", range(40))
def test_qonnx_gives_the_interpreters_results(seed):
    case = random_case(seed, samples=2)
    graph = lowered(case)
    check_codes(graph)
    model = to_qonnx(graph)
    onnx.checker.check_model(model)
    assert [port.name for port in graph.outputs] == [output.name for output in model.graph.output]
    if case.dyadic:
        for port, actual, wanted in zip(
            graph.outputs, by_qonnx(model, case.inputs), lbir.predict(graph, case.inputs), strict=True
        ):
            float32_noise = 1e-6 * (np.abs(wanted).max() + np.abs(port.offset).max())
            np.testing.assert_allclose(actual, wanted, rtol=1e-5 * bool(port.then), atol=float32_noise, strict=False)


@pytest.mark.parametrize("rounding", ROUNDING_MODES)
def test_values_beyond_float32_stay_exact(rounding):
    builder, rng, one = lbir.GraphBuilder("wide"), np.random.default_rng(0), np.ones((1, 1), np.int64)
    x = builder.input("x", (6, 4), -100, 100)
    window, fill = lbir.Window((3,), (1,), (2,), (2,), (1,)), np.array([1, 2, 3, 4])
    y = builder.add("conv", lbir.Conv(window, rng.integers(-(2**26), 2**26, (3, 2, 4)), fill, 2, fill), x)
    y = builder.add("max", lbir.Pool(lbir.Window((2,), (1,), (1,), (0,), (0,)), "max", fill), y)
    shifts = np.array([[0, 1, 2, 9]])
    halved = builder.add("halved", lbir.Rescale(3 * one, one, shifts, rounding, -(2**32) * one, 2**33 * one), y)
    stepped = builder.add("step", lbir.Step(np.array([[-(2**30), 2**31 + 1]]), np.array([[5, -1, 2]]), 0 * one), y)
    check_codes(builder.finish([halved, stepped, builder.add("class", lbir.ArgMax(True), y)]), samples=8)


def quantized(g, x, scale=0.25):
    return g.node("Quant", x, *map(g.constant, (scale, 0, 4)), domain=QONNX, signed=1, narrow=0)


def streamlined(build, shape):
    g = Draft(0)
    x = quantized(g, g.source(shape, lambda count: g.offset(1.0, (count, *shape))))
    return ModelWrapper(to_qonnx(lower(g.model(build(g, x)), LoweringOptions(), "model")))


def layer(g, x):
    if x.rank == 2:
        return g.node("MatMul", x, quantized(g, g.constant(g.offset(1.0, (4, 4)))))
    return g.node("Conv", x, quantized(g, g.constant(g.offset(1.0, (2, 2, 2, 2)))))


def scaled(g, x):
    return g.node("Add", g.node("Mul", x, g.constant(3)), g.constant(0.75))


def op_types(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Identity"]


@pytest.mark.parametrize(("shape", "op_type"), [((4,), "MatMul"), ((2, 3, 3), "Conv")])
def test_scalars_stand_after_the_layer_they_preceded(shape, op_type):
    model = streamlined(lambda g, x: [layer(g, scaled(g, x))], shape)
    assert op_types(model) == ["Div", "Quant", op_type, "Mul", "Add"]


@pytest.mark.parametrize("shape", [(4,), (2, 3, 3)])
def test_batch_norms_are_gone(shape):
    model = streamlined(lambda g, x: [quantized(g, batch_norm(g, layer(g, x)))], shape)
    assert "BatchNormalization" not in op_types(model) and "MultiThreshold" in op_types(model)


def test_the_other_consumers_of_a_fork_are_unchanged():
    def steps_to_first_output(model):
        name, steps = model.graph.output[0].name, []
        while (node := model.find_producer(name)) is not None:
            steps.append((node.op_type, [model.get_initializer(operand).tolist() for operand in node.input[1:]]))
            name = node.input[0]
        return steps

    def fork(g, x):
        y = scaled(g, x)
        return [g.node("Neg", y), layer(g, y)]

    alone, forked = streamlined(lambda g, x: fork(g, x)[:1], (4,)), streamlined(fork, (4,))
    assert "MatMul" in op_types(forked) and steps_to_first_output(forked) == steps_to_first_output(alone)
    x = np.arange(-4, 0)[None] / 4
    np.testing.assert_array_equal(by_qonnx(forked.model, [x])[0], -(3 * x + 0.75))


def test_the_file_is_the_same_every_time(tmp_path):
    for name in ("a.onnx", "b.onnx"):
        save(lowered(random_case(1)), tmp_path / name)
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


def test_the_audio_front_end_is_written_too():
    builder, rng = lbir.GraphBuilder("sound"), np.random.default_rng(0)
    x = builder.add(
        "fft", lbir.Fft(rng.integers(0, 99, 64), 32, 12, "power"), builder.input("x", (128, 1), -2048, 2047)
    )
    check_codes(builder.finish([x, builder.add("mel", lbir.LogMel(rng.integers(0, 9, (33, 4)), 2), x)]))
