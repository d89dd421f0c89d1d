"""Rates, budgets, overrides and refusals, and how a plan is shown."""

import xml.etree.ElementTree as ElementTree
from itertools import islice, product

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.errors import OptionError
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.options.parts import PARTS, find_part
from qnn2rtl.rtl.stream.layout import Stream
from qnn2rtl.rtl.stream.timing import EVERY, Events, Wait
from qnn2rtl.schedule.display import dataflow_svg, describe_plan, multiplier_use
from qnn2rtl.schedule.routes import route
from qnn2rtl.schedule.solver import solve
from qnn2rtl.simulation import simulate
from support.stream_graphs import Drawing, same_window


@pytest.fixture(scope="module")
def mlp():
    drawing = Drawing(0)
    x = drawing.builder.input("x", (60,), -128, 127)
    for name, shape in (("<first>:1", (60, 48)), ("second", (48, 20))):
        op = lbir.Dense(drawing.between(-127, 127, shape), np.zeros(shape[1], np.int64))
        x = drawing.narrowed(drawing.builder.add(name, op, x))
    return drawing.builder.finish([x])


def planned(graph, **options):
    return generate(graph, HardwareOptions(**options)).manifest


def test_a_longer_interval_takes_less_hardware(mlp):
    manifests = [planned(mlp, interval=interval, max_dsps=0, max_brams=0) for interval in (10, 60, 240)]
    luts = [manifest["estimate"]["luts"] for manifest in manifests]
    assert luts[0] > 2 * luts[1] > 3 * luts[2]
    assert all(manifest["estimate"]["dsps"] == manifest["estimate"]["brams"] == 0 for manifest in manifests)
    assert multiplier_use(manifests[1]) > 0.85


def test_a_rate_is_an_interval_at_the_clock(mlp):
    assert planned(mlp, rate=1e6, clock_mhz=100) == planned(mlp, interval=100, clock_mhz=100)


def test_a_larger_budget_buys_speed(mlp):
    small, large = (planned(mlp, max_luts=luts, max_dsps=4) for luts in (1500, 6000))
    assert small["estimate"]["luts"] <= 1500 and 3000 < large["estimate"]["luts"] <= 6000
    assert max(small["estimate"]["dsps"], large["estimate"]["dsps"]) <= 4
    assert small["interval_cycles"] > 2 * large["interval_cycles"]
    least = planned(mlp, minimize="area")
    assert least["interval_cycles"] > small["interval_cycles"] and least["estimate"]["luts"] < small["estimate"]["luts"]


def test_what_fits_unrolled_is_unrolled():
    drawing = Drawing(0)
    manifest = planned(drawing.builder.finish([drawing.dense(drawing.input((2, 6)))]))
    assert manifest["interval_cycles"] == 1 and describe_plan(manifest) == dataflow_svg(manifest) == ""


def test_dsps_stand_in_for_scarce_luts(mlp):
    free = planned(mlp, interval=60, max_dsps=0)["estimate"]
    tight = planned(mlp, interval=60, max_luts=free["luts"] * 3 // 4)["estimate"]
    assert tight["dsps"] > 0 and tight["luts"] <= free["luts"] * 3 / 4


def test_a_layer_can_be_overridden(mlp):
    rows = planned(mlp, interval=200, layer=["<first>:1:lanes=20, dsps=0", "second:interval=30"])["plan"]
    assert (rows[1]["input_lanes"], rows[1]["dsps"]) == ([20], 0) and rows[2]["cycles"] <= 30
    assert planned(mlp, interval=200, layer="second:form=unrolled")["plan"][2]["kind"] == "unrolled"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": 8, "max_luts": 500, "max_dsps": 0}, r"at 8 cycles .* LUTs \([\d,]+ over the limit of 500\)"),
        ({"interval": 1, "max_luts": 500}, r"at 1 cycle a sample needs about .* longer --interval"),
        ({"max_luts": 20}, r"the smallest design needs about \d+ LUTs .* raise --max-luts"),
        ({"interval": 10, "stream_bits": 16}, r"'x' has 60 codes of 8 bits, which do not pass .* in 10 cycles"),
        ({"stream_bits": 12}, "multiple of 8"),
        ({"interval": 5, "latency": 3}, "leave out either it or --interval"),
        ({"stream_bits": 32, "interface": "wire"}, "leave out either it or --stream-bits"),
        ({"rate": 1e9}, "more than a sample a clock at 200 MHz"),
        ({"part": "xc7z0200"}, "it must be one of .*xc7z020"),
        ({"layer": "third:lanes=2"}, "not a layer; the layers are '<first>:1', 'second'"),
        ({"layer": "second:pe=2"}, "it must be NAME: and then any of"),
        ({"interval": 10, "layer": "second:lanes=1"}, "'second' has no form with lanes=1 that takes at most 10"),
    ],
)
def test_refusals(mlp, options, message):
    with pytest.raises(OptionError, match=message):
        planned(mlp, **options)


def test_parts_are_found_by_their_order_codes():
    assert find_part("XC7Z020CLG400-1") == find_part(None) == (53200, 220, 140)
    assert find_part("LFE5UM5G-85F-8BG381C") == PARTS["lfe5u-85f"]


def test_the_plan_is_shown_with_its_bottleneck(mlp):
    manifest = planned(mlp, interval=100, layer="second:interval=20")
    lines = describe_plan(manifest).splitlines()
    assert [line.split()[0] for line in lines if line.endswith("bottleneck")] == ["<first>:1"]
    texts = [element.text for element in ElementTree.fromstring(dataflow_svg(manifest)).iter() if element.text]
    assert any(text.startswith("<first>:1 (Dense") for text in texts)
    assert sum("the bottleneck" in text for text in texts) == 2  # its label and its tooltip


def test_a_large_image_keeps_only_rows():
    drawing = Drawing(0)
    x = drawing.builder.input("x", (400, 500, 2), 0, 15)
    manifest = planned(drawing.builder.finish([drawing.conv(x, same_window(2, 3), 2)]), interval=200_000)
    assert manifest["interval_cycles"] == 200_000 and 200_501 < manifest["latency_cycles"] < 200_520
    assert manifest["estimate"]["brams"] <= 0.5 and manifest["estimate"]["luts"] < 1000


def test_any_two_cuts_convert_as_fast_as_the_slower():
    codes = Stream(60, 4, False, 1, 1)
    cuts = {codes.cut(length, lanes) for length in (5, 6, 12, 60) for lanes in (1, 2, 3, 4, 5, 7, 9, 60)}
    for source, target in product(cuts, cuts):
        cycles = max(source.beats, target.beats)
        assert route(source, target, cycles).cycles == cycles


@pytest.mark.parametrize(("places", "period"), [(1, 50), (2, 25), (5, 10), (0, None)])
def test_the_solver_follows_a_loop_of_credits(places, period):
    """A place comes back 5 clocks after it is booked, so 10 beats take 50 / places clocks."""
    there, back = (
        Wait(10, Events(1, EVERY), Events(0, EVERY, 4)),
        Wait(10, Events(0, EVERY), Events(1, EVERY, 1), places),
    )
    ends = [moment.ends[1] for moment in islice(solve([10, 10], [there, back]), 4)]
    assert np.diff(ends).tolist() == ([period] * 3 if period else [])


def test_spare_dsps_go_to_the_layer_that_they_can_hold(mlp):
    """The first layer gains the most from DSPs, but there are only enough for the second."""
    in_luts = planned(mlp, interval=30, max_dsps=0)["estimate"]["luts"]
    rows = planned(mlp, interval=30, max_dsps=24, max_luts=round(1.12 * in_luts))["plan"]
    assert rows[1]["dsps"] < rows[2]["dsps"] <= 24


def test_a_strided_pointwise_convolution_can_be_faster_than_its_input_pixels():
    builder, window = lbir.GraphBuilder("sparse"), lbir.Window((1, 1), (3, 2), (1, 1), (2, 1), (0, 0))
    conv = lbir.Conv(window, np.array([[[[3, -2]]]]), np.zeros(2, int), 1, np.zeros(1, int))
    graph = builder.finish([builder.add("conv", conv, builder.input("x", (5, 3, 1), 0, 7))])
    assert simulate(generate(graph, HardwareOptions(interval=7)), samples=8).interval <= 7
