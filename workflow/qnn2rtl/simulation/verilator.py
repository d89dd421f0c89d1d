"""Verilator, set up for a quick build: for a network's flat netlists, that is most of a run."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from qnn2rtl.simulation import cache
from qnn2rtl.simulation.simulators import MODULE, Simulator, cocotb_config
from qnn2rtl.tools import identity, run_tool

RUNTIME = ("verilated", "verilated_dpi", "verilated_threads", "verilated_vpi", "verilated_vcd_c")
"""Verilator's own objects. They take longer to compile than most designs, and are the same for all."""

LARGE_SOURCE = 4000
"""A module with more characters than this keeps its own C++, which its instances share."""
UNIT_BYTES = 1_000_000
"""C++ files are compiled together in units of this size, as each run of the compiler costs a second."""

_MAKEFILE = """\
# Verilator's rules refuse a folder with a space in its name, though they use relative paths.
override CURDIR := .
override VK_OBJS := {objects}
include Vtop.mk
CXXFLAGS =
OPT_GLOBAL = -O1
OPT_FAST = -O1
slow%.o: OPT_FAST = -O0
"""


@dataclass
class Verilator(Simulator):
    """Takes seconds to build, then runs a hundred times as fast as Icarus. What no reset reaches starts at random."""

    short_cells: bool = True
    thorough: bool = False
    """Whether to run all of Verilator's passes, for a small design or a very long run."""

    name, tool = "verilator", "verilator"

    def runtime_key(self, part: str = RUNTIME[0]) -> str:
        return cache.key_of(identity(self.tool), part)

    def run(self, module: Path, seed: int = 0, environment: Mapping[str, str] | None = None) -> Iterator[str]:
        variable = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
        libraries = os.pathsep.join(filter(None, [str(cocotb_config().libs_dir), os.environ.get(variable)]))
        return super().run(module, seed, {variable: libraries, **(environment or {})})

    def _flags(self) -> list[str]:
        return [
            *["--cc", "--exe", "--vpi", "--no-timing", "--prefix", "Vtop", "--top-module", self.top],
            *["--timescale", "1ns/1ps", "--x-assign", "unique", "--x-initial", "unique"],
            *[
                "-Wno-fatal",
                "-Wno-lint",
                "-Wno-style",
                "-Wno-UNOPTFLAT",
                "-Wno-SPECIFYIGN",
                "--no-decoration",
                "--quiet",
            ],
            # These passes copy logic into its readers, and make a kernel's instances differ: several times the C++.
            *["-fno-dfg", "-fno-gate", "-fno-reorder", "-fno-split"] * (not self.thorough),
            *["--output-split-cfuncs", "500"],
            *(f"-G{name}={value}" for name, value in self.parameters.items()),
            *["--trace"] * bool(self.waveform),
        ]

    def _compile(self) -> None:
        objects = self.work / "objects"
        objects.mkdir()
        (objects / "cocotb").symlink_to(cocotb_config().libs_dir)
        large = [
            name for text in self.sources.values() if len(text) > LARGE_SOURCE for name in re.findall(MODULE, text)
        ]
        rules = [f'no_inline -module "{name}"' for name in large if name != self.top]
        rules += ['inline -module "LUT*"', 'inline -module "CARRY4"']
        (self.work / "inlining.vlt").write_text("\n".join(["`verilator_config", *rules, ""]))
        link = ["-o", "../simulation", "-LDFLAGS", "-Lcocotb -Wl,-rpath-link,cocotb -lcocotbvpi_verilator"]
        command = ["verilator", *self._flags(), *link, "-Mdir", "objects", "inlining.vlt", *self.files]
        run_tool(command, self.work, "translating the Verilog")

        (objects / "Makefile").write_text(_MAKEFILE.format(objects=" ".join(_units(objects))))
        missing = [part for part in RUNTIME if not cache.fetch(self.runtime_key(part), objects / f"{part}.o")]
        run_tool(["make", f"-j{min(os.cpu_count() or 1, 8)}"], objects, "building the simulator")
        for part in missing:
            if (objects / f"{part}.o").exists():
                cache.store(self.runtime_key(part), objects / f"{part}.o")

    def _command(self, seed: int) -> list[str]:
        trace = ["--trace", "--trace-file", f"../{self.waveform}"] if self.waveform else []
        return [str(self.work / "simulation"), *trace, "+verilator+rand+reset+2", f"+verilator+seed+{seed % 2**30 + 1}"]


def _units(objects: Path) -> Iterator[str]:
    """Gather the C++, cocotb's main program with it, into a few files. Code that runs only once stays apart."""
    (objects / "main.cpp").write_bytes((cocotb_config().share_dir / "lib/verilator/verilator.cpp").read_bytes())
    sources = [path for path in sorted(objects.glob("*.cpp")) if "_vm_classes_" not in path.name]
    for kind in ("fast", "slow"):
        units: dict[int, str] = {}
        total = 0
        for path in sources:
            if path.stem.endswith("__Slow") == (kind == "slow"):
                units[total // UNIT_BYTES] = units.get(total // UNIT_BYTES, "") + f'#include "{path.name}"\n'
                total += path.stat().st_size
        for number, text in units.items():
            (objects / f"{kind}{number}.cpp").write_text(text)
            yield f"{kind}{number}.o"
