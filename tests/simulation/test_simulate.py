"""The simulation passes right designs, and names what is wrong with others."""

import re
import tempfile
from importlib import resources

import numpy as np
import pytest

from qnn2rtl.errors import DataError, OptionError, ToolError, VerificationError
from qnn2rtl.simulation import simulate
from qnn2rtl.simulation.simulators import yosys_cell_models
from qnn2rtl.tools import run_tool
from support.handwritten import chain


@pytest.mark.parametrize(("interface", "timing"), [("axis", (4, 3)), ("wire", (2, 1))])
def test_a_right_design_gives_its_outputs_and_timing(interface, timing):
    x = np.arange(-8, 7).reshape(3, 5)
    result = simulate(chain(interface), x)
    assert np.array_equal(result.outputs[0], 3 * x + 1)
    assert (result.latency, result.interval) == timing
    assert (result.samples, result.simulator, len(result.checks)) == (3, "icarus", 4 if interface == "axis" else 1)


@pytest.mark.parametrize(
    ("interface", "edit", "message"),
    [
        ("axis", ("low * 8'd3", "low * 8'd5"), "first layer that differs is 'tripled': element [0]"),
        ("axis", ("tripled[15:8] + 8'd1", "tripled[15:8]"), "first layer that differs is 'shifted': element [1]"),
        ("wire", ("6'sd3", "6'sd2"), "first layer that differs is 'tripled'"),
        ("wire", ("6'd1", "6'bx"), "undefined bits in sample 0. The first layer that differs is 'shifted'"),
        (
            "axis",
            ("valid <= {valid[0],", "valid <= {1'b0,"),
            "0 of 192 beats. The first layer that differs is 'shifted'",
        ),
        ("axis", ("last[0] ? 8'd0 :", ""), "unused lanes that are not zero"),
        ("axis", ("valid[1], last[1]}", "valid[1], 1'b1}"), "m_axis has tlast on the wrong beat"),
        ("axis", ("!valid[1] || m_axis_tready", "1"), "under stalls: m_axis drops tvalid before the beat is taken"),
        ("axis", ("valid[1], last[1]}", "valid[1] && m_axis_tready, last[1]}"), "under stalls: it hangs"),
        ("axis", ("if (s_axis_tvalid) beat", "if (s_axis_tvalid || beat) beat"), "under stalls"),
        ("axis", ("valid[1], last[1]}", "1'bx, last[1]}"), "m_axis has an undefined tvalid"),
        ("axis", ("s_axis_tready = move", "s_axis_tready = 1'bz"), "s_axis has an undefined tready"),
        ("axis", ("{valid, beat} <= 0;\n  end", "valid <= 0;\n  end\n  initial beat = 0;"), "after a reset"),
    ],
)
def test_a_corrupted_design_fails(interface, edit, message):
    with pytest.raises(VerificationError, match=re.escape(message)):
        simulate(chain(interface, edit))


@pytest.mark.parametrize(
    ("interface", "claims", "message"),
    [
        ("axis", {"latency_cycles": 5}, "latency is 4 cycles and the manifest says 5"),
        ("axis", {"interval_cycles": 2}, "interval is 3 cycles and the manifest says 2"),
        ("wire", {"latency_cycles": 3}, "the fault lies in the ports or their timing"),
    ],
)
def test_a_wrong_manifest_fails(interface, claims, message):
    with pytest.raises(VerificationError, match=message):
        simulate(chain(interface, **claims), handshake=False)


def test_verilator_builds_once_among_folders_with_spaces(tmp_path, monkeypatch):
    folder = chain().write(tmp_path / "my design")
    (tmp_path / "my scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my scratch"))
    first = simulate(folder, simulator="verilator")
    monkeypatch.setenv("MAKEFILES", str(tmp_path / "stop.mk"))
    (tmp_path / "stop.mk").write_text("$(error built again)\n")
    again = simulate(folder, simulator="verilator", samples=70, seed=1)
    assert (first.simulator, first.latency, again.interval, len(again.outputs[0])) == ("verilator", 4, 3, 70)


def test_waveforms_are_written_when_a_design_fails(tmp_path):
    with pytest.raises(VerificationError):
        simulate(chain(latency_cycles=9), samples=1, waveform=tmp_path / "my waves.vcd")
    assert " m_axis_tdata " in (tmp_path / "my waves.vcd").read_text()


def test_broken_verilog_is_named():
    with pytest.raises(ToolError, match=r"rtl/chain\.v:\d+: syntax error"):
        simulate(chain(edit=("endmodule", "end")))


def test_a_missing_simulator_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    with pytest.raises(ToolError, match="iverilog is not on PATH; get it with `conda install"):
        simulate(chain())


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"simulator": "xsim"}, OptionError),
        ({"samples": 0}, OptionError),
        ({"waveform": "waves.png"}, OptionError),
        ({"inputs": np.zeros((2, 4))}, DataError),
        ({"inputs": np.zeros((0, 5))}, DataError),
        ({"codes": [np.full((1, 5), 8)]}, DataError),
    ],
)
def test_bad_arguments_are_refused(arguments, error):
    with pytest.raises(error):
        simulate(chain(), **arguments)


@pytest.mark.parametrize("cell", ["LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6", "LUT6_2", "CARRY4"])
def test_the_short_cell_models_equal_those_of_yosys(tmp_path, cell):
    """Yosys proves it for all inputs and, with INIT turned into one, for all contents."""
    short = (resources.files("qnn2rtl.simulation") / "cells/xilinx.v").read_text()
    for name, text in (("ours", short), ("theirs", yosys_cell_models().read_text())):
        module = re.search(rf"^module {cell}\b.*?^endmodule", text, re.DOTALL | re.MULTILINE)[0].replace(cell, name)
        if found := re.search(r"(#\()?parameter (\[\d+:0\] INIT) = 0[;)]", module):
            module = module.replace(found[0], "").replace("output", f"input {found[2]}, output", 1)
        (tmp_path / f"{name}.v").write_text(module)
    script = "proc; miter -equiv -flatten -make_assert ours theirs both; sat -prove-asserts both"
    run_tool(["yosys", "-f", "verilog", "-p", script, "ours.v", "theirs.v"], tmp_path, "proving")
    assert "no model found: SUCCESS" in (tmp_path / "yosys.log").read_text()
