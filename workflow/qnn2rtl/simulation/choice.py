"""Which simulator finishes a run first."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation import cache
from qnn2rtl.simulation.bench import TOP, WAVEFORM
from qnn2rtl.simulation.runs import Run
from qnn2rtl.simulation.simulators import Icarus, Simulator
from qnn2rtl.simulation.verilator import Verilator
from qnn2rtl.tools import has_tool

SIMULATORS = ("icarus", "verilator")


def choose(
    design: Design, runs: Sequence[Run], name: str | None, work: Path, sources: Mapping[str, str], waves: bool
) -> Simulator:
    """The simulator called `name`; else the quicker of those that are installed, by rough rates in CPU seconds."""
    manifest = design.manifest
    xilinx = manifest["target"] == "xilinx"
    luts = manifest.get("estimate", {}).get("luts") or sum(len(design.files[n]) for n in manifest["sources"]) / 50
    busy = sum(run.samples for run in runs) * manifest["interval_cycles"]
    settings: dict[str, Any] = {"waveform": WAVEFORM if waves else None, "xilinx": xilinx}
    # In a stream, a lane that holds no value yet may share a cell with one that does.
    icarus = Icarus(work, TOP, sources, short_cells="plan" not in manifest, **settings)
    verilator = Verilator(work, TOP, sources, thorough=luts < 1000 or busy > 3e6, **settings)
    if name is not None:
        return icarus if name == "icarus" else verilator
    if not (has_tool("verilator") and has_tool("make") and has_tool("iverilog")):
        return verilator if has_tool("verilator") and has_tool("make") else icarus
    # Icarus spends its time on bits that change, and in a stream about a tenth as many do.
    slow_cells = xilinx and not icarus.short_cells
    per_lut = (4e-5 if slow_cells else 9e-6) / (1 if manifest["interval_cycles"] == 1 else 10)
    playing = busy * (5e-5 + luts * per_lut) + luts * (1.4e-3 if slow_cells else 5e-4)
    building = 4 + luts * (2.6e-3 if xilinx else 1.8e-3) + 20 * (not cache.holds(verilator.runtime_key()))
    # Each C++ file of a module reads the declarations of all its signals.
    building += sum((len(text) / 300_000) ** 2 for text in sources.values())
    if cache.holds(verilator.key):
        building = 3  # A short run stays with Icarus all the same, which sees undefined bits.
    return icarus if playing < building else verilator
