"""Unbounded proofs of the properties in proofs.v, by Yosys and the model checker that comes with it."""

import subprocess
from pathlib import Path

import pytest

from qnn2rtl.rtl.stream.verilog import block_sources
from qnn2rtl.tools import find_tool


def holds(folder, top, parameters, sources):
    """Registers with no initial value, the memories among them, start in any state."""
    (folder / "blocks.v").write_text("".join(sources.values()))
    (folder / "proofs.v").write_text((Path(__file__).parent / "proofs.v").read_text())
    settings = "".join(f" -chparam {setting.replace('=', ' ')}" for setting in parameters.split())
    script = (
        f"read_verilog -sv blocks.v proofs.v; hierarchy -top {top}{settings}; proc; flatten; "
        "setattr -unset no_rw_check; memory; opt_clean; setundef -undriven -anyseq; wreduce; techmap; "
        "dffunmap; aigmap; opt_clean; write_aiger -zinit model.aig"
    )
    subprocess.run([find_tool("yosys"), "-q", "-p", script], cwd=folder, check=True)
    command = [find_tool("yosys-abc"), "-c", "read model.aig; strash; dc2; pdr"]
    verdict = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert "Property proved" in verdict or "was asserted in frame" in verdict, verdict
    return "Property proved" in verdict


@pytest.mark.parametrize(
    ("top", "parameters"),
    [
        ("queue_proof", "DEPTH=1 BYPASS=0"),
        ("queue_proof", "DEPTH=1 BYPASS=1"),
        ("queue_proof", "DEPTH=4"),
        ("queue_proof", "DEPTH=3 NEED_BITS=2"),
        ("queue_proof", "DEPTH=3 REGISTERED=1"),
        ("converter_proof", "PIECES=2 GROUP=2"),
        ("converter_proof", "PIECES=3 GROUP=5"),
        ("slide_proof", "SIZE=3 SPAN=3 HEAD=1 OUTPUTS=3"),
        ("slide_proof", "SIZE=4 SPAN=5 HEAD=2 OUTPUTS=4"),
        ("slide_proof", "SIZE=5 SPAN=2 HEAD=1 OUTPUTS=2 STRIDE=2"),
    ],
)
def test_a_property_holds_for_ever(tmp_path, top, parameters):
    assert holds(tmp_path, top, parameters, block_sources())


@pytest.mark.parametrize(
    ("top", "kind", "right", "wrong"),
    [
        ("queue_proof", "queue", "if (push) word <= s_data", "word <= s_data"),
        ("queue_proof", "queue", "full <= !reset && (push", "full <= (push"),
        ("converter_proof", "pack", "s_ready = !m_valid || m_ready", "s_ready = 1'b1"),
        ("slide_proof", "slide", "unblocked = !gives || m_ready", "unblocked = 1'b1"),
    ],
)
def test_a_broken_block_is_caught(tmp_path, top, kind, right, wrong):
    sources = block_sources()
    assert not holds(tmp_path, top, "", sources | {kind: sources[kind].replace(right, wrong)})
