"""Which simulator finishes a run first."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation import cache
from qnn2rtl.simulation.runs import Run
from qnn2rtl.simulation.simulators import Icarus, Simulator, Verilator
from qnn2rtl.tools import has_tool


def choose(
    design: Design,
    runs: Sequence[Run],
    name: str | None,
    work: Path,
    top: str,
    sources: Mapping[str, str],
    waveform: str | None,
) -> Simulator:
    """The simulator called `name`; else the quicker by a rough estimate, of those that are installed."""
    size = sum(len(design.files[source]) for source in design.manifest["sources"])
    cycles = sum(run.expected_cycles(design.manifest) for run in runs)
    icarus = Icarus(work, top, sources, waveform=waveform)
    verilator = Verilator(work, top, sources, waveform=waveform, long_run=cycles > 20_000)
    if name is not None:
        return {"icarus": icarus, "verilator": verilator}[name]
    if not (has_tool("verilator") and has_tool("iverilog")):
        return verilator if has_tool("verilator") else icarus
    building = 6 + 1e-5 * size + 15 * (not cache.holds(verilator.runtime_key("verilated")))
    return icarus if cycles * (4e-5 + 1e-8 * size) < building else verilator
