"""Streamed designs compute their graphs under stalls and resets, with the latency and interval that they state."""

import subprocess

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.simulation import simulate
from qnn2rtl.synthesis import synthesize
from qnn2rtl.tools import find_tool
from support.stream_graphs import Drawing, drawn_graph, drawn_interval, ints, same_window


def checked(graph, **options):
    """`simulate` itself compares with the interpreter, stalls, resets, and holds the design to its latency."""
    design = generate(graph, HardwareOptions(**options))
    result = simulate(design, samples=6, simulator="icarus")
    assert result.latency == design.manifest["latency_cycles"]
    assert np.ceil(result.interval) == design.manifest["interval_cycles"] <= options.get("interval", np.inf)
    return design


def layer_rows(design):
    return [row for row in design.manifest["plan"] if row["operators"]]


def one_layer(shape, make):
    drawing = Drawing(1)
    return drawing.builder.finish([make(drawing, drawing.builder.input("x", shape, -8, 7))])


@pytest.mark.parametrize("seed", range(32))
def test_a_drawn_graph_streams(seed):
    graph = drawn_graph(seed, most_codes=120)
    checked(graph, interval=drawn_interval(seed, graph))


@pytest.mark.parametrize(
    ("shape", "kernel", "interval", "pixels"),
    [
        ((6, 7, 2), 3, 42, 1),
        ((6, 7, 1), 5, 42, 1),
        ((4, 8, 1), 3, 16, 2),
        ((4, 7, 1), 3, 12, 3),
        ((3, 3, 4, 1), 3, 36, 1),
    ],
)
def test_padding_costs_no_clocks(shape, kernel, interval, pixels):
    graph = one_layer(shape, lambda drawing, x: drawing.conv(x, same_window(len(shape) - 1, kernel), 2))
    row = layer_rows(checked(graph, interval=interval, layer="conv:form=unrolled"))[0]
    assert row["input_lanes"] == [pixels * shape[-1]]


def test_a_skip_connection_holds_a_row_and_not_an_image():
    def residual(drawing, x):
        inner = drawing.conv(x, same_window(2, 3), 1)
        return drawing.add(lbir.Add((ints(1, 3), ints(1, 3)), ints(0, 3)), inner, x)

    design = checked(one_layer((12, 10, 1), residual), interval=120)
    assert 10 < layer_rows(design)[-1]["queues"][1] <= 32


@pytest.mark.parametrize("kind", ["max", "sum"])
def test_a_global_pool_takes_several_pixels_a_clock(kind):
    window = lbir.Window((6, 6), (1, 1), (1, 1), (0, 0), (0, 0))
    graph = one_layer((6, 6, 2), lambda drawing, x: drawing.add(lbir.Pool(window, kind, ints([0, 0])), x))
    (row,) = layer_rows(checked(graph, interval=12))
    assert row["kind"] == "folded" and row["input_lanes"] == [6]


@pytest.mark.parametrize("interval", [8, 24, 200])
def test_upsampling_and_pixel_shuffle(interval):
    def enlarged(drawing, x):
        shuffled = drawing.add(lbir.Permute((2, 3, 2, 2, 1), (0, 2, 1, 3, 4), (4, 6, 1)), x)
        return drawing.add(
            lbir.Gather((np.arange(4).repeat(2), np.arange(6).repeat(2), np.arange(1)), ints(0, 3)), shuffled
        )

    checked(one_layer((2, 3, 4), enlarged), interval=interval)


@pytest.mark.parametrize(("bits", "interval"), [(8, 400), (32, 40), (40, 40), (1024, 1)])
def test_stream_bits_set_every_port(bits, interval):
    graph = one_layer((3, 5, 3), lambda drawing, x: drawing.conv(x, same_window(2, 1), 2))
    manifest = checked(graph, interval=interval, stream_bits=bits).manifest
    assert {-(-port["lanes"] * port["lane_bits"] // 8) * 8 for port in manifest["inputs"] + manifest["outputs"]} == {
        bits
    }


def test_odd_ports_and_names():
    builder = lbir.GraphBuilder("module */ `x")
    x, y, _ = (builder.input(name, (5, 3), -4, 3) for name in ("clk", "größe\n// x", "unused"))
    twice = builder.add("queue", lbir.Concat(0), x, x)
    product = builder.add("n1 wire", lbir.Multiply(), x, y)
    checked(builder.finish([twice, product, x, product]), interval=30)


def test_a_design_passes_lint(tmp_path):
    for seed in (10, 13, 28):
        graph = drawn_graph(seed)
        design = generate(graph, HardwareOptions(interval=drawn_interval(seed, graph)))
        command = [find_tool("verilator"), "--lint-only", "-Wall", *design.manifest["sources"]]
        lint = subprocess.run(command, cwd=design.write(tmp_path / str(seed)), capture_output=True, text=True)
        assert lint.returncode == 0, lint.stderr


@pytest.mark.parametrize("max_brams", [0, 8])
def test_line_buffers_become_the_rams_that_were_planned(max_brams):
    window = lbir.Window((2, 1), (1, 1), (1, 1), (0, 0), (0, 0))
    graph = one_layer((4, 500, 4), lambda drawing, x: drawing.add(lbir.Pool(window, "max", ints([0] * 4)), x))
    design = generate(graph, HardwareOptions(interval=2000, max_brams=max_brams))
    resources, estimate = synthesize(design), design.manifest["estimate"]
    assert resources.brams == estimate["brams"] == min(max_brams, 0.5)
    assert resources.flip_flops < 250 and resources.area <= 1.15 * estimate["luts"]
