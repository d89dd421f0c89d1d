"""What goes with a design works without qnn2rtl."""

import json
import re
import runpy
import subprocess
import tkinter
from dataclasses import replace

import numpy as np
import pytest

from qnn2rtl import lbir
from qnn2rtl.handover import handover_files
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.packer import Port
from qnn2rtl.rtl.manifest import port_entry
from support.differential import lowered
from support.handwritten import chain
from support.random_graphs import random_case


def follow_the_datasheet(folder):
    (commands,) = re.findall(r"```sh\n(.*?)```", (folder / "datasheet.md").read_text(), re.DOTALL)
    commands = commands.replace("# add +waves for", "+waves #")
    return subprocess.run(["sh", "-ec", commands], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("interface", "edit"), [("axis", ("8'd3, low", "8'd2, low")), ("wire", ("6'd1", "6'd0"))])
def test_the_testbench_passes_a_right_design_and_fails_a_wrong_one(tmp_path, interface, edit):
    right = follow_the_datasheet(chain(interface).write(tmp_path / "right one"))
    assert (right.returncode, right.stderr) == (0, "") and "PASS: 16 samples" in right.stdout
    assert "WARNING" not in right.stdout and (tmp_path / "right one/testbench/waves.vcd").stat().st_size
    wrong = follow_the_datasheet(chain(interface, edit).write(tmp_path / "wrong one"))
    assert wrong.returncode and "FAIL" in wrong.stdout and "PASS" not in wrong.stdout


def test_the_packer_gives_the_testbenchs_bytes(tmp_path):
    folder = chain().write(tmp_path)
    assert "qnn2rtl" not in re.findall(r"^(?:from|import) (\w+)", (folder / "host/packer.py").read_text(), re.MULTILINE)
    (source,), (result,) = runpy.run_path(str(folder / "host/packer.py"))["load"](folder / "manifest.json")
    assert source.pack(source.encode([[1.2, -1, 2.5, 99, -8]])).tobytes() == bytes([0xF1, 0x72, 0x08])
    sent, received = (
        b"".join(bytes.fromhex(line)[::-1] for line in (folder / f"testbench/{port}.hex").read_text().split())
        for port in ("s_axis", "m_axis")
    )
    assert np.array_equal(result.decode(result.unpack(received)), 3 * source.unpack(sent) + 1)
    with pytest.raises(ValueError, match="6 bytes a sample, but got 5"):
        result.unpack(received[:5])
    with pytest.raises(ValueError, match="integers from -8 to 7"):
        source.pack([[0, 0, 0, 0, 8]])


def test_the_packer_encodes_as_the_model_does():
    for case in map(random_case, [*range(40), 1054, 1578, 1778]):
        graph = lowered(case)
        for port, x, codes in zip(graph.inputs, case.inputs, lbir.encode(graph, case.inputs), strict=True):
            host = Port(json.loads(json.dumps(port_entry(port, "s_axis", "input", lanes=1, lane_bits=16))))
            words = host.pack(host.encode(x))
            assert np.array_equal(words.view("<i2").reshape(codes.shape), codes)
            assert np.array_equal(host.decode(host.unpack(words)), port.decode(codes))


@pytest.mark.parametrize("vendor", ["vivado", "quartus"])
def test_the_vendor_scripts_are_whole_tcl_that_names_every_source(tmp_path, monkeypatch, vendor):
    """With no vendor tool, Tcl itself runs them, and notes the commands that it does not know."""
    folder = chain().write(tmp_path / "a [b] $c")
    monkeypatch.chdir(tmp_path)
    tcl = tkinter.Tcl()
    tcl.eval("set argc 0; set seen {}; proc unknown args {lappend ::seen $args; return}")
    tcl.call("source", str(folder / vendor / "build.tcl"))
    assert "chain.v" in tcl.eval("set seen") and tcl.eval("pwd") == str(folder / vendor)
    (constraint,) = (folder / vendor).glob("clock.*")
    assert (
        "no vendor tool has run" in constraint.read_text()
        and "-period 5.000 [get_ports aclk]" in constraint.read_text()
    )


def test_a_name_stays_text_in_the_datasheet():
    design = chain()
    inputs = [design.manifest["inputs"][0] | {"name": "a|b\n<i>`c`"}]
    text = handover_files(replace(design, manifest=design.manifest | {"inputs": inputs}))["datasheet.md"]
    assert r"| `s_axis_tdata` | in | 8 | The model's input a\|b \<i\>\`c\` |" in text


@pytest.mark.parametrize("options", [{"interval": 1, "interface": "wire", "latency": 0}, {"interval": 9}])
def test_the_testbench_serves_several_inputs_and_outputs(tmp_path, options):
    builder, one = lbir.GraphBuilder("two"), np.ones(1, int)
    a, b = builder.input("a", (5,), -4, 3), builder.input("b", (5,), 0, 1)
    graph = builder.finish(
        [builder.add("sum", lbir.Add((one, 3 * one), one), a, b), builder.add("class", lbir.ArgMax(False), a)]
    )
    run = follow_the_datasheet(generate(graph, HardwareOptions(**options)).write(tmp_path))
    assert run.returncode == 0 and "PASS" in run.stdout
