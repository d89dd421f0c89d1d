"""Compiles the same networks with qnn2rtl and with alkaid, checks both circuits, and compares area, depth and time.

Usage: python benchmarks/area.py [CASE ...]

alkaid is installed into an environment of its own. Yosys's results are kept, by the Verilog that they belong to.
"""

import argparse
import dataclasses
import hashlib
import itertools
import json
import subprocess
import sys
import venv
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from area_cases import LARGE, MAIN, UNSEEN
from timing import timed

import qnn2rtl
from qnn2rtl import lbir
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation import simulate
from qnn2rtl.synthesis import synthesize_files
from qnn2rtl.tools import run_tool

ALKAID = "alkaid==0.8.2"
SAMPLES = 8
Row = dict[str, Any]


def measured(files: list[Path], top: str, work: Path, check: Any) -> Row:
    """Run `check` and then Yosys, unless this Verilog has been through both."""
    kept = work / "yosys" / f"{hashlib.sha256(b''.join(file.read_bytes() for file in files)).hexdigest()}.json"
    if not kept.exists():
        check()
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(dataclasses.asdict(synthesize_files(files, top, hard_blocks=False))))
    return json.loads(kept.read_bytes())


def compiled(model: Path, folder: Path, target: str, latency: int, interface: str = "wire") -> Row:
    options = ["--target", target, "--interface", interface, "--interval", 1, "--latency", latency]
    options += ["--input-type", "fixed<8,4>"] * ("jettagging" in model.name)
    return timed(sys.executable, "-m", "qnn2rtl", "compile", model, "-o", folder, *options)


def ours(model: Path, work: Path, target: str, latency: int = 0, interface: str = "wire") -> Row:
    folder = model.parent / f"{target}_{interface}_{latency}"
    cost = compiled(model, folder, target, latency, interface)
    design = Design.open(folder)
    files = [folder / name for name in design.manifest["sources"]]
    return cost | measured(
        files, design.manifest["top"], work, lambda: simulate(design, samples=SAMPLES, handshake=False)
    )


def described(graph: lbir.Graph) -> Row:
    """A chain of dense layers, for area_alkaid.py."""
    layers = []
    for node in graph.nodes:
        op, size = node.op, node.output.size
        layer: Row = {"op": type(op).__name__}
        if isinstance(op, lbir.Dense):
            layer |= {"weights": op.weights.tolist(), "bias": op.bias.tolist()}
        elif isinstance(op, lbir.Step):
            layer["functions"] = [
                [part.tolist() for part in op.function(at)] for at in np.broadcast_to(op.select, size)
            ]
        elif isinstance(op, lbir.Rescale):
            layer |= {
                key: np.broadcast_to(getattr(op, key), size).tolist() for key in ("multiplier", "addend", "shift")
            }
            layer["bits"] = node.output.bits
        else:
            continue  # a reshape; anything else fails the comparison of results
        layers.append(layer)
    x = graph.inputs[0].tensor
    return {"low": [x.min] * x.size, "high": [x.max] * x.size, "layers": layers}


def check_peer(graph: lbir.Graph, folder: Path, files: list[Path]) -> None:
    """Simulate alkaid's Verilog against our interpreter. A format is (signed, integer bits, fraction bits)."""
    ports = json.loads((folder / "ports.json").read_bytes())
    codes = random_codes(graph, SAMPLES)
    words = {}
    for side, values in ("inputs", codes[0]), ("outputs", lbir.run(graph, codes)[0]):
        words[side] = [
            "".join(
                format(int(value * 2.0**fraction) % (1 << width), f"0{width}b")
                for value, (signed, whole, fraction) in zip(sample.ravel()[::-1], ports[side][::-1], strict=True)
                if (width := signed + whole + fraction) > 0
            )
            for sample in values
        ]
    trials = [f"x = {len(x)}'b{x}; #100 if (y !== {len(y)}'b{y}) $fatal;" for x, y in zip(*words.values(), strict=True)]
    (folder / "bench.v").write_text(
        f"`timescale 1ns/1ps\nmodule bench; reg clk = 0; always #1 clk = !clk;\n"
        f"reg [{len(words['inputs'][0]) - 1}:0] x; wire [{len(words['outputs'][0]) - 1}:0] y;\n"
        f"peer dut({'.clk(clk), ' * bool(ports['latency'])}.model_inp(x), .model_out(y));\n"
        f"initial begin\n{chr(10).join(trials)}\n$finish; end endmodule\n"
    )
    run_tool(
        ["iverilog", "-g2012", "-s", "bench", "-o", "bench.vvp", "bench.v", *files], folder, "reading alkaid's Verilog"
    )
    run_tool(["vvp", "-n", "bench.vvp"], folder, "comparing alkaid's circuit with the model")


def peer_files(model: Path, python: Path, settings: Row) -> tuple[Path, list[Path], Row]:
    """Run alkaid, once for each setting: its folder, its Verilog and what it took."""
    folder = model.parent / "_".join(["alkaid", *(f"{key}{value:d}" for key, value in settings.items())])
    if not (folder / "cost.json").exists():
        network = model.parent / "network.json"
        network.write_text(json.dumps(described(graph_of(model))))
        cost = timed(python, Path(__file__).with_name("area_alkaid.py"), network, folder, json.dumps(settings))
        (folder / "cost.json").write_text(json.dumps(cost))
    files = sorted(file for file in (folder / "src").rglob("*.v") if file.name != "peer_wrapper.v")
    return folder, files, json.loads((folder / "cost.json").read_bytes())


def peer(model: Path, work: Path, python: Path, settings: Row) -> Row:
    folder, files, cost = peer_files(model, python, settings)
    return cost | measured(files, "peer", work, lambda: check_peer(graph_of(model), folder, files))


def graph_of(model: Path) -> lbir.Graph:
    return qnn2rtl.load(model, **({"input_type": "fixed<8,4>"} if "jettagging" in model.name else {})).graph


def peer_settings(model: Path) -> list[Row]:
    """`binary_lut` only acts on inputs of one bit."""
    tables = (False, True) if graph_of(model).inputs[0].tensor.bits == 1 else (False,)
    return [{"binary_lut": table, "ternary_fuse": fuse} for table, fuse in itertools.product(tables, (False, True))]


def installed_peer(work: Path) -> Path:
    python = work / "alkaid/bin/python"
    if not (work / "alkaid/bin/alkaid").exists():
        venv.create(work / "alkaid", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", ALKAID], check=True)
    return python


def report(case: str, tool: str, row: Row, reference: Row | None = None) -> None:
    ratio = f"{reference['area'] / row['area']:.2f}" if reference else ""
    cells = [row.get(key, "") for key in ("area", "luts", "flip_flops", "levels", "seconds", "megabytes")]
    print("|", " | ".join(map(str, [case, tool, *cells, ratio])), "|", flush=True)


def main() -> None:
    cases = MAIN | UNSEEN | LARGE
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(cases)} or pipelined (default: all)")
    parser.add_argument("--targets", nargs="*", default=["xilinx", "generic"])
    parser.add_argument("--work", type=Path, default=Path("build/area"))
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    python = installed_peer(work)

    print("| Case | Tool | Area | LUTs | Flip-flops | Levels | Seconds | MB | alkaid ÷ this |\n" + "|---" * 9 + "|")
    ratios: dict[str, list[float]] = {target: [] for target in arguments.targets}
    for case in arguments.cases or [*cases, "pipelined"]:
        name = "jet_tagging" if case == "pipelined" else case
        (work / name).mkdir(exist_ok=True)
        model = cases[name](work / name)
        if case in LARGE:
            report(case, "xilinx", compiled(model, model.parent / "xilinx", "xilinx", 0))
        elif case == "pipelined":
            theirs = peer(model, work, python, {"binary_lut": False, "ternary_fuse": False, "latency_cutoff": 3})
            report(case, "alkaid", theirs)
            for interface in "wire", "axis":
                report(case, f"xilinx, {interface}", ours(model, work, "xilinx", 8, interface), theirs)
        else:
            theirs = min(
                (peer(model, work, python, each) for each in peer_settings(model)), key=lambda row: row["area"]
            )
            report(case, "alkaid", theirs)
            for target in arguments.targets:
                report(case, target, row := ours(model, work, target), theirs)
                ratios[target].append(theirs["area"] / row["area"])
    for target, values in ratios.items():
        if values:
            print(f"{target}: alkaid ÷ qnn2rtl has a geometric mean of {geometric_mean(values):.2f}")


if __name__ == "__main__":
    main()
