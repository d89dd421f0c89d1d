import subprocess
import sys

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.errors import OptionError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.kernel import build_kernel
from qnn2rtl.rtl.unrolled import build_unrolled
from qnn2rtl.simulation import simulate
from qnn2rtl.tools import find_tool
from rtl.graphs import CASES, add, dense

STYLES = {
    "generic": HardwareOptions(target="generic", interface="axis", clock_mhz=300),
    "xilinx": HardwareOptions(target="xilinx", interface="wire", latency=2),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", CASES)
def test_verilog_equals_the_interpreter(name, style):
    design = build_unrolled(CASES[name](), STYLES[style])
    result = simulate(design, samples=40)
    assert (result.latency, result.interval) == (design.manifest["latency_cycles"], 1)


@pytest.mark.parametrize("name", CASES)
def test_lint_is_silent(name, tmp_path):
    design = build_unrolled(CASES[name](), STYLES["generic"])
    design.write(tmp_path)
    command = [find_tool("verilator"), "--lint-only", "-Wall", *design.manifest["sources"]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("latency", [0, 1, 3, 40])
@pytest.mark.parametrize("name", ["residual_with_fork", "unused_and_constant"])
def test_latency_is_exactly_as_asked(name, latency):
    assert simulate(build_unrolled(CASES[name](), HardwareOptions(latency=latency)), samples=8).latency == latency


def test_a_faster_clock_takes_more_stages():
    graph = CASES["ternary_network"]()
    slow, fast = (build_kernel(graph, "k", HardwareOptions(clock_mhz=clock)) for clock in (10, 5000))
    assert (slow.latency, fast.latency) == (1, fast.levels)
    assert slow.flip_flops <= sum(slow.output_bits)


@pytest.mark.parametrize("target", ["generic", "xilinx", "ecp5"])
def test_a_count_of_many_bits_is_a_tree(target):
    builder = lbir.GraphBuilder("count")
    graph = builder.finish([dense(builder, builder.input("x", (200,), 0, 1), np.ones((200, 1)))])
    options = HardwareOptions(target=target, latency=0)
    assert build_kernel(graph, "k", options).levels <= 13  # Wallace's 12 rows of full adders, and one to finish
    assert simulate(build_unrolled(graph, options), samples=8).latency == 0


def test_positions_of_a_convolution_share_a_module():
    builder = lbir.GraphBuilder("image")
    window = lbir.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
    conv = lbir.Conv(window, np.arange(1, 10).reshape(3, 3, 1, 1), np.zeros(1, int), 1, np.zeros(1, int))
    graph = builder.finish([builder.add("conv", conv, builder.input("x", (9, 9, 1), 0, 3))])
    # the inside, four edges and four corners
    assert sum(name.startswith("rtl/k__conv__") for name in build_kernel(graph, "k", HardwareOptions()).files) == 9


def test_a_neuron_that_nothing_reads_costs_nothing():
    weights, luts = np.random.default_rng(0).integers(-8, 8, (6, 5)), []
    for neurons in 3, 5:
        builder = lbir.GraphBuilder("pruned")
        hidden = dense(builder, builder.input("x", (6,), 0, 15), weights[:, :neurons])
        graph = builder.finish([dense(builder, hidden, [[1], [2], [1], [0], [0]][:neurons])])
        luts.append(build_kernel(graph, "k", HardwareOptions()).luts)
    assert luts[0] == luts[1]


def test_any_text_may_name_a_layer():
    builder = lbir.GraphBuilder("module")
    x = builder.input("a\n`define */ b", (2,), 0, 7)
    for name in "wire", "Wire", "слой", "层", "x0", "synopsys translate_off", "clk", "r1_1", "9" * 300:
        x = builder.add(name, lbir.Dense(np.array([[1, 1], [1, -1]]), np.zeros(2, int)), x)
    assert simulate(build_unrolled(builder.finish([x]), HardwareOptions()), samples=8).interval == 1


def test_the_text_is_the_same_in_every_process():
    code = (
        f"import sys; sys.path[:0] = {sys.path!r}\n"
        "from rtl.test_unrolled import *\n"
        "print([build_unrolled(build(), STYLES['xilinx']).files for build in CASES.values()])"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str([build_unrolled(build(), STYLES["xilinx"]).files for build in CASES.values()])


def test_a_very_deep_chain_compiles():
    builder = lbir.GraphBuilder("deep")
    x = total = builder.input("x", (1,), 0, 3)
    for _ in range(1500):
        total = add(builder, [1, 1], 1, total, x)
    assert simulate(build_unrolled(builder.finish([total]), HardwareOptions()), samples=4).interval == 1


def test_too_large_a_graph_is_refused_at_once():
    builder = lbir.GraphBuilder("huge")
    graph = builder.finish([dense(builder, builder.input("x", (4000, 4000, 2), 0, 255), [[3], [5]])])
    with pytest.raises(OptionError, match="larger --interval"):
        build_kernel(graph, "k", HardwareOptions())
