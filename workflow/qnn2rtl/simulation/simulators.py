"""Building Verilog for a simulator, and running cocotb tests on the build.

cocotb's own runner opens every signal to Python, which stops Verilator from optimizing, and cannot build in a
folder with a space in its name. Hence these few commands, all with paths relative to the working folder.
"""

import os
import re
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache as memoized
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any, ClassVar

from qnn2rtl.errors import ToolError
from qnn2rtl.simulation import cache
from qnn2rtl.tools import complaint, find_tool, identity, run_tool

MODULE = r"(?m)^\s*module\s+(\w+)"


@memoized
def cocotb_config() -> Any:
    try:
        import cocotb_tools.config
        import cocotbext  # noqa: F401
    except ImportError as error:
        raise ToolError("simulation needs cocotb; get it with `pip install 'qnn2rtl[simulate]'`") from error
    return cocotb_tools.config


@memoized
def _python_libraries() -> str:
    """What the simulator loads to embed this Python."""
    import find_libpython

    python = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if python is None:
        raise ToolError("cocotb needs Python's shared library; install libpython, or use conda-forge's Python")
    return f"{python};{cocotb_config().pygpi_entry_point()}"


def yosys_cell_models() -> Path:
    models = find_tool("yosys").resolve().parents[1] / "share/yosys/xilinx/cells_sim.v"
    if not models.is_file():
        raise ToolError(f"{models} is missing, and holds the models of Xilinx's cells; install conda-forge's yosys")
    return models


@dataclass
class Simulator(ABC):
    """One build of `sources` (names to text, in order), in the scratch folder `work`. It runs in `work`/rtl."""

    work: Path
    top: str
    sources: Mapping[str, str]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    waveform: str | None = None
    xilinx: bool = False
    """Whether the sources need models of 7-series cells."""
    short_cells: bool = False
    """Whether to use our quicker models of the common cells, in which one undefined input spoils every output."""

    name: ClassVar[str]
    tool: ClassVar[str]

    @cached_property
    def files(self) -> dict[str, str]:
        """All that is compiled."""
        return dict(self.sources) | ({"cells.v": self._cell_models()} if self.xilinx else {})

    @cached_property
    def key(self) -> str:
        return cache.key_of(identity(self.tool), str(cocotb_config().libs_dir), self._flags(), list(self.files.items()))

    def build(self) -> None:
        (self.work / "rtl").mkdir(exist_ok=True)
        if cache.fetch(self.key, self.work / "simulation"):
            return
        for name, text in self.files.items():
            (self.work / name).write_text(text, "utf-8")
        self._compile()
        if self._is_worth_keeping():
            cache.store(self.key, self.work / "simulation")

    def run(self, module: Path, seed: int = 0, environment: Mapping[str, str] | None = None) -> Iterator[str]:
        """Run the cocotb tests in the file `module`, yielding the lines that they print.

        cocotb exits normally when a test fails, so see `failures`.
        """
        settings = {
            "GPI_USERS": _python_libraries(),
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join([str(module.parent), *(str(Path(entry).absolute()) for entry in sys.path)]),
            "COCOTB_TOPLEVEL": self.top,
            "COCOTB_TEST_MODULES": module.stem,
            "COCOTB_RESULTS_FILE": str(self.work / "results.xml"),
            "COCOTB_RANDOM_SEED": str(seed),
            "COCOTB_ANSI_OUTPUT": "0",
            "COCOTB_REWRITE_ASSERTION_FILES": "",
            "COCOTB_TRUST_INERTIAL_WRITES": str(int(self.name == "verilator")),
        }
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("COCOTB_")}
        lines = []
        with subprocess.Popen(
            self._command(seed),
            cwd=self.work / "rtl",
            env=inherited | settings | dict(environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            try:
                for line in process.stdout or ():
                    lines.append(line)
                    yield line
            except BaseException:
                process.kill()
                raise
        if not (self.work / "results.xml").exists():
            raise ToolError(f"{self.name} stopped before the end:\n{complaint(''.join(lines), process.returncode)}")

    def failures(self) -> dict[str, str | None]:
        """Each test of the last run, with why it failed or None."""
        tests = ElementTree.parse(self.work / "results.xml").iter("testcase")
        return {
            test.attrib["name"]: next((p.get("message") or p.tag for p in test if p.tag in ("failure", "error")), None)
            for test in tests
        }

    def _is_worth_keeping(self) -> bool:
        return True

    def _cell_models(self) -> str:
        models = yosys_cell_models().read_text("utf-8")
        if not self.short_cells:
            return models
        short = (resources.files(__package__) / "cells/xilinx.v").read_text("utf-8")
        replaced = "|".join(re.findall(MODULE, short))
        return short + re.sub(rf"(?m)^module ({replaced})\b", r"module yosys_\1", models)

    @abstractmethod
    def _flags(self) -> list[str]: ...

    @abstractmethod
    def _compile(self) -> None:
        """Make the file `simulation` in the working folder."""

    @abstractmethod
    def _command(self, seed: int) -> list[str]: ...


class Icarus(Simulator):
    """Starts at once, and shows undefined bits."""

    name, tool = "icarus", "iverilog"

    def _is_worth_keeping(self) -> bool:
        """Small builds take no time, and would push Verilator's out of the cache."""
        return sum(map(len, self.sources.values())) > 200_000

    def _flags(self) -> list[str]:
        overrides = [f"-P{self.top}.{name}={value}" for name, value in self.parameters.items()]
        return ["-g2012", "-s", self.top, *overrides, *["-DQNN2RTL_DUMP"] * bool(self.waveform)]

    def _compile(self) -> None:
        (self.work / "sources.f").write_text("\n".join(["+timescale+1ns/1ps", *self.files, ""]), "utf-8")
        run_tool(["iverilog", *self._flags(), "-o", "simulation", "-f", "sources.f"], self.work, "reading the Verilog")

    def _command(self, seed: int) -> list[str]:
        return [str(find_tool("vvp")), "-n", "-m", cocotb_config().lib_entry("vpi", "icarus"), "../simulation"]
