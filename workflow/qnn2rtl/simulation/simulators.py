"""Building Verilog for Icarus or Verilator, and running cocotb tests on the build.

cocotb's own runner opens every signal to Python, which stops Verilator from optimizing, and cannot build in a
folder with a space in its name. Hence these few commands, all with paths relative to the working folder.
"""

import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache as memoized
from pathlib import Path
from typing import Any, ClassVar

from qnn2rtl.errors import ToolError
from qnn2rtl.simulation import cache
from qnn2rtl.tools import complaint, find_tool, identity, run_tool


@memoized
def _cocotb() -> Any:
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
    return f"{python};{_cocotb().pygpi_entry_point()}"


@dataclass
class Simulator(ABC):
    """One build of `sources` (names to text, in order), in the scratch folder `work`. It runs in `work`/rtl."""

    work: Path
    top: str
    sources: Mapping[str, str]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    waveform: str | None = None
    long_run: bool = True

    name: ClassVar[str]
    tool: ClassVar[str]

    @property
    def key(self) -> str:
        return cache.key_of(identity(self.tool), str(_cocotb().libs_dir), self._flags(), list(self.sources.items()))

    def build(self) -> None:
        (self.work / "rtl").mkdir(exist_ok=True)
        if cache.fetch(key := self.key, self.work / "simulation"):
            return
        for name, text in self.sources.items():
            (self.work / name).write_text(text, "utf-8")
        self._compile()
        cache.store(key, self.work / "simulation")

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

    def _flags(self) -> list[str]:
        overrides = [f"-P{self.top}.{name}={value}" for name, value in self.parameters.items()]
        return ["-g2012", "-s", self.top, *overrides, *["-DQNN2RTL_DUMP"] * bool(self.waveform)]

    def _compile(self) -> None:
        (self.work / "sources.f").write_text("\n".join(["+timescale+1ns/1ps", *self.sources, ""]), "utf-8")
        run_tool(["iverilog", *self._flags(), "-o", "simulation", "-f", "sources.f"], self.work, "reading the Verilog")

    def _command(self, seed: int) -> list[str]:
        return [str(find_tool("vvp")), "-n", "-m", _cocotb().lib_entry("vpi", "icarus"), "../simulation"]


class Verilator(Simulator):
    """Takes seconds to build, then runs a hundred times as fast. What no reset reaches starts at random."""

    name, tool = "verilator", "verilator"
    RUNTIME = ("verilated", "verilated_dpi", "verilated_threads", "verilated_vpi", "verilated_vcd_c")

    def _flags(self) -> list[str]:
        return [
            *["--cc", "--exe", "--vpi", "--no-timing", "--prefix", "Vtop", "--top-module", self.top],
            *["--timescale", "1ns/1ps", "--x-assign", "unique", "--x-initial", "unique"],
            *["-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-UNOPTFLAT", "--no-decoration", "--quiet"],
            # The C++ compiler's time grows faster than a function's length, and each file costs it a second.
            *["--output-split", "200000", "--output-split-cfuncs", "500"],
            *(f"-G{name}={value}" for name, value in self.parameters.items()),
            *["--trace"] * bool(self.waveform),
            *["-MAKEFLAGS", "OPT_FAST=-O1" if self.long_run else "OPT_FAST=-O0"],
        ]

    def runtime_key(self, part: str) -> str:
        """Verilator's own objects take longer to compile than most designs, and are the same for all."""
        return cache.key_of(identity(self.tool), str(_cocotb().libs_dir), bool(self.waveform), part)

    def _compile(self) -> None:
        objects, cocotb = self.work / "objects", _cocotb()
        objects.mkdir()
        (objects / "cocotb").symlink_to(cocotb.libs_dir)
        (self.work / "verilator.cpp").write_bytes((cocotb.share_dir / "lib/verilator/verilator.cpp").read_bytes())
        link = ["-o", "../simulation", "-LDFLAGS", "-Lcocotb -Wl,-rpath-link,cocotb -lcocotbvpi_verilator"]
        command = ["verilator", *self._flags(), *link, "-Mdir", "objects", "verilator.cpp", *self.sources]
        run_tool(command, self.work, "translating the Verilog")
        shared = [part for part in self.RUNTIME if not cache.fetch(self.runtime_key(part), objects / f"{part}.o")]
        jobs = f"-j{min(os.cpu_count() or 1, 8)}"
        # Make is told that it works in ".", as it refuses a folder with a space in its name.
        settings = ["CURDIR=.", "CXXFLAGS=", "OPT_GLOBAL=-O1", self._flags()[-1]]
        run_tool(["make", jobs, "-f", "Vtop.mk", *settings], objects, "building the simulator")
        for part in shared:
            if (objects / f"{part}.o").exists():
                cache.store(self.runtime_key(part), objects / f"{part}.o")

    def run(self, module: Path, seed: int = 0, environment: Mapping[str, str] | None = None) -> Iterator[str]:
        variable = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
        libraries = os.pathsep.join(filter(None, [str(_cocotb().libs_dir), os.environ.get(variable)]))
        return super().run(module, seed, {variable: libraries, **(environment or {})})

    def _command(self, seed: int) -> list[str]:
        trace: Sequence[str] = ["--trace", "--trace-file", f"../{self.waveform}"] if self.waveform else []
        return [str(self.work / "simulation"), *trace, "+verilator+rand+reset+2", f"+verilator+seed+{seed % 2**30 + 1}"]


SIMULATORS: dict[str, type[Simulator]] = {"icarus": Icarus, "verilator": Verilator}
