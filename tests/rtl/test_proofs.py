"""What Yosys can show of the Verilog as written: that it equals the plain sums, and that real slices can hold it."""

import json
from collections import defaultdict

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.errors import ToolError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.unrolled import build_unrolled
from qnn2rtl.tools import run_tool
from rtl.graphs import CASES, dense

# inputs, outputs, the weights to choose from, and the inputs' range
LAYERS = {
    "binary": (13, 4, (-1, 1), (0, 1)),
    "ternary": (7, 6, (-1, 0, 1, 1), (0, 3)),
    "signed": (3, 5, range(-32, 32), (-8, 7)),
}


def written(graph, folder, **options):
    design = build_unrolled(graph, HardwareOptions(interface="wire", top="unit", **options))
    design.write(folder)
    return f"read_verilog {' '.join(design.manifest['sources'])}"


def prove(layer, target, folder, error=0):
    inputs, outputs, choices, ends = LAYERS[layer]
    rng, builder = np.random.default_rng(0), lbir.GraphBuilder(layer)
    weights, bias = rng.choice(choices, (inputs, outputs)), rng.integers(-20, 20, outputs)
    x = builder.input("x", (inputs,), *ends)
    y = dense(builder, x, weights, bias)
    read = written(builder.finish([y]), folder, target=target, latency=0)
    weights[0, 0] += error

    lines = [
        f"module proof(input [{inputs * x.bits - 1}:0] x, output same);",
        f"wire [{outputs * y.bits - 1}:0] y, plain;",
    ]
    for index in range(inputs):
        code = f"x[{index * x.bits} +: {x.bits}]"
        lines.append(f"wire [{y.bits - 1}:0] x{index} = {f'$signed({code})' if x.signed else code};")
    for index in range(outputs):
        products = "".join(
            f" + x{row} * {y.bits}'d{weight % 2**y.bits}" for row, weight in enumerate(weights[:, index])
        )
        lines.append(f"assign plain[{index * y.bits} +: {y.bits}] = {y.bits}'d{bias[index] % 2**y.bits}{products};")
    lines += ["unit unit(.clk(1'b0), .x(x), .y(y));", "assign same = y == plain;", "endmodule"]
    (folder / "proof.v").write_text("\n".join(lines))
    cells = "read_verilog -defer +/xilinx/cells_sim.v; " * (target == "xilinx")
    script = (
        f"{cells}{read} proof.v; hierarchy -top proof; proc; flatten -wb; opt_clean; sat -verify -prove same 1 proof"
    )
    run_tool(["yosys", "-q", "-p", script], folder, "proving")


@pytest.mark.parametrize("target", ["generic", "xilinx"])
@pytest.mark.parametrize("layer", LAYERS)
def test_netlist_equals_the_sum_of_products(layer, target, tmp_path):
    prove(layer, target, tmp_path)


def test_the_proof_fails_for_a_wrong_weight(tmp_path):
    with pytest.raises(ToolError, match="proof did fail"):
        prove("ternary", "xilinx", tmp_path, error=1)


def check_slices(module):
    """The rules of AMD's UG474 for the pins of a slice. Returns how many carry cells there are."""
    cells = [(cell["type"], cell["connections"]) for cell in module["cells"].values()]
    readers = defaultdict(list)
    for kind, pins in [*cells, *(("port", {"I": port["bits"]}) for port in module["ports"].values())]:
        for pin, nets in pins.items():
            for net in nets if pin not in ("O", "O5", "O6", "CO") else ():
                readers[net].append((kind, pin))
    luts = {pins.get("O6", pins.get("O"))[0]: pins for kind, pins in cells if kind.startswith("LUT")}
    assert all(pins["I5"] == ["1"] for kind, pins in cells if kind == "LUT6_2"), "two outputs need five inputs or fewer"

    carries = [pins for kind, pins in cells if kind == "CARRY4"]
    for pins in carries:
        # A position's sum has its one way out, so its carry may only go on to the slice above.
        assert not any(readers[net] for net in pins["CO"][:3]) and readers[pins["CO"][3]] in ([], [("CARRY4", "CI")])
        assert pins["CI"] == ["0"] or (pins["CYINIT"] == ["0"] and any(pins["CI"] == c["CO"][3:] for c in carries))
        for place, (select, datum) in enumerate(zip(pins["S"], pins["DI"], strict=True)):
            second = None
            if isinstance(select, int):
                assert readers[select] == [("CARRY4", "S")], "S comes from a LUT of its own"
                second = luts[select].get("O5", [None])[0]
                assert second is None or (second == datum and readers[second] == [("CARRY4", "DI")])
            bypassed = {datum} - {second} | set(pins["CYINIT"] if place == 0 else ())
            assert len(bypassed - {"0", "1"}) <= 1, "a site has one bypass pin"
    return len(carries)


@pytest.mark.parametrize("latency", [0, 3])
def test_primitives_fit_real_slices(latency, tmp_path):
    carries = 0
    for name, build in CASES.items():
        read = written(build(), tmp_path / name, target="xilinx", latency=latency)
        run_tool(["yosys", "-q", "-p", f"{read}; proc; write_json cells.json"], tmp_path / name, "reading")
        carries += sum(map(check_slices, json.loads((tmp_path / name / "cells.json").read_bytes())["modules"].values()))
    assert carries > 100
